import { remembered } from "../model/collections.ts";
import { broken, unknowable } from "../model/errors.ts";
import type { FileTree, Origin } from "../model/files.ts";
import { code, shellWord } from "../model/words.ts";
import { canonicalAddress } from "./address.ts";
import { GitError } from "./git.ts";
import type { RevisionSource } from "./revisions.ts";

export interface GitSourcesOptions {
  /** Every address of the repository under review. */
  ownUrls: readonly string[];
  /** The revisions of it that move when the merge request is merged. */
  followed: readonly string[];
  own: RevisionSource;
  /** Opens another repository, or throws a `ProblemError` that says why it may not be read. */
  openOther(url: string): Promise<RevisionSource>;
}

/** Turns an address and revision from a manifest into files, for the length of one review. */
export class GitSources {
  readonly #options: GitSourcesOptions;
  readonly #ownAddresses: ReadonlySet<string>;
  readonly #others = new Map<string, Promise<RevisionSource>>();
  readonly #trees = new Map<string, Promise<FileTree>>();

  constructor(options: GitSourcesOptions) {
    this.#options = options;
    this.#ownAddresses = new Set(options.ownUrls.map(canonicalAddress));
  }

  isOwn(url: string): boolean {
    return this.#ownAddresses.has(canonicalAddress(url));
  }

  /** Whether merging changes what this address and revision give. */
  follows(url: string, revision: string): boolean {
    return this.isOwn(url) && this.#options.followed.includes(revision.replace(/^refs\/heads\//, ""));
  }

  /** `side` is the answer where the revision follows the target branch. Throws a `ProblemError`. */
  async open(url: string, revision: string, side: FileTree): Promise<FileTree> {
    if (this.follows(url, revision)) return side;
    const address = canonicalAddress(url);
    return remembered(this.#trees, `${address} ${revision}`, async () => {
      try {
        const source = this.isOwn(url)
          ? this.#options.own
          : await remembered(this.#others, address, () => this.#options.openOther(url.trim()));
        const commit = await source.resolve(revision);
        if (commit) return await source.repository.snapshot(commit, { origin: gitOrigin(url, revision, commit) });
        const absent = `${code(address)} has no branch, tag or commit ${code(revision)}`;
        if (source.complete) throw broken(`${absent}.`, { fix: "Push that revision, or correct its name." });
        throw unknowable(`The local copy of ${absent}.`, { fix: "Run `git fetch --tags` there, or correct the name." });
      } catch (error) {
        if (!(error instanceof GitError)) throw error;
        throw unknowable(`${code(address)} could not be read: ${error.message}.`, {
          fix: "Check the address, and that the credential in use may read it.",
        });
      }
    });
  }

  async close(): Promise<void> {
    for (const opened of await Promise.allSettled(this.#others.values())) {
      if (opened.status === "fulfilled") await opened.value.repository.close();
    }
  }
}

function gitOrigin(url: string, revision: string, commit: string): Origin {
  const withoutCredentials = url.trim().replace(/^(https?:\/\/)[^/]*@/i, "$1");
  return {
    label: `${canonicalAddress(url)}@${revision}`,
    fetch: [`git clone -q -- ${shellWord(withoutCredentials)} "$dir"`, `git -C "$dir" checkout -q ${commit}`],
  };
}
