import { UserError } from "../lib/errors.ts";
import type { FileTree } from "../model/files.ts";
import { createGitError, type Git } from "./command.ts";
import { type CommitRecord, readLastEdit } from "./commit-message.ts";
import type { Repository } from "./repository.ts";

/** The two trees that a review compares. */
export interface MergeSides {
  base: FileTree;
  head: FileTree;
  /** The target branch's tip, which `base` is too unless the merge conflicts. Settings are read from it. */
  tip: FileTree;
  notices: string[];
  /** The commits between base and head. Undefined where head is a promotion that is not committed yet. */
  commits?: MergeCommits;
  /** Head is a rollback that is not committed yet. */
  isPendingRollback?: boolean;
  /** The review is to list the services whose versions change, as the summary's buttons need. */
  listsServices?: boolean;
}

export interface MergeCommits {
  git: Git;
  /** Parses the message of the last of these commits that edits the file. */
  readLastEdit(path: string): Promise<CommitRecord>;
  /** Set for the bot, which can tell its own forced commits from a copy of their trailers. */
  forceProof?: { isAlwaysNeeded: boolean; verify(file: ForcedFile, signature: string): boolean };
}

/** One file's edit, by its blobs. */
export interface ForcedFile {
  path: string;
  before: string | undefined;
  after: string | undefined;
}

/**
 * Builds the trees to compare. Head is the result of merging into the tip, so other people's work never shows as a
 * change.
 */
export async function buildMergeSides(
  repository: Repository,
  tipCommit: string,
  headCommit: string,
): Promise<MergeSides> {
  const { git } = repository;
  const [tip, forkPoint] = await Promise.all([
    repository.readSnapshot(tipCommit),
    tipCommit === headCommit ? tipCommit : git.tryReadOutput(["merge-base", tipCommit, headCommit]),
    // As a rule this is the result of the merge, so it is listed at once.
    repository.readSnapshot(headCommit),
  ]);
  if (!forkPoint) {
    throw new UserError(
      `${tipCommit.slice(0, 7)} and ${headCommit.slice(0, 7)} share no history. ` +
        "In a shallow clone, run `git fetch --unshallow` first.",
    );
  }
  const commits = { git, readLastEdit: (path: string) => readLastEdit(git, tipCommit, headCommit, path) };
  if (forkPoint === tipCommit)
    return { base: tip, head: await repository.readSnapshot(headCommit), tip, notices: [], commits };

  const args = ["merge-tree", "--write-tree", "--no-messages", tipCommit, headCommit];
  const merge = await git.tryRun(args);
  if (merge.code === 0) {
    const head = await repository.readSnapshot(headCommit, { tree: merge.stdout.toString().trim() });
    return { base: tip, head, tip, notices: [], commits };
  }
  const cause =
    merge.code === 1 && !merge.exceeded && !merge.signal
      ? "This branch conflicts with its target"
      : `The merge could not be tried (${createGitError(args, merge).message}; git 2.38 or later is needed)`;
  return {
    base: await repository.readSnapshot(forkPoint),
    head: await repository.readSnapshot(headCommit),
    tip,
    commits,
    notices: [`${cause}, so it is compared with \`${forkPoint.slice(0, 7)}\`, where it branched off.`],
  };
}
