// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Flux's variables
import { expect, onTestFinished, test, vi } from "vitest";
import { Sandbox } from "../../../src/lib/process/sandbox.ts";
import { fluxCluster, fluxData, fluxKustomization } from "../../support/flux.ts";
import { application, configMap, reviewChange } from "../../support/review.ts";

/** Enough files for the likely roots to be rendered before the rest is scanned. */
const PADDING = Object.fromEntries(Array.from({ length: 1000 }, (_, index) => [`apps/notes/${index}.md`, `${index}`]));

async function reviewCountingRenders(files) {
  const run = vi.spyOn(Sandbox.prototype, "run");
  onTestFinished(() => run.mockRestore());
  const base = { ...PADDING, "apps/web/map.yaml": configMap("web"), ...files };
  const { statuses } = await reviewChange(base, { "apps/web/map.yaml": configMap("web", { a: "2" }) });
  return { statuses, renders: run.mock.calls.length };
}

const ROOT = {
  "argocd/kustomization.yaml": "resources: [web.yaml]\n",
  "argocd/web.yaml": application("web", { path: "apps/web" }),
};

test("a root that is rendered early is not rendered again", async () => {
  expect(await reviewCountingRenders(ROOT)).toEqual({ statuses: { web: "changed" }, renders: 1 });
});

test("what only seemed to be a root declares nothing", async () => {
  const files = { ...ROOT, "apps/root/kustomization.yaml": "namePrefix: prod-\nresources: [../../argocd]\n" };
  expect(await reviewCountingRenders(files)).toEqual({ statuses: { "prod-web": "changed" }, renders: 2 });
});

test("a Kustomization that waits for a variable is built meanwhile, once, and still gets the variable", async () => {
  const postBuild = { substituteFrom: [{ kind: "ConfigMap", name: "settings" }] };
  const base = {
    ...fluxCluster(
      fluxKustomization({ path: "./first" }, "first") + fluxKustomization({ path: "./second", postBuild }, "second"),
    ),
    "first/all.yaml":
      fluxData("ConfigMap", "settings", { FOLDER: "web" }) + fluxKustomization({ path: "./other" }, "other"),
    "second/child.yaml": fluxKustomization({ path: "./apps/${FOLDER}" }, "child"),
    "other/map.yaml": configMap("other"),
    "apps/web/map.yaml": configMap("web"),
  };
  const events = [];
  const { run: start } = Sandbox.prototype;
  const run = vi.spyOn(Sandbox.prototype, "run").mockImplementation(async function (program, args, options) {
    const folder = args.at(-1).split("/").at(-1);
    events.push(`start ${folder}`);
    if (folder === "first") await vi.waitFor(() => expect(events).toContain("start second"), 20_000);
    return start.call(this, program, args, options);
  });
  onTestFinished(() => run.mockRestore());
  const { statuses } = await reviewChange(base, { "apps/web/map.yaml": configMap("web", { a: "2" }) });
  expect(statuses).toEqual({ child: "changed" });
  expect(events.filter((event) => event === "start second")).toHaveLength(1);
});
