import { type ChildProcess, fork } from "node:child_process";
import { getPackagePath } from "../disk.ts";
import { MachineError } from "../errors.ts";
import { type Environment, type RunOptions, type RunResult, run } from "./run.ts";

/** The helper takes time to start and memory to keep, so it is not worth it for a usual review. */
const RUNS_BEFORE_HELPER = 50;
const IDLE_MS = 5000;

export interface SpawnRequest {
  id: number;
  program: string;
  args: readonly string[];
  options: RunOptions;
}

export type SpawnAnswer = { id: number; result: RunResult } | { id: number; failure: string };

/**
 * Runs programs as `run` does. Starting one copies the page tables of its parent, which in a large review costs a tenth
 * as much as the render. So a long series of them is started by a small helper process.
 */
export class Spawner {
  readonly #processEnv: Environment;
  readonly #waiting = new Map<number, (answer: SpawnAnswer) => void>();
  #helper: ChildProcess | undefined;
  /** Since the last pause. */
  #started = 0;
  #running = 0;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(processEnv: Environment) {
    this.#processEnv = processEnv;
  }

  async run(program: string, args: readonly string[], options: RunOptions): Promise<RunResult> {
    clearTimeout(this.#idleTimer);
    const id = ++this.#started;
    this.#running += 1;
    try {
      return await (id > RUNS_BEFORE_HELPER ? this.#ask({ id, program, args, options }) : run(program, args, options));
    } finally {
      if (--this.#running === 0) this.#rest();
    }
  }

  async #ask(request: SpawnRequest): Promise<RunResult> {
    this.#helper ??= this.#startHelper();
    const helper = this.#helper;
    helper.ref();
    helper.channel?.ref();
    const answer = await new Promise<SpawnAnswer>((resolve) => {
      this.#waiting.set(request.id, resolve);
      helper.send(request);
    });
    this.#waiting.delete(request.id);
    if ("failure" in answer) throw new MachineError(answer.failure);
    return answer.result;
  }

  #startHelper(): ChildProcess {
    const helper = fork(getPackagePath("dist/src/cli/spawn-helper.js"), [], {
      // It gets no credentials, and only what Node itself may need to start.
      env: { LD_LIBRARY_PATH: this.#processEnv.LD_LIBRARY_PATH },
      execArgv: ["--max-semi-space-size=1"],
      serialization: "advanced",
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      // Ctrl-C must not end the renders that a bot still means to finish.
      detached: true,
    });
    const fail = (): void => {
      if (this.#helper !== helper) return;
      this.#helper = undefined;
      const failure = "The process that starts the renders has ended, perhaps for lack of memory. Try again.";
      for (const [id, answer] of this.#waiting) answer({ id, failure });
    };
    helper.on("message", (answer: SpawnAnswer) => this.#waiting.get(answer.id)?.(answer));
    return helper.on("error", fail).on("exit", fail);
  }

  /** An idle helper keeps no process alive, and ends soon. */
  #rest(): void {
    this.#helper?.unref();
    this.#helper?.channel?.unref();
    this.#idleTimer = setTimeout(() => {
      if (this.#helper?.connected) this.#helper.disconnect();
      this.#helper = undefined;
      this.#started = 0;
    }, IDLE_MS).unref();
  }
}
