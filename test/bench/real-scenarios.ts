import assert from "node:assert";
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { getPackagePath } from "../../src/lib/disk.ts";
import type { Bench } from "./bench.ts";
import { percentile, type Row, time, times } from "./table.ts";

/** Each commit changes one line, or one setting. The first three are held to a target together. */
const CHANGES = [
  ["onedr0p/home-ops", "b5d6ce982b"],
  ["lsst-sqre/phalanx", "0f46808a0"],
  ["redhat-appstudio/infra-deployments", "ff1c746ff"],
  ["hmcts/sds-flux-config", "9a1f4cdc5f"],
  ["wikimedia/operations-deployment-charts", "66ce6e0b5"],
  // A version in `Chart.yaml`, and that of a remote base.
  ["lsst-sqre/phalanx", "b4f7b2e6d"],
  ["redhat-appstudio/infra-deployments", "67b476197"],
] as const;
const HELD_TOGETHER = 3;
const RUNS = 5;
const COMMAND_RUNS = 9;

const execute = promisify(execFile);
const median = (values: number[]) => percentile(values, 0.5);

/** Finds a clone or mirror named `name`, `name.git`, `owner/name` or `owner+name`, or the only folder inside that. */
function findMirror(mirrors: string, repository: string) {
  const [owner, name] = repository.split("/");
  const folders = [name, `${name}.git`, repository, `${repository}.git`, `${owner}+${name}`]
    .map((path) => join(mirrors, path))
    .filter((folder) => existsSync(folder))
    .flatMap((folder) => [folder, ...readdirSync(folder).map((inner) => join(folder, inner))]);
  return folders.find((folder) => ["HEAD", ".git"].some((sign) => existsSync(join(folder, sign))));
}

async function timeCommand(checkout: string, args: string[], cache: string) {
  const env = { ...process.env, LEADLINE_CACHE_DIR: cache };
  const start = performance.now();
  const command = [join(checkout, "dist/src/cli/main.js"), ...args];
  const { stdout } = await execute(process.execPath, command, { env, maxBuffer: 2 ** 28 });
  return { ms: performance.now() - start, stdout };
}

function review(checkout: string, mirror: string, commit: string, cache: string) {
  const args = [`--repo=${mirror}`, `--base=${commit}^`, `--head=${commit}`, "--offline", "--fail-on=never"];
  return timeCommand(checkout, ["review", ...args], cache);
}

/** Gives `measure` a cache of its own: an empty one, or a copy of `seen`. */
async function withCache<Result>(bench: Bench, seen: string | undefined, measure: (cache: string) => Promise<Result>) {
  const cache = mkdtempSync(join(bench.folder, "cache-"));
  if (seen) cpSync(seen, cache, { recursive: true });
  return measure(cache).finally(() => rmSync(cache, { recursive: true }));
}

/** The builds take turns, so that a busy moment of the machine slows them alike. */
async function timeReviews(bench: Bench, checkouts: string[], mirror: string, commit: string) {
  const builds = checkouts.map((checkout) => ({
    checkout,
    seen: mkdtempSync(join(bench.folder, "seen-")),
    cold: [],
    warm: [],
  }));
  for (const { checkout, seen } of builds) await review(checkout, mirror, `${commit}^`, seen);
  for (let run = 0; run < RUNS; run += 1) {
    for (const { checkout, seen, cold, warm } of builds) {
      const first = await withCache(bench, undefined, (cache) => review(checkout, mirror, commit, cache));
      const second = await withCache(bench, seen, (cache) => review(checkout, mirror, commit, cache));
      assert.equal(second.stdout, first.stdout, "The cache changed the review.");
      cold.push(first.ms);
      warm.push(second.ms);
    }
  }
  return builds.map(({ cold, warm }) => ({ cold: median(cold), warm: median(warm) }));
}

export async function real(bench: Bench): Promise<Row[]> {
  const { mirrors, release, only } = bench;
  if (!mirrors) return [{ scenario: "Public repositories", measured: "skipped: no `--mirrors`" }];
  const rows: Row[] = [];
  const gains = [];
  for (const [index, [repository, commit]] of CHANGES.entries()) {
    if (only && !new RegExp(only).test(repository)) continue;
    const scenario = `${repository} \`${commit}\`: empty cache; cache of the commit before`;
    const mirror = findMirror(mirrors, repository);
    if (!mirror) {
      rows.push({ scenario, measured: `skipped: not in ${mirrors}` });
      continue;
    }
    const [now, old] = await timeReviews(bench, [getPackagePath(), ...(release ? [release] : [])], mirror, commit);
    const row: Row = { scenario, measured: `${time(now.cold)}; ${time(now.warm)}` };
    if (old) {
      const gain = { cold: old.cold / now.cold, warm: old.warm / now.warm };
      row.baseline = `${time(old.cold)}, ${times(gain.cold)}; ${time(old.warm)}, ${times(gain.warm)}`;
      if (index < HELD_TOGETHER) gains.push(gain);
      else Object.assign(row, { target: "no slower", met: gain.cold >= 1 && gain.warm >= 1 });
    }
    rows.push(row);
  }
  if (gains.length < HELD_TOGETHER) return rows;
  const [cold, warm] = ["cold", "warm"].map(
    (cache) => gains.reduce((product, gain) => product * gain[cache], 1) ** (1 / gains.length),
  );
  const measured = `${times(cold)}; ${times(warm)} as fast`;
  return [
    ...rows,
    { scenario: "The first three, by geometric mean", measured, target: "3×; 4×", met: cold >= 3 && warm >= 4 },
  ];
}

