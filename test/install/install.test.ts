import { execFile } from "node:child_process";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { request as send } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { satisfies } from "semver";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { VALKEY } from "../../src/bot/queue/redis.ts";
import { getPackagePath } from "../../src/lib/disk.ts";
import { findExecutables } from "../../src/lib/process/programs.ts";
import { pickNetworkEnv, startProcess, stopProcess } from "../../src/lib/process/run.ts";
import { waitFor } from "../../testbed/waiting.ts";
import { WorkTree } from "../../testbed/work-tree.ts";
import { CiCache, runAction, runGitLabJob } from "../support/ci-runners.ts";
import { answerGit } from "../support/git-http.ts";
import { startGitHub } from "../support/github/server.ts";
import { BOT_TOKEN, startAcme } from "../support/gitlab/acme.ts";
import { serveOnLoopback } from "../support/loopback.ts";
import { chart, OWN_URL, yaml } from "../support/manifests.ts";
import { testPrograms } from "../support/programs.ts";
import { newFolder, removeFolder, scratch } from "../support/scratch.ts";

// The action's first job builds and installs leadline, and every other test uses what that job left in the cache.
const top = newFolder();
const source = join(top, "leadline");
const bare = join(top, "bin");
const shellTools = join(top, "tools");
const cache = new CiCache(top);
const findCached = (kind) => cache.entries.filter(({ key }) => key.startsWith(`leadline-${kind}-`));
const getProgram = () => join(findCached("build")[0].folder, "bin/leadline");
const getPackage = () => join(findCached("build")[0].folder, "lib/node_modules/leadline");

async function output(cwd, [program, ...args], env = process.env) {
  return (await promisify(execFile)(program, args, { cwd, env })).stdout.trim();
}

/** A machine with Node, npm and git, and no Helm. It keeps npm's settings, and nothing else that `npm run` sets. */
function createRunnerEnv() {
  const own = Object.entries(process.env).filter(([name]) =>
    /^(HOME|NODE_EXTRA_CA_CERTS|npm_config_(registry|cache|userconfig))$/i.test(name),
  );
  return {
    ...pickNetworkEnv(process.env),
    ...Object.fromEntries(own),
    PATH: `${bare}:${shellTools}`,
    NO_PROXY: "127.0.0.1",
    npm_config_prefer_offline: "true",
  };
}

/** Pushes a chart to `main` of the hosted repository, and a change of its replicas to `change`. */
async function pushChange(hosted: string, folder: string) {
  const clone = await WorkTree.create(folder, hosted);
  await clone.commit(chart());
  await clone.git("checkout", "-b", "change");
  const head = await clone.commit({ "charts/web/values.yaml": "replicas: 7\n" });
  await clone.git("push", "origin", "main", "change");
  return { clone, head };
}

let github: Awaited<ReturnType<typeof startGitHub>>;
let [repository, pull, clone, firstJob] = [];
let jobs = 0;

/** Each job has a fresh runner, at the same path. */
function runJob(event_name, event, { inputs = {}, ref = "refs/pull/1/merge" } = {}) {
  const temp = join(top, "runner");
  removeFolder(temp);
  jobs += 1;
  const context = {
    api_url: github.apiUrl,
    token: github.app.newJobToken({ contents: "read", pull_requests: "write" }),
    event: { repository: repository.json, ...event },
    ...{ event_name, ref, run_id: jobs, run_attempt: 1 },
  };
  return runAction(source, { github: context, inputs, env: createRunnerEnv(), temp, cache });
}

beforeAll(async () => {
  const listed = await output(getPackagePath(), "git ls-files -z --cached --others --exclude-standard".split(" "));
  const paths = listed.split("\0").filter((path) => /^(?!test\/)./.test(path) && existsSync(getPackagePath(path)));
  for (const path of paths) cpSync(getPackagePath(path), join(source, path));
  await (await WorkTree.create(source, OWN_URL)).commit({});

  mkdirSync(bare);
  symlinkSync(process.execPath, join(bare, "node"));
  symlinkSync(findExecutables("git", process.env)[0], join(bare, "git"));

  mkdirSync(shellTools);
  for (const name of ["npm", "sh", "bash", "dirname", "grep", "mkdir", "mktemp", "rm"])
    symlinkSync(findExecutables(name, process.env)[0], join(shellTools, name));

  github = await startGitHub();
  repository = github.createRepository("gitops", () => {});
  ({ clone } = await pushChange(repository.store.folder, join(top, "gitops")));
  pull = await repository.openPull("change");
  firstJob = await runJob("pull_request", { pull_request: pull });
  expect(firstJob.code, firstJob.log).toBe(0);
});

