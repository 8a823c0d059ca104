import { LRUCache } from "lru-cache";
import { MIB } from "../lib/limits.ts";
import type { TreeFile } from "../model/files.ts";
import type { Snapshot, SnapshotEntry } from "./snapshot.ts";

const MAX_BYTES = 48 * MIB;
/** What one file of a snapshot takes, without its content. */
const BYTES_PER_FILE = 500;
/** Enough for a few charts. A job that read more leaves none. */
const MAX_BLOB_BYTES = MIB;

export type ListedEntry = [path: string, entry: SnapshotEntry];

export interface ListedSnapshot {
  /** Names the commit, the tree and the origin. */
  key: string;
  snapshot: Snapshot;
  byPath: ReadonlyMap<string, SnapshotEntry>;
  /** By git's row, the entries that no earlier snapshot of the same `Repository` has. */
  byRow: ReadonlyMap<string, ListedEntry>;
}

/** What one `Repository` hands on to the next one for the same mirror. */
export interface KeptSnapshots {
  /** The first one that was read of each origin, by its label. As a rule, that is a target branch or a chart's tag. */
  byOrigin: Map<string | undefined, ListedSnapshot>;
  /** By id, the contents that the last job read. */
  blobs: Map<string, Buffer>;
  /** The files are read through whichever `Repository` has them now. */
  readFile(file: TreeFile): Promise<Buffer>;
  /** The content ids of the files that this `Repository` has read. */
  readIds: Set<string>;
}

/** Keeps snapshots between a worker's jobs, since most start from the commit that the last one did. One job has them at a time. */
export class SnapshotMemory {
  readonly #idle = new LRUCache<string, KeptSnapshots>({ maxSize: MAX_BYTES });

  take(mirror: string): KeptSnapshots | undefined {
    const kept = this.#idle.get(mirror);
    this.#idle.delete(mirror);
    return kept;
  }

  putBack(mirror: string, kept: KeptSnapshots): void {
    const files = [...kept.byOrigin.values()].reduce((sum, { byRow }) => sum + byRow.size, 0);
    const blobBytes = [...kept.blobs.values()].reduce((sum, { length }) => sum + length, 0);
    if (blobBytes > MAX_BLOB_BYTES) kept.blobs.clear();
    if (files > 0) this.#idle.set(mirror, kept, { size: files * BYTES_PER_FILE + Math.min(blobBytes, MAX_BLOB_BYTES) });
  }
}