/**
 * Like the review, each command starts from a cache that has seen the commit before its own: `status` from an earlier
 * `status`, and a dry run from the review of the commit that it would follow. The last two have only the review's cache.
 */
export async function commands(bench: Bench): Promise<Row[]> {
  const [repository, commit] = CHANGES[1];
  const mirror = bench.mirrors && findMirror(bench.mirrors, repository);
  if (!mirror) return [{ scenario: `Promotion commands on ${repository}`, measured: "skipped: no mirror" }];
  const [origin, clone] = ["origin.git", "clone"].map((name) => join(bench.folder, `phalanx-${name}`));
  await execute("git", ["clone", "--quiet", "--bare", "--shared", mirror, origin]);
  await execute("git", ["clone", "--quiet", "--shared", "--no-checkout", origin, clone]);
  const git = (...args: string[]) =>
    execute("git", ["-C", clone, "-c", "user.name=bench", "-c", "user.email=bench@example.com", ...args]);
  // A promotion needs the order of the environments, so the last three commits are made again with settings.
  await git("checkout", "--quiet", "-B", "main", `${commit}~2`);
  for (const revision of [`${commit}~2`, `${commit}~1`, commit]) {
    await git("read-tree", "--reset", "-u", revision);
    writeFileSync(join(clone, ".leadline.yaml"), "environments: [{name: idfdev}, {name: idfint}, {name: idfprod}]\n");
    await git("add", ".leadline.yaml");
    await git("commit", "--quiet", "--message", revision);
  }
  await git("push", "--quiet", "--force", "origin", "main");
  await execute("git", ["-C", origin, "symbolic-ref", "HEAD", "refs/heads/main"]);
  await git("remote", "set-head", "origin", "main");
  const checkout = getPackagePath();
  const inClone = [`--repo=${clone}`, "--offline", `--map-repo=https://github.com/${repository}=${clone}`];
  const reviewing = (head: string) => ["review", `--base=${head}^`, `--head=${head}`, "--fail-on=never", ...inClone];
  const status = ["status", ...inClone];
  const dryRun = ["promote", "qserv-kafka", "idfdev", "9.9.9", "--dry-run", ...inClone];
  const fillCache = async (...commandLines: string[][]) => {
    const cache = mkdtempSync(join(bench.folder, "seen-"));
    for (const args of commandLines) await timeCommand(checkout, args, cache);
    return cache;
  };
  const [reviewedBefore, reviewed] = [await fillCache(reviewing("main^")), await fillCache(reviewing("main"))];
  await git("update-ref", "refs/remotes/origin/main", "main^");
  const askedBefore = await fillCache(reviewing("main^"), status);
  await git("update-ref", "refs/remotes/origin/main", "main");
  const measured = [
    { what: "A review", args: reviewing("main"), seen: reviewedBefore },
    { what: "`status` of one service", args: ["status", "qserv-kafka", ...inClone], seen: reviewedBefore },
    { what: "`status`", args: status, seen: askedBefore },
    { what: "A promotion's dry run", args: dryRun, seen: reviewed },
    { what: "The first `status`", args: status, seen: reviewedBefore },
    { what: "A dry run on a commit that was not reviewed", args: dryRun, seen: reviewedBefore },
  ].map((command) => ({ ...command, times: [] }));
  for (let run = 0; run < COMMAND_RUNS; run += 1) {
    for (const command of measured) {
      const { ms, stdout } = await withCache(bench, command.seen, (cache) =>
        timeCommand(checkout, command.args, cache),
      );
      assert.match(stdout, /qserv-kafka/);
      command.times.push(ms);
    }
  }
  const [review, ...others] = measured.map(({ what, times }) => ({ what, ms: median(times) }));
  return others.map(({ what, ms }) => ({
    scenario: `${what}, on ${repository}`,
    measured: `${time(ms)}, ${times(ms / review.ms)}`,
    baseline: `a review ${time(review.ms)}`,
    target: "1×",
    met: ms <= review.ms,
  }));
}

export async function startup(): Promise<Row[]> {
  const commandLines = [
    ["-e", "0"],
    ...[["--version"], ["review", "--help"]].map((args) => [getPackagePath("dist/src/cli/main.js"), ...args]),
  ];
  const all = commandLines.map(() => []);
  for (let run = 0; run < 21; run += 1) {
    for (const [index, args] of commandLines.entries()) {
      const start = performance.now();
      await execute(process.execPath, args);
      all[index].push(performance.now() - start);
    }
  }
  const [node, version, loaded] = all.map(median);
  return [
    {
      scenario: "Start-up: `--version`; with all of a review's code loaded",
      measured: `${time(version)}, ${times(version / node)}; ${time(loaded)}, ${times(loaded / node)}`,
      baseline: `\`node -e 0\` ${time(node)}`,
      target: "3×",
      met: version / node <= 3,
    },
  ];
}
