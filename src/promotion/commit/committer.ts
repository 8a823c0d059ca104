import type { Commit, Proposal, ProposedRequest } from "../../forges/forge.ts";
import type { Statuses } from "../../forges/statuses.ts";
import type { Git } from "../../git/command.ts";
import type { ForcedFile } from "../../git/merge.ts";
import type { FileTree } from "../../model/files.ts";
import type { Inspector } from "../inspector.ts";

/** A GitOps repository's default branch, and the means to write to it: a forge's API, or git. */
export interface Committer extends Inspector {
  /** Identifies the repository across forges, and survives a rename. */
  id: string;
  repository: string;
  branch: string;
  /** Holds the history of every tree that `fetchLatest` has returned. */
  git: Git;
  cacheFolder: string;
  /** Fetches the branch's head, on every call. */
  fetchLatest(): Promise<FileTree>;
  /** When a commit reached the branch, where that is known to be later than the commit's own date. */
  findArrival(commit: string): Promise<Date | undefined>;
  /** A commit's statuses in the forge. A clone has none. */
  listStatuses?: Statuses["listStatuses"] | undefined;
  /** A quicker way to the bot's own statuses, for an overview. It may be a moment behind. */
  listOwnStatuses?: Statuses["listStatuses"] | undefined;
  /** Whether deployers can report to the bot. */
  takesReports?: boolean;
  /** Proves to a later review that the bot checked who forced the edit of these files. A clone has no key to do so. */
  signForced?(files: readonly ForcedFile[]): string;
  /** Keeps the bot's other workers off the branch until `work` ends. A clone has no lock, and relies on retries. */
  withBranchLock<Result>(work: () => Promise<Result>): Promise<Result>;
  /** Returns the commit's id. Throws a `ForgeError` of kind `conflict` if it lost a race, or `protected`. */
  commit(edit: Commit): Promise<string>;
  /** Puts the commit on a branch of its own. Returns its merge request, if one can be opened from here. */
  propose(edit: Commit, proposal: Proposal): Promise<ProposedRequest | undefined>;
  /** Has the forge merge a proposed edit once the branch's rules are met. */
  startAutoMerge?(proposed: { number: number; branch: string; edit: Commit }): Promise<AutoMergeOutcome>;
  commitUrl(id: string): string | undefined;
}

/** `waitsFor` is a clause such as "its checks pass". `whyNot` is one or more sentences. */
export type AutoMergeOutcome = { waitsFor: string } | { whyNot: string };
