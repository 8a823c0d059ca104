import { hash } from "node:crypto";
import { deserialize, serialize } from "node:v8";
import { LRUCache } from "lru-cache";
import { getOrCreate } from "../../lib/collections.ts";
import { digest } from "../../lib/digest.ts";
import { readBuildId } from "../../lib/disk.ts";
import { readCached, writeCached } from "../../lib/disk-cache.ts";
import type { JsonObject } from "../../lib/json.ts";
import type { TreeFile } from "../../model/files.ts";

/** Counts file content. A parsed value takes a few times as much memory, and may hold on to the file's whole text. */
const MAX_BYTES = 32 * 2 ** 20;
const MAX_INDEXED_FILES = 50_000;
const MAX_COMMITS = 100;
const BYTES_PER_ENTRY = 200;
/** Less than this is parsed again sooner than a repository's entries are written. */
const MIN_BYTES_TO_SAVE = 32 * 2 ** 10;
/** An entry that belongs to no file of the repository is dropped once it has gone unused for this many saves. */
const SAVES_KEPT = 5;

interface Entry {
  value: unknown;
  bytes: number;
  /** The store's `saves` when the entry was last used. */
  usedAt: number;
}

/** What was parsed in one repository. */
interface Store {
  /** Each topic's entries, by content id. A topic stays as it was on disk until a review needs it. */
  topics: Map<string, Map<string, Entry> | Buffer>;
  saves: number;
  unsavedBytes: number;
}

/** What a process has parsed, for its later reviews. */
export class ParseMemory {
  readonly stores: LRUCache<string, Store> = new LRUCache({ maxSize: MAX_BYTES });
  /** The saved discoveries that have been read from disk, each with the stamp of its entry. */
  readonly indexes: LRUCache<string, { stamp: string; index: unknown }> = new LRUCache({ maxSize: MAX_INDEXED_FILES });
  /** By commit, the services that its history says were promoted lately. */
  readonly promotedServices: LRUCache<string, ReadonlySet<string>> = new LRUCache({ max: MAX_COMMITS });
  readonly derived: WeakMap<object, Map<unknown, unknown>> = new WeakMap();
}

/**
 * Keeps what a review parses from files, by content id. The next review of that repository, in this process or
 * another, then reads only the files that are new.
 */
export class ParseCache {
  /** The content ids of the files that count as read, though their bytes may not have been. */
  readonly readIds: Set<string> = new Set();
  readonly #memory: ParseMemory;
  readonly #cacheFolder: string;
  readonly #key: string;
  readonly #store: Store;
  readonly #reading = new Map<TreeFile, Map<string, Promise<unknown>>>();

  constructor(memory: ParseMemory, cacheFolder: string, repository: string) {
    this.#memory = memory;
    this.#cacheFolder = cacheFolder;
    this.#key = digest("parsed", readBuildId(), repository);
    this.#store = memory.stores.get(this.#key) ??
      readCached(cacheFolder, this.#key) ?? { topics: new Map(), saves: 0, unsavedBytes: 0 };
  }

  /**
   * `topic` names the way of reading. `read` must give plain data that depends only on the file's content. A failure
   * is not cached.
   */
  getOrRead<Value>(file: TreeFile, topic: string, read: () => Promise<Value>): Value | Promise<Value> {
    this.readIds.add(file.id);
    return this.#getOrRead(file, topic, read, () => file.read());
  }

  /**
   * Like `getOrRead`, for a trait that most edits leave as it is. The file then does not count as read, so a saved
   * discovery outlives an edit to it. `describeTraits` must compare every trait that discovery asks for.
   */
  getTrait<Value>(file: TreeFile, topic: string, read: (file: TreeFile) => Promise<Value>): Value | Promise<Value> {
    const peek = (): Promise<Buffer> => file.peek?.() ?? file.read();
    return this.#getOrRead(file, topic, () => read({ ...file, read: peek }), peek);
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

  /** For a value that comes from no single text. `id` must cover all that it depends on. */
  get<Value>(topic: string, id: string): Value | undefined {
    return this.#find(topic, id)?.value as Value | undefined;
  }

  /** `bytes` is the size of the text that the value came from. */
  set(topic: string, id: string, value: unknown, bytes: number): void {
    this.#openTopic(topic).set(id, { value, bytes: bytes + BYTES_PER_ENTRY, usedAt: this.#store.saves });
    this.#store.unsavedBytes += bytes + BYTES_PER_ENTRY;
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

  /** Keeps the entries for later reviews. `files` are those that the repository has now. */
  save(files: readonly TreeFile[]): void {
    const store = this.#store;
    if (store.unsavedBytes >= MIN_BYTES_TO_SAVE) this.#write(files);
    let size = 1;
    for (const topic of store.topics.values()) size += Buffer.isBuffer(topic) ? topic.length : sumBytes(topic);
    // A store that is too large for memory is read from disk again.
    this.#memory.stores.set(this.#key, store, { size });
  }

  #write(files: readonly TreeFile[]): void {
    const store = this.#store;
    const ids = new Set(files.map(({ id }) => id));
    store.saves += 1;
    store.unsavedBytes = 0;
    const topics = new Map<string, Buffer>();
    for (const [name, topic] of store.topics) {
      if (!Buffer.isBuffer(topic)) {
        for (const [id, { usedAt }] of topic) if (!ids.has(id) && store.saves - usedAt > SAVES_KEPT) topic.delete(id);
      }
      const saved = Buffer.isBuffer(topic) ? topic : serialize(topic);
      if (saved.length <= MAX_BYTES) topics.set(name, saved);
    }
    writeCached(this.#cacheFolder, this.#key, { ...store, topics });
  }

  #getOrRead<Value>(
    file: TreeFile,
    topic: string,
    read: () => Promise<Value>,
    readBytes: () => Promise<Buffer>,
  ): Value | Promise<Value> {
    const cached = this.#find(topic, file.id);
    if (cached) return cached.value as Value;
    // A failure names the file, so only the same file may share a read that is under way.
    const reading = getOrCreate(this.#reading, file, () => new Map()) as Map<string, Promise<Value>>;
    return getOrCreate(reading, topic, async () => {
      const value = await read();
      this.set(topic, file.id, value, (await readBytes()).length);
      this.#reading.delete(file);
      return value;
    });
  }

  #find(topic: string, id: string): Entry | undefined {
    const entry = this.#openTopic(topic).get(id);
    if (entry) entry.usedAt = this.#store.saves;
    return entry;
  }

  #openTopic(name: string): Map<string, Entry> {
    const { topics } = this.#store;
    const topic = topics.get(name);
    if (topic instanceof Map) return topic;
    const opened = topic ? deserialize(topic) : new Map();
    topics.set(name, opened);
    return opened;
  }
}

function sumBytes(entries: ReadonlyMap<string, Entry>): number {
  let sum = 0;
  for (const { bytes } of entries.values()) sum += bytes;
  return sum;
}
