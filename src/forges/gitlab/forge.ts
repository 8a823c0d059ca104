import { AccessLevel } from "@gitbeaker/rest";
import { z } from "zod";
import type { GitLabSettings } from "../../config/bot-settings.ts";
import { unique } from "../../model/collections.ts";
import { type FileCommit, type Forge, type Project, type ProjectRef, unlessMissing } from "../forge.ts";
import { apiAnswer } from "../payload.ts";
import { type GitLabApi, gitlabApi, gitlabUser } from "./client.ts";
import { gitlabThread } from "./thread.ts";
import { verifyWebhook } from "./verify.ts";
import { gitlabEvents } from "./webhook.ts";

const project = z.object({
  id: z.number(),
  path_with_namespace: z.string(),
  default_branch: z.string(),
  web_url: z.string(),
  http_url_to_repo: z.string(),
  ssh_url_to_repo: z.string(),
});

/** `state` is the account's. Paid tiers add `membership_state`, which is `awaiting` until a seat is approved. */
const member = z.object({ access_level: z.number(), state: z.string(), membership_state: z.string().nullish() });

export function gitlabForge(settings: GitLabSettings): Forge {
  const api = gitlabApi(settings);
  return {
    name: "gitlab",
    button: "emoji",
    suggestionFence: "suggestion:-0+0",
    maxCommentBytes: 60_000,
    signingSecrets: [settings.token, ...unique([settings.previousToken])],
    async receive(webhook) {
      verifyWebhook(webhook, settings);
      return gitlabEvents(webhook);
    },
    open: (ref) => openProject(api, settings, ref),
  };
}

async function openProject(api: GitLabApi, settings: GitLabSettings, ref: ProjectRef): Promise<Project> {
  const [user, shown] = await Promise.all([api.Users.showCurrentUser(), api.Projects.show(ref.id)]);
  const botId = apiAnswer(gitlabUser, user).id;
  const { id: projectId, path_with_namespace: path, web_url: projectUrl, ...found } = apiAnswer(project, shown);
  const gitUrl = (other: string): string => `${settings.url}/${other}.git`;
  const authorization = `Basic ${Buffer.from(`oauth2:${settings.token}`).toString("base64")}`;
  return {
    path,
    defaultBranch: found.default_branch,
    addresses: [projectUrl, found.http_url_to_repo, found.ssh_url_to_repo, gitUrl(path)],
    gitAccess: (other) => ({ url: gitUrl(other), authorization }),
    commitUrl: (id) => `${projectUrl}/-/commit/${id}`,
    thread: (iid) => gitlabThread({ api, projectId, iid }, { botId, projectUrl, commitStatus: settings.commitStatus }),
    canWrite: ({ id }) =>
      hasRole(api.ProjectMembers.show(projectId, Number(id), { includeInherited: true }), AccessLevel.DEVELOPER),
    // Not inherited: everyone in `acme` would be in `acme/sre`.
    isMember: ({ id }, group) => hasRole(api.GroupMembers.show(group, Number(id)), AccessLevel.GUEST),
    commit: (edit) => commitFile(api, projectId, edit),
  };
}

async function hasRole(lookup: Promise<unknown>, least: number): Promise<boolean> {
  const found = apiAnswer(member.optional(), await unlessMissing(lookup));
  return found?.state === "active" && (found.membership_state ?? "active") === "active" && found.access_level >= least;
}

async function commitFile(api: GitLabApi, projectId: number, edit: FileCommit): Promise<string> {
  const { branch, parent, path, blobId, content, message } = edit;
  // Asked at `parent` and not at the branch, so that GitLab refuses if the file has changed since.
  const file = blobId
    ? apiAnswer(z.object({ last_commit_id: z.string() }), await api.RepositoryFiles.show(projectId, path, parent))
    : undefined;
  const answer = await api.Commits.create(projectId, branch, message, [
    {
      action: file ? "update" : "create",
      filePath: path,
      encoding: "base64",
      content: Buffer.from(content).toString("base64"),
      lastCommitId: file?.last_commit_id,
    },
  ]);
  return apiAnswer(z.object({ id: z.string() }), answer).id;
}
