import { expect, onTestFinished, test, vi } from "vitest";
import { Sandbox } from "../../../src/lib/process/sandbox.ts";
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
