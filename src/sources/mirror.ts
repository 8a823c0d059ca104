import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { digest } from "../system/digest.ts";
import { type Environment, networkEnvironment } from "../system/process.ts";
import { Git, gitConfigVariables } from "./git.ts";

export interface Remote {
  url: string;
  /** The whole environment of git while it talks to this remote. */
  env: Environment;
}

/** A remote read with the operator's credential, or with none. The header goes to this URL alone. */
export function isolatedRemote(url: string, host: Environment, authorization?: string): Remote {
  const header: Record<string, string> = authorization
    ? { [`http.${url}.extraHeader`]: `Authorization: ${authorization}` }
    : {};
  return {
    url,
    env: {
      ...networkEnvironment(host),
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_CONFIG_GLOBAL: "/dev/null",
      GIT_ALLOW_PROTOCOL: "http:https",
      ...gitConfigVariables({ ...header, "http.followRedirects": "false" }),
    },
  };
}

/** A remote read as the user at the keyboard would, with their credential helpers and SSH keys. */
export function userRemote(url: string, host: Environment): Remote {
  return { url, env: { ...host, GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_ALLOW_PROTOCOL: "http:https:ssh" } };
}

/** A bare copy of a remote, shared by every job and process that uses the same cache. */
export class Mirror {
  readonly git: Git;
  readonly #url: string;

  private constructor(folder: string, remote: Remote) {
    this.git = new Git(folder, remote.env);
    this.#url = remote.url;
  }

  /** `identity` must differ between repositories that may not see each other's objects. */
  static async open(cacheFolder: string, identity: readonly string[], remote: Remote): Promise<Mirror> {
    const mirrors = join(cacheFolder, "mirrors");
    const folder = join(mirrors, `${digest(...identity).slice(0, 32)}.git`);
    if (!existsSync(folder)) {
      await mkdir(mirrors, { recursive: true, mode: 0o700 });
      const draft = await mkdtemp(join(mirrors, "new-"));
      await new Git(draft, remote.env).text(["init", "--quiet", "--bare", "--template="]);
      await rename(draft, folder).catch(async (error) => {
        await rm(draft, { recursive: true });
        if (!existsSync(folder)) throw error;
      });
    }
    return new Mirror(folder, remote);
  }

  /** The remote's branches, tags and HEAD, with annotated tags peeled to their commits. */
  async listRefs(): Promise<Map<string, string>> {
    const listing = await this.git.text(["ls-remote", "--", this.#url, "HEAD", "refs/heads/*", "refs/tags/*"]);
    const rows = listing.split("\n").map((row) => row.split("\t"));
    return new Map(rows.flatMap(([id, ref]) => (id && ref ? [[ref.replace(/\^\{\}$/, ""), id] as const] : [])));
  }

  /**
   * Fetches the refs and returns the commits that they point at now. Each fetch writes refs of its own,
   * so that jobs running at once neither fight over a lock nor read each other's older answer.
   */
  async fetch(refs: readonly string[]): Promise<string[]> {
    const prefix = `refs/fetching/${randomUUID()}`;
    const local = refs.map((_ref, index) => `${prefix}/${index}`);
    await this.#fetch(refs.map((ref, index) => `${ref}:${local[index]}`));
    const commits = (await this.git.text(["rev-parse", ...local.map((ref) => `${ref}^{commit}`)])).split("\n");
    // Kept only to make the next fetch small, so losing a race to another job does no harm.
    const keep = refs.map((ref, index) => `update refs/seen/${digest(ref).slice(0, 16)} ${commits[index]}\n`);
    await this.git.attempt(["update-ref", "--stdin"], keep.join(""));
    await this.git.attempt(["update-ref", "--stdin"], local.map((ref) => `delete ${ref}\n`).join(""));
    return commits;
  }

  /** For an abbreviated commit id, which no server can be asked for. */
  fetchEverything(): Promise<void> {
    return this.#fetch(["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]);
  }

  async #fetch(refspecs: readonly string[]): Promise<void> {
    const options = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
    await this.git.text(["fetch", ...options, "--", this.#url, ...refspecs]);
  }
}
