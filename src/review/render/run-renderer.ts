import { type ProblemError, uncheckableError } from "../../lib/errors.ts";
import { type Limits, MIB, suggestRaisingLimit } from "../../lib/limits.ts";
import type { Program } from "../../lib/process/programs.ts";
import type { Environment, RunResult } from "../../lib/process/run.ts";
import type { RenderTools } from "./tools.ts";

/** Linux's limit for one argument. */
const MAX_ARGUMENT_BYTES = 128 * 1024;
/** Below every system's limit for a whole command line. */
const MAX_COMMAND_BYTES = 900 * 1024;
/** Each argument also takes a pointer and a closing NUL. */
const OVERHEAD_BYTES = 9;

export interface RendererRun {
  args: readonly string[];
  /** The folder of each input, by name. A renderer may count on seeing nothing else. */
  folders: Readonly<Record<string, string>>;
  /** An empty folder. Without a HOME, Helm loads plugins from the working folder. */
  home: string;
  /** Variables to set besides `HOME`. */
  env?: Environment;
  /** The programs that the renderer may start. If this is set, the renderer runs only in the sandbox. */
  starts?: readonly string[];
  /** Exit code 1 is an answer too, and the output is followed by what the program logged. */
  withLog?: boolean;
  /** When the review began, by `performance.now()`. */
  reviewStart: number;
}

export type Outcome = { ok: true; output: string } | { ok: false; error: string };

/**
 * Runs a renderer with no credentials. Throws a `ProblemError` if it exceeds one of the operator's limits.
 * In the error of a failed run, each input's folder reads `<name>`.
 */
export async function runRenderer(
  program: Program,
  { args, folders, home, env, starts, withLog, reviewStart }: RendererRun,
  tools: RenderTools,
): Promise<Outcome> {
  const { limits } = tools.settings;
  if (performance.now() - reviewStart > limits.reviewSeconds * 1000) {
    throw uncheckableError(`The review has used up its ${limits.reviewSeconds} seconds, so nothing more is rendered.`, {
      fix: `Split the change, or ${suggestRaisingLimit("reviewSeconds")}.`,
    });
  }
  assertValidArguments(program, args);
  const result = await tools.sandbox.run(program, args, {
    cwd: home,
    env: { ...env, HOME: home },
    readable: [...Object.values(folders), ...(starts ?? [])],
    onlySandboxed: starts !== undefined,
    timeoutMs: limits.renderSeconds * 1000,
    memoryMiB: limits.renderMemoryMiB,
    maxOutputBytes: limits.renderOutputMiB * MIB,
  });
  tools.onRendered?.();
  if (result.exceeded || result.signal) throw explainStop(program, result, limits);
  if (withLog && result.code <= 1) return { ok: true, output: `${result.stdout}\n${result.stderr}` };
  if (result.code === 0) return { ok: true, output: result.stdout.toString() };
  const error = Object.entries(folders).reduce(
    (text, [name, folder]) => text.replaceAll(folder, `<${name}>`),
    result.stderr,
  );
  return { ok: false, error };
}

/**
 * The kernel refuses an argument that is too long or holds a NUL. A deployer that runs the program fails too, but one
 * that links its library may not, so this is no render failure.
 */
function assertValidArguments({ title }: Program, args: readonly string[]): void {
  const sizes = args.map((arg) => Buffer.byteLength(arg) + OVERHEAD_BYTES);
  const isTooLong =
    sizes.some((size) => size > MAX_ARGUMENT_BYTES) || sizes.reduce((a, b) => a + b, 0) > MAX_COMMAND_BYTES;
  if (!isTooLong && !args.some((arg) => arg.includes("\0"))) return;
  throw uncheckableError(
    isTooLong
      ? `The parameters are too long for ${title}'s command line.`
      : `A name or parameter holds a NUL character, which cannot be given to ${title}.`,
    { fix: "Correct it, or move the value into a values file." },
  );
}

function explainStop({ title }: Program, { exceeded, signal }: RunResult, limits: Limits): ProblemError {
  const createError = (what: string, remedy: string): ProblemError =>
    uncheckableError(`${title} ${what}.`, { fix: `Look for a runaway loop, or ${remedy}.` });
  switch (exceeded) {
    case "time":
      return createError(`was stopped after ${limits.renderSeconds} seconds`, suggestRaisingLimit("renderSeconds"));
    case "output":
      return createError(
        `was stopped after printing ${limits.renderOutputMiB} MiB`,
        suggestRaisingLimit("renderOutputMiB"),
      );
    case "memory":
      return createError(
        `ran out of memory, of which it may use ${limits.renderMemoryMiB} MiB`,
        suggestRaisingLimit("renderMemoryMiB"),
      );
    default:
      return createError(`was ended by ${signal}, perhaps for lack of memory`, "give the review more memory");
  }
}
