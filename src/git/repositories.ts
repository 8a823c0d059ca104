import type { Fetcher } from "../charts/fetcher.ts";
import { getOrCreate, unique } from "../lib/collections.ts";
import { getProblem, type ProblemError, renderError, uncheckableError } from "../lib/errors.ts";
import { formatJson } from "../lib/json.ts";
import { code, quoteForShell } from "../lib/text.ts";
import type { FileTree, Origin, TreeFile } from "../model/files.ts";
import { normalizeGitAddress } from "./address.ts";
import { GitError } from "./command.ts";
import type { RevisionSource } from "./revisions.ts";
import { findHighestInRange } from "./version-range.ts";

export interface GitSourcesOptions {
  /** Every address of the repository under review. */
  ownUrls: readonly string[];
  /** The revisions of that repository that move when the merge request is merged. */
  followed: readonly string[];
  own: RevisionSource;
  /** Reads what is not in git, under the same permissions. */
  fetcher: Fetcher;
  /** Opens another repository, or throws a `ProblemError` that says why it may not be read. */
  openOther(url: string): Promise<RevisionSource>;
  /** Tried before the usual lookup, which runs only if this returns undefined. */
  openFirst?(url: string, revision: string, side: FileTree): Promise<FileTree | undefined>;
}

/** A revision or a range of tags that a manifest names, with the commit or tag that it gave, or else why it gave none. */
export interface RevisionLookup {
  url: string;
  revision: string;
  /** Set for a range: what the names of its tags start with. */
  prefix?: string;
  outcome: string;
}

/** How a consumer sees the repository under review. */
export interface ConsumerView {
  /** Treat pinned revisions, which a merge does not move, as if they had moved too. */
  pinnedToo: boolean;
  /** The side of the repository under review that goes with a side of the consumer. */
  ownSide(consumerSide: FileTree): FileTree;
}

/** Turns an address and revision from a manifest into files, for the length of one review. */
export class GitSources {
  readonly fetcher: Fetcher;
  readonly #options: GitSourcesOptions;
  readonly #ownAddresses: ReadonlySet<string>;
  readonly #addresses = new Map<string, string>();
  readonly #others = new Map<string, Promise<RevisionSource>>();
  readonly #commits = new Map<string, Promise<string>>();
  readonly #trees = new Map<string, Promise<FileTree>>();

  readonly #lookups = new Map<string, Omit<RevisionLookup, "outcome">>();

  constructor(options: GitSourcesOptions) {
    this.fetcher = options.fetcher;
    this.#options = options;
    this.#ownAddresses = new Set(options.ownUrls.map(normalizeGitAddress));
  }

