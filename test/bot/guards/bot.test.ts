import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Queue } from "bullmq";
import { Redis } from "ioredis";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ProjectMirror } from "../../../src/bot/project-mirror.ts";
import { createCommandRateLimiter } from "../../../src/bot/queue/command-rate.ts";
import { REQUEST_QUEUE, REVIEW_QUEUE } from "../../../src/bot/queue/jobs.ts";
import { readBotSettings } from "../../../src/config/bot-settings.ts";
import { readSettings } from "../../../src/config/settings.ts";
import { startBot } from "../../../testbed/bot.ts";
import { waitFor } from "../../../testbed/waiting.ts";
import { WorkTree } from "../../../testbed/work-tree.ts";
import { NO_SANDBOX } from "../../support/canary.ts";
import { Refusal } from "../../support/github/answers.ts";
import { startGitHub } from "../../support/github/server.ts";
import { configMap } from "../../support/manifests.ts";
import { newFolder, removeFolder, scratch } from "../../support/scratch.ts";

const folder = newFolder();
let github: Awaited<ReturnType<typeof startGitHub>>;
let settings: Record<string, string>;
let bot: Awaited<ReturnType<typeof startBot>>;
let redis: Redis;
let queues: Queue[];

beforeAll(async () => {
  github = await startGitHub();
  settings = {
    ...NO_SANDBOX,
    LEADLINE_GITHUB_API_URL: github.apiUrl,
    LEADLINE_GITHUB_APP_ID: String(github.app.id),
    LEADLINE_GITHUB_PRIVATE_KEY: github.app.privateKey,
    LEADLINE_GITHUB_WEBHOOK_SECRET: github.app.webhookSecret,
    LEADLINE_REPOSITORIES: "acme/served-*",
    LEADLINE_MAX_WEBHOOK_MIB: "1",
    LEADLINE_MAX_COMMANDS_PER_MINUTE: "2",
    LEADLINE_SWEEP_INTERVAL: "0",
  };
  bot = await startBot("serve", folder, settings);
  redis = new Redis(join(folder, "queue/redis.sock"));
  queues = [REVIEW_QUEUE, REQUEST_QUEUE].map((name) => new Queue(name, { connection: redis }));
});
afterAll(async () => {
  await Promise.all(queues?.map((queue) => queue.close()) ?? []);
  redis?.disconnect();
  await bot?.stop();
  await github?.stop();
  removeFolder(folder);
});

const post = (webhook) => fetch(`${bot.url}/hooks/github`, { method: "POST", ...webhook });
const jobsIn = async (...states) =>
  (await Promise.all(queues.map((queue) => queue.getJobCountByTypes(...states)))).reduce((a, b) => a + b);
const idle = () =>
  waitFor("the queues to empty", async () => !(await jobsIn("waiting", "active", "delayed", "prioritized")));

/** A pull request that adds a ConfigMap. The bot has not heard of it until `announce`. */
async function pullRequest(name) {
  const webhooks = [];
  const repository = github.createRepository(name, (webhook) => webhooks.push(webhook));
  const clone = await WorkTree.create(scratch(), repository.store.folder);
  await clone.commit({ "README.md": "Hello\n" });
  await clone.git("checkout", "-b", "change");
  await clone.commit({ "app/a.yaml": configMap("added") });
  await clone.git("push", "origin", "main", "change");
  const pull = await repository.openPull("change");
  const [opened] = webhooks;
  async function announce(webhook = opened) {
    const answer = await post(webhook);
    await idle();
    return answer;
  }
  const said = () => repository.commentsOn(pull).flatMap(({ user, body }) => (user === github.users.bot ? body : []));
  async function comment(person, body) {
    await repository.addComment(pull, github.users[person], body);
    const webhook = webhooks.at(-1);
    await announce(webhook);
    return webhook;
  }
  return { repository, pull, opened, announce, said, comment };
}

describe("webhooks", () => {
  test.each(["LEADLINE_GITHUB_WEBHOOK_SECRET", "LEADLINE_REPOSITORIES"])("without %s there is no start", (name) => {
    expect(() => readBotSettings({ ...settings, [name]: " " }, "serve")).toThrow(name);
    expect(() => readBotSettings(settings, "serve")).not.toThrow();
  });

  test("one that is forged or too large is dropped without harm to the next", async () => {
    const { opened, announce, said } = await pullRequest("served-forged");
    const payload = JSON.parse(opened.body);
    const before = await jobsIn();
    const refused = [
      // Probot's secret where none is set.
      github.app.webhook("pull_request", payload, "development"),
      { ...opened, body: `${opened.body} ` },
      { ...opened, headers: { "x-github-event": "pull_request" } },
      github.app.webhook("pull_request", { ...payload, padding: "a".repeat(2 ** 20) }),
    ];
    const answers = await Promise.all(refused.map(post));
    expect(answers.map(({ status }) => status)).toEqual([401, 401, 401, 413]);
    expect(await answers[3].text()).toContain("LEADLINE_MAX_WEBHOOK_MIB");
    expect(await jobsIn()).toBe(before);

    expect((await announce()).status).toBe(202);
    expect(said()).toEqual([expect.stringContaining("ConfigMap/added")]);
  });
});

test("a repository that is not listed is left alone, even by a job that was queued before", async () => {
  const [listed, other] = [await pullRequest("served-queued"), await pullRequest("other")];
  expect(await (await other.announce()).text()).toContain("not in LEADLINE_REPOSITORIES");
  for (const { repository, pull } of [listed, other]) {
    const { id, full_name: path } = repository.json;
    const project = { forge: "github", id: String(id), path, installation: github.app.installation };
    await queues[0].add("review", { v: 1, request: { project, number: pull.number } });
  }
  await idle();
  expect(github.calls.filter((call) => call.includes("/acme/other"))).toEqual([]);
  expect([listed.said().length, other.said().length]).toEqual([1, 0]);
});

