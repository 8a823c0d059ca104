import { join } from "node:path";
import { Queue } from "bullmq";
import { Redis } from "ioredis";
import { REQUEST_QUEUE, REVIEW_QUEUE } from "../../src/bot/queue/jobs.ts";
import { startBot } from "../../testbed/bot.ts";
import { waitFor } from "../../testbed/waiting.ts";
import { exampleFiles, type Files } from "../../testbed/work-tree.ts";
import type { ForgeDriver } from "./forge-driver.ts";
import { serveOnLoopback } from "./loopback.ts";
import { newFolder, removeFolder } from "./scratch.ts";

/** A forge, the built bot with its own queue, and between them a relay that can deliver a webhook again. */
export async function startBotFixture(forge: ForgeDriver, settings: Record<string, string> = {}) {
  const folder = newFolder();
  const bot = await startBot("serve", folder, {
    ...forge.settings,
    LEADLINE_READABLE_SOURCES: `acme/gitops-*=${forge.url}/acme/templates`,
    ...settings,
  });
  const deliveries: { headers: Record<string, string>; body: Buffer }[] = [];
  const deliver = ({ headers, body }) => fetch(`${bot.url}/hooks/${forge.name}`, { method: "POST", headers, body });
  let lost: number | undefined;
  const relay = await serveOnLoopback(async (request, response, body) => {
    const { host: _host, connection: _connection, "content-length": _length, ...headers } = request.headers;
    if (lost !== undefined) return response.end(`Lost ${++lost}`);
    const answer = await deliver({ headers, body });
    if (answer.status === 202) deliveries.push({ headers, body });
    response.writeHead(answer.status).end(await answer.text());
  });
  const connection = { path: join(folder, "queue/redis.sock") };
  const queues = [REVIEW_QUEUE, REQUEST_QUEUE].map((name) => new Queue(name, { connection }));

  const templates = await forge.createRepository("templates", join(folder, "templates"), relay.url);
  await templates.clone.commit(exampleFiles("templates"));
  await templates.clone.git("tag", "v1.0.0");
  await templates.clone.git("push", "origin", "main", "v1.0.0");

  const waitUntilIdle = () =>
    waitFor("the queues to empty", async () =>
      (await Promise.all(queues.map((queue) => queue.getJobCountByTypes("waiting", "active", "delayed")))).every(
        (count) => count === 0,
      ),
    ).catch((error) =>
      Promise.reject(new Error(`${error.message} The bot's log ends:\n${bot.log.slice(-8).join("\n")}`)),
    );

  /** Does something that makes the forge send a webhook that the bot queues, and waits until the bot is done with it. */
  async function actAndWait<Result>(act: () => Promise<Result>) {
    const before = deliveries.length;
    const result = await act();
    await waitFor("a webhook", () => deliveries.length > before);
    await waitUntilIdle();
    return result;
  }

  /** The same, but no webhook reaches the bot, and the bot is not waited for. */
  async function withLostWebhook<Result>(act: () => Promise<Result>) {
    lost = 0;
    const result = await act();
    await waitFor("a webhook to lose", () => lost);
    lost = undefined;
    return result;
  }

  let repositories = 0;

  /** The example repository with `base` on top, and a reviewed merge request that brings `change`. */
  async function open(change: Files, base: Files = {}, name = `gitops-${++repositories}`) {
    const repository = await forge.createRepository(name, join(folder, name), relay.url);
    const { clone } = repository;
    const own = Object.entries(exampleFiles("gitops", `${forge.url}/acme`)).map(([path, text]) => [
      path,
      text.replaceAll("/acme/gitops.git", `/acme/${name}.git`),
    ]);
    await clone.commit({ ...Object.fromEntries(own), ...base });
    await clone.git("push", "origin", "main");
    await clone.git("checkout", "-b", "change");
    const head = await clone.commit(change);
    await clone.git("push", "origin", "change");
    const request = await actAndWait(() => repository.openRequest("change"));
    const onMain = async (...args: string[]) => {
      await clone.git("fetch", "origin", "main");
      return clone.git(...args);
    };
    const botComments = async () => (await request.comments()).filter(({ byBot }) => byBot);
    return {
      ...repository,
      request,
      head,
      botComments,
      summaries: async () => (await botComments()).filter(({ body }) => body.startsWith("<!-- leadline:summary")),
      replies: async () => (await botComments()).filter(({ body }) => body.startsWith("<!-- leadline:reply")),
      /** The newest comment with a button that can be pressed. */
      button: async () => (await botComments()).findLast(({ body }) => body.includes("leadline:button")),
      async push(files: Files) {
        const commit = await clone.commit(files);
        await clone.git("push", "origin", "change");
        await request.pushed();
        return commit;
      },
      async commitToMain(files: Files) {
        await onMain("checkout", "--detach", "FETCH_HEAD");
        await clone.commit(files);
        await clone.git("push", "origin", "HEAD:main");
        await clone.git("checkout", "change");
      },
      fileOnMain: (path: string) => onMain("show", `FETCH_HEAD:${path}`),
      /** The messages of the bot's commits, newest first. */
      promotions: async () =>
        (await onMain("log", "--grep=^Leadline-Promotion:", "--format=%B%x00", "FETCH_HEAD"))
          .split("\0")
          .filter((text) => text.trim()),
    };
  }

  return {
    bot,
    folder,
    templates,
    queues,
    deliveries,
    deliver,
    waitUntilIdle,
    actAndWait,
    withLostWebhook,
    open,
    async forgetRecordCopies() {
      const redis = new Redis(connection);
      await redis.del(...(await redis.keys("leadline:records:*")));
      redis.disconnect();
    },
    async stop() {
      await Promise.all(queues.map((queue) => queue.close()));
      await bot.stop();
      await relay.stop();
      await forge.stop();
      removeFolder(folder);
    },
  };
}

export type BotFixture = Awaited<ReturnType<typeof startBotFixture>>;
