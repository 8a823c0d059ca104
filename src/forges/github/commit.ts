import type { Octokit } from "@octokit/rest";
import type { FileCommit } from "../forge.ts";
import type { Repo } from "./client.ts";

/**
 * Builds the commit on `parent` and moves the branch only forwards, so any push in between is a conflict.
 * The contents API would compare the one file alone, and miss a change to the version being promoted.
 */
export async function commitFile(client: Octokit, repo: Repo, edit: FileCommit): Promise<string> {
  const { branch, parent, path, blobId, message } = edit;
  const root = (await client.git.getCommit({ ...repo, commit_sha: parent })).data.tree.sha;
  const mode = blobId && (await modeOf(client, repo, root, path)) === "100755" ? "100755" : "100644";
  const content = Buffer.from(edit.content).toString("base64");
  const blob = await client.git.createBlob({ ...repo, content, encoding: "base64" });
  const tree = await client.git.createTree({
    ...repo,
    base_tree: root,
    tree: [{ path, mode, type: "blob", sha: blob.data.sha }],
  });
  // GitHub signs an App's commit only if it names no author and no committer.
  const { sha } = (await client.git.createCommit({ ...repo, message, tree: tree.data.sha, parents: [parent] })).data;
  await client.git.updateRef({ ...repo, ref: `heads/${branch}`, sha, force: false });
  return sha;
}

/** A folder at a time, because GitHub cuts a recursive listing short. */
async function modeOf(client: Octokit, repo: Repo, root: string, path: string): Promise<string | undefined> {
  let entry: { sha: string; mode?: string } | undefined = { sha: root };
  for (const name of path.split("/")) {
    if (!entry) break;
    const tree_sha: string = entry.sha;
    entry = (await client.git.getTree({ ...repo, tree_sha })).data.tree.find((child) => child.path === name);
  }
  return entry?.mode;
}
