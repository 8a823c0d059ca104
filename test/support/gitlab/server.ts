import { join } from "node:path";
import { answerGit } from "../git-http.ts";
import { serveOnLoopback } from "../loopback.ts";
import { newFolder, removeFolder } from "../scratch.ts";
import { type Account, Members } from "./people.ts";
import { FakeProject } from "./project.ts";
import { ApiError, pageOf, paramsOf } from "./protocol.ts";
import { Call, ROUTES } from "./routes.ts";

const SUB_PATH = "/gitlab";

/** The parts of a self-managed GitLab that the bot uses, under a sub-path, over real repositories. */
export class FakeGitLab {
  url = "";
  readonly accounts: Account[] = [];
  readonly tokens = new Map<string, Account>();
  /** Of every token. */
  readonly token = { scopes: ["api"], expires_at: null };
  /** As releases from 19.0 do. */
  signsHooks = true;
  readonly groups = new Map<string, Members>();
  readonly projects: FakeProject[] = [];
  readonly quickActions: { by: string; command: string }[] = [];
  /** Method and path of every API call. */
  readonly calls: string[] = [];
  /** While set, every API call gets this answer, as from a proxy in front. */
  outage: { status: number; headers?: object } | undefined;
  readonly #folder = newFolder();
  readonly gitFolder = join(this.#folder, SUB_PATH);
  #server: Awaited<ReturnType<typeof serveOnLoopback>> | undefined;
  #lastId = 100;

  static async start() {
    const gitlab = new FakeGitLab();
    gitlab.#server = await serveOnLoopback((request, response, body) => gitlab.#answer(request, response, body));
    gitlab.url = `${gitlab.#server.url}${SUB_PATH}`;
    return gitlab;
  }

  async stop() {
    await this.#server?.stop();
    removeFolder(this.#folder);
  }

  /** One sequence for everything, so that an id of the wrong kind finds nothing. */
  nextId() {
    return ++this.#lastId;
  }

  addAccount(username: string) {
    const account: Account = { id: this.nextId(), username, state: "active" };
    this.accounts.push(account);
    return account;
  }

  addGroup(path: string) {
    const group = new Members(this.groups.get(parentOf(path)));
    this.groups.set(path, group);
    return group;
  }

  addProject(path: string) {
    const project = new FakeProject(this, path, this.groups.get(parentOf(path)));
    this.projects.push(project);
    return project;
  }

  async #answer(request, response, body) {
    const url = new URL(request.url, this.url);
    const endpoint = url.pathname.split(`${SUB_PATH}/api/v4`);
    if (endpoint[0] !== "") return this.#answerGit(url, request, response, body);
    this.calls.push(`${request.method} ${endpoint[1]}`);
    if (this.outage) return response.writeHead(this.outage.status, this.outage.headers).end("<html>Not now</html>");

    const send = (status: number, { json, headers = {} }) =>
      response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(json));
    try {
      const user = this.tokens.get(request.headers["private-token"]);
      if (!user) throw new ApiError(401, "401 Unauthorized");
      if (request.method !== "GET" && !this.token.scopes.includes("api"))
        throw new ApiError(403, "insufficient_scope", "error");
      const { route, path } = routeOf(`${request.method} ${endpoint[1]}`);
      const json = route(new Call(this, user, path, await paramsOf(url, request.headers["content-type"], body)));
      send({ POST: 201, DELETE: 204 }[request.method] ?? 200, Array.isArray(json) ? pageOf(json, url) : { json });
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      send(error.status, error);
    }
  }

  /** Git takes the token only as the password of some user name. */
  #answerGit(url: URL, request, response, body) {
    const [, basic = ""] = /^Basic (.+)$/.exec(request.headers.authorization ?? "") ?? [];
    const user = this.tokens.get(/^[^:]+:(.+)$/.exec(Buffer.from(basic, "base64").toString())?.[1]);
    if (!user) return response.writeHead(401, { "www-authenticate": 'Basic realm="GitLab"' }).end();
    const project = this.projects.find(({ path }) => url.pathname.startsWith(`${SUB_PATH}/${path}.git/`));
    if (!project?.members.has(user, "reporter")) return response.writeHead(404).end();
    return answerGit(this.#folder, request, response, body);
  }
}

function parentOf(path: string) {
  return path.split("/").slice(0, -1).join("/");
}

function routeOf(call: string) {
  for (const [pattern, route] of Object.entries(ROUTES)) {
    const match = new RegExp(`^${pattern.replace(/:(\w+)/g, "(?<$1>[^/]+)")}$`).exec(call);
    if (!match) continue;
    const path = Object.entries(match.groups ?? {}).map(([name, value]) => [name, decodeURIComponent(value)]);
    return { route, path: Object.fromEntries(path) };
  }
  throw new ApiError(404, "404 Not Found", "error");
}
