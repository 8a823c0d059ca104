import { join } from "node:path";
import { HostedRepository } from "../hosted-repository.ts";
import { FakeMergeRequest } from "./merge-request.ts";
import { type Account, Members } from "./people.ts";
import { Pipelines } from "./pipelines.ts";
import { ApiError, found, required } from "./protocol.ts";
import type { FakeGitLab } from "./server.ts";

export class FakeProject {
  readonly gitlab: FakeGitLab;
  readonly id: number;
  readonly path: string;
  readonly members: Members;
  readonly repository: HostedRepository;
  readonly pipelines: Pipelines;
  readonly requests: FakeMergeRequest[] = [];
  /** Branches that take no push from anyone. */
  readonly lockedBranches = new Set<string>();
  /** Gets each event's name and payload. */
  hook: (event: string, payload: object) => void = () => {};

  constructor(gitlab: FakeGitLab, path: string, group: Members) {
    this.gitlab = gitlab;
    this.id = gitlab.nextId();
    this.path = path;
    this.members = new Members(group);
    this.repository = new HostedRepository(join(gitlab.gitFolder, `${path}.git`));
    this.pipelines = new Pipelines(this);
  }

  json() {
    const web_url = `${this.gitlab.url}/${this.path}`;
    return {
      id: this.id,
      path_with_namespace: this.path,
      default_branch: "main",
      web_url,
      http_url_to_repo: `${web_url}.git`,
      ssh_url_to_repo: `git@127.0.0.1:${this.path}.git`,
    };
  }

  openRequest(author: Account, branch: string) {
    const request = new FakeMergeRequest(this, this.requests.length + 1, branch);
    this.requests.push(request);
    request.announce(author, { action: "open" });
    return request;
  }

  file(path: string, params) {
    const commit = found(this.repository.resolve(required(params, "ref").ref), "Commit");
    const { blobId, content } = found(this.repository.file(commit, path), "File");
    return {
      file_path: path,
      encoding: "base64",
      content: content.toString("base64"),
      blob_id: blobId,
      commit_id: commit,
      last_commit_id: this.repository.lastCommit(commit, path),
    };
  }

  showCommit(revision: string) {
    const id = found(this.repository.resolve(revision), "Commit");
    return { id, parent_ids: this.repository.git(["log", "-1", "--format=%P", id]).split(" ").filter(Boolean) };
  }

  commit(author: Account, params) {
    const { repository } = this;
    const { branch, commit_message, actions } = required(params, "branch", "commit_message", "actions");
    if (actions.length !== 1) throw new Error("The fake commits one file at a time.");
    const { action, file_path, content, encoding, last_commit_id } = required(
      actions[0],
      "action",
      "file_path",
      "content",
    );
    if (!this.members.has(author, "developer") || this.lockedBranches.has(branch))
      throw new ApiError(403, "403 Forbidden - You are not allowed to push into this branch");
    if (!repository.resolve(`refs/heads/${branch}`))
      throw new ApiError(400, "You can only create or edit files when you are on a branch");

    // With no id, or one that it cannot resolve, GitLab overwrites whatever is there.
    const seen =
      last_commit_id && repository.resolve(last_commit_id) && repository.lastCommit(last_commit_id, file_path);
    if (seen && seen !== repository.lastCommit(branch, file_path))
      throw new ApiError(400, `The file has changed since you started editing it: ${file_path}`);
    const exists = repository.file(branch, file_path) !== undefined;
    if (action === "create" && exists) throw new ApiError(400, "A file with this name already exists");
    if (action === "update" && !exists) throw new ApiError(400, "A file with this name doesn't exist");

    const bytes = Buffer.from(content, encoding === "base64" ? "base64" : "utf8");
    return this.showCommit(repository.commitFile(branch, file_path, bytes, commit_message, author.username));
  }
}