afterAll(async () => {
  await github?.stop();
  removeFolder(top);
});

describe("the GitHub Action", () => {
  test("its first job builds leadline, fetches Helm, and comments", () => {
    expect(firstJob.log).toContain("Fetching Helm");
    expect(repository.comments).toMatchObject([{ body: expect.stringContaining("replicas: 7") }]);
  });

  test("the next job takes the build, Helm and leadline's cache from the first", async () => {
    const { folder } = findCached("cache").at(-1);
    appendFileSync(join(folder, "mark"), "");
    const { code, log } = await runJob("pull_request", { pull_request: pull });
    expect([code, log]).toEqual([
      0,
      expect.stringMatching(/^leadline is built already(?!.*Fetching).*replicas 1 → 7/s),
    ]);
    expect(existsSync(join(findCached("cache")[1].folder, "mark"))).toBe(true);
    expect([findCached("build").length, findCached("programs").length]).toEqual([1, 1]);
  });

  test("in a merge queue it reviews the group, and saves no cache that others could read", async () => {
    const saved = cache.entries.length;
    const merge_group = await repository.enqueuePull(pull);
    const { code, log } = await runJob("merge_group", { merge_group }, { ref: merge_group.head_ref });
    expect([code, log, cache.entries.length]).toEqual([0, expect.stringContaining("replicas 1 → 7"), saved]);
  });

  test("its inputs are words for leadline, and a job that fails still saves the cache", async () => {
    const saved = findCached("cache").length;
    const inputs = { args: "--format $(>marker)", output: "a b.txt" };
    const { code, log } = await runJob("pull_request", { pull_request: pull }, { inputs });
    expect([code, log]).toEqual([2, expect.stringContaining("'$(>marker)' is invalid")]);
    expect(["marker", "a b.txt"].map((name) => existsSync(join(top, "runner", name)))).toEqual([false, true]);
    expect(findCached("cache")).toHaveLength(saved + 1);
  });

  test("a push to the default branch only builds, and a push to another is no pass", async () => {
    expect(await runJob("push", {}, { ref: "refs/heads/main" })).toEqual({
      code: 0,
      log: "leadline is built already.\n",
    });
    expect(await runJob("push", {}, { ref: "refs/heads/change" })).toMatchObject({ code: 2 });
  });

  test("another version of leadline does not get this one's build", async () => {
    const readFingerprint = () => output(source, [process.execPath, "scripts/ci/fingerprint.mjs"]);
    const before = await readFingerprint();
    onTestFinished(() => output(source, ["git", "checkout", "src"]));
    appendFileSync(join(source, "src/cli/main.ts"), "\n");
    expect(await readFingerprint()).not.toBe(before);
  });
});

