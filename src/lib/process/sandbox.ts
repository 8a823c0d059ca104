import { getOrCreate, once } from "../collections.ts";
import { getErrorMessage, UserError } from "../errors.ts";
import { MIB } from "../limits.ts";
import { canLaunch, type Launch, LauncherPool } from "./launcher.ts";
import { findExecutables, findSystemTool, isScript, type Program, type Programs } from "./programs.ts";
import { type Child, type Environment, type RunResult, run, startProcess } from "./run.ts";

export const SANDBOX_POLICIES = ["auto", "require", "off"] as const;
export type SandboxPolicy = (typeof SANDBOX_POLICIES)[number];

export interface SandboxStatus {
  mode: "bubblewrap" | "none";
  /** Why the mode is `none`, and how to fix that. */
  reason?: string;
  limitsMemory: boolean;
}

export interface SandboxOptions extends Omit<Launch, "command"> {
  /** The only paths that the program sees, besides itself, `cwd` and the system's libraries. */
  readable: readonly string[];
  memoryMiB: number;
  /** The program runs the merge request's own code, so it must never run without the sandbox. */
  onlySandboxed?: boolean;
}

export interface ServerOptions {
  /** The only folder that the server sees besides the system's libraries. It may write there. */
  cwd: string;
  memoryMiB: number;
  /** It listens on a TCP port, which could not be reached in a network namespace of its own. */
  sharesNetwork?: boolean;
}

/** A Go program reserves this much before it uses any. Only a limit on address space stops Helm; one on data does not. */
const GO_RESERVE_MIB = 1536;
const PROBE_TIMEOUT_MS = 30_000;
const SYSTEM_FOLDERS = ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/nix/store", "/usr/share/zoneinfo"];

/** Runs programs under a deadline and a memory limit, and in bubblewrap where that works. */
export class Sandbox {
  readonly #policy: SandboxPolicy;
  readonly #processEnv: Environment;
  readonly #programs: Programs;
  readonly #onWarning: (message: string) => void;
  readonly #bwrap: string | undefined;
  readonly #prlimit: string | undefined;
  readonly #findSetpriv = once(() => this.#probeSetpriv());
  readonly #shell: string | undefined;
  /** By their memory limit. */
  readonly #launchers = new Map<number, LauncherPool>();
  readonly #scripts = new Map<string, boolean>();
  readonly #obstacles = new Map<string, Promise<string | undefined>>();

