import { existsSync } from "node:fs";
import { getOrCreate } from "../lib/collections.ts";
import { canLaunch, LauncherPool } from "../lib/process/launcher.ts";
import { findExecutables, isScript } from "../lib/process/programs.ts";
import { DEFAULT_MAX_OUTPUT_BYTES, type RunOptions, type RunResult, run } from "../lib/process/run.ts";

/** A burst of commands must not leave a shell behind for each. */
const MAX_SHELLS = 6;
const SHELL = "/bin/sh";
/** Git's exit code for a wrong option. A shell gives the same one for SIGHUP. */
const WRONG_USAGE = 129;

/**
 * Starts a worker's git commands from long-lived shells. Starting one from a process as large as a worker takes longer
 * than most of them run. It is not for a user's own git, whose SSH or credential helper may outlive the command.
 */
export class GitLaunchers {
  readonly #pool = new LauncherPool([SHELL]);
  /** By PATH. Undefined where git must be started directly. */
  readonly #gitPaths = new Map<string | undefined, string | undefined>();

  /** As `run`, for a command line with the word `git` in it. */
  async run(command: readonly string[], options: RunOptions): Promise<RunResult> {
    const { env, input, timeoutMs, maxOutputBytes = DEFAULT_MAX_OUTPUT_BYTES } = options;
    const git = getOrCreate(this.#gitPaths, env.PATH, () => {
      const [path] = findExecutables("git", env);
      return path && existsSync(SHELL) && !isScript(path) ? path : undefined;
    });
    const launch = {
      command: command.with(command.indexOf("git"), git ?? "git"),
      cwd: "/",
      env: Object.fromEntries(Object.entries(env).filter(([, value]) => value !== undefined)),
      timeoutMs,
      maxOutputBytes,
    };
    if (!git || input !== undefined || this.#pool.busyCount >= MAX_SHELLS || !canLaunch(launch))
      return run(command[0] ?? "", command.slice(1), options);
    const launcher = this.#pool.take();
    const result = await launcher.run(launch);
    // A git that gave up may have left its transport helper running, and printing.
    if (result.code > 1 || result.signal) launcher.end();
    return result.signal === "SIGHUP" ? { ...result, code: WRONG_USAGE, signal: undefined } : result;
  }
}
