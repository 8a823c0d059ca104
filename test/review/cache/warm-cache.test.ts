import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { readSettings } from "../../../src/config/settings.ts";
import { IndexedTargets } from "../../../src/review/discovery/index/indexed-targets.ts";
import { IndexStore } from "../../../src/review/pipeline/index-store.ts";
import { getHelmProgram } from "../../../src/review/render/programs.ts";
import { createRenderTools } from "../../../src/review/render/tools.ts";
import { WorkTree } from "../../../testbed/work-tree.ts";
import { application, chart, configMap, deployment, OWN_URL, reviewRepository, yaml } from "../../support/review.ts";
import { scratch } from "../../support/scratch.ts";
import {
  autoscaler,
  CHARTS_URL,
  chartFile,
  FLEET,
  helmApplication,
  mixedParent,
  needing,
  overlay,
  project,
  readingConfig,
  remoteBase,
} from "./fleet.ts";

/** Edits after which a saved discovery still holds. Each takes a number, so that no two commits are alike. */
const SMALL_EDITS = {
  "a value": (n) => ({ "values/shop.yaml": `replicas: ${n + 3}\n` }),
  "a value of a chart's child": (n) => ({ "values/blue.yaml": `replicas: ${n + 2}\n` }),
  "a value for another repository's chart": (n) => ({ "values/pinned.yaml": `replicas: ${n + 2}\n` }),
  "a helmfile's value": (n) => ({ "tools/tool.yaml": `replicas: ${n + 2}\n` }),
  "a key that a neighbour reads": (n) => ({ "flags/flags.yaml": configMap("flags", { b: `${n}` }) }),
  "a reference to a neighbour": (n) => ({ "reader/reader.yaml": readingConfig("reader", `k${n}`) }),
  "an overlay's image": (n) => ({
    "api/prod/kustomization.yaml": overlay({ images: [{ name: "nginx", newTag: `${n}` }] }),
  }),
  "an autoscaler's target": () => ({ "scaling/shop.yaml": autoscaler("shop") }),
  "a base": (n) => ({ "api/base/api.yaml": deployment("api", n + 2) }),
  "values that do not parse": (n) => ({ "values/shop.yaml": `replicas: [${n}\n` }),
  "values that still do not parse": (n) => ({ "values/shop.yaml": `tag: [${n}\n` }),
  "a chart's version": (n) => ({
    "charts/web/Chart.yaml": chartFile("web", { version: `2.0.${n}`, appVersion: `v${n}` }),
  }),
  "a dependency's version": (n) => ({
    "charts/cache/Chart.yaml": chartFile("cache", { dependencies: [needing("redis", `2.0.${n}`)] }),
  }),
  "a remote base's version": (n) => ({ "remote/kustomization.yaml": yaml({ resources: [remoteBase(`v${n}`)] }) }),
  documentation: (n) => ({ "README.md": `# Fleet ${n}\n` }),
  "values that nothing reads": (n) => ({ "values/green.yaml": `replicas: ${n + 2}\n` }),
};