  constructor(
    policy: SandboxPolicy,
    processEnv: Environment,
    programs: Programs,
    onWarning: (message: string) => void,
  ) {
    this.#policy = policy;
    this.#processEnv = processEnv;
    this.#programs = programs;
    this.#onWarning = onWarning;
    [this.#shell] = findExecutables("/bin/sh", processEnv);
    [this.#bwrap] = findExecutables(processEnv.LEADLINE_BWRAP?.trim() || "bwrap", processEnv);
    this.#prlimit = findSystemTool("prlimit", processEnv);
  }

  /** Probed on the first call. Throws a `UserError` if a sandbox is required and there is none. */
  async getStatus(): Promise<SandboxStatus> {
    const reason = await this.#findMachineObstacle();
    if (reason && this.#policy === "require") throw createSandboxRequiredError(reason);
    return { mode: reason ? "none" : "bubblewrap", reason, limitsMemory: this.#prlimit !== undefined };
  }

  /** Why `program` cannot run in the sandbox. Undefined if it can. */
  async findObstacle(program: Program): Promise<string | undefined> {
    return (await this.#findMachineObstacle()) ?? this.#findProgramObstacle(program);
  }

  /** Throws a `UserError` if the sandbox is required and unavailable. */
  async run(program: Program, args: readonly string[], sandboxOptions: SandboxOptions): Promise<RunResult> {
    const { cwd, env, readable, memoryMiB, onlySandboxed } = sandboxOptions;
    const obstacle = await this.findObstacle(program);
    if (obstacle && this.#policy === "require") throw createSandboxRequiredError(obstacle);
    if (obstacle && onlySandboxed) throw new UserError(`${program.title} runs only in a sandbox. ${obstacle}`);
    const bubblewrap = obstacle ? [] : [this.#bwrap ?? "", ...buildBubblewrapArgs(cwd, [program.path, ...readable])];
    const launch = {
      ...sandboxOptions,
      command: [...bubblewrap, program.path, ...args],
      env: { ...env, ...buildMemoryEnv(memoryMiB) },
    };
    const result = await this.#runConfined(program, launch, memoryMiB, !obstacle);
    // A wrapper failed, which is not the fault of the chart being rendered.
    if (result.code !== 0 && /^(bwrap|prlimit|setpriv): /.test(result.stderr))
      throw new Error(`${program.title} could not be started: ${result.stderr.trim()}`);
    if (result.code === 2 && OUT_OF_MEMORY.test(result.stderr)) return { ...result, exceeded: "memory" };
    return !obstacle && result.code > 128 ? { ...result, signal: `signal ${result.code - 128}` } : result;
  }

  /** Starts a server, which the caller ends. Throws a `UserError` if the sandbox is required and unavailable. */
  async start(program: Program, args: readonly string[], options: ServerOptions): Promise<Child> {
    const { cwd, memoryMiB, sharesNetwork } = options;
    const obstacle = await this.findObstacle(program);
    if (obstacle && this.#policy === "require") throw createSandboxRequiredError(obstacle);
    const grants = ["--bind", cwd, cwd, ...(sharesNetwork ? ["--share-net"] : [])];
    const bubblewrap = obstacle ? [] : [this.#bwrap ?? "", ...buildBubblewrapArgs(cwd, [program.path], grants)];
    const wrappers = await this.#listDirectWrappers(memoryMiB, !obstacle);
    const [command = "", ...rest] = [...wrappers, ...bubblewrap, program.path, ...args];
    return startProcess(command, rest, { cwd, env: buildMemoryEnv(memoryMiB) });
  }

  async #runConfined({ path }: Program, launch: Launch, memoryMiB: number, isSandboxed: boolean): Promise<RunResult> {
    const setpriv = await this.#findSetpriv();
    // A script may leave a child behind, whose output a launcher would take for the next program's.
    if (this.#shell && setpriv && canLaunch(launch) && !getOrCreate(this.#scripts, path, () => isScript(path))) {
      const shell = [...this.#listWrappers(memoryMiB, setpriv, "TERM"), this.#shell];
      return getOrCreate(this.#launchers, memoryMiB, () => new LauncherPool(shell))
        .take()
        .run(launch);
    }
    const wrappers = await this.#listDirectWrappers(memoryMiB, isSandboxed);
    const [command = "", ...args] = [...wrappers, ...launch.command];
    return run(command, args, { ...launch, ownGroup: true });
  }

  /** For a program that no launcher starts. Bubblewrap ends with its parent by itself, so it needs no `setpriv`. */
  async #listDirectWrappers(memoryMiB: number, isSandboxed: boolean): Promise<string[]> {
    return this.#listWrappers(memoryMiB, isSandboxed ? undefined : await this.#findSetpriv(), "KILL");
  }

  /** The commands that limit a program's memory, and that keep it from outliving a killed worker. */
  #listWrappers(memoryMiB: number, setpriv: string | undefined, deathSignal: "KILL" | "TERM"): string[] {
    return [
      ...(this.#prlimit ? [this.#prlimit, "--core=0", `--as=${(memoryMiB + GO_RESERVE_MIB) * MIB}`, "--"] : []),
      ...(setpriv ? [setpriv, `--pdeathsig=${deathSignal}`, "--"] : []),
    ];
  }

  /** BusyBox has a `setpriv` too, which cannot end a program with its parent. */
  async #probeSetpriv(): Promise<string | undefined> {
    const path = findSystemTool("setpriv", this.#processEnv);
    if (!path) return undefined;
    const checkHelp = async (): Promise<string | undefined> => {
      const { stdout } = await run(path, ["--help"], { env: {}, timeoutMs: PROBE_TIMEOUT_MS });
      return stdout.includes("--pdeathsig") ? "yes" : undefined;
    };
    return (await this.#programs.getCachedFact("pdeathsig", path, checkHelp).catch(() => undefined)) && path;
  }

  #findMachineObstacle(): Promise<string | undefined> {
    return getOrCreate(this.#obstacles, "", async () => {
      if (this.#policy === "off") return "LEADLINE_SANDBOX is off.";
      if (!this.#bwrap) return "bubblewrap was not found. Install it (Linux only), or name it in LEADLINE_BWRAP.";
      const failure = await this.#probe(findSystemTool("true", this.#processEnv) ?? "true", []);
      return failure && `bubblewrap does not work here (${failure}). Allow unprivileged user namespaces.`;
    });
  }

  /** A script or launcher needs files that the sandbox hides, and its failure would be blamed on the chart. */
  #findProgramObstacle(program: Program): Promise<string | undefined> {
    return getOrCreate(this.#obstacles, program.path, async () => {
      const checkStarts = async (): Promise<string | undefined> =>
        (await this.#probe(program.path, program.versionArgs)) ? undefined : "yes";
      if (await this.#programs.getCachedFact("sandboxed", program.path, checkStarts)) return undefined;
      const obstacle = `${program.path} does not start in the sandbox. Use the program itself, not a script or launcher.`;
      this.#onWarning(obstacle);
      return obstacle;
    });
  }

  async #probe(path: string, args: readonly string[]): Promise<string | undefined> {
    const options = { env: { HOME: "/home" }, timeoutMs: PROBE_TIMEOUT_MS };
    return run(this.#bwrap ?? "", [...buildBubblewrapArgs("/home", [path]), path, ...args], options).then(
      ({ code, stderr }) => (code === 0 ? undefined : stderr.trim().split("\n")[0] || `exit code ${code}`),
      getErrorMessage,
    );
  }
}

/** What the Go runtime prints when out of memory. A template cannot fake it: template errors have another exit code. */
const OUT_OF_MEMORY =
  /^(fatal error|runtime)\b.*(out of memory|cannot allocate|failed to (reserve|create)|pthread_create)/m;

/** Go then collects its garbage before the limit is near, and glibc reserves no 64 MiB for each thread. */
function buildMemoryEnv(memoryMiB: number): Environment {
  return { GOMEMLIMIT: `${Math.floor(memoryMiB * 0.75)}MiB`, MALLOC_ARENA_MAX: "1" };
}

function createSandboxRequiredError(obstacle: string): UserError {
  return new UserError(
    `LEADLINE_SANDBOX requires a sandbox, as it does by default with LEADLINE_FORKS, and there is none. ${obstacle}`,
  );
}

/** Without `grants`: no network, no other process, and nowhere to write. `run` starts a new session, so there is no terminal either. */
function buildBubblewrapArgs(home: string, readable: readonly string[], grants: readonly string[] = []): string[] {
  return [
    ...["--unshare-all", "--die-with-parent", "--as-pid-1", "--cap-drop", "ALL"],
    ...SYSTEM_FOLDERS.flatMap((folder) => ["--ro-bind-try", folder, folder]),
    ...["--dev-bind", "/dev/null", "/dev/null", "--dir", home],
    ...readable.flatMap((path) => ["--ro-bind", path, path]),
    ...grants,
    ...["--remount-ro", "/", "--chdir", home, "--"],
  ];
}
