import { digest } from "../../lib/digest.ts";
import { readBuildId } from "../../lib/disk.ts";
import { readCached, writeCached } from "../../lib/disk-cache.ts";
import type { VersionHistory } from "../../versions/history.ts";
import type { Stage } from "../../versions/stage.ts";
import type { Committer } from "../commit/committer.ts";

/** Of the entries that a command did not use. Another command, about other services, may use them. */
const MAX_UNUSED_ENTRIES = 5000;

/** Plain data that a search of a stage's history gave. */
export interface HistoryAnswer<Value> {
  value: Value;
  /** After more new commits than this, the search would not reach back to what it found. */
  commitsLeft: number;
}

interface Entry extends HistoryAnswer<unknown> {
  head: string;
}

/** Keeps answers about each stage's past on disk. A commit that changes the stage's versions outdates them. */
export class HistoryCache {
  readonly #history: VersionHistory;
  readonly #head: string;
  readonly #cacheFolder: string;
  readonly #key: string;
  readonly #saved: ReadonlyMap<string, Entry>;
  readonly #used = new Map<string, Entry>();

  /** `head` is the commit that `history` starts from. */
  constructor(history: VersionHistory, head: string, { id, repository, cacheFolder }: Committer) {
    this.#history = history;
    this.#head = head;
    this.#cacheFolder = cacheFolder;
    this.#key = digest("history", readBuildId(), id, repository);
    this.#saved = readCached(cacheFolder, this.#key) ?? new Map();
  }

  /** `question` must cover all that the answer depends on, but for the stage and its past. */
  async getOrSearch<Value>(
    stage: Stage,
    question: string,
    search: () => Promise<HistoryAnswer<Value>>,
  ): Promise<Value> {
    const key = digest(question, stage.path, stage.keys, stage.pinned?.pins);
    const { value, commitsLeft } = (await this.#find(stage, key)) ?? (await search());
    this.#used.set(key, { value, commitsLeft, head: this.#head });
    return value as Value;
  }

  async save(): Promise<void> {
    const hasNews = [...this.#used.keys()].some((key) => this.#saved.get(key)?.head !== this.#head);
    if (!hasNews || !(await this.#history.isComplete())) return;
    const unused = [...this.#saved].filter(([key]) => !this.#used.has(key));
    writeCached(this.#cacheFolder, this.#key, new Map([...unused.slice(-MAX_UNUSED_ENTRIES), ...this.#used]));
  }

  async #find(stage: Stage, key: string): Promise<HistoryAnswer<unknown> | undefined> {
    const entry = this.#saved.get(key);
    if (!entry || (await this.#history.isShallow())) return undefined;
    const newCommits = await this.#history.countCommitsWithSameVersions(stage, entry.head);
    if (newCommits === undefined || newCommits > entry.commitsLeft) return undefined;
    return { value: entry.value, commitsLeft: entry.commitsLeft - newCommits };
  }
}