describe("a fork's request", () => {
  test("fails its check with one explanation of why it is not rendered", async () => {
    const { repository, pull, announce, said, comment } = await pullRequest("served-forked");
    repository.store.commitFile("main", "app/b.yaml", configMap("deployed"), "Deploy");
    pull.head.repo = { id: 1 };
    await announce();
    await announce();
    expect(said()).toEqual([expect.stringContaining("LEADLINE_FORKS")]);
    for (const command of ["diff", "promote"]) await comment("admin", `/leadline ${command}`);
    expect(said().join()).not.toContain("ConfigMap");
    expect(repository.checkRuns.at(-1).conclusion).toBe("failure");

    pull.head.repo = { id: repository.id };
    await announce();
    expect(said()[0]).toContain("ConfigMap/added");
  });

  test("gets a neutral check and no comment where the target branch deploys nothing", async () => {
    const { repository, pull, announce, said } = await pullRequest("served-plain");
    pull.head.repo = { id: 1 };
    await announce();
    expect(said()).toEqual([]);
    expect(repository.checkRuns).toMatchObject([
      { conclusion: "neutral", output: { title: expect.stringMatching(/^Not reviewed/) } },
    ]);
  });

  test("is read with the opt-in, or once someone has merged it", async () => {
    const project = { path: "acme/a", getGitAccess: () => ({ url: `${github.url}/acme/a.git` }) };
    const local = readSettings({ PATH: process.env.PATH, LEADLINE_CACHE_DIR: scratch() });
    const isFetched = async (state, env) => {
      const { forks } = readBotSettings({ ...settings, ...env }, "worker");
      const mirror = await ProjectMirror.open(project, { forge: "github", id: "1" }, { settings: local }, forks);
      // With no credential the fetch fails, which shows that it was tried.
      const request = {
        state,
        fromFork: true,
        targetBranch: "main",
        head: "1".repeat(40),
        headRef: "refs/pull/1/head",
      };
      return (await mirror.fetchMergeSides(request).catch((error) => error)).message.startsWith("git fetch");
    };
    const optIn = { LEADLINE_FORKS: "true" };
    const verdicts = [isFetched("open"), isFetched("closed"), isFetched("open", optIn), isFetched("merged")];
    expect(await Promise.all(verdicts)).toEqual([false, false, true, true]);
  });
});

describe("commands a minute", () => {
  test("a person past the limit is told once, without affecting others", async () => {
    const { said, comment } = await pullRequest("served-flooded");
    for (let count = 0; count < 4; count += 1) await comment("reader", "/leadline help");
    await comment("writer", "/leadline help");
    expect(said().map((body) => body.includes("2 commands a minute"))).toEqual([false, false, true, false]);
  });

  test("the allowance counts distinct events across workers and chat for one minute", async () => {
    const person = { id: "1", login: "a" };
    const [one, two] = [createCommandRateLimiter(redis, 2), createCommandRateLimiter(redis, 2)];
    const verdicts = [];
    for (const [admit, event] of [
      [one, "a"],
      [two, "a"],
      [two, "b"],
      [one, "c"],
      [two, "d"],
      [two, "c"],
      [one, "a"],
    ]) {
      const { admitted, notice } = await admit("gitea", person, event);
      verdicts.push(admitted ? "done" : notice ? "told" : "dropped");
    }
    expect(verdicts).toEqual(["done", "done", "done", "told", "dropped", "told", "done"]);
    expect((await one("gitea", { id: "from-chat", login: "A" }, "f")).admitted).toBe(false);
    await sleep(5);
    expect(await createCommandRateLimiter(redis, 2, 1)("gitea", person, "e")).toEqual({ admitted: true });
  });

  test("the usual limit lets a pipeline promote a hundred services at once", async () => {
    const admit = createCommandRateLimiter(redis, readSettings({}).limits.commandsPerMinute);
    const burst = await Promise.all(
      Array.from({ length: 301 }, (_, index) => admit("gitlab", { login: "ci" }, `${index}`)),
    );
    expect(burst.findIndex(({ admitted }) => !admitted)).toBe(300);
  });
});

test("a credential that a failure quotes reaches neither the log nor Redis", async () => {
  const { announce } = await pullRequest("served-failing");
  github.faults.push(new Refusal(422, `quoting ${github.app.webhookSecret}`));
  await announce();
  const journal = join(folder, "queue/appendonlydir");
  const stored = readdirSync(journal).map((name) => readFileSync(join(journal, name), "latin1"));
  await waitFor("the log", () => bot.log.join().includes("quoting"));
  for (const text of [bot.log.join(), stored.join()]) {
    expect(text).toContain("quoting (hidden)");
    for (const secret of github.app.secrets) expect(text).not.toContain(secret);
  }
});

test("only the owner can reach the built-in queue", async () => {
  expect(await redis.config("GET", "port")).toEqual(["port", "0"]);
  expect(statSync(join(folder, "queue")).mode & 0o777).toBe(0o700);
});

test("the sandbox's mode is shown only to the operator", async () => {
  expect(bot.log.find((line) => line.includes("not sandboxed"))).toContain("LEADLINE_SANDBOX is off");
  const modeFor = async (headers) => (await fetch(`${bot.url}/readyz`, { headers })).headers.get("leadline-sandbox");
  expect([await modeFor({}), await modeFor({ via: "proxy" })]).toEqual(["none", null]);
});
