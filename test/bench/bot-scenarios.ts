import assert from "node:assert";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Bench } from "./bench.ts";
import { everyAppChange, oneAppChange, versionChange } from "./fleet.ts";
import { AT_A_TIME, flood, WEBHOOKS } from "./flood.ts";
import { type HostedFleet, timeUntil, withHostedFleet } from "./hosted-fleet.ts";
import { count, medianRun, percentile, type Row, time, times } from "./table.ts";

const BETWEEN_FLOODS_MS = 15_000;
const REQUESTS = 20;

const shows = async (request, text: string) => (await request.comments()).some(({ body }) => body.includes(text));

/** From webhook to comment, for a new request that changes an Application which was never rendered. */
async function reviewOne(hosted: HostedFleet, index: number) {
  const { fixture, probe, apps } = hosted;
  await hosted.pushBranch(`one-${index}`, oneAppChange(apps[index], 7));
  const before = probe.renders().length;
  const start = performance.now();
  const request = await hosted.openRequest(`one-${index}`);
  const ms = await timeUntil(() => shows(request, "replicas 2 → 7"), start);
  await fixture.waitUntilIdle();
  return { ms, request, renders: probe.renders().length - before };
}

async function warmReview(hosted: HostedFleet, afterEach = async () => {}) {
  await medianRun(3, (index) => reviewOne(hosted, 1 + index));
  return medianRun(9, (index) => reviewOne(hosted, 4 + index).finally(afterEach));
}

export function warm(bench: Bench): Promise<Row[]> {
  return withHostedFleet(bench, async (hosted) => {
    const recorded = await bench.rendersOfOne();
    const floors = [];
    // The two take turns, so that a busy moment of the machine slows them alike.
    const { ms, renders } = await warmReview(hosted, async () => void floors.push(await bench.floor(recorded, 3)));
    const floor = percentile(floors, 0.5);

    const { request } = await reviewOne(hosted, 13);
    await hosted.clone.commit(oneAppChange(hosted.apps[14], 8));
    await hosted.clone.git("push", "origin", "HEAD");
    const before = hosted.probe.renders().length;
    const start = performance.now();
    await request.pushed();
    const second = await timeUntil(() => shows(request, "replicas 2 → 8"), start);
    const again = hosted.probe.renders().length - before;
    assert(await shows(request, "replicas 2 → 7"));
    await hosted.fixture.waitUntilIdle();
    return [
      {
        scenario: `One value in one of ${count(bench.size)}, warm worker, webhook to comment`,
        measured: `${time(ms)}, ${times(ms / floor)}; ${renders} helm processes`,
        baseline: `floor ${time(floor)}`,
        target: "5×",
        met: ms / floor <= 5,
      },
      {
        scenario: "A second push that edits another Application",
        measured: `${time(second)}; ${again} helm processes`,
        target: "only that one's base and head",
        met: again === 2,
      },
    ];
  });
}

/** From the tick on a merged request's button until the branch has moved. The preview has left its renders in the cache. */
async function promoteOne(hosted: HostedFleet, index: number) {
  const { fixture, clone } = hosted;
  await hosted.pushBranch(`version-${index}`, versionChange(hosted.apps[3 * index], "2.0.0"));
  const request = await fixture.actAndWait(() => hosted.openRequest(`version-${index}`));
  await fixture.actAndWait(request.merge);
  const button = (await request.comments()).findLast(({ body }) => body.includes("leadline:button"));
  const ref = join((await clone.git("remote", "get-url", "origin")).trim(), "refs/heads/main");
  const merged = readFileSync(ref, "utf8");
  const start = performance.now();
  await request.press("writer", button);
  const ms = await timeUntil(() => readFileSync(ref, "utf8") !== merged, start);
  await fixture.waitUntilIdle();
  assert.match(await hosted.fileOnMain(hosted.apps[3 * index + 1].valueFiles[3]), /2\.0\.0/);
  return { ms };
}

