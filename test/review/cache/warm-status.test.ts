import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { IndexedTargets } from "../../../src/review/discovery/index/indexed-targets.ts";
import { VersionHistory } from "../../../src/versions/history.ts";
import { createOrigin } from "../../support/clones.ts";
import { application, chart, deployment, OWN_URL, yaml } from "../../support/manifests.ts";
import { tagged, version } from "../../support/reviewed-request.ts";
import { scratch } from "../../support/scratch.ts";

const ENVIRONMENTS = ["dev", "prod"];
const values = (tag, more = {}) => yaml({ image: { repository: "example.com/app", tag: `${tag}` }, ...more });
const overlay = (base, newTag?) => yaml({ resources: [base], ...(newTag && { images: [{ name: "nginx", newTag }] }) });
const declare = (service, environment, source) => [
  `argocd/apps/${service}-${environment}.yaml`,
  application(`${service}-${environment}`, source),
];
const fromChart = (service, environment, path = "charts/web") =>
  declare(service, environment, {
    path,
    helm: { valueFiles: ["/values/common.yaml", `/values/${service}/${environment}.yaml`] },
  });

/** Enough targets for an index, and more charts than an overview renders. */
const FLEET = {
  "argocd/root.yaml": application("root", { path: "argocd/apps" }),
  ...chart("charts/web"),
  ...chart("charts/own", { "values.yaml": values("") }, { appVersion: "1" }),
  "values/common.yaml": "replicas: 1\n",
  "api/base/kustomization.yaml": "resources: [api.yaml]\n",
  "api/base/api.yaml": deployment("api"),
  "loose/base/kustomization.yaml": "resources: [loose.yaml]\n",
  "loose/base/loose.yaml": deployment("loose"),
  "loose/overlays/dev/kustomization.yaml": overlay("../../base", "1"),
  "loose/overlays/prod/kustomization.yaml": overlay("../dev", "1"),
  ...Object.fromEntries(
    ENVIRONMENTS.flatMap((environment) => [
      ...Array.from({ length: 24 }, (_, index) => [
        fromChart(`app${index}`, environment),
        [`values/app${index}/${environment}.yaml`, values(1)],
      ]).flat(),
      fromChart("own", environment, "charts/own"),
      [`values/own/${environment}.yaml`, "replicas: 1\n"],
      declare("api", environment, { path: `api/${environment}` }),
      [`api/${environment}/kustomization.yaml`, overlay("../base")],
      [version(environment), tagged("1")],
    ]),
  ),
};

/** Each takes a number, so that no two commits are alike. */
const EDITS = {
  "a version": (n) => ({ "values/app1/dev.yaml": values(n + 2) }),
  "another value": (n) => ({ "values/app2/prod.yaml": values(1, { replicas: n + 2 }) }),
  "a new version key": (n) => ({ "values/app3/dev.yaml": values(1, { proxy: { image: `example.com/proxy:${n}` } }) }),
  "a version that all share": (n) => ({ "values/common.yaml": yaml({ agent: { image: `example.com/agent:${n}` } }) }),
  "values that do not parse": (n) => ({ "values/app1/dev.yaml": `image: [${n}\n` }),
  "a chart's appVersion": (n) => chart("charts/own", { "values.yaml": values("") }, { appVersion: `${n + 2}` }),
  "an overlay's image": (n) => ({ "api/dev/kustomization.yaml": overlay("../base", `${n + 2}`) }),
  "a base's image": (n) => ({ "api/base/api.yaml": deployment("api", 1, `redis:${n}`) }),
  "an included overlay": (n) => ({ "loose/overlays/dev/kustomization.yaml": overlay("../../base", `${n + 2}`) }),
  "a versions file": (n) => ({ [version("dev")]: tagged(`${n + 2}`) }),
  "a new service": (n) => Object.fromEntries([fromChart(`new${n}`, "dev"), [`values/new${n}/dev.yaml`, values(1)]]),
};

