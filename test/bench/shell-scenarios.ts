import assert from "node:assert";
import { join } from "node:path";
import { byHand, floorOfAll } from "./baselines.ts";
import type { Bench } from "./bench.ts";
import { reviewFromShell } from "./probed.ts";
import { count, medianRun, type Row, time, times } from "./table.ts";

/** The peak of the release, for 10,000 Applications. */
const MAX_GROWN_MEGABYTES = 486;

export async function one(bench: Bench): Promise<Row[]> {
  const [render] = await bench.rendersOfOne();
  const { ms, renders } = await bench.reviewOfOne();
  const baseline = await byHand(await bench.fleet(), render, bench.folder);
  return [
    {
      scenario: `One value in one of ${count(bench.size)}, command line, empty cache`,
      measured: `${time(ms)}, ${times(baseline / ms)} as fast; ${renders.length} helm processes`,
      baseline: `by hand ${time(baseline)}`,
      target: "30× as fast; 2 helm processes",
      met: baseline / ms >= 30 && renders.length === 2,
    },
  ];
}

export async function docs(bench: Bench): Promise<Row[]> {
  const { ms, renders } = await medianRun(3, () => bench.review("docs"));
  return [
    {
      scenario: "Docs only, command line, empty cache",
      measured: `${time(ms)}; ${renders.length} helm processes`,
      target: "no helm process",
      met: renders.length === 0,
    },
  ];
}

export async function config(bench: Bench): Promise<Row[]> {
  const { ms, renders, comment } = await bench.review("config-removed", { base: "shared-config" });
  assert.match(comment, /ConfigMap\/flags/);
  const inNamespace = (await bench.fleet()).apps.filter(({ environment }) => environment === "staging").length;
  return [
    {
      scenario: `A ConfigMap is removed beside ${count(inNamespace)} of ${count(bench.size)}, command line, empty cache`,
      measured: `${time(ms)}; ${renders.length} helm processes`,
      target: "one helm process for each Application of that namespace",
      met: renders.length <= inNamespace,
    },
  ];
}

export async function admission(bench: Bench): Promise<Row[]> {
  const review = (branch: string, options = {}) => bench.review(branch, { base: "policy", ...options });
  const cache = join(bench.folder, "admission-cache");
  assert.match((await review("policy-read", { cache })).comment, /policy-denied/);
  const cached = await medianRun(3, () => review("policy-read", { cache }));
  const [read, unread] = [
    await medianRun(3, () => review("policy-read")),
    await medianRun(3, () => review("policy-unread")),
  ];
  return [
    {
      scenario: `A value that a policy reads, in one of ${count(bench.size)}, command line, empty cache`,
      measured: `${time(read.ms)}; ${time(cached.ms)} from the cache; ${read.renders.length} helm processes`,
      baseline: `a value that it cannot read ${time(unread.ms)}`,
      target: "10 s for the server; 2 helm processes",
      met: read.ms - unread.ms <= 10_000 && read.renders.length === 2,
    },
  ];
}

export async function all(bench: Bench): Promise<Row[]> {
  const [render] = await bench.rendersOfOne();
  // The machine's speed drifts, so the floor is the mean of a run before the review and one after it.
  const before = await floorOfAll(await bench.fleet(), render, bench.folder);
  const { ms, renders, megabytes, comment } = await bench.review("all");
  const after = await floorOfAll(await bench.fleet(), render, bench.folder);
  const floor = { count: before.count, ms: (before.ms + after.ms) / 2 };
  assert.equal(renders.length, floor.count, "helm processes");
  const allowed = bench.isSandboxed ? 1.25 : 1.15;
  const entries = comment.match(/^\+ .*cpu: 250m$/gm)?.length ?? 0;
  return [
    {
      scenario: `All ${count(bench.size)} change, command line, empty cache`,
      measured: `${time(ms)}, ${times(ms / floor.ms)}; ${count(megabytes)} MB; ${entries} entry`,
      baseline: `floor ${time(floor.ms)} (${count(floor.count)} processes): ${time(before.ms)} before, ${time(after.ms)} after`,
      target: `${allowed}×; 600 MB; 1 entry`,
      met: ms / floor.ms <= allowed && megabytes < 600 && entries === 1,
    },
  ];
}

export async function stack({ folder, repository, revision, floor }: Bench): Promise<Row[]> {
  const row = { scenario: "kube-prometheus-stack, command line, empty cache", target: "8×" };
  if (!repository) return [{ ...row, measured: "skipped: no `--repository`" }];
  const args = [`--repo=${repository}`, `--base=${revision}~1`, `--head=${revision}`];
  const { renders, comment } = await reviewFromShell(folder, args, { record: true });
  assert(comment.includes("crd-not-applied"), `${revision} there does not change the chart's CRDs.`);
  assert(!comment.includes("--offline"), "Nothing is downloaded, so commit the chart's dependencies under charts/.");
  const { ms, megabytes } = await medianRun(3, () => reviewFromShell(folder, args));
  const [needed, two] = [await floor(renders, 3), await floor(renders.slice(0, 2), 5)];
  return [
    {
      ...row,
      measured: `${time(ms)}, ${times(ms / needed)}; ${count(megabytes)} MB`,
      baseline: `floor ${time(needed)} (${renders.length} processes; two alone ${time(two)})`,
      met: ms / needed <= 8,
    },
  ];
}

export async function growth({ size, grown, reviewOfOne }: Bench): Promise<Row[]> {
  const [small, large] = [await reviewOfOne(size), await reviewOfOne(grown)];
  const [slower, larger] = [large.ms / small.ms, large.megabytes / small.megabytes];
  return [
    {
      scenario: `${count(grown)} Applications against ${count(size)}, one changed`,
      measured: `${time(large.ms)}, ${times(slower)}; ${count(large.megabytes)} MB, ${times(larger)}`,
      baseline: `${time(small.ms)}; ${count(small.megabytes)} MB`,
      target: `11× the time; ${MAX_GROWN_MEGABYTES} MB`,
      met: slower <= 11 && large.megabytes <= MAX_GROWN_MEGABYTES,
    },
  ];
}