export function promotion(bench: Bench): Promise<Row[]> {
  return withHostedFleet(bench, async (hosted) => {
    const review = await warmReview(hosted);
    const { ms } = await medianRun(5, (index) => promoteOne(hosted, 10 + index));
    return [
      {
        scenario: `A promotion among ${count(bench.size)}, click to commit, its review included`,
        measured: `${time(ms)}, ${times(ms / review.ms)}`,
        baseline: `one-Application review ${time(review.ms)}`,
        target: "2×",
        met: ms / review.ms <= 2,
      },
    ];
  });
}

export function webhooks(bench: Bench): Promise<Row[]> {
  return withHostedFleet(bench, async (hosted) => {
    const { fixture, probe } = hosted;
    await flood(hosted);
    const idle = await medianRun(5, () => flood(hosted));
    await hosted.pushBranch("all", everyAppChange(250));
    await probe.usageOf(fixture.bot.pid);

    const start = performance.now();
    const request = await hosted.openRequest("all");
    await timeUntil(() => fixture.queues[0].getActiveCount(), start);
    const floods = [];
    for (let next = 0; !(await shows(request, "cpu: 250m")); await sleep(100)) {
      assert(await fixture.queues[0].getActiveCount(), "The large review ended with no comment.");
      if (performance.now() < next) continue;
      floods.push(await flood(hosted));
      next = performance.now() + BETWEEN_FLOODS_MS;
    }
    const took = performance.now() - start;
    await fixture.waitUntilIdle();
    const { stallMs, megabytes } = await probe.usageOf(fixture.bot.pid);
    const worst = Math.max(...floods.map(({ ms }) => ms));
    const lost = floods.reduce((sum, each) => sum + each.lost, 0);
    return [
      {
        scenario: `${count(WEBHOOKS)} webhooks, ${AT_A_TIME} at a time, while all ${count(bench.size)} are reviewed`,
        measured: `99th percentile ${time(worst)}, ${times(worst / idle.ms)}, in the worst of ${floods.length} rounds; ${lost} lost`,
        baseline: `idle ${time(idle.ms)}`,
        target: "5×; none lost",
        met: worst / idle.ms <= 5 && lost === 0,
      },
      {
        scenario: "Longest stall of the event loop in that review",
        measured: `${time(stallMs)}, in ${time(took)}; ${count(megabytes)} MB`,
      },
    ];
  });
}

/** Each worker is held to a core of its own, or the first would leave the second nothing to work with. */
export function workers(bench: Bench): Promise<Row[]> {
  return withHostedFleet(bench, async (hosted) => {
    const { fixture, apps } = hosted;
    let next = 1;
    async function perMinute(requests: number) {
      const branches = Array.from({ length: requests }, () => next++);
      for (const index of branches) await hosted.pushBranch(`one-${index}`, oneAppChange(apps[index], 7));
      const open = [];
      const start = performance.now();
      for (const index of branches) open.push(await hosted.openRequest(`one-${index}`));
      const ms = await timeUntil(
        async () => (await Promise.all(open.map((request) => shows(request, "replicas 2 → 7")))).every(Boolean),
        start,
      );
      await fixture.waitUntilIdle();
      return (requests * 60_000) / ms;
    }
    const pin = (pid: number, core: number) => execFileSync("taskset", ["-acp", String(core), String(pid)]);
    pin(fixture.bot.pid, 0);
    await perMinute(4);
    const alone = await perMinute(REQUESTS);
    const { bot } = await hosted.addWorker();
    try {
      pin(bot.pid, 1);
      await perMinute(12);
      const together = await perMinute(REQUESTS);
      return [
        {
          scenario: "Two workers against one, a core each, one-Application reviews",
          measured: `${count(together)} a minute, ${times(together / alone)}`,
          baseline: `one: ${count(alone)} a minute`,
        },
      ];
    } finally {
      await bot.stop();
    }
  });
}