async function createFleet() {
  const origin = await createOrigin(FLEET);
  const cache = scratch();
  // The age of a version may pass a minute between two runs.
  const readStatus = async (line, folder, cwd = origin.clone.folder) => {
    const { code, text } = await origin.leadline(`${line} --map-repo=${OWN_URL}=${cwd}`, cwd, {
      LEADLINE_CACHE_DIR: folder,
    });
    expect(code, text).toBe(0);
    return text.replace(/\(\w+ ago\)/g, "").replace(/ +/g, " ");
  };
  let commits = 0;
  return {
    ...origin,
    readWarm: (line = "status", cwd?) => readStatus(line, cache, cwd),
    /** Each commit has a day of its own, so that `status` shows which one brought a version. */
    async commit(files, message?) {
      commits += 1;
      await origin.clone.commit(files, message, new Date(Date.UTC(2026, 0, commits)));
      await origin.clone.git("push", "--quiet", "origin", "main");
    },
    async readBothWays(line = "status") {
      const warm = await readStatus(line, cache);
      expect(warm).toBe(await readStatus(line, scratch()));
      return warm;
    },
  };
}

test("`status` from a warm cache equals that from an empty one, after any commits", async () => {
  const names = Object.keys(EDITS);
  const agree = fc.asyncProperty(fc.shuffledSubarray(names, { minLength: names.length }), async (edits) => {
    const { commit, readBothWays } = await createFleet();
    expect(await readBothWays()).toContain("told by name");
    for (const [index, name] of edits.entries()) {
      await commit(EDITS[name](index));
      await readBothWays(index % 3 === 2 ? "status --where" : "status");
    }
    await readBothWays();
  });
  const seed = process.env.CACHE_SEED ? { seed: Number(process.env.CACHE_SEED) } : {};
  await fc.assert(agree, { numRuns: Number(process.env.CACHE_RUNS ?? 1), endOnFailure: true, ...seed });
}, 3_600_000);

test("after an edit, `status` looks again at that service alone", async () => {
  const { commit, readWarm } = await createFleet();
  await readWarm();
  await commit(EDITS["a version"](5));
  const searches = vi.spyOn(VersionHistory.prototype, "listPeriods");
  const listings = vi.spyOn(IndexedTargets.prototype, "listPairs");
  onTestFinished(() => void vi.restoreAllMocks());
  expect(await readWarm()).toMatch(/^app1 dev 7 2026-01-01/m);
  expect(new Set(searches.mock.calls.map(([{ path }]) => path))).toEqual(
    new Set(["values/app1/dev.yaml", "values/app1/prod.yaml"]),
  );
  expect(listings.mock.calls.map(([search]) => search)).not.toContainEqual({});
});

test("a version that left and came back between two runs has its new date, and its rollback", async () => {
  const { commit, readBothWays } = await createFleet();
  await commit({ [version("dev")]: tagged("2") });
  expect(await readBothWays("status orders")).not.toContain("rolled back");
  await commit({ [version("prod")]: tagged("2") }, "Bump");
  await commit({ [version("prod")]: tagged("1") }, 'Revert "Bump"');
  expect(await readBothWays("status orders")).toMatch(/^orders prod 1 2026-01-03 .*rolled back/m);
});

test("a branch that was rewritten is searched again", async () => {
  const { clone, commit, readBothWays } = await createFleet();
  await commit({ [version("dev")]: tagged("2") });
  await readBothWays("status orders");
  await clone.git("reset", "--quiet", "--hard", "HEAD^");
  await clone.git("push", "--quiet", "--force", "origin", "main");
  await commit({ [version("dev")]: tagged("2") });
  expect(await readBothWays("status orders")).toMatch(/^orders dev 2 2026-01-02/m);
});

test("a shallow clone and a complete one that share a cache each date what they can", async () => {
  const { folder, origin, clone, commit, readWarm } = await createFleet();
  await commit({ [version("dev")]: tagged("2") });
  await clone.git("clone", "--quiet", "--depth=1", `file://${origin}`, join(folder, "origin"));
  expect(await readWarm("status orders", join(folder, "origin"))).toMatch(/^orders dev 2 long ago/m);
  expect(await readWarm("status orders")).toMatch(/^orders dev 2 2026-01-01/m);
  expect(await readWarm("status orders", join(folder, "origin"))).toMatch(/^orders dev 2 long ago/m);
});
