import {
  type ChildProcessWithoutNullStreams,
  execFile,
  type SpawnOptionsWithoutStdio,
  spawn,
} from "node:child_process";
import { UserError } from "../model/errors.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

export type Child = ChildProcessWithoutNullStreams;

export interface RunOptions {
  /** The child's whole environment: nothing is inherited. */
  env: Environment;
  timeoutMs: number;
  cwd?: string;
  input?: string | Buffer;
  maxOutputBytes?: number;
}

export interface RunResult {
  code: number;
  stdout: Buffer;
  stderr: string;
  /** Set where we killed it. */
  exceeded?: "time" | "output";
  /** Set where something else did, such as the kernel for want of memory. */
  signal?: string;
}

const DEFAULT_MAX_OUTPUT_BYTES = 256 * 1024 * 1024;

/** Runs a program to its end, with no shell. A non-zero exit is a result, not an error. */
export function run(program: string, args: readonly string[], options: RunOptions): Promise<RunResult> {
  const { env, cwd, timeoutMs, maxOutputBytes = DEFAULT_MAX_OUTPUT_BYTES } = options;
  return new Promise((resolve, reject) => {
    const child = execFile(
      program,
      args,
      { env, cwd, timeout: timeoutMs, killSignal: "SIGKILL", maxBuffer: maxOutputBytes, encoding: "buffer" },
      (error, stdout, stderr) => {
        const output = { stdout, stderr: stderr.toString() };
        if (!error) resolve({ code: 0, ...output });
        else if (error.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER")
          resolve({ code: 1, ...output, exceeded: "output" });
        else if (error.killed) resolve({ code: 1, ...output, exceeded: "time" });
        else if (typeof error.code === "number") resolve({ code: error.code, ...output });
        else if (error.signal) resolve({ code: 1, ...output, signal: error.signal });
        else reject(new UserError(`Could not start ${program} (${error.code}). Check that it is installed.`));
      },
    );
    // A child may exit without reading its input; its exit code tells why.
    child.stdin?.on("error", () => {});
    child.stdin?.end(options.input);
  });
}

/** Starts a long-lived program, with no shell. The caller ends it. */
export function start(
  program: string,
  args: readonly string[],
  options: SpawnOptionsWithoutStdio & { env: Environment },
): ChildProcessWithoutNullStreams {
  return spawn(program, args, options);
}

/** Asks a started program to end, and waits until it has. */
export async function stop(child: ChildProcessWithoutNullStreams): Promise<void> {
  if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
  const exited = new Promise((resolve) => child.once("exit", resolve));
  child.kill("SIGTERM");
  const impatience = setTimeout(() => child.kill("SIGKILL"), 10_000);
  await exited;
  clearTimeout(impatience);
}

const NETWORK_VARIABLE = /^(PATH|(https?|all|no)_proxy|SSL_CERT_(FILE|DIR)|GIT_SSL_CA(INFO|PATH))$/i;

/** The part of an environment that a program needs to reach the network, and no credential of ours. */
export function networkEnvironment(host: Environment): Environment {
  return Object.fromEntries(Object.entries(host).filter(([name]) => NETWORK_VARIABLE.test(name)));
}
