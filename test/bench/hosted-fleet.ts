import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startBot } from "../../testbed/bot.ts";
import { exampleFiles } from "../../testbed/work-tree.ts";
import { startBotFixture } from "../support/bot-fixture.ts";
import { githubDriver } from "../support/github/driver.ts";
import type { Bench } from "./bench.ts";
import { appsOf, commitChart, fleetFiles, oneAppChange } from "./fleet.ts";
import { newProbe } from "./probed.ts";

const PATIENCE_MS = 20 * 60_000;

/** Milliseconds from `start` until `isDone`, which is asked often and so must be cheap. */
export async function timeUntil(isDone: () => unknown, start: number) {
  while (!(await isDone())) {
    if (performance.now() - start > PATIENCE_MS) throw new Error("The bot did not finish.");
    await sleep(3);
  }
  return performance.now() - start;
}

/** The fleet on the local GitHub fake, with the built bot, which has reviewed one change to it. */
export async function withHostedFleet<Result>(bench: Bench, work: (hosted: HostedFleet) => Promise<Result>) {
  const forge = await githubDriver();
  const probe = newProbe(bench.folder);
  const settings = {
    LEADLINE_READABLE_SOURCES: `acme/gitops=${forge.url}/acme/charts`,
    // The bot does not inherit these, and must run as the heading of the results says.
    LEADLINE_SANDBOX: bench.isSandboxed ? "require" : "off",
    LEADLINE_BWRAP: process.env.LEADLINE_BWRAP,
  };
  const fixture = await startBotFixture(forge, { ...settings, ...probe.env });
  try {
    return await work(await host(bench, forge, fixture, probe, settings));
  } finally {
    await fixture.stop();
  }
}

async function host({ size }: Bench, forge, fixture, probe, settings) {
  const { clone: charts } = await forge.createRepository("charts", join(fixture.folder, "charts"), fixture.bot.url);
  await commitChart(charts);
  await charts.git("push", "origin", "main", "v1.0.0");
  const apps = appsOf(size);
  const withoutExample = Object.fromEntries(Object.keys(exampleFiles("gitops")).map((path) => [path, null]));
  const base = { ...withoutExample, ...fleetFiles(apps, `${forge.url}/acme`) };
  const opened = await fixture.open(oneAppChange(apps[0], 3), base, "gitops");
  const { clone } = opened;
  return {
    ...opened,
    apps,
    forge,
    fixture,
    probe,
    /** Pushes a branch with one commit on top of `main`, and tells nobody. */
    async pushBranch(branch: string, files) {
      await clone.git("checkout", "--quiet", "-B", branch, "main");
      await clone.commit(files);
      await clone.git("push", "--force", "origin", branch);
    },
    /** One more worker on the same Redis, with a cache of its own, as on another machine. */
    async addWorker() {
      const own = newProbe(fixture.folder);
      const cache = { LEADLINE_CACHE_DIR: join(own.folder, "cache") };
      const bot = await startBot("worker", fixture.folder, { ...forge.settings, ...settings, ...own.env, ...cache });
      return { bot, probe: own };
    },
  };
}

export type HostedFleet = Awaited<ReturnType<typeof host>>;
