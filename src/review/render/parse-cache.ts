import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { getOrCreate } from "../../lib/collections.ts";
import { digest } from "../../lib/digest.ts";
import { readBuildId } from "../../lib/disk.ts";
import type { JsonObject } from "../../lib/json.ts";
import type { TreeFile } from "../../model/files.ts";
import { readCached, writeCached } from "./disk-cache.ts";

/** Counts file content. A parsed value takes a few times as much memory, and may hold on to the file's whole text. */
const MAX_BYTES = 32 * 2 ** 20;
const BYTES_PER_ENTRY = 200;
/** Less than this is parsed again sooner than all of a repository's entries are written. */
const MIN_BYTES_TO_SAVE = 32 * 2 ** 10;

interface Entry {
  value: unknown;
  bytes: number;
}

/** Entries by topic, and then by content id. */
type Entries = Map<string, Map<string, Entry>>;

/** What a process has parsed, for its later reviews. */
export class ParseMemory {
  /** By the key under which they are saved. */
  readonly repositories: LRUCache<string, Entries> = new LRUCache({ maxSize: MAX_BYTES });
  readonly derived: WeakMap<object, Map<unknown, unknown>> = new WeakMap();
}

/**
 * Keeps what one review parses from files, by content id. The next review of that repository, in this process or
 * another, then reads only the files that are new.
 */
export class ParseCache {
  readonly #memory: ParseMemory;
  readonly #cacheFolder: string;
  readonly #key: string;
  readonly #earlier: Entries;
  readonly #used: Entries = new Map();
  readonly #reading = new Map<TreeFile, Map<string, Promise<unknown>>>();
  #newBytes = 0;

  constructor(memory: ParseMemory, cacheFolder: string, repository: string) {
    this.#memory = memory;
    this.#cacheFolder = cacheFolder;
    this.#key = digest("parsed", readBuildId(), repository);
    this.#earlier = memory.repositories.get(this.#key) ?? readCached(cacheFolder, this.#key) ?? new Map();
  }

  /**
   * `topic` names the way of reading. `read` must give plain data that depends only on the file's content. A failure
   * is not cached.
   */
  getOrRead<Value>(file: TreeFile, topic: string, read: () => Promise<Value>): Value | Promise<Value> {
    const cached = this.#find(topic, file.id);
    if (cached) return cached.value as Value;
    // A failure names the file, so only the same file may share a read that is under way.
    const reading = getOrCreate(this.#reading, file, () => new Map()) as Map<string, Promise<Value>>;
    return getOrCreate(reading, topic, async () => {
      const value = await read();
      this.set(topic, file.id, value, (await file.read()).length);
      this.#reading.delete(file);
      return value;
    });
  }

  /** Like `getOrRead`, for a text that is in no file. */
  getOrParse<Value>(text: string, topic: string, parse: () => Value): Value {
    const id = hash("sha256", text, "base64");
    const cached = this.#find(topic, id);
    if (cached) return cached.value as Value;
    const value = parse();
    this.set(topic, id, value, text.length);
    return value;
  }

  /** For a value that comes from no single file. `id` must cover all that it depends on. */
  get<Value>(topic: string, id: string): Value | undefined {
    return this.#find(topic, id)?.value as Value | undefined;
  }

  /** `bytes` is the size of the text that the value came from. */
  set(topic: string, id: string, value: unknown, bytes: number): void {
    getOrCreate(this.#used, topic, () => new Map()).set(id, { value, bytes: bytes + BYTES_PER_ENTRY });
    this.#newBytes += bytes + BYTES_PER_ENTRY;
  }

  #find(topic: string, id: string): Entry | undefined {
    const used = this.#used.get(topic)?.get(id);
    if (used) return used;
    const earlier = this.#earlier.get(topic)?.get(id);
    if (earlier) getOrCreate(this.#used, topic, () => new Map()).set(id, earlier);
    return earlier;
  }

  /**
   * Caches `derive(document)` for as long as the document lives. `derive` is the key, so it must be a named, pure
   * function.
   */
  getOrDerive<Value>(document: JsonObject, derive: (document: JsonObject) => Value): Value {
    const cached = this.#memory.derived.get(document) ?? new Map();
    this.#memory.derived.set(document, cached);
    return getOrCreate(cached, derive, () => derive(document));
  }

  /** Keeps the entries that this review used, and the earlier ones of files that the repository still has. */
  async save(files: readonly TreeFile[]): Promise<void> {
    const ids = new Set(files.map(({ id }) => id));
    for (const [topic, entries] of this.#earlier) {
      const kept = getOrCreate(this.#used, topic, () => new Map());
      for (const [id, entry] of entries) if (ids.has(id)) kept.set(id, entry);
    }
    let size = 1;
    for (const entries of this.#used.values()) for (const { bytes } of entries.values()) size += bytes;
    // The largest repository pushes out all others, and still stays.
    this.#memory.repositories.set(this.#key, this.#used, { size: Math.min(size, MAX_BYTES) });
    if (this.#newBytes >= MIN_BYTES_TO_SAVE) await writeCached(this.#cacheFolder, this.#key, this.#used);
  }
}
