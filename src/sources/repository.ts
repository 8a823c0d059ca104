import { remembered } from "../model/collections.ts";
import { unknowable } from "../model/errors.ts";
import { describeFile, editablePath, type Origin, type TreeFile } from "../model/files.ts";
import { type Blob, BlobReader, MAX_BLOB_BYTES } from "./blobs.ts";
import type { Git } from "./git.ts";
import { type Entry, Snapshot } from "./snapshot.ts";

const LINK_MODE = "120000";

/** Reads snapshots from one git repository. Close it when done. */
export class Repository {
  readonly git: Git;
  readonly #blobs: BlobReader;
  readonly #snapshots = new Map<string, Promise<Snapshot>>();
  #isClosed = false;

  constructor(git: Git) {
    this.git = git;
    this.#blobs = new BlobReader(git);
  }

  /** `tree` differs from `commit` for a merge result, which has no commit of its own. */
  snapshot(commit: string, options: { tree?: string; origin?: Origin } = {}): Promise<Snapshot> {
    const { tree = commit, origin } = options;
    return remembered(this.#snapshots, `${commit} ${tree} ${origin?.label}`, async () => {
      const listing = await this.git.text(["ls-tree", "-r", "-z", "--full-tree", tree]);
      const entries = new Map<string, Entry>();
      for (const row of listing.split("\0").filter(Boolean)) {
        const path = row.slice(row.indexOf("\t") + 1);
        const [mode, type, id = ""] = row.slice(0, row.indexOf("\t")).split(" ");
        if (type === "commit") entries.set(path, { type: "submodule", commit: id });
        else if (mode !== LINK_MODE) entries.set(path, { type: "file", file: this.#file(path, id, origin) });
        else entries.set(path, { type: "link", target: (await this.#blob(id)).toString() });
      }
      return new Snapshot(origin, commit, entries);
    });
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.#blobs.close();
  }

  async #blob(id: string): Promise<Blob> {
    try {
      const blob = await this.#blobs.read(id);
      if (blob !== "too-large") await this.git.confirmBlob(id, blob);
      return blob;
    } catch (error) {
      if (!this.#isClosed) await this.git.suspectDamage();
      throw error;
    }
  }

  #file(path: string, id: string, origin: Origin | undefined): TreeFile {
    const file: TreeFile = {
      path,
      id,
      origin,
      read: async () => {
        const blob = await this.#blob(id);
        if (typeof blob !== "string") return blob;
        const [fault, fix] =
          blob === "missing"
            ? ["is missing from this copy of the repository", "Review from a complete clone."]
            : [`is over the limit of ${MAX_BLOB_BYTES / 2 ** 20} MiB`, "Split it, or move it out of the target."];
        throw unknowable(`${describeFile(file)} ${fault}.`, { file: editablePath(file), fix });
      },
    };
    return file;
  }
}
