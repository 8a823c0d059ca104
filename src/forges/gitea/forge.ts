import { z } from "zod";
import type { TokenSettings } from "../../config/bot-settings.ts";
import { unique } from "../../model/collections.ts";
import type { Forge, Project, ProjectRef } from "../forge.ts";
import { apiAnswer } from "../payload.ts";
import { GiteaClient } from "./client.ts";
import { canWrite, isMember } from "./rights.ts";
import { giteaThread } from "./thread.ts";
import { giteaUser, readGiteaWebhook } from "./webhook.ts";

const repository = z.object({
  full_name: z.string(),
  default_branch: z.string(),
  html_url: z.string(),
  clone_url: z.string(),
  ssh_url: z.string(),
});

export function giteaForge(settings: TokenSettings): Forge {
  return {
    name: "gitea",
    button: "checkbox",
    maxCommentBytes: 60_000,
    signingSecrets: [settings.token, ...unique([settings.previousToken])],
    receive: async (webhook) => readGiteaWebhook(webhook, settings.webhookSecret),
    open: (ref) => openProject(settings, ref),
  };
}

async function openProject(settings: TokenSettings, ref: ProjectRef): Promise<Project> {
  const client = new GiteaClient(settings);
  const [bot, found] = await Promise.all([
    client.get("/user", giteaUser),
    client.get(`/repositories/${ref.id}`, repository),
  ]);
  const repo = `/repos/${encodePath(found.full_name)}`;
  const gitUrl = (path: string): string => `${settings.url}/${path}.git`;
  return {
    path: found.full_name,
    defaultBranch: found.default_branch,
    addresses: [found.html_url, found.clone_url, found.ssh_url, gitUrl(found.full_name)].filter(Boolean),
    gitAccess: (path) => ({ url: gitUrl(path), authorization: `token ${settings.token}` }),
    commitUrl: (id) => `${found.html_url}/commit/${id}`,
    thread: (number) => giteaThread(client, repo, number, bot.id),
    canWrite: (user) => canWrite(client, repo, user),
    isMember: (user, team) => isMember(client, user, team),
    async commit({ branch, path, blobId, content, message }) {
      const edit = { branch, message, sha: blobId, content: Buffer.from(content).toString("base64") };
      const answer = await client.send(blobId ? "PUT" : "POST", `${repo}/contents/${encodePath(path)}`, edit);
      return apiAnswer(z.object({ commit: z.object({ sha: z.string() }) }), answer).commit.sha;
    },
  };
}

function encodePath(path: string): string {
  return path.split("/").map(encodeURIComponent).join("/");
}
