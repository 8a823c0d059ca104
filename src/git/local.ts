import { existsSync } from "node:fs";
import { cp, mkdir } from "node:fs/promises";
import { join } from "node:path";
import { getErrorMessage, UserError } from "../lib/errors.ts";
import type { Environment } from "../lib/process/run.ts";
import { Git } from "./command.ts";

/** Git in a user's clone. What it writes lands there. */
export function createCloneGit(folder: string, env: Environment): Git {
  // Git hooks export these, and they would point every call at the hook's repository.
  return new Git(folder, { ...env, GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined });
}

/** Opens a user's clone so that whatever git writes, merge results included, lands in `scratch`. */
export async function openClone(folder: string, env: Environment, scratch: string, flag = "--repo"): Promise<Git> {
  const git = createCloneGit(folder, env);
  const objects = await resolveGitPath(git, "objects").catch((error) => {
    if (error instanceof UserError) throw error;
    throw new UserError(
      `${folder} cannot be read as a git repository (${getErrorMessage(error)}). Name one with ${flag}.`,
    );
  });
  await mkdir(join(scratch, "objects"), { recursive: true });
  return git.withEnv({
    GIT_OBJECT_DIRECTORY: join(scratch, "objects"),
    GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(objects),
  });
}

function resolveGitPath(git: Git, name: string): Promise<string> {
  return git.readOutput(["rev-parse", "--path-format=absolute", "--git-path", name]);
}

/** A commit of the work tree as it is now, or HEAD if nothing differs. The user's index is not touched. */
export async function commitWorkTree(git: Git, scratch: string): Promise<string> {
  const workTree = await git.tryReadOutput(["rev-parse", "--show-toplevel"]);
  const parent = await git.resolveCommit("HEAD");
  if (!workTree || !parent)
    throw new UserError("This repository has no work tree to review. Name a commit with --head.");
  const index = await resolveGitPath(git, "index");
  if (existsSync(index)) await cp(index, join(scratch, "index"), { preserveTimestamps: true });
  const scratchGit = new Git(workTree, {
    ...git.env,
    GIT_INDEX_FILE: join(scratch, "index"),
    GIT_AUTHOR_NAME: "leadline",
    GIT_AUTHOR_EMAIL: "leadline@localhost",
    GIT_COMMITTER_NAME: "leadline",
    GIT_COMMITTER_EMAIL: "leadline@localhost",
  });
  await scratchGit.readOutput(["add", "--all"]);
  const tree = await scratchGit.readOutput(["write-tree"]);
  if (tree === (await git.readOutput(["rev-parse", `${parent}^{tree}`]))) return parent;
  return scratchGit.readOutput(["commit-tree", "--no-gpg-sign", "-p", parent, "-m", "Work tree", tree]);
}

export async function listRemoteUrls(git: Git): Promise<string[]> {
  const rows = (await git.tryReadOutput(["config", "--get-regexp", String.raw`^remote\..*\.(push)?url$`])) ?? "";
  return rows.split("\n").flatMap((row) => (row ? [row.slice(row.indexOf(" ") + 1)] : []));
}

/** The revisions under which a deployer follows the branch that `base` stands for. */
export async function listFollowedRevisions(git: Git, base: string): Promise<string[]> {
  const getBranchName = (ref: string | undefined): string | undefined =>
    /^refs\/(?:heads|remotes\/[^/]+)\/(.+)$/.exec(ref ?? "")?.[1];
  const [baseRef, remoteHead, ownHead, bare] = await Promise.all([
    /^(HEAD|@|-.*)$/.test(base)
      ? undefined
      : git.tryReadOutput(["rev-parse", "--verify", "--symbolic-full-name", base]),
    git.tryReadOutput(["symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"]),
    git.tryReadOutput(["symbolic-ref", "--quiet", "HEAD"]),
    git.tryReadOutput(["rev-parse", "--is-bare-repository"]),
  ]);
  const branch = getBranchName(baseRef);
  const defaultBranch = getBranchName(remoteHead ?? (bare === "true" ? ownHead : undefined));
  const usual = ["main", "master"];
  if (branch && defaultBranch && branch !== defaultBranch && !usual.includes(branch)) return [branch];
  return ["HEAD", ...(branch ? [branch] : []), ...(defaultBranch ? [defaultBranch] : usual)];
}