/** Edits that may change which targets there are. */
const LARGE_EDITS = {
  "a new Application": (n) => ({ [`argocd/apps/new-${n}.yaml`]: helmApplication(`new-${n}`, ["/values/shop.yaml"]) }),
  "a removed Application": (n) => ({ [`argocd/apps/idle-${n}.yaml`]: null }),
  "an Application's values file": () => ({ "argocd/apps/shop.yaml": helmApplication("shop", ["/values/blue.yaml"]) }),
  "the values of a chart that declares": () => ({ "charts/teams/values.yaml": "teams: [blue, green]\n" }),
  "a generator's file": (n) => ({ "sites/east.json": `{"name": "east-${n}", "folder": "api/loose"}` }),
  "a manifest that becomes an Application": (n) => ({
    "idle/49/config.yaml": application(`inner-${n}`, { path: "api/loose" }),
  }),
  "an overlay's resources": () => ({ "api/prod/kustomization.yaml": overlay({ resources: ["../loose"] }) }),
  "a skipped manifest": () => ({ "scaling/shop.yaml": `# +argocd:skip-file-rendering\n${FLEET["scaling/shop.yaml"]}` }),
  "a dependency in git": () => ({
    "charts/cache/Chart.yaml": chartFile("cache", { dependencies: [{ name: "web", repository: "file://../web" }] }),
  }),
  "a version that brings a vendored chart into use": () => ({
    "charts/store/Chart.yaml": chartFile("store", { dependencies: [needing("redis", "1.0.0"), needing("db", "*")] }),
  }),
  "a version that takes it out of use": (n) => ({
    "charts/store/Chart.yaml": chartFile("store", {
      dependencies: [needing("redis", "1.0.0"), needing("db", `8.0.${n}`)],
    }),
  }),
  "a remote base that leads back here": () => ({
    "remote/kustomization.yaml": yaml({ resources: [`${OWN_URL}//api/loose`] }),
  }),
  "a suffix in a parent with a remote base": (n) => ({
    "mixed/kustomization.yaml": mixedParent({ nameSuffix: `-${n}` }),
  }),
  "a project": (n) => ({ "idle/48/config.yaml": project(["argocd", "apps", `other-${n}`]) }),
  "settings: Helm 3": () => ({ ".leadline.yaml": "helmVersion: 3\n" }),
  "settings: ignore": () => ({ ".leadline.yaml": "ignore: [argocd/apps/scaling.yaml, tools]\n" }),
  "settings: environments": () => ({ ".leadline.yaml": "environments: [{name: live, match: [values/shop.yaml]}]\n" }),
};

const REMOTE_BASE = { "base/kustomization.yaml": "resources: [map.yaml]\n", "base/map.yaml": configMap("remote") };

async function createHistory() {
  const [gitops, charts] = [await WorkTree.create(scratch(), OWN_URL), await WorkTree.create(scratch(), CHARTS_URL)];
  await gitops.commit(FLEET);
  await charts.git("tag", "1.0.0", await charts.commit({ ...chart("web"), ...REMOTE_BASE }));
  const cache = scratch();
  const mayIndex = vi.spyOn(IndexStore.prototype, "mayIndex");
  const fromIndex = vi.spyOn(IndexedTargets.prototype, "listReaders");
  onTestFinished(() => void vi.restoreAllMocks());
  const review = async (options, env = {}) => {
    const mapRepo = [{ url: CHARTS_URL, folder: charts.folder }];
    vi.clearAllMocks();
    const found = await reviewRepository(gitops.folder, {
      base: "main^",
      head: "main",
      branch: "main",
      mapRepo,
      ...options,
      env: { ...options.env, ...env },
    });
    // `mayIndex` is asked only when no saved index holds.
    return { ...found, usedIndex: mayIndex.mock.calls.length === 0, usedAnyIndex: fromIndex.mock.calls.length > 0 };
  };
  return {
    gitops,
    charts,
    cache,
    /** Commits the edit, and reviews it from the cache of all earlier reviews, from none, and with no index at all. */
    async reviewEveryWay(edit, options = {}) {
      await gitops.commit(edit);
      const [warm, cold] = [await review(options, { LEADLINE_CACHE_DIR: cache }), await review(options)];
      expect(warm.review).toEqual(cold.review);
      if (cold.usedAnyIndex) {
        mayIndex.mockResolvedValueOnce(false);
        expect(cold.review).toEqual((await review(options)).review);
      }
      return { ...warm, usedNewIndex: cold.usedAnyIndex };
    },
  };
}

test("each small edit is reviewed from the saved discovery, as it is from an empty cache", async () => {
  const { reviewEveryWay } = await createHistory();
  await reviewEveryWay({ "README.md": "" });
  const found = {};
  for (const [index, [name, edit]] of Object.entries(SMALL_EDITS).entries())
    found[name] = await reviewEveryWay(edit(index));
  expect(Object.keys(found).filter((name) => !found[name].usedIndex || !found[name].usedNewIndex)).toEqual([]);
  // These come from targets that the change does not affect, and that a rule had to ask for.
  expect(found["a key that a neighbour reads"].findings.join()).toContain("reference-missing");
  expect(found["an autoscaler's target"].findings.join()).toContain("replicas-autoscaled");
});

