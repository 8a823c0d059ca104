import { unknowable } from "../model/errors.ts";
import { run } from "../system/process.ts";
import type { Program } from "../system/programs.ts";
import type { RenderTools } from "./tools.ts";

const MAX_OUTPUT_MIB = 64;

export interface RendererRun {
  args: readonly string[];
  /** The folder of each input, by name. A renderer may count on seeing nothing else. */
  folders: Readonly<Record<string, string>>;
  /** An empty folder. Without a HOME, Helm loads plugins from the working folder. */
  home: string;
  /** Beside `HOME`. */
  env?: Readonly<Record<string, string>>;
}

export type Outcome = { ok: true; output: string } | { ok: false; error: string };

/**
 * Runs a renderer with no credentials, within the operator's limits; past one, it throws a `ProblemError`.
 * In the error of a failed run, each input's folder reads `<name>`.
 */
export async function runRenderer(
  program: Program,
  { args, folders, home, env }: RendererRun,
  tools: RenderTools,
): Promise<Outcome> {
  const { renderTimeoutMs } = tools.settings;
  const result = await run(program.path, args, {
    cwd: home,
    env: { ...env, HOME: home },
    timeoutMs: renderTimeoutMs,
    maxOutputBytes: MAX_OUTPUT_MIB * 2 ** 20,
  });
  tools.onRendered?.();
  if (result.exceeded === "time") {
    throw unknowable(`${program.title} was stopped after ${renderTimeoutMs / 1000} seconds.`, {
      fix: "Look for a runaway loop, or have the operator raise `LEADLINE_RENDER_TIMEOUT`.",
    });
  }
  if (result.exceeded === "output") {
    throw unknowable(`${program.title} was stopped after printing ${MAX_OUTPUT_MIB} MiB.`, {
      fix: "Look for a runaway loop, or split the target.",
    });
  }
  if (result.signal) {
    throw unknowable(`${program.title} was ended by ${result.signal}, perhaps for want of memory.`, {
      fix: "Look for a runaway loop, or give the review more memory.",
    });
  }
  if (result.code === 0) return { ok: true, output: result.stdout.toString() };
  const error = Object.entries(folders).reduce(
    (text, [name, folder]) => text.replaceAll(folder, `<${name}>`),
    result.stderr,
  );
  return { ok: false, error };
}
