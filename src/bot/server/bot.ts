import { LRUCache } from "lru-cache";
import { pino } from "pino";
import { dispatchJob } from "../../../jobs/dispatch.ts";
import { readBotSettings } from "../../config/bot-settings.ts";
import { readChatSettings } from "../../config/chat-settings.ts";
import { findMisspeltSettings } from "../../config/misspelt.ts";
import { readOperationSettings } from "../../config/operation-settings.ts";
import type { Settings } from "../../config/settings.ts";
import { createConfiguredForges } from "../../forges/index.ts";
import { GitLaunchers } from "../../git/launchers.ts";
import { SnapshotMemory } from "../../git/snapshot-memory.ts";
import { Templates } from "../../report/templates.ts";
import { createRenderTools } from "../../review/render/tools.ts";
import { createChats } from "../chat/index.ts";
import { connectChat } from "../chat/intake.ts";
import { isRedactable, requireMarkersUnredacted } from "../comments/markers.ts";
import { FollowStore } from "../follow/store.ts";
import { Metrics } from "../metrics.ts";
import { RateLimitBackoff } from "../queue/backoff.ts";
import { createCommandRateLimiter } from "../queue/command-rate.ts";
import { Locks } from "../queue/locks.ts";
import { Queues } from "../queue/queues.ts";
import { acceptsWrites, connectRedis, openBuiltInRedis, useExternalRedis, waitForRedis } from "../queue/redis.ts";
import { RequestStateStore } from "../queue/request-state.ts";
import { startWorkers } from "../queue/workers.ts";
import { ReportStore } from "../report-store.ts";
import { listen } from "./listen.ts";
import { startPeriodicTasks } from "./periodic-tasks.ts";
import { answerProbe } from "./probes.ts";
import { listenForWebhooks } from "./webhooks.ts";

const EXIT_GRACE_MS = 200;

/**
 * Runs `leadline serve` or `leadline worker` until SIGINT, SIGTERM or SIGHUP, then finishes or requeues the running
 * jobs.
 */
export async function runBot(role: "serve" | "worker", settings: Settings): Promise<void> {
  const bot = readBotSettings(settings.env, role);
  const chat = readChatSettings(settings.env, role, bot);
  const redact = settings.learnedSecrets.createRedactor([...bot.secrets, ...chat.secrets], isRedactable);
  const log = pino({ level: bot.logLevel, base: undefined, hooks: { streamWrite: redact } });
  for (const sentence of findMisspeltSettings(settings.env)) log.warn(sentence);
  requireMarkersUnredacted(redact);
  const operation = readOperationSettings(settings.env);
  const templates = new Templates(settings.templatesFolder);
  const tools = createRenderTools(settings, (message) => log.info(message));
  const sandbox = await tools.sandbox.getStatus();
  log[sandbox.reason ? "warn" : "info"](
    sandbox,
    sandbox.reason ? "renderers are not sandboxed" : "renderers are sandboxed",
  );
  const forges = createConfiguredForges(bot, log);
  const onRedisError = (error: Error): void => log.warn({ cause: error.message }, "redis error");
  // Until the signal handlers below are set, a signal ends the process at once.
  if (bot.redisUrl)
    await waitForRedis(bot.redisUrl, bot.redisWaitSeconds, (cause) => log.warn({ cause }, "waiting for Redis"));
  const signalled = new Promise((resolve) => {
    // A second Ctrl-C exits at once. A second SIGHUP must not: a closed terminal may send two, and the built-in Redis
    // would stay running.
    process.once("SIGINT", resolve).once("SIGTERM", resolve).on("SIGHUP", resolve);
  });

  const cleanUps: (() => unknown)[] = [];
  try {
    const redis = bot.redisUrl
      ? useExternalRedis(bot.redisUrl)
      : await openBuiltInRedis(settings, tools.programs, role === "serve");
    cleanUps.push(() => redis.stop());
    const failFastRedis = await connectRedis(redis.address, "failing", onRedisError);
    cleanUps.push(() => failFastRedis.disconnect());
    const workerRedis = await connectRedis(redis.address, "waiting", onRedisError);
    cleanUps.push(() => workerRedis.disconnect());
    const queues = Queues.open(failFastRedis, operation.retryDelayMs, onRedisError);
    cleanUps.push(() => queues.close());

    const metrics = new Metrics(
      queues,
      () => acceptsWrites(failFastRedis),
      forges.map(({ name }) => name),
    );
    let isStopping = false;
    const probes = {
      metrics,
      sandbox,
      async whyNotReady(): Promise<string | undefined> {
        if (isStopping) return "Stopping.";
        return (await acceptsWrites(failFastRedis)) ? undefined : "Redis does not answer, or takes no writes.";
      },
    };
    const probeServer =
      bot.metricsPort === undefined
        ? undefined
        : await listen(bot.address, bot.metricsPort, "LEADLINE_METRICS_PORT", (request, response) =>
            answerProbe(request, response, probes, "private").catch(() => response.destroy()),
          );
    cleanUps.push(() => probeServer?.close());

    const services = {
      metrics,
      forges,
      chats: createChats(chat),
      directory: chat.directory,
      tools: { ...tools, gitLaunchers: new GitLaunchers(), snapshotMemory: new SnapshotMemory() },
      queues,
      templates,
      redact,
      reports: new ReportStore(failFastRedis, bot.publicUrl),
      locks: await Locks.open(failFastRedis, operation.leaseMs),
      requestState: new RequestStateStore(failFastRedis),
      follow: new FollowStore(failFastRedis),
      deployerSecret: bot.deployerSecret,
      backoff: new RateLimitBackoff(failFastRedis),
      serves: bot.serves,
      forks: bot.forks,
      admitCommand: createCommandRateLimiter(failFastRedis, settings.limits.commandsPerMinute),
      grants: bot.grants,
      clusters: bot.clusters,
      recentSources: new LRUCache<string, string[]>({ max: 1000 }),
    };
    const server =
      role === "serve"
        ? await listenForWebhooks(bot.address, bot.port, {
            ...services,
            ...probes,
            deployerSecrets: [bot.deployerSecret ?? [], bot.previousDeployerSecret ?? []].flat(),
            limits: settings.limits,
            log,
          })
        : undefined;
    // The server closes after the workers, since no forge resends a webhook that was refused.
    cleanUps.push(() => server?.close());
    for (const one of role === "serve" ? services.chats : []) {
      const connection = await connectChat(one, { ...services, log });
      cleanUps.push(() => connection?.close());
    }
    if (bot.concurrency > 0)
      cleanUps.push(
        startWorkers(dispatchJob, workerRedis, { ...operation, concurrency: bot.concurrency }, services, log),
      );
    cleanUps.push(startPeriodicTasks(services, operation, log));
    const about = { forges: forges.map(({ name }) => name), metricsPort: probeServer?.port };
    if (server) log.info({ address: bot.address, port: server.port, ...about }, "listening");
    else log.info(about, "working");
    await Promise.race([signalled, redis.died]);
    isStopping = true;
    log.info("stopping");
  } finally {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
    // A requeued job may still be running in this process, and would keep it alive.
    setTimeout(() => process.exit(), EXIT_GRACE_MS).unref();
  }
}
