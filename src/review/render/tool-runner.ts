import { getOrCreate } from "../../lib/collections.ts";
import { digest } from "../../lib/digest.ts";
import { readCached, writeCached } from "../../lib/disk-cache.ts";
import type { Program, ProgramSpec } from "../../lib/process/programs.ts";
import type { FileSet } from "../../model/files.ts";
import { InputFolders } from "./input-folders.ts";
import { type Outcome, runRenderer } from "./run-renderer.ts";
import type { RenderTools } from "./tools.ts";

/** A render is short, so collecting garbage less often saves a third of its time. Further threads only add to it. */
const GO_SETTINGS = { GOGC: "800", GOMAXPROCS: "1" };
/** Part of every cache key. Raise it when the output of any `condense` changes. */
const CACHE_FORMAT = 2;

/** One run of a program. */
export interface Invocation {
  program: ProgramSpec;
  /** Each file set is written to a folder, which runs with the same files share. */
  inputs: Readonly<Record<string, FileSet>>;
  /** The names of the inputs that no other run is likely to have. They are removed once this one ends. */
  ownInputs?: readonly string[];
  /** Builds the arguments from the folder of each input. */
  args(folders: Readonly<Record<string, string>>): string[];
  /** Variables to set besides `HOME`. */
  env?: Readonly<Record<string, string>>;
  /** The programs that this one may start. If this is set, it runs only in the sandbox. */
  starts?: readonly string[];
  /** For a program that judges: exit code 1 is an answer too, and the output is followed by its log. */
  withLog?: boolean;
  /** False if the output may differ between runs, and so must not be cached on disk. */
  repeatable: boolean;
  /** Runs the program again even if the same run was made before, to see whether the output varies. */
  repeat?: boolean;
  /** Shrinks the output before it is cached. The result must depend only on the inputs. */
  condense?(output: string): Promise<string>;
}

/** How Go words a fault of the machine, or its own crash. */
const MACHINE_FAULT =
  /no space left|quota exceeded|too many open files|cannot allocate|temporarily unavailable|permission denied|not permitted|input\/output error|read-only file|broken pipe|interrupted system|timeout|deadline exceeded|^(panic|fatal error|runtime):/im;

/** Whether the same inputs would fail again. */
function isLastingFailure(error: string): boolean {
  return /^Error: /m.test(error) && !MACHINE_FAULT.test(error);
}

function hashFileSet(files: FileSet): string {
  return digest([...files].map(([path, file]) => [path, file.id]));
}

/** Runs Helm, Kustomize and the other programs for one review: writes their inputs to disk, and caches their output. */
export class ToolRunner {
  /** Set once a run gave something that the same inputs may not give again, and that no target's hints foretell. */
  hasChanceOutcome = false;
  readonly #tools: RenderTools;
  readonly #folders: InputFolders;
  readonly #outcomes = new Map<string, Promise<Outcome>>();
  readonly #keys = new Map<FileSet, string>();
  /** By name and version. */
  readonly #programsUsed = new Map<string, ProgramSpec>();
  readonly #inputsUsed = new Set<FileSet>();
  readonly #start = performance.now();
  readonly #waitingForStart: (() => void)[] = [];

  constructor(tools: RenderTools, scratch: string) {
    this.#tools = tools;
    this.#folders = new InputFolders(scratch);
  }

  /** For example `Helm 4.2.0`. */
  listProgramsUsed(): string[] {
    return [...this.#programsUsed.keys()].sort();
  }

  /** Counts the program as used by this review, and gives its name and version. */
  async useProgram(spec: ProgramSpec): Promise<string> {
    const version = await this.findVersion(spec);
    this.#programsUsed.set(version, spec);
    return version;
  }

  async findVersion(spec: ProgramSpec): Promise<string> {
    const { title, version } = await this.#tools.programs.find(spec);
    return `${title} ${version}`;
  }

  listSpecsUsed(): { spec: ProgramSpec; version: string }[] {
    return [...this.#programsUsed].map(([version, spec]) => ({ spec, version }));
  }

  /** The content ids of the files that programs were given, even where the cache answered for them. */
  listInputIds(): string[] {
    return [...this.#inputsUsed].flatMap((files) => Array.from(files.values(), ({ id }) => id));
  }

  /** The path to hand to a program that starts this one. */
  async findProgramPath(program: ProgramSpec): Promise<string> {
    return (await this.#tools.programs.find(program)).path;
  }

  /** Why the program would run outside the sandbox, if it would. */
  async findSandboxObstacle(program: ProgramSpec): Promise<string | undefined> {
    return this.#tools.sandbox.findObstacle(await this.#tools.programs.find(program));
  }

  /** Resolves when the next program is about to be started. */
  waitForStart(): Promise<void> {
    return new Promise((resolve) => this.#waitingForStart.push(resolve));
  }

  getFileSetKey(files: FileSet): string {
    return getOrCreate(this.#keys, files, () => hashFileSet(files));
  }

  /** In the error of a failed run, each input's folder reads `<name>`. Throws a `ProblemError` past a limit. */
  async run(invocation: Invocation): Promise<Outcome> {
    const program = await this.#tools.programs.find(invocation.program);
    for (const files of Object.values(invocation.inputs)) this.#inputsUsed.add(files);
    const inputKeys = Object.entries(invocation.inputs).map(([name, files]) => [name, this.getFileSetKey(files)]);
    const key = digest(
      CACHE_FORMAT,
      await this.useProgram(invocation.program),
      inputKeys,
      invocation.env,
      invocation.args(Object.fromEntries(inputKeys)),
    );
    if (invocation.repeat) return this.#execute(program, invocation);
    return getOrCreate(this.#outcomes, key, async () => {
      if (!invocation.repeatable) return this.#execute(program, invocation);
      const { cacheFolder } = this.#tools.settings;
      const cached = readCached<Outcome>(cacheFolder, key);
      this.#tools.onCacheRead?.(cached === undefined ? "miss" : "hit");
      if (cached !== undefined) return cached;
      const outcome = await this.#execute(program, invocation);
      if (outcome.ok || isLastingFailure(outcome.error)) writeCached(cacheFolder, key, outcome);
      return outcome;
    });
  }

  async #execute(program: Program, invocation: Invocation): Promise<Outcome> {
    const running = this.#tools.slots(async () => {
      const folders: Record<string, string> = {};
      const own: string[] = [];
      for (const [name, files] of Object.entries(invocation.inputs)) {
        const isOwn = invocation.ownInputs?.includes(name);
        folders[name] = await this.#folders.write(files, isOwn ? undefined : this.getFileSetKey(files));
        if (isOwn) own.push(folders[name]);
      }
      const home = await this.#folders.write(new Map(), "home");
      for (const resolve of this.#waitingForStart.splice(0)) resolve();
      return runRenderer(
        program,
        {
          args: invocation.args(folders),
          folders,
          home,
          env: { ...GO_SETTINGS, ...invocation.program.tuning, ...invocation.env },
          starts: invocation.starts,
          withLog: invocation.withLog,
          reviewStart: this.#start,
        },
        this.#tools,
      ).finally(() => this.#folders.discard(own));
    });
    const outcome = await running.catch((error) => {
      this.hasChanceOutcome = true;
      throw error;
    });
    if (!outcome.ok && !isLastingFailure(outcome.error)) this.hasChanceOutcome = true;
    return outcome.ok && invocation.condense
      ? { ok: true, output: await invocation.condense(outcome.output) }
      : outcome;
  }
}