test("a review from a warm cache equals one from an empty cache, after any commits, settings and programs", async () => {
  const helm3 = (await createRenderTools(readSettings(process.env), console.log).programs.find(getHelmProgram(3))).path;
  const step = fc.record({
    edit: fc.oneof(...[SMALL_EDITS, SMALL_EDITS, LARGE_EDITS].map((edits) => fc.constantFrom(...Object.keys(edits)))),
    around: fc.constantFrom("same", "same", "same", "same", "another Helm", "another Kubernetes", "a new tag"),
  });
  let fromIndex = 0;
  const agree = fc.asyncProperty(fc.array(step, { minLength: 7, maxLength: 7 }), async (steps) => {
    const { charts, reviewEveryWay } = await createHistory();
    for (const [index, { edit, around }] of steps.entries()) {
      if (around === "a new tag") {
        const declaring = { "templates/child.yaml": helmApplication(`child-${index}`, ["/values/shop.yaml"]) };
        await charts.git("tag", `1.${index + 1}.0`, await charts.commit(chart("web", declaring)));
      }
      const env = around === "another Helm" ? { LEADLINE_HELM: helm3 } : {};
      const kubeVersion = around === "another Kubernetes" ? "1.30" : undefined;
      const { usedIndex } = await reviewEveryWay({ ...SMALL_EDITS, ...LARGE_EDITS }[edit](index), { env, kubeVersion });
      if (usedIndex) fromIndex += 1;
    }
  });
  const seed = process.env.CACHE_SEED ? { seed: Number(process.env.CACHE_SEED) } : {};
  await fc.assert(agree, { numRuns: Number(process.env.CACHE_RUNS ?? 2), endOnFailure: true, ...seed });
  expect(fromIndex).toBeGreaterThan(0);
}, 3_600_000);

test("no large edit is reviewed from a discovery that it has outdated", async () => {
  const { reviewEveryWay } = await createHistory();
  await reviewEveryWay({ "README.md": "" });
  const edits = Object.entries(LARGE_EDITS).filter(([name]) => !name.startsWith("settings"));
  for (const [index, [name, edit]] of edits.entries())
    expect((await reviewEveryWay(edit(index))).usedIndex, name).toBe(false);
  expect((await reviewEveryWay(SMALL_EDITS["a value of a chart's child"](1))).usedIndex).toBe(true);
});

test("damaged and half-written entries are only misses", async () => {
  const { cache, reviewEveryWay } = await createHistory();
  await reviewEveryWay(SMALL_EDITS["a value"](1));
  const damages = [(bytes) => bytes.subarray(0, bytes.length >> 1), (bytes) => bytes.fill(0x41, bytes.length - 9)];
  for (const [index, damage] of damages.entries()) {
    const paths = readdirSync(join(cache, "renders")).map((name) => join(cache, "renders", name));
    for (const path of paths) writeFileSync(path, damage(readFileSync(path)));
    expect((await reviewEveryWay(SMALL_EDITS["a value"](2 + index))).usedIndex).toBe(false);
  }
});

test.each([
  [
    "Chart.yaml",
    `${chartFile("linked")}dependencies:\n`,
    "- {name: web, repository: file://../web}\n",
    "charts/web/values.yaml",
  ],
  ["kustomization.yaml", "resources:\n", "- ../../api/base\n", "api/base/api.yaml"],
])("an edit to the file behind a linked %s is seen by later reviews", async (name, start, entry, path) => {
  const { reviewEveryWay } = await createHistory();
  await reviewEveryWay({
    "argocd/apps/linked.yaml": application("linked", { path: "charts/linked" }),
    [`charts/linked/${name}`]: { link: "../../shared/file.yaml" },
    "shared/file.yaml": `${start}#${entry}`,
  });
  await reviewEveryWay({ "shared/file.yaml": `${start}${entry}` });
  const edited = String(FLEET[path]).replace(/replicas: \d+/, "replicas: 7");
  expect((await reviewEveryWay({ [path]: edited })).statuses.linked).toBe("changed");
});