  /** As `host/path`. Undefined for a clone with no remote. */
  get ownAddress(): string | undefined {
    return [...this.#ownAddresses][0];
  }

  /** Tells the repository under review from others, also if it has no remote. */
  get ownKey(): string {
    return this.ownAddress ?? this.#options.own.repository.git.folder;
  }

  /** The job has ended, though some of its work may still run. */
  get isClosed(): boolean {
    return this.#options.own.repository.isClosed;
  }

  isOwn(url: string): boolean {
    return this.#ownAddresses.has(this.#normalizeAddress(url));
  }

  /** Whether merging changes what this address and revision give. */
  follows(url: string, revision: string): boolean {
    return this.isOwn(url) && this.#options.followed.includes(revision.replace(/^refs\/heads\//, ""));
  }

  /** Returns `side` if the revision follows the target branch. Throws a `ProblemError`. */
  async open(url: string, revision: string, side: FileTree): Promise<FileTree> {
    if (this.follows(url, revision)) return side;
    const elsewhere = await this.#options.openFirst?.(url, revision, side);
    if (elsewhere) return elsewhere;
    return this.#openRevision(url, revision);
  }

  /** Whether these are the sources of a repository that only uses the one under review. */
  get isConsumer(): boolean {
    return this.#options.openFirst !== undefined;
  }

  /** All that decides what an address means, but for the other repositories' content. */
  formatSettings(): string {
    return formatJson([this.ownKey, [...this.#ownAddresses], this.#options.followed, this.fetcher.offline]);
  }

  /** A file of the repository under review as some commit had it. Reading it throws a `ProblemError` if git has dropped it. */
  openOwnBlob(path: string, id: string): TreeFile {
    return this.#options.own.repository.createFile(path, id);
  }

  /** The revisions and ranges that have been looked up so far. */
  listLookups(): Promise<RevisionLookup[]> {
    return Promise.all(
      [...this.#lookups.values()].map(async (asked) => ({ ...asked, outcome: await this.#lookUp(asked) })),
    );
  }

  /** The other repositories in which something has been looked up so far. */
  listOtherUrls(): string[] {
    return unique([...this.#lookups.values()].map(({ url }) => url)).filter((url) => !this.isOwn(url));
  }

  /** Asks those repositories for their refs now. A failure shows when one of them is used. */
  openAhead(urls: readonly string[]): void {
    for (const url of urls) this.#withSource(url, (source) => source.listTags()).catch(() => undefined);
  }

  async givesSame(lookup: RevisionLookup): Promise<boolean> {
    return (await this.#lookUp(lookup)) === lookup.outcome;
  }

  #lookUp({ url, revision, prefix }: Omit<RevisionLookup, "outcome">): Promise<string> {
    // A commit whose files could not be listed must not pass for one that was read.
    const findCommit = (): Promise<string> =>
      this.#trees.get(this.#getRevisionKey(url, revision))?.then((tree) => tree.revision) ??
      this.#resolveRevision(url, revision);
    const finding = prefix === undefined ? findCommit() : this.findTagInRange(url, revision, prefix);
    return finding.catch((error) => getProblem(error).message);
  }

  #openRevision(url: string, revision: string): Promise<FileTree> {
    return getOrCreate(this.#trees, this.#getRevisionKey(url, revision), async () => {
      const commit = await this.#resolveRevision(url, revision);
      const origin = createGitOrigin(url, revision, commit);
      return this.#withSource(url, ({ repository }) => repository.readSnapshot(commit, { origin }));
    });
  }

  #resolveRevision(url: string, revision: string): Promise<string> {
    const key = this.#getRevisionKey(url, revision);
    getOrCreate(this.#lookups, key, () => ({ url, revision }));
    return getOrCreate(this.#commits, key, () =>
      this.#withSource(url, async (source) => {
        const commit = await source.resolve(revision);
        if (commit) return commit;
        throw createMissingRevisionError(
          this.#normalizeAddress(url),
          source,
          `branch, tag or commit ${code(revision)}`,
        );
      }),
    );
  }

  /** Throws a `ProblemError`. */
  getRevisionKind(url: string, revision: string): ReturnType<RevisionSource["getRevisionKind"]> {
    return this.#withSource(url, (source) => source.getRevisionKind(revision));
  }

  /** The highest tag that is `prefix` and a version in the range, as a revision to `open`. Throws a `ProblemError`. */
  findTagInRange(url: string, range: string, prefix = ""): Promise<string> {
    this.#lookups.set(`${url} ${prefix} ${range}`, { url, revision: range, prefix });
    return this.#withSource(url, async (source) => {
      const tags = (await source.listTags()).filter((tag) => tag.startsWith(prefix));
      const highest = findHighestInRange(
        tags.map((tag) => tag.slice(prefix.length)),
        range,
      );
      if (highest !== undefined) return `refs/tags/${prefix}${highest}`;
      throw createMissingRevisionError(normalizeGitAddress(url), source, `tag in the range ${code(prefix + range)}`);
    });
  }

  /** Another repository's default branch, read as if it were the one under review. Throws a `ProblemError`. */
  openConsumer(url: string): Promise<FileTree> {
    return this.#withSource(url, async (source) => {
      const commit = await source.resolve("HEAD");
      if (!commit) throw createMissingRevisionError(normalizeGitAddress(url), source, "default branch");
      return source.repository.readSnapshot(commit);
    });
  }

  /**
   * The sources for reviewing a consumer repository. They share this object's repositories, so they need no closing.
   */
  createConsumerSources(consumerUrl: string, { pinnedToo, ownSide }: ConsumerView): GitSources {
    return new GitSources({
      ...this.#options,
      ownUrls: [],
      openOther: (url) => this.#withSource(url, async (source) => source),
      openFirst: async (url, revision, side) => {
        if (this.isOwn(url)) return pinnedToo || this.follows(url, revision) ? ownSide(side) : undefined;
        if (normalizeGitAddress(url) !== normalizeGitAddress(consumerUrl)) return undefined;
        return (await this.#withSource(url, (source) => source.resolve(revision))) === side.revision ? side : undefined;
      },
    });
  }

  #getRevisionKey(url: string, revision: string): string {
    return `${this.#normalizeAddress(url)} ${revision}`;
  }

  #normalizeAddress(url: string): string {
    return getOrCreate(this.#addresses, url, () => normalizeGitAddress(url));
  }

  async #withSource<Result>(url: string, use: (source: RevisionSource) => Promise<Result>): Promise<Result> {
    const address = normalizeGitAddress(url);
    try {
      return await use(
        this.isOwn(url)
          ? this.#options.own
          : await getOrCreate(this.#others, address, () => this.#options.openOther(url.trim())),
      );
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      throw uncheckableError(`${code(address)} could not be read: ${error.message}.`, {
        fix: "Check the address, and that the credential in use may read it.",
        outOfReach: { address, reason: `could not be read: ${error.message}` },
      });
    }
  }

  async close(): Promise<void> {
    for (const opened of await Promise.allSettled(this.#others.values())) {
      if (opened.status === "fulfilled") await opened.value.repository.close();
    }
  }
}

function createMissingRevisionError(address: string, source: RevisionSource, what: string): ProblemError {
  const message = `${code(address)} has no ${what}`;
  return source.complete
    ? renderError(`${message}.`, { cause: "revision-missing", fix: "Push that revision, or correct its name." })
    : uncheckableError(`The local copy of ${message}.`, { fix: "Run `git fetch --tags` there, or correct the name." });
}

function createGitOrigin(url: string, revision: string, commit: string): Origin {
  const withoutCredentials = url.trim().replace(/^(https?:\/\/)[^/]*@/i, "$1");
  return {
    label: `${normalizeGitAddress(url)}@${revision.replace(/^refs\/tags\//, "")}`,
    fetch: [`git clone -q -- ${quoteForShell(withoutCredentials)} "$dir"`, `git -C "$dir" checkout -q ${commit}`],
  };
}
