import { getOrCreate } from "../lib/collections.ts";
import { UserError, uncheckableError } from "../lib/errors.ts";
import { MAX_FILE_MIB, MAX_LISTING_MIB, MAX_LISTING_SECONDS, MAX_READ_MIB, MIB } from "../lib/limits.ts";
import { describeFile, getEditablePath, type Origin, type TreeFile } from "../model/files.ts";
import { type Blob, BlobReader } from "./blobs.ts";
import { createGitError, type Git } from "./command.ts";
import { Snapshot, type SnapshotEntry } from "./snapshot.ts";

const LINK_MODE = "120000";
const SUBMODULE_MODE = "160000";
/** No file system holds a longer link. */
const MAX_LINK_BYTES = 4096;

type ListedEntry = [path: string, entry: SnapshotEntry];

/** Reads snapshots from one git repository. Close it when done. */
export class Repository {
  readonly git: Git;
  readonly #blobs: BlobReader;
  readonly #snapshots = new Map<string, Promise<Snapshot>>();
  /** By origin, and then by git's row. Snapshots share their equal files, and so all that is remembered about those. */
  readonly #entries = new Map<string | undefined, Map<string, ListedEntry | Promise<ListedEntry>>>();
  readonly #links = new Map<string, Promise<string>>();
  readonly #listingMiB: number;
  readonly #verifiedBlobs = new Map<string, Promise<Blob>>();
  readonly #readIds = new Set<string>();
  #isClosed = false;

  constructor(git: Git, { listingMiB = MAX_LISTING_MIB, readMiB = MAX_READ_MIB } = {}) {
    this.#listingMiB = listingMiB;
    this.git = git;
    this.#blobs = new BlobReader(git, readMiB);
  }

  /** `tree` differs from `commit` for a merge result, which has no commit of its own. */
  readSnapshot(commit: string, options: { tree?: string; origin?: Origin } = {}): Promise<Snapshot> {
    const { tree = commit, origin } = options;
    return getOrCreate(this.#snapshots, `${commit} ${tree} ${origin?.label}`, async () => {
      const listing = await this.#listTree(tree);
      const entries = new Map<string, SnapshotEntry>();
      const shared = getOrCreate(this.#entries, origin?.label, () => new Map());
      for (const row of listing.split("\0")) {
        if (row === "") continue;
        const known = shared.get(row) ?? this.#parseRow(row, origin);
        const [path, entry] = known instanceof Promise ? await known : known;
        shared.set(row, known);
        entries.set(path, entry);
      }
      return new Snapshot(origin, commit, entries, this.#readIds);
    });
  }

  /** The blob `id`, as the file at `path`. */
  createFile(path: string, id: string, origin?: Origin): TreeFile {
    const file: TreeFile = {
      path,
      id,
      origin,
      read: () => {
        this.#readIds.add(id);
        return this.#readFile(file);
      },
      peek: () => this.#readFile(file),
    };
    return file;
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.#blobs.close();
  }

  async #listTree(tree: string): Promise<string> {
    const args = ["ls-tree", "-r", "-z", "--full-tree", tree];
    const limits = { maxOutputBytes: this.#listingMiB * MIB, timeoutMs: MAX_LISTING_SECONDS * 1000 };
    const result = await this.git.tryRun(args, undefined, limits);
    if (result.exceeded) {
      const limit = result.exceeded === "time" ? `${MAX_LISTING_SECONDS} seconds` : `${this.#listingMiB} MiB`;
      throw new UserError(`The repository has too many files: their list takes over ${limit}. Split it.`);
    }
    if (result.code !== 0) throw createGitError(args, result);
    return result.stdout.toString();
  }

  /** Reads `mode type id<tab>path`. Only a link has to wait. */
  #parseRow(row: string, origin: Origin | undefined): ListedEntry | Promise<ListedEntry> {
    const tab = row.indexOf("\t");
    const path = row.slice(tab + 1);
    const id = row.slice(row.lastIndexOf(" ", tab) + 1, tab);
    if (row.startsWith(SUBMODULE_MODE)) return [path, { type: "submodule", commit: id }];
    if (!row.startsWith(LINK_MODE)) return [path, { type: "file", file: this.createFile(path, id, origin) }];
    return this.#readLinkTarget(id).then((target) => [path, { type: "link", target }]);
  }

  #readLinkTarget(id: string): Promise<string> {
    return getOrCreate(this.#links, id, async () => (await this.#readBlob(id)).slice(0, MAX_LINK_BYTES).toString());
  }

  #readBlob(id: string): Promise<Blob> {
    return getOrCreate(this.#verifiedBlobs, id, () => this.#readAndVerify(id));
  }

  async #readAndVerify(id: string): Promise<Blob> {
    try {
      const blob = await this.#blobs.read(id);
      if (blob !== "too-large") await this.git.verifyBlob(id, blob);
      return blob;
    } catch (error) {
      if (!this.#isClosed && !(error instanceof UserError)) await this.git.checkForDamage();
      throw error;
    }
  }

  async #readFile(file: TreeFile): Promise<Buffer> {
    const blob = await this.#readBlob(file.id);
    if (typeof blob !== "string") return blob;
    const [cause, fix] =
      blob === "missing"
        ? ["is missing from this copy of the repository", "Review from a complete clone."]
        : [`is over the limit of ${MAX_FILE_MIB} MiB`, "Split it, or move it out of the target."];
    throw uncheckableError(`${describeFile(file)} ${cause}.`, { file: getEditablePath(file), fix });
  }
}
