import { randomUUID } from "node:crypto";
import type { Socket } from "node:net";
import { constants } from "node:os";
import { MachineError } from "../errors.ts";
import { type Child, killGroup, type RunOptions, type RunResult, startProcess } from "./run.ts";

/** Printable ASCII but for the single quote. Between single quotes, no shell gives any of it a meaning. */
const QUOTABLE_WORD = /^[ -&(-~]*$/;
const VARIABLE_NAME = /^[A-Za-z]\w*$/;
/** A shell adds this to the number of the signal that ended a program. */
const SIGNAL_OFFSET = 128;
const CANNOT_EXECUTE = 126;
const NOT_FOUND = 127;
const CODE_DIGITS = 3;

export interface Launch extends Required<Pick<RunOptions, "env" | "cwd" | "timeoutMs" | "maxOutputBytes">> {
  /** An absolute path and its arguments. The program must not leave a child behind that still prints. */
  command: readonly string[];
}

/** Whether a `Launcher` takes this. Anything that would need escaping must be started by `run`. */
export function canLaunch({ command, cwd, env }: Launch): boolean {
  return (
    [command[0], cwd].every((path) => path?.startsWith("/")) &&
    [...command, cwd, ...Object.values(env)].every((word) => word !== undefined && QUOTABLE_WORD.test(word)) &&
    Object.keys(env).every((name) => VARIABLE_NAME.test(name))
  );
}

/**
 * A shell that starts programs, one at a time. Node would copy its page tables for each, and start the wrappers anew,
 * which together takes a fifth as long as a small render. It keeps no process alive while it is idle.
 */
export class Launcher {
  readonly #shell: Child;
  #isIdle = true;
  #hasEnded = false;

  /** `command` is the shell behind its wrappers, whose limits each program inherits. On SIGTERM it kills its program. */
  constructor([program = "", ...args]: readonly string[]) {
    this.#shell = startProcess(program, args, { env: {}, cwd: "/", detached: true });
    for (const event of ["error", "exit"]) this.#shell.on(event, () => this.end());
    // With too many open files, a child has no streams.
    this.#shell.stdin?.on("error", () => {}).write("trap 'kill -s KILL 0' TERM\n");
  }

  get isReady(): boolean {
    return this.#isIdle && !this.#hasEnded;
  }

  get hasEnded(): boolean {
    return this.#hasEnded;
  }

  /** As `run` with `ownGroup`. A limit ends the launcher too. */
  async run(launch: Launch): Promise<RunResult> {
    if (!canLaunch(launch) || !this.isReady) throw new Error("The launcher cannot take this command.");
    this.#setIdle(false);
    const result = await this.#waitForResult(launch).finally(() => this.#setIdle(true));
    if (result.code === CANNOT_EXECUTE || result.code === NOT_FOUND)
      throw new MachineError(
        `Could not start ${launch.command[0]} (${result.stderr.trim()}). Check that it is installed.`,
      );
    if (result.code <= SIGNAL_OFFSET) return result;
    const signal = Object.entries(constants.signals).find(([, number]) => number === result.code - SIGNAL_OFFSET)?.[0];
    return signal ? { ...result, code: 1, signal } : result;
  }

  /** Kills the shell, and all that it has started. */
  end(): void {
    if (!this.#hasEnded && this.#shell.pid !== undefined) killGroup(this.#shell.pid);
    this.#hasEnded = true;
  }

  #waitForResult(launch: Launch): Promise<RunResult> {
    const shell = this.#shell;
    return new Promise((resolve, reject) => {
      if (shell.pid === undefined) return reject(new MachineError(`Could not start ${shell.spawnfile}.`));
      const marker = randomUUID();
      const [stdout, stderr] = [new MarkedOutput(marker), new MarkedOutput(marker)];
      const finish = (ending: Omit<RunResult, "stdout" | "stderr">): void => {
        clearTimeout(deadline);
        for (const stream of [shell.stdout, shell.stderr]) stream.removeAllListeners("data");
        shell.off("close", onClose);
        resolve({ ...ending, stdout: stdout.read(), stderr: stderr.read().toString() });
      };
      const endForLimit = (exceeded: RunResult["exceeded"]): void => {
        this.end();
        finish({ code: 1, exceeded });
      };
      const collectInto = (output: MarkedOutput) => (chunk: Buffer) => {
        output.add(chunk);
        if (output.size > launch.maxOutputBytes) endForLimit("output");
        else if (stdout.code !== undefined && stderr.code !== undefined) finish({ code: stdout.code });
      };
      // The shell has ended without a marker, which is no fault of the program's.
      const onClose = (_code: number | null, signal: string | null): void =>
        finish(signal ? { code: 1, signal } : { code: CANNOT_EXECUTE });
      const deadline = setTimeout(endForLimit, launch.timeoutMs, "time");
      shell.on("close", onClose);
      shell.stdout.on("data", collectInto(stdout));
      shell.stderr.on("data", collectInto(stderr));
      shell.stdin.write(formatScript(launch, marker));
    });
  }

  #setIdle(isIdle: boolean): void {
    this.#isIdle = isIdle;
    const { stdin, stdout, stderr } = this.#shell;
    for (const handle of [this.#shell, ...([stdin, stdout, stderr] as Socket[])]) handle?.[isIdle ? "unref" : "ref"]();
  }
}

/** Launchers that have the same wrappers. There are as many as programs have run at once. */
export class LauncherPool {
  readonly #command: readonly string[];
  #launchers: Launcher[] = [];

  constructor(command: readonly string[]) {
    this.#command = command;
  }

  get busyCount(): number {
    return this.#launchers.filter(({ isReady, hasEnded }) => !isReady && !hasEnded).length;
  }

  /** The caller must use it before it awaits anything. */
  take(): Launcher {
    this.#launchers = this.#launchers.filter(({ hasEnded }) => !hasEnded);
    const ready = this.#launchers.find(({ isReady }) => isReady);
    if (ready) return ready;
    const launcher = new Launcher(this.#command);
    this.#launchers.push(launcher);
    return launcher;
  }
}

/** The program runs in the background, because only `wait` lets the shell act on a signal at once. */
function formatScript({ command, cwd, env }: Launch, marker: string): string {
  const variables = Object.entries(env).map(([name, value]) => `export ${name}='${value}'; `);
  // Bash warns when it is given a locale that is not installed.
  const prepare = `{ unset PWD OLDPWD SHLVL; ${variables.join("")}} 2>/dev/null`;
  const printMarker = `printf %s%0${CODE_DIGITS}d ${marker} $code`;
  return `(cd '${cwd}' || exit ${CANNOT_EXECUTE}; ${prepare}; exec '${command.join("' '")}') </dev/null & wait $!; code=$?; ${printMarker}; ${printMarker} >&2\n`;
}

/** What a program prints on one stream, up to the marker and exit code that the shell adds. */
class MarkedOutput {
  /** Set once the marker has come. */
  code: number | undefined;
  readonly #marker: string;
  readonly #trailerBytes: number;
  readonly #chunks: Buffer[] = [];
  #received = 0;
  #tail = "";

  constructor(marker: string) {
    this.#marker = marker;
    this.#trailerBytes = marker.length + CODE_DIGITS;
  }

  /** Leaves out the last bytes, which may be the marker's. */
  get size(): number {
    return this.#received - this.#trailerBytes;
  }

  add(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#received += chunk.length;
    this.#tail = (this.#tail + chunk.subarray(-this.#trailerBytes).toString("latin1")).slice(-this.#trailerBytes);
    if (this.size >= 0 && this.#tail.startsWith(this.#marker)) this.code = Number(this.#tail.slice(-CODE_DIGITS));
  }

  read(): Buffer {
    return Buffer.concat(this.#chunks, this.code === undefined ? this.#received : this.size);
  }
}
