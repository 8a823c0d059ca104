import { randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, rename, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { filterAsync } from "../lib/collections.ts";
import { digest } from "../lib/digest.ts";
import { uncheckableError } from "../lib/errors.ts";
import { MIB, suggestRaisingLimit } from "../lib/limits.ts";
import { type Environment, pickNetworkEnv, type RunResult } from "../lib/process/run.ts";
import { buildGitConfigEnv, createGitError } from "./command.ts";
import type { GitLaunchers } from "./launchers.ts";
import { MirrorGit } from "./mirror-git.ts";
import { buildGitNetworkEnv } from "./network-env.ts";

/** A transfer that stands still for a minute is given up. */
const STALL_TIMEOUT = { "http.lowSpeedLimit": "1", "http.lowSpeedTime": "60" };

const OUTAGE =
  /(returned error:|HTTP) (408|429|5\d\d)|curl (?!22)\d+|Failed to connect|Could not resolve|timed out|too slow|Empty reply|(Recv|Send) failure|hung up/;

export interface Remote {
  url: string;
  /** The whole environment of git while it talks to this remote. */
  env: Environment;
  /** The most that one fetch may bring. */
  maxMiB?: number;
  /** Creates the error for a temporary failure, for callers that would rather retry than report "not checked". */
  outage?(message: string): Error;
  /** Set if git should take its proxy and certificate authorities from these variables. */
  processEnv?: Environment;
  launchers?: GitLaunchers | undefined;
}

/**
 * A remote read with the operator's credential, or with none. The header goes to this URL alone.
 * With `addresses`, git connects to those and does not look the name up again.
 */
export function createIsolatedRemote(
  url: string,
  processEnv: Environment,
  authorization?: string,
  addresses: readonly string[] = [],
): Remote {
  const header: Record<string, string> = authorization
    ? { [`http.${url}.extraHeader`]: `Authorization: ${authorization}` }
    : {};
  const listed = addresses.map((address) => (address.includes(":") ? `[${address}]` : address));
  const pin: Record<string, string> =
    listed.length > 0 ? { "http.curloptResolve": `${new URL(url).hostname}:443:${listed}` } : {};
  return {
    url,
    processEnv,
    env: {
      ...pickNetworkEnv(processEnv),
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_CONFIG_GLOBAL: "/dev/null",
      GIT_ALLOW_PROTOCOL: "http:https",
      ...buildGitConfigEnv({ ...header, ...pin, ...STALL_TIMEOUT, "http.followRedirects": "false" }),
    },
  };
}

/** A remote read with the user's own credential helpers and SSH keys. */
export function createUserRemote(url: string, processEnv: Environment): Remote {
  return {
    url,
    env: { ...processEnv, GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_ALLOW_PROTOCOL: "http:https:ssh" },
  };
}

/** A bare copy of a remote, shared by every job and process that uses the same cache. */
export class Mirror {
  readonly git: MirrorGit;
  readonly #url: string;
  readonly #maxMiB: number | undefined;
  readonly #outage: Remote["outage"];

  private constructor(git: MirrorGit, { url, maxMiB, outage }: Remote) {
    this.#outage = outage;
    this.git = git;
    this.#maxMiB = maxMiB;
    this.#url = url;
  }

  /** `identity` must differ between repositories that may not see each other's objects. */
  static async open(cacheFolder: string, identity: readonly string[], remote: Remote): Promise<Mirror> {
    const folder = join(cacheFolder, "mirrors", `${digest(...identity).slice(0, 32)}.git`);
    const env = {
      ...remote.env,
      ...(remote.processEnv && (await buildGitNetworkEnv(remote.url, remote.processEnv, cacheFolder))),
    };
    return new Mirror(await MirrorGit.open(folder, env, remote.launchers), remote);
  }

  /** The remote's branches, tags and HEAD, with annotated tags peeled to their commits. */
  async listRefs(): Promise<Map<string, string>> {
    const args = ["ls-remote", "--", this.#url, "HEAD", "refs/heads/*", "refs/tags/*"];
    const result = await this.git.tryRun(args);
    if (result.code !== 0) throw this.#createError(args, result);
    const rows = result.stdout
      .toString()
      .split("\n")
      .map((row) => row.split("\t"));
    return new Map(rows.flatMap(([id, ref]) => (id && ref ? [[ref.replace(/\^\{\}$/, ""), id] as const] : [])));
  }

  /**
   * Fetches the refs and returns the commits that they point at now. Each fetch writes refs of its own,
   * so that jobs running at once neither fight over a lock nor read each other's older answer.
   */
  async fetch(refs: readonly string[]): Promise<string[]> {
    const prefix = `refs/fetching/${randomUUID()}`;
    const pairs = refs.map((ref, index) => ({ ref, local: `${prefix}-${index}` }));
    try {
      await this.#fetch(pairs.map(({ ref, local }) => `${ref}:${local}`));
      return await Promise.all(pairs.map(({ ref, local }) => this.#readFetchedRef(ref, local)));
    } catch (error) {
      await Promise.all(pairs.map(({ local }) => rm(join(this.git.folder, local), { force: true })));
      await this.git.assertPresent();
      throw error;
    }
  }

  /** A new ref is a file that holds an id. Reading and moving the file directly saves three git processes. */
  async #readFetchedRef(ref: string, local: string): Promise<string> {
    const { folder } = this.git;
    const commit = ref.startsWith("refs/tags/")
      ? await this.git.readOutput(["rev-parse", `${local}^{commit}`])
      : (await readFile(join(folder, local), "utf8")).trim();
    // Kept only to make the next fetch small, so losing a race to another job does no harm.
    const seen = join(folder, "refs/seen");
    await this.git.assertPresent();
    await mkdir(seen).catch(() => undefined);
    await rename(join(folder, local), join(seen, digest(ref).slice(0, 16)));
    return commit;
  }

  /** For an abbreviated commit id, which no server can be asked for. */
  fetchEverything(): Promise<void> {
    return this.#fetch(["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]);
  }

  async #fetch(refspecs: readonly string[]): Promise<void> {
    const options = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc"];
    const args = ["fetch", ...options, "--", this.#url, ...refspecs];
    const maxFileBytes = this.#maxMiB && this.#maxMiB * MIB;
    const result = await this.git.tryRun(args, undefined, { maxFileBytes });
    if (result.code === 0) return;
    if (maxFileBytes && (await this.#removeOversizedTempFiles(maxFileBytes))) {
      throw uncheckableError(
        `The repository, or what was pushed to it, is over ${this.#maxMiB} MiB. ` +
          `Take large files out of its history, or ${suggestRaisingLimit("repositoryMiB")}.`,
      );
    }
    throw this.#createError(args, result);
  }

  #createError(args: readonly string[], result: RunResult): Error {
    const error = createGitError(args, result);
    return this.#outage && OUTAGE.test(result.stderr) ? this.#outage(error.message) : error;
  }

  /**
   * Returns whether any was found. Git does not report hitting the size limit, but leaves its temporary file behind.
   */
  async #removeOversizedTempFiles(limitBytes: number): Promise<boolean> {
    const objects = join(this.git.folder, "objects");
    const tempFiles = (await readdir(objects, { recursive: true }).catch(() => [])).filter((name) =>
      name.includes("tmp_"),
    );
    const readSize = (name: string): Promise<number> =>
      stat(join(objects, name)).then(
        ({ size }) => size,
        () => 0,
      );
    const oversized = await filterAsync(tempFiles, async (name) => (await readSize(name)) >= limitBytes);
    await Promise.all(oversized.map((name) => rm(join(objects, name), { force: true })));
    return oversized.length > 0;
  }
}
