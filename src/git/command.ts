import { PRIVATE_CA_FIX } from "../lib/http/network.ts";
import { findSystemTool } from "../lib/process/programs.ts";
import { type Environment, type RunOptions, type RunResult, run } from "../lib/process/run.ts";
import { redactUrlPasswords } from "../lib/redact.ts";
import type { GitLaunchers } from "./launchers.ts";

const GIT_TIMEOUT_MS = 10 * 60_000;

export class GitError extends Error {
  override readonly name = "GitError";
}

export interface GitLimits extends Partial<Pick<RunOptions, "timeoutMs" | "maxOutputBytes">> {
  /** The largest file that git may write. Enforced on Linux only. */
  maxFileBytes?: number;
}

/** Runs git in one repository. */
export class Git {
  readonly folder: string;
  readonly env: Environment;
  readonly #launchers: GitLaunchers | undefined;

  constructor(folder: string, env: Environment, launchers?: GitLaunchers) {
    this.#launchers = launchers;
    this.folder = folder;
    this.env = { ...env, GIT_TERMINAL_PROMPT: "0", GIT_OPTIONAL_LOCKS: "0", LC_ALL: "C" };
  }

  withEnv(env: Environment): Git {
    return new Git(this.folder, { ...this.env, ...env });
  }

  /** Runs git. A non-zero exit code is returned, not thrown. */
  tryRun(args: readonly string[], input?: string, { maxFileBytes, ...limits }: GitLimits = {}): Promise<RunResult> {
    const options = { env: this.env, timeoutMs: GIT_TIMEOUT_MS, input, ...limits };
    const prlimit = maxFileBytes && findSystemTool("prlimit", this.env);
    const wrapper = prlimit ? [prlimit, "--core=0", `--fsize=${maxFileBytes}`, "--"] : [];
    const [program = "", ...rest] = [...wrapper, "git", "-C", this.folder, ...args];
    return this.#launchers?.run([program, ...rest], options) ?? run(program, rest, options);
  }

  /** Git's output without the last newline. Throws a `GitError` if git fails. */
  async readOutput(args: readonly string[], input?: string): Promise<string> {
    const result = await this.tryRun(args, input);
    if (result.code !== 0) throw createGitError(args, result);
    return result.stdout.toString().replace(/\n$/, "");
  }

  /** Git's output, or undefined if git fails. For commands that answer "no" with an exit code. */
  async tryReadOutput(args: readonly string[]): Promise<string | undefined> {
    const result = await this.tryRun(args);
    if (result.signal || result.exceeded) throw createGitError(args, result);
    return result.code === 0 ? result.stdout.toString().trim() : undefined;
  }

  /** Called after a failed read. Does nothing in a user's clone; a mirror throws if it is damaged. */
  async checkForDamage(): Promise<void> {}

  /** Called with each blob that was read. Does nothing in a user's clone; a mirror throws if the blob is damaged. */
  async verifyBlob(_id: string, _content: Buffer | "missing"): Promise<void> {}

  resolveCommit(revision: string): Promise<string | undefined> {
    return this.tryReadOutput(["rev-parse", "--verify", "--quiet", "--end-of-options", `${revision}^{commit}`]);
  }
}

export function createGitError(args: readonly string[], result: RunResult): GitError {
  const lines = result.stderr.trim().split("\n");
  const cause = result.exceeded
    ? "it ran too long"
    : (result.signal ?? lines.find((line) => /^(fatal|error):/.test(line)) ?? lines[0]);
  const fix = /certificate (verif|problem|signer)|issuer certificate/i.test(result.stderr) ? `. ${PRIVATE_CA_FIX}` : "";
  return new GitError(redactUrlPasswords(`git ${args[0]} failed: ${cause?.replace(/^(fatal|error): /, "")}${fix}`));
}

/** Git settings as environment variables. Arguments would be visible to other users of the machine. */
export function buildGitConfigEnv(config: Readonly<Record<string, string>>): Environment {
  const entries = Object.entries(config);
  return Object.fromEntries([
    ["GIT_CONFIG_COUNT", String(entries.length)],
    ...entries.flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, value],
    ]),
  ]);
}
