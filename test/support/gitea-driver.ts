import pLimit from "p-limit";
import { type Gitea, startGitea } from "../../testbed/gitea.ts";
import { BOT_USER, createRepository, onceReady } from "../../testbed/gitea-setup.ts";
import type { ForgeDriver, IssuesDriver, RequestDriver } from "./forge-driver.ts";
import { testPrograms } from "./programs.ts";

const SECRET = "gitea-webhook-secret";
const PAGE_SIZE = 50;
const STATES = { pending: "running", success: "passed", failure: "failed" };

export async function giteaDriver(): Promise<ForgeDriver & Pick<Gitea, "api" | "password">> {
  const gitea = await startGitea(testPrograms());
  const token = await gitea.addUser(BOT_USER);
  for (const person of ["writer", "releaser", "reader"]) await gitea.addUser(person);
  await gitea.api("POST", "/orgs", { username: "acme" });
  // Only an organisation's owners see all of its teams.
  const [owners] = await gitea.api("GET", "/orgs/acme/teams");
  await gitea.api("PUT", `/teams/${owners.id}/members/${BOT_USER}`);
  const team = await gitea.api("POST", "/orgs/acme/teams", { name: "sre", units_map: { "repo.code": "read" } });
  await gitea.api("PUT", `/teams/${team.id}/members/releaser`);

  return {
    name: "gitea",
    button: "checkbox",
    botLogin: BOT_USER,
    settings: { LEADLINE_GITEA_URL: gitea.url, LEADLINE_GITEA_TOKEN: token, LEADLINE_GITEA_WEBHOOK_SECRET: SECRET },
    secrets: [token, SECRET],
    url: gitea.url,
    api: gitea.api,
    password: gitea.password,
    async createRepository(name, folder, hookUrl) {
      const repo = `/repos/acme/${name}`;
      const rights = { writer: "write", releaser: "write", reader: "read" } as const;
      const hook = { url: hookUrl, secret: SECRET };
      const clone = await createRepository(gitea, { path: `acme/${name}`, folder, rights, hook });
      return {
        clone,
        issues: issuesDriver(gitea, repo),
        async pushAnnounced() {
          const [{ id }] = await gitea.api("GET", `${repo}/hooks`);
          await gitea.api("PATCH", `${repo}/hooks/${id}`, {
            events: ["pull_request", "issue_comment", "issues_only", "push"],
          });
          await clone.git("push", "origin", "HEAD:main");
        },
        async openRequest(head, base = "main") {
          const pull = await onceReady("the pull request", () =>
            gitea.api("POST", `${repo}/pulls`, { head, base, title: "Change" }, "writer"),
          );
          return requestDriver(gitea, repo, pull.number);
        },
        async requests() {
          const pulls = [];
          for (let page = 1; pulls.length === (page - 1) * PAGE_SIZE; page += 1) {
            pulls.push(...(await gitea.api("GET", `${repo}/pulls?state=open&limit=${PAGE_SIZE}&page=${page}`)));
          }
          return pulls
            .sort((a, b) => a.number - b.number)
            .map(({ number, title, head }) => ({
              number,
              title,
              branch: head.ref,
              head: head.sha,
              driver: requestDriver(gitea, repo, number),
            }));
        },
        protectMain: ({ approvals = 0, check = false } = {}) =>
          gitea.api("POST", `${repo}/branch_protections`, {
            rule_name: "main",
            required_approvals: approvals,
            enable_status_check: check,
            status_check_contexts: check ? ["leadline"] : [],
          }),
        demote: (person) => gitea.api("PUT", `${repo}/collaborators/${person}`, { permission: "read" }),
      };
    },
    stop: gitea.stop,
  };
}

function issuesDriver({ api }, repo): IssuesDriver {
  return {
    async list() {
      const issues = await api("GET", `${repo}/issues?type=issues&state=all`);
      return Promise.all(
        issues.reverse().map(async ({ number, body, state }) => ({
          number,
          body,
          isOpen: state === "open",
          comments: (await api("GET", `${repo}/issues/${number}/comments`)).map((comment) => comment.body),
        })),
      );
    },
    open: (person, title, body) => api("POST", `${repo}/issues`, { title, body }, person),
    edit: (person, number, body) => api("PATCH", `${repo}/issues/${number}`, { body }, person),
    setOpen: (number, isOpen) =>
      api("PATCH", `${repo}/issues/${number}`, { state: isOpen ? "open" : "closed" }, "writer"),
    turn: (areOn) => api("PATCH", repo, { has_issues: areOn }),
  };
}

function requestDriver({ api }, repo, number): RequestDriver {
  // Gitea may answer 500 to one of two edits that overlap, so they follow each other closely instead.
  const inTurn = pLimit(1);
  const edit = ({ id }, body, person) => inTurn(() => api("PATCH", `${repo}/issues/comments/${id}`, { body }, person));
  return {
    pushed: async () => {},
    approve: (person) => api("POST", `${repo}/pulls/${number}/reviews`, { event: "APPROVED" }, person),
    retarget: (base) => api("PATCH", `${repo}/pulls/${number}`, { base }, "writer"),
    async merge(method = "merge") {
      const Do = method === "fast-forward" ? "fast-forward-only" : method;
      if (method === "fast-forward")
        await api("PATCH", repo, { has_pull_requests: true, allow_fast_forward_only_merge: true });
      await onceReady("the merge", () => api("POST", `${repo}/pulls/${number}/merge`, { Do }, "writer"));
    },
    close: () => api("PATCH", `${repo}/pulls/${number}`, { state: "closed" }, "writer"),
    async comments() {
      const comments = await api("GET", `${repo}/issues/${number}/comments`);
      return comments.map(({ id, body, user }) => ({ id: String(id), body, byBot: user.login === BOT_USER }));
    },
    async inlineComments() {
      const reviews = await api("GET", `${repo}/pulls/${number}/reviews`);
      const comments = await Promise.all(
        reviews.map(({ id }) => api("GET", `${repo}/pulls/${number}/reviews/${id}/comments`)),
      );
      return comments.flat().map(({ path, position, body }) => ({ path, line: position, body }));
    },
    async check(commit) {
      const [status] = (await api("GET", `${repo}/commits/${commit}/status`)).statuses ?? [];
      return status && { state: STATES[status.status], title: status.description };
    },
    comment: (person, body) => api("POST", `${repo}/issues/${number}/comments`, { body }, person),
    press: (person, comment) => edit(comment, comment.body.replace("- [ ]", "- [x]"), person),
    edit: (comment, body) => edit(comment, body, "releaser"),
    deleteComment: ({ id }) => api("DELETE", `${repo}/issues/comments/${id}`, undefined, "releaser"),
  };
}