describe("the GitLab CI template", () => {
  const { leadline: job } = parse(readFileSync(getPackagePath("deploy/gitlab-ci.yml"), "utf8"));

  /** Serves leadline's source as `acme/leadline`, to the job's token alone. */
  function serveSource(prefix = "") {
    const root = scratch();
    mkdirSync(join(root, prefix, "acme"), { recursive: true });
    symlinkSync(join(source, ".git"), join(root, prefix, "acme/leadline.git"));
    const logins = [];
    const answer = (request, response, body) => {
      logins.push(request.headers.authorization);
      if (request.headers.authorization === `Basic ${btoa("gitlab-ci-token:job-token")}`)
        return answerGit(root, request, response, body);
      response.writeHead(401, { "www-authenticate": 'Basic realm="GitLab"' }).end();
    };
    return { answer, logins };
  }

  const createJobEnv = (url) => ({
    ...createRunnerEnv(),
    HOME: scratch(),
    GIT_TERMINAL_PROMPT: "0",
    CI_JOB_TOKEN: "job-token",
    CI_PROJECT_DIR: scratch(),
    CI_PROJECT_ROOT_NAMESPACE: "acme",
    CI_SERVER_URL: url,
  });

  test("a job fetches leadline with its own token, uses the cache, and comments", async () => {
    const { gitlab, people, addProject } = await startAcme();
    onTestFinished(() => gitlab.stop());
    const project = addProject("gitops");
    const { head } = await pushChange(project.repository.folder, scratch());
    const request = project.openRequest(people.writer, "change");
    // The fake GitLab has no job tokens, so a front answers for leadline's project and passes the rest on.
    const { origin, pathname } = new URL(gitlab.url);
    const { answer } = serveSource(pathname);
    const front = await serveOnLoopback((asked, response, body) => {
      if (asked.url.includes("/acme/leadline.git")) return answer(asked, response, body);
      const pass = (given) => given.pipe(response.writeHead(given.statusCode, given.headers));
      send(origin + asked.url, { method: asked.method, headers: asked.headers }, pass).end(body);
    });
    onTestFinished(() => front.stop());
    const kept = new CiCache(top);
    for (const name of ["build", "programs"])
      kept.save(`leadline-build .leadline-ci/${name}`, findCached(name)[0].folder);
    const env = {
      ...createJobEnv(front.url + pathname),
      CI_COMMIT_SHA: head,
      CI_MERGE_REQUEST_IID: String(request.iid),
      CI_MERGE_REQUEST_PROJECT_ID: String(project.id),
      CI_MERGE_REQUEST_PROJECT_PATH: project.path,
      LEADLINE_GITLAB_TOKEN: BOT_TOKEN,
      LEADLINE_ARGS: "--format html",
      LEADLINE_OUTPUT: "review.html",
    };
    expect(await runGitLabJob(job, env, kept)).toMatchObject({
      code: 0,
      log: expect.stringContaining("built already"),
    });
    expect(request.notes.all).toMatchObject([{ body: expect.stringContaining("replicas: 7") }]);
    expect(readFileSync(join(env.CI_PROJECT_DIR, "review.html"), "utf8")).toContain("<script");
    expect(readdirSync(kept.entries.at(-1).folder)).toEqual(expect.arrayContaining(["mirrors", "renders"]));
  });

  test("a source on another host does not get the job's token", async () => {
    const { answer, logins } = serveSource();
    const other = await serveOnLoopback(answer);
    onTestFinished(() => other.stop());
    const env = { ...createJobEnv("https://git.example.com"), LEADLINE_SOURCE: `${other.url}/acme/leadline.git` };
    const { code, log } = await runGitLabJob(job, env, new CiCache(top));
    expect([code, log, logins]).toEqual([2, expect.stringContaining("Check LEADLINE_SOURCE"), [undefined]]);
  });
});

