import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { type Commit, ForgeError } from "../../forges/forge.ts";
import type { Clone } from "../../git/clone.ts";
import { createGitError, type Git } from "../../git/command.ts";
import { findArrivalInReflog } from "../../git/reflog.ts";
import type { Repository } from "../../git/repository.ts";
import { withScratchFolder } from "../../lib/disk.ts";
import { UserError } from "../../lib/errors.ts";
import { redactUrlPasswords } from "../../lib/redact.ts";
import { code, shorten } from "../../lib/text.ts";
import type { Inspector } from "../inspector.ts";
import type { Committer } from "./committer.ts";

const LOST_RACE =
  /fetch first|non-fast-forward|stale info|cannot lock ref|failed to (update ref|lock)|incorrect old value/i;
const PROTECTED = /protected|not allowed to push|rule violations|pull request|merge request/i;

/** Writes with git alone. The work tree and the index are no part of a commit, so uncommitted edits never get into one. */
export function createCloneCommitter(
  repository: Repository,
  { remote, branch, ref, name }: Clone,
  inspector: Inspector,
  cacheFolder: string,
): Committer {
  const { git } = repository;
  return {
    id: "clone",
    repository: name,
    branch,
    git,
    cacheFolder,
    ...inspector,
    findArrival: (commit) => findArrivalInReflog(git, remote ? `refs/remotes/${remote}/${branch}` : ref, commit),
    fetchLatest: async () =>
      repository.readSnapshot(remote ? await fetchBranch(git, remote, ref) : await git.readOutput(["rev-parse", ref])),
    withBranchLock: (work) => work(),
    async commit(edit) {
      const commit = await writeCommit(git, edit);
      if (remote) await push(git, remote, commit, ref);
      const failure = await fastForwardLocalBranch(git, ref, commit);
      if (remote || !failure) return commit;
      if ((await git.resolveCommit(ref)) !== edit.parent) throw new ForgeError("conflict", failure);
      throw new UserError(`${code(branch)} could not be moved (${failure}). Commit or stash your edits first.`);
    },
    async propose(edit, proposal) {
      const own = `refs/heads/${proposal.branch}`;
      const isThere = remote ? await git.readOutput(["ls-remote", "--", remote, own]) : await git.resolveCommit(own);
      if (isThere) return undefined;
      const commit = await writeCommit(git, edit);
      await (remote ? push(git, remote, commit, own) : git.readOutput(["update-ref", own, commit, ""]));
      return undefined;
    },
    commitUrl: () => undefined,
  };
}

/** Fetches into a temporary ref, since several CI jobs may share one clone. */
async function fetchBranch(git: Git, remote: string, ref: string): Promise<string> {
  const own = `refs/leadline/${randomUUID()}`;
  const options = [
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--no-auto-gc",
    "--refmap=",
  ];
  await git.readOutput(["fetch", ...options, "--", remote, `${ref}:${own}`]);
  const commit = await git.readOutput(["rev-parse", own]);
  await git.tryRun(["update-ref", "-d", own]);
  return commit;
}

function writeCommit(git: Git, { parent, files, message }: Commit): Promise<string> {
  return withScratchFolder(async (scratch) => {
    // A CI job often has no identity, and git would refuse to commit.
    const isKnown = await git.tryReadOutput(["var", "GIT_COMMITTER_IDENT"]);
    const identity = ["AUTHOR", "COMMITTER"].flatMap((role) => [
      [`GIT_${role}_NAME`, git.env[`GIT_${role}_NAME`] ?? "leadline"],
      [`GIT_${role}_EMAIL`, git.env[`GIT_${role}_EMAIL`] ?? "leadline@localhost"],
    ]);
    const draft = git.withEnv({
      ...(isKnown ? {} : Object.fromEntries(identity)),
      GIT_INDEX_FILE: join(scratch, "index"),
    });
    await draft.readOutput(["read-tree", parent]);
    const entries: string[] = [];
    for (const { path, content } of files) {
      const old = await draft.readOutput(["ls-tree", "--full-tree", parent, "--", `:(literal)${path}`]);
      const mode = old.startsWith("100755") ? "100755" : "100644";
      const blob =
        content === undefined ? undefined : await draft.readOutput(["hash-object", "-w", "--stdin"], content);
      entries.push(`${blob ? `${mode} ${blob}` : `0 ${"0".repeat(parent.length)}`}\t${path}\0`);
    }
    await draft.readOutput(["update-index", "-z", "--index-info"], entries.join(""));
    // `commit-tree` does not read this setting by itself.
    const signs = (await draft.tryReadOutput(["config", "--type=bool", "commit.gpgSign"])) === "true";
    return draft.readOutput(
      ["commit-tree", ...(signs ? ["-S"] : []), "-p", parent, await draft.readOutput(["write-tree"])],
      message,
    );
  });
}

async function push(git: Git, remote: string, commit: string, ref: string): Promise<void> {
  const result = await git.tryRun(["push", "--porcelain", "--no-follow-tags", "--", remote, `${commit}:${ref}`]);
  if (result.code === 0) return;
  const said = `${/^!\t.*\t(.*)$/m.exec(result.stdout.toString())?.[1] ?? ""} ${result.stderr.match(/(?<=^remote: ).*\S/gm)?.join(" ") ?? ""}`;
  const cause = shorten(redactUrlPasswords(said.trim() || createGitError(["push"], result).message), 400);
  if (LOST_RACE.test(said)) throw new ForgeError("conflict", `Every attempt to push lost a race: ${cause}`);
  if (PROTECTED.test(said)) throw new ForgeError("protected", cause);
  throw new UserError(`The push was refused (${cause}). Check that this clone may push to its remote.`);
}

/** Moves the local branch forward, with its work tree if it is checked out. Returns git's reason if that fails. */
async function fastForwardLocalBranch(git: Git, ref: string, commit: string): Promise<string | undefined> {
  const isCheckedOut =
    (await git.tryReadOutput(["symbolic-ref", "--quiet", "HEAD"])) === ref &&
    (await git.readOutput(["rev-parse", "--is-bare-repository"])) === "false";
  if (!(await git.resolveCommit(ref))) return `there is no ${ref} here`;
  // Fetching from the clone itself only fast-forwards a branch, and refuses one that another work tree has checked out.
  const args = isCheckedOut
    ? ["merge", "--quiet", "--ff-only", commit]
    : ["fetch", "--quiet", "--no-write-fetch-head", ".", `${commit}:${ref}`];
  const result = await git.tryRun(args);
  return result.code === 0 ? undefined : createGitError(args, result).message;
}
