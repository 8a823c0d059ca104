import { getOrCreate } from "../lib/collections.ts";
import { UserError, uncheckableError } from "../lib/errors.ts";
import { formatJson } from "../lib/json.ts";
import { MAX_FILE_MIB, MAX_LISTING_MIB, MAX_READ_MIB } from "../lib/limits.ts";
import { describeFile, getEditablePath, type Origin, type TreeFile } from "../model/files.ts";
import { type Blob, BlobReader } from "./blobs.ts";
import { type Git, GitError } from "./command.ts";
import { Snapshot } from "./snapshot.ts";
import type { KeptSnapshots, ListedEntry, ListedSnapshot, SnapshotMemory } from "./snapshot-memory.ts";
import { listEditedRows, listTreeRows } from "./tree-listing.ts";

const LINK_MODE = "120000";
const SUBMODULE_MODE = "160000";
/** No file system holds a longer link. */
const MAX_LINK_BYTES = 4096;

interface RepositoryOptions {
  listingMiB?: number;
  readMiB?: number;
  memory?: SnapshotMemory | undefined;
}

/** A snapshot that has been asked for. */
interface Listing {
  tree: string;
  listed: Promise<ListedSnapshot>;
}

/** Reads snapshots from one git repository. Close it when done. */
export class Repository {
  readonly git: Git;
  readonly #blobs: BlobReader;
  readonly #snapshots = new Map<string, Promise<ListedSnapshot>>();
  /** By the label of their origin, in the order in which they were asked for. */
  readonly #byOrigin = new Map<string | undefined, Listing[]>();
  readonly #links = new Map<string, Promise<string>>();
  readonly #listingMiB: number;
  readonly #verifiedBlobs = new Map<string, Promise<Blob>>();
  /** By id, the blobs that this job has read, to hand on to the next. */
  readonly #contents = new Map<string, Buffer>();
  readonly #memory: SnapshotMemory | undefined;
  readonly #kept: KeptSnapshots;
  #isClosed = false;

  constructor(git: Git, { listingMiB = MAX_LISTING_MIB, readMiB = MAX_READ_MIB, memory }: RepositoryOptions = {}) {
    this.#listingMiB = listingMiB;
    this.git = git;
    this.#blobs = new BlobReader(git, readMiB);
    this.#memory = memory;
    const readFile = (file: TreeFile): Promise<Buffer> => this.#readFile(file);
    this.#kept = memory?.take(git.folder) ?? { byOrigin: new Map(), blobs: new Map(), readIds: new Set(), readFile };
    this.#kept.readFile = readFile;
    this.#kept.readIds.clear();
  }

  /** `tree` differs from `commit` for a merge result, which has no commit of its own. */
  async readSnapshot(commit: string, options: { tree?: string; origin?: Origin } = {}): Promise<Snapshot> {
    const { tree = commit, origin } = options;
    const key = formatJson([commit, tree, origin]);
    const listing = getOrCreate(this.#snapshots, key, () => {
      const earlier = getOrCreate(this.#byOrigin, origin?.label, () => []);
      const kept = this.#kept.byOrigin.get(origin?.label);
      const isKept = earlier.length === 0 && kept?.key === key;
      const listed = isKept ? Promise.resolve(kept) : this.#listSnapshot(key, commit, tree, origin, [...earlier]);
      earlier.push({ tree, listed });
      return listed;
    });
    return (await listing).snapshot;
  }

  /** The blob `id`, as the file at `path`. */
  createFile(path: string, id: string, origin?: Origin): TreeFile {
    return createBlobFile(path, id, origin, this.#kept);
  }

  /** Starts what reads files, so that the first read need not wait for that. */
  prepare(): void {
    this.#blobs.start();
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** Its snapshots must not be used afterwards, since another job may have them. */
  close(): Promise<void> {
    if (!this.#isClosed && this.#memory) this.#handOn(this.#memory);
    this.#isClosed = true;
    return this.#blobs.close();
  }

  #handOn(memory: SnapshotMemory): void {
    const kept = this.#kept;
    // An origin that this job did not use may be a version that nothing deploys any more.
    for (const label of kept.byOrigin.keys()) if (label && !this.#byOrigin.has(label)) kept.byOrigin.delete(label);
    kept.blobs = new Map(this.#contents);
    kept.readFile = refuseClosed;
    memory.putBack(this.git.folder, kept);
  }

  /** Snapshots of one origin share their equal files, and so all that is remembered about those. */
  async #listSnapshot(
    key: string,
    commit: string,
    tree: string,
    origin: Origin | undefined,
    earlier: readonly Listing[],
  ): Promise<ListedSnapshot> {
    const [edits, ...settled] = await Promise.all([
      earlier[0] && listEditedRows(this.git, earlier[0].tree, tree),
      ...earlier.map(({ listed }) => listed.catch(() => undefined)),
    ]);
    const [first] = settled;
    // Most changes only edit files, and then the rest need not be listed again.
    const isEdit = first && edits?.every(({ before }) => holdsRow(first, before));
    const rows =
      isEdit && edits ? edits.map(({ after }) => after) : await listTreeRows(this.git, tree, this.#listingMiB);
    const byPath = new Map(isEdit ? first.byPath : []);
    const byRow = new Map<string, ListedEntry>();
    for (const row of rows) {
      let known: ListedEntry | undefined;
      for (const other of settled) known ??= other?.byRow.get(row);
      const parsed = known ?? this.#parseRow(row, origin);
      const entry = parsed instanceof Promise ? await parsed : parsed;
      if (!known) byRow.set(row, entry);
      byPath.set(entry[0], entry[1]);
    }
    const snapshot = new Snapshot(origin, commit, byPath, this.#kept.readIds, first?.snapshot);
    const listed = { key, snapshot, byPath, byRow };
    if (earlier.length === 0 && !this.#isClosed) this.#kept.byOrigin.set(origin?.label, listed);
    return listed;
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
      const known = this.#kept.blobs.get(id);
      const blob = known ?? (await this.#blobs.read(id));
      if (!known && blob !== "too-large") await this.git.verifyBlob(id, blob);
      if (this.#memory && typeof blob !== "string") this.#contents.set(id, blob);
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

/** False for a row that a later one hides, as in a crafted tree that lists one name twice. */
function holdsRow({ byRow, byPath }: ListedSnapshot, row: string): boolean {
  const entry = byRow.get(row);
  return entry !== undefined && byPath.get(entry[0]) === entry[1];
}

/** The file may outlive its `Repository`, and so must not hold on to it. */
function createBlobFile(path: string, id: string, origin: Origin | undefined, kept: KeptSnapshots): TreeFile {
  const file: TreeFile = {
    path,
    id,
    origin,
    read: () => {
      kept.readIds.add(id);
      return kept.readFile(file);
    },
    peek: () => kept.readFile(file),
  };
  return file;
}

function refuseClosed(): Promise<never> {
  return Promise.reject(new GitError("The repository was closed."));
}
