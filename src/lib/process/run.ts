import { type ChildProcessWithoutNullStreams, type SpawnOptionsWithoutStdio, spawn } from "node:child_process";
import type { Readable } from "node:stream";
import { MachineError } from "../errors.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

export type Child = ChildProcessWithoutNullStreams;

export interface RunOptions {
  /** The child's whole environment: nothing is inherited. */
  env: Environment;
  timeoutMs: number;
  cwd?: string;
  input?: string | Buffer;
  maxOutputBytes?: number;
  /**
   * Run in a new process group, so a limit also kills its children. It has no terminal, so Ctrl-C does not reach it.
   */
  ownGroup?: boolean;
}

export interface RunResult {
  code: number;
  stdout: Buffer;
  stderr: string;
  /** Set if one of leadline's limits killed the process. */
  exceeded?: "time" | "output" | "memory";
  /** Set if something else killed the process, such as the kernel's out-of-memory killer. */
  signal?: string;
}

export const DEFAULT_MAX_OUTPUT_BYTES: number = 256 * 1024 * 1024;

/** Runs a program to its end, with no shell. A non-zero exit is a result, not an error. */
export function run(program: string, args: readonly string[], options: RunOptions): Promise<RunResult> {
  const { env, cwd, input, timeoutMs, ownGroup, maxOutputBytes = DEFAULT_MAX_OUTPUT_BYTES } = options;
  return new Promise((resolve, reject) => {
    const child =
      input === undefined
        ? spawn(program, args, { env, cwd, detached: ownGroup, stdio: ["ignore", "pipe", "pipe"] })
        : spawn(program, args, { env, cwd, detached: ownGroup });
    let exceeded: RunResult["exceeded"];
    const killForLimit = (limit: RunResult["exceeded"]): void => {
      exceeded ??= limit;
      if (ownGroup && child.pid) killGroup(child.pid);
      else child.kill("SIGKILL");
      // A grandchild process may hold the pipes open.
      for (const stream of [child.stdout, child.stderr]) stream.destroy();
    };
    const collect = (stream: Readable): Buffer[] => {
      const chunks: Buffer[] = [];
      let size = 0;
      stream.on("data", (chunk: Buffer) => {
        size += chunk.length;
        if (size > maxOutputBytes) killForLimit("output");
        else chunks.push(chunk);
      });
      return chunks;
    };
    child.on("error", (error: NodeJS.ErrnoException) =>
      reject(new MachineError(`Could not start ${program} (${error.code}). Check that it is installed.`)),
    );
    if (child.pid === undefined) return;
    const stdout = collect(child.stdout);
    const stderr = collect(child.stderr);
    const deadline = setTimeout(killForLimit, timeoutMs, "time");
    child.on("close", (code, signal) => {
      clearTimeout(deadline);
      const output = { stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr).toString() };
      resolve(
        exceeded ? { code: 1, ...output, exceeded } : { code: code ?? 1, ...output, signal: signal ?? undefined },
      );
    });
    // A child may exit without reading its input; its exit code tells why.
    child.stdin?.on("error", () => {}).end(input);
  });
}

export function killGroup(leader: number): void {
  try {
    process.kill(-leader, "SIGKILL");
  } catch {
    // The group has already exited.
  }
}

/** Starts a long-lived program, with no shell. The caller ends it. */
export function startProcess(
  program: string,
  args: readonly string[],
  options: SpawnOptionsWithoutStdio & { env: Environment },
): ChildProcessWithoutNullStreams {
  return spawn(program, args, options);
}

/** Asks a started program to end, and waits until it has. */
export async function stopProcess(child: ChildProcessWithoutNullStreams): Promise<void> {
  if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
  const exited = new Promise((resolve) => child.once("exit", resolve));
  child.kill("SIGTERM");
  const killTimer = setTimeout(() => child.kill("SIGKILL"), 10_000);
  await exited;
  clearTimeout(killTimer);
}

const NETWORK_VARIABLE = /^(PATH|(https?|all|no)_proxy|SSL_CERT_(FILE|DIR)|GIT_SSL_CA(INFO|PATH))$/i;

/** The variables that a program needs to reach the network, without leadline's credentials. */
export function pickNetworkEnv(env: Environment): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name]) => NETWORK_VARIABLE.test(name)));
}
