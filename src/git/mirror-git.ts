import { randomUUID } from "node:crypto";
import { mkdir, mkdtemp, readFile, rename, rm, utimes, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Environment, RunResult } from "../lib/process/run.ts";
import { computeBlobId } from "./blob-id.ts";
import { Git, type GitLimits } from "./command.ts";
import type { GitLaunchers } from "./launchers.ts";

/** Holds a random id that tells a mirror from its replacement. Its modification time is the mirror's last use. */
export const STAMP_FILE = "leadline-v1";

/** Errors of the remote. They do not warrant `git fsck`, which is slow in a large repository. */
const REMOTE_FAILURE =
  /unable to access|RPC failed|could not read Username|Authentication failed|couldn't find remote ref|repository '.*' not found/;

/** Not a `GitError`, which a review would report as "not checked". A retry with a fresh mirror should succeed. */
export class MirrorLostError extends Error {
  override readonly name = "MirrorLost";

  constructor() {
    super("The cached copy of a repository was damaged, and has been deleted. Try again.");
  }
}

/** Git in a folder that can be fetched again. On any sign of damage the folder is deleted, and nothing read is trusted. */
export class MirrorGit extends Git {
  readonly #stamp: string;
  #isIntact: Promise<boolean> | undefined;

  private constructor(folder: string, env: Environment, stamp: string, launchers: GitLaunchers | undefined) {
    // Without GIT_DIR, git would skip a damaged mirror and use a repository in a parent folder.
    super(folder, { ...env, GIT_DIR: folder }, launchers);
    this.#stamp = stamp;
  }

  static async open(folder: string, env: Environment, launchers?: GitLaunchers): Promise<MirrorGit> {
    const stamp = (await readStamp(folder)) ?? (await createMirror(folder, env));
    const now = new Date();
    await utimes(join(folder, STAMP_FILE), now, now);
    return new MirrorGit(folder, env, stamp, launchers);
  }

  override async tryRun(args: readonly string[], input?: string, limits?: GitLimits): Promise<RunResult> {
    const result = await super.tryRun(args, input, limits);
    if (/^(error|fatal):/m.test(result.stderr) && !REMOTE_FAILURE.test(result.stderr)) await this.checkForDamage();
    else if (result.code !== 0) await this.assertPresent();
    return result;
  }

  override async checkForDamage(): Promise<void> {
    await this.assertPresent();
    // A check that was killed proves nothing.
    this.#isIntact ??= super
      .tryRun(["fsck", "--no-dangling", "--no-progress"])
      .then(({ code, signal, exceeded }) => code === 0 || Boolean(signal ?? exceeded));
    if (!(await this.#isIntact)) await this.#discard();
    await this.assertPresent();
  }

  /** Git does not check a blob's content against its id when it reads it. */
  override async verifyBlob(id: string, content: Buffer | "missing"): Promise<void> {
    if (content === "missing" || computeBlobId(content, id.length === 40 ? "sha1" : "sha256") !== id)
      await this.#discard();
  }

  /** Throws if another job has deleted or replaced the mirror. */
  async assertPresent(): Promise<void> {
    if ((await readStamp(this.folder)) !== this.#stamp) throw new MirrorLostError();
  }

  async #discard(): Promise<never> {
    await this.assertPresent();
    await removeMirror(this.folder);
    throw new MirrorLostError();
  }
}

/** Renames the folder before deleting it, so that no job opens a half-deleted mirror. */
export async function removeMirror(folder: string): Promise<void> {
  const trash = join(dirname(folder), `old-${randomUUID()}`);
  await rename(folder, trash).catch(() => undefined);
  // This can fail while a git process still writes there. `trimCache` removes what is left.
  await rm(trash, { recursive: true, force: true }).catch(() => undefined);
}

function readStamp(folder: string): Promise<string | undefined> {
  return readFile(join(folder, STAMP_FILE), "utf8").catch(() => undefined);
}

async function createMirror(folder: string, env: Environment): Promise<string> {
  await mkdir(dirname(folder), { recursive: true, mode: 0o700 });
  const tempFolder = await mkdtemp(join(dirname(folder), "new-"));
  const stamp = randomUUID();
  try {
    // `Mirror.fetch` reads refs as files.
    await new Git(tempFolder, { ...env, GIT_DEFAULT_REF_FORMAT: "files" }).readOutput([
      "init",
      "--quiet",
      "--bare",
      "--template=",
    ]);
    await writeFile(join(tempFolder, STAMP_FILE), stamp);
    for (let tries = 1; ; tries += 1) {
      const failure = await rename(tempFolder, folder).catch((error: Error) => error);
      if (!failure) return stamp;
      const existingStamp = await readStamp(folder);
      if (existingStamp !== undefined) return existingStamp;
      if (tries === 3) throw failure;
      await removeMirror(folder);
    }
  } finally {
    await rm(tempFolder, { recursive: true, force: true });
  }
}