describe("the installed package, with only Node and git", () => {
  const createEnv = () => ({ PATH: bare, HOME: scratch(), LEADLINE_PROGRAMS_DIR: findCached("programs")[0].folder });

  test("it has the pinned @octokit/request, and no other", () => {
    const { overrides } = JSON.parse(readFileSync(getPackagePath("package.json"), "utf8"));
    const bundled = readFileSync(join(getPackage(), "dist/licenses.txt"), "utf8").match(/@octokit\/request \S+/g);
    expect(bundled).toEqual([`@octokit/request ${overrides["@octokit/request"]}`]);
    expect(existsSync(join(getPackage(), "node_modules/@octokit"))).toBe(false);
  });

  test("every library in it but the packaged schemas declares that it supports Node 20.19", () => {
    const bundled = readFileSync(join(getPackage(), "dist/licenses.txt"), "utf8");
    const locked = Object.entries(JSON.parse(readFileSync(join(source, "package-lock.json"), "utf8")).packages)
      .map(([path, about]) => ({ ...about, name: path.replace(/.*node_modules\//, "") }))
      .filter(({ name, version }) => bundled.includes(`=== ${name} ${version} `));
    const modules = join(getPackage(), "node_modules");
    const beside = readdirSync(modules, { recursive: true })
      .filter((path) => /(^|node_modules\/)(@[^/]+\/)?[^/]+\/package\.json$/.test(path))
      .map((path) => JSON.parse(readFileSync(join(modules, path), "utf8")));
    // Those ask for Node 22, but are only generated validators, which the next test runs.
    const all = [...locked, ...beside].filter(({ name }) => !name.includes("kubernetes-models"));
    expect(all.map(({ name }) => name)).toEqual(expect.arrayContaining(["probot", "undici"]));
    expect(all.filter(({ engines }) => !satisfies("20.19.0", engines?.node ?? "*")).map(({ name }) => name)).toEqual(
      [],
    );
  });

  test("it checks a custom resource against a packaged schema", async () => {
    const tree = await WorkTree.create(scratch(), OWN_URL);
    const spec = { secretName: "web", issuerRef: { name: "ca" }, isCA: "yes please" };
    const certificate = { apiVersion: "cert-manager.io/v1", kind: "Certificate", metadata: { name: "web" }, spec };
    await tree.commit(chart("web", { "templates/certificate.yaml": yaml(certificate) }));
    const printed = await output(tree.folder, [getProgram(), "check", "--fail-on=never"], createEnv());
    expect(printed).toMatch(/schema-invalid.*isCA|isCA.*schema-invalid/s);
  });

  test("it reviews a change", async () => {
    const review = await output(clone.folder, [getProgram(), "review", "--base", "main"], createEnv());
    expect(review).toMatch(/replicas 1 → 7.*Helm 4\./s);
  });

  test("every part of the bundle loads, whichever command would ask for it", async () => {
    const script = 'for (const name of fs.readdirSync(".")) await import("./" + name); console.log("loaded")';
    const command = [process.execPath, "--input-type=module", "--eval", `import fs from "node:fs"; ${script}`];
    expect(await output(join(getPackage(), "dist/src/cli/libraries"), command, createEnv())).toBe("loaded");
  });

  test("it ships the schema that it prints", async () => {
    const shipped = readFileSync(join(getPackage(), "leadline.schema.json"), "utf8");
    expect(JSON.parse(await output(top, [getProgram(), "schema"], createEnv()))).toEqual(JSON.parse(shipped));
  });

  test("it serves, works on a webhook, and stops its queue", async () => {
    const asked: string[] = [];
    const forge = await serveOnLoopback((request, response) => {
      asked.push(`${request.headers.authorization} ${request.url}`);
      response.writeHead(404, { "content-type": "application/json" }).end("{}");
    });
    onTestFinished(() => forge.stop());
    const env = {
      ...createEnv(),
      LEADLINE_REDIS_SERVER: (await testPrograms().find(VALKEY)).path,
      LEADLINE_PORT: "0",
      LEADLINE_REPOSITORIES: "acme/*",
      LEADLINE_GITEA_URL: forge.url,
      LEADLINE_GITEA_TOKEN: "the-token",
      LEADLINE_GITEA_WEBHOOK_SECRET: "the-secret",
    };
    const server = startProcess(getProgram(), ["serve"], { cwd: env.HOME, env });
    onTestFinished(() => stopProcess(server));
    const log: string[] = [];
    for (const input of [server.stdout, server.stderr]) createInterface({ input }).on("line", (line) => log.push(line));
    const ready = await waitFor("the server to listen", () => {
      expect(server.exitCode, log.join("\n")).toBeNull();
      return log.find((line) => line.includes('"msg":"listening"'));
    });

    const body = JSON.stringify({ action: "opened", number: 7, repository: { id: 1, full_name: "acme/gitops" } });
    const deliver = (secret) =>
      fetch(`http://127.0.0.1:${JSON.parse(ready).port}/hooks/gitea`, {
        method: "POST",
        body,
        headers: {
          "x-gitea-event": "pull_request",
          "x-gitea-signature": createHmac("sha256", secret).update(body).digest("hex"),
        },
      });
    expect((await deliver("another")).status).toBe(401);
    expect((await deliver("the-secret")).status).toBe(202);
    await waitFor("a worker to ask the forge", () => asked.some((line) => line.includes("the-token /api/v1/repo")));

    const socket = join(env.HOME, ".local/share/leadline/queue/redis.sock");
    expect(existsSync(socket)).toBe(true);
    server.kill("SIGTERM");
    expect(await once(server, "exit"), log.join("\n")).toEqual([0, null]);
    expect(existsSync(socket)).toBe(false);
  });
});

test("`npm pack`, as an install from a clone or from git runs it, builds the package", async () => {
  removeFolder(join(source, "dist"));
  const [{ files }] = JSON.parse(await output(source, ["npm", "pack", "--dry-run", "--json"], createRunnerEnv()));
  expect(files.map(({ path }) => path)).toContain("dist/src/cli/main.js");
});
