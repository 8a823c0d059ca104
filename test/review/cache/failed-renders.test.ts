import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readSettings } from "../../../src/config/settings.ts";
import { getHelmProgram } from "../../../src/review/render/programs.ts";
import { createRenderTools } from "../../../src/review/render/tools.ts";
import { chart, repositoryWith, reviewRepository } from "../../support/review.ts";
import { scratch } from "../../support/scratch.ts";
import { FLEET } from "./fleet.ts";

/** Reviews one change twice, with one cache, and with a Helm that runs `script` before each render. */
async function reviewTwice(change, script = "", base = chart()) {
  const folder = scratch();
  const { path } = await createRenderTools(readSettings(process.env), console.log).programs.find(getHelmProgram(4));
  const [helm, log] = [join(folder, "helm"), join(folder, "log")];
  writeFileSync(helm, `#!/bin/sh\nif [ "$1" = template ]; then echo >> ${log}; ${script}\nfi\nexec ${path} "$@"\n`);
  chmodSync(helm, 0o755);
  const repository = await repositoryWith(base, change);
  const review = async () => {
    writeFileSync(log, "");
    const env = { LEADLINE_HELM: helm, LEADLINE_CACHE_DIR: join(folder, "cache") };
    return { ...(await reviewRepository(repository.folder, { env })), runs: readFileSync(log).length };
  };
  return [await review(), await review()];
}

test("a render that fails by its own fault is not run again", async () => {
  const [first, second] = await reviewTwice({ "charts/web/templates/broken.yaml": '{{ fail "no" }}' });
  expect(first.findings.join()).toContain("render-failed");
  expect([first.runs > 0, second.runs, second.review]).toEqual([true, 0, first.review]);
});

test("a render that the machine made fail is run again", async () => {
  const full = 'echo "Error: open /tmp/x: no space left on device" >&2; exit 1';
  const [first, second] = await reviewTwice({ "charts/web/values.yaml": "replicas: 2\n" }, full);
  expect([first.runs > 0, second.runs]).toEqual([true, first.runs]);
});

test("what discovery missed because of the machine is not taken over by the next review", async () => {
  const once = join(scratch(), "failed");
  const full = `[ -e ${once} ] || { touch ${once}; echo "Error: no space left on device" >&2; exit 1; }`;
  const { "argocd/apps/pinned.yaml": _, "tools/helmfile.yaml": __, ...base } = FLEET;
  const onlyTeams = { ...base, ".leadline.yaml": "roots: [argocd/root.yaml]\n" };
  const [first, second] = await reviewTwice({ "values/blue.yaml": "replicas: 5\n" }, full, onlyTeams);
  expect([first.statuses.blue, second.statuses.blue]).toEqual([undefined, "changed"]);
});
