import { UserError } from "../model/errors.ts";
import type { FileTree } from "../model/files.ts";
import { gitError } from "./git.ts";
import type { Repository } from "./repository.ts";
import { isPromotedIn } from "./trailer.ts";

/** The two trees that a review compares. */
export interface MergeSides {
  base: FileTree;
  head: FileTree;
  /** The target branch's tip, which `base` is too unless the merge conflicts. Settings are read from it. */
  tip: FileTree;
  notices: string[];
  /** Whether a promotion, and no person, made the change to that file. */
  isPromoted(path: string): Promise<boolean>;
}

/** Head is the result of merging into the tip, so that other people's work never shows as a change. */
export async function mergeSides(repository: Repository, tipCommit: string, headCommit: string): Promise<MergeSides> {
  const { git } = repository;
  const [tip, forkPoint] = await Promise.all([
    repository.snapshot(tipCommit),
    git.textIfAny(["merge-base", tipCommit, headCommit]),
  ]);
  if (!forkPoint) {
    throw new UserError(
      `${tipCommit.slice(0, 7)} and ${headCommit.slice(0, 7)} share no history. ` +
        "In a shallow clone, run `git fetch --unshallow` first.",
    );
  }
  const isPromoted = (path: string): Promise<boolean> => isPromotedIn(git, tipCommit, headCommit, path);
  if (forkPoint === tipCommit)
    return { base: tip, head: await repository.snapshot(headCommit), tip, notices: [], isPromoted };

  const args = ["merge-tree", "--write-tree", "--no-messages", tipCommit, headCommit];
  const merge = await git.attempt(args);
  if (merge.code === 0) {
    const head = await repository.snapshot(headCommit, { tree: merge.stdout.toString().trim() });
    return { base: tip, head, tip, notices: [], isPromoted };
  }
  const cause =
    merge.code === 1 && !merge.exceeded && !merge.signal
      ? "This branch conflicts with its target"
      : `The merge could not be tried (${gitError(args, merge).message}; git 2.38 or later is needed)`;
  return {
    base: await repository.snapshot(forkPoint),
    head: await repository.snapshot(headCommit),
    tip,
    isPromoted,
    notices: [`${cause}, so it is compared with \`${forkPoint.slice(0, 7)}\`, where it branched off.`],
  };
}
