import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { createHelmignoreMatcher } from "../../../src/review/rules/releases/helmignore.ts";
import { chart, yaml } from "../../support/manifests.ts";
import { describeRule } from "../../support/rule-cases.ts";

/** Text that does not compress. */
const createNoise = (bytes) => createHash("shake256", { outputLength: bytes }).update("seed").digest("base64");

const base = {
  ...chart(),
  "helmfile.yaml": yaml({ releases: [{ name: "web", namespace: "apps", chart: "./charts/web" }] }),
};
const LARGE = { "charts/web/docs/guide.txt": createNoise(900_000) };
const BUMP = { "charts/web/values.yaml": 'replicas: 1\ntag: "1.28"\n' };

describeRule("release-too-large", {
  fires: {
    "a file that no template reads fills the release": {
      base,
      change: LARGE,
      finding: { severity: "error", file: "charts/web/docs/guide.txt" },
      says: ["docs/guide.txt", "HELM_DRIVER=sql"],
    },
    "one line of .helmignore lets the file in": {
      base: { ...base, ...LARGE, "charts/web/.helmignore": "docs/\n" },
      change: { "charts/web/.helmignore": "doc/\n" },
      finding: { severity: "error" },
    },
    ".helmignore is renamed": {
      base: { ...base, ...LARGE, "charts/web/.helmignore": "docs/\n" },
      change: { "charts/web/.helmignore": null, "charts/web/helmignore.txt": "docs/\n" },
      finding: { severity: "error" },
    },
    "a file fills the release while the values lose more in comments": {
      base: {
        ...base,
        "helmfile.yaml": yaml({ releases: [{ name: "web", chart: "./charts/web", values: ["web.yaml"] }] }),
        "web.yaml": `replicas: 1\n${`# ${"x".repeat(997)}\n`.repeat(1300)}`,
        "charts/web/docs/guide.txt": "Read me.\n",
      },
      change: { ...LARGE, "web.yaml": "replicas: 1\n" },
      finding: { severity: "error" },
    },
    "a file keeps its size, and no longer compresses": {
      base: { ...base, "charts/web/docs/guide.txt": "x".repeat(1_200_000) },
      change: LARGE,
      finding: { severity: "error" },
    },
    "as a warning near the limit": {
      base,
      change: { "charts/web/docs/guide.txt": createNoise(640_000) },
      finding: { severity: "warning", message: expect.stringContaining("the deploy may fail") },
    },
    "as a warning where nothing says that Helm installs the chart": {
      base: chart(),
      change: LARGE,
      finding: { severity: "warning", message: expect.stringContaining("an install with Helm fails") },
    },
  },
  silent: {
    ".helmignore leaves the file out": { base, change: { ...LARGE, ...BUMP, "charts/web/.helmignore": "docs/\r\n" } },
    "the text compresses": { base, change: { ...BUMP, "charts/web/docs/guide.txt": "Read me.\n".repeat(300_000) } },
    "the file is a subchart's": {
      base,
      change: { ...chart("charts/web/charts/db", { "guide.txt": createNoise(900_000) }) },
    },
    "base is as large": { base: { ...base, ...LARGE }, change: BUMP },
  },
});

test.each([
  ["*.txt", true],
  ["/guide.txt", false],
  ["docs/*.txt", true],
  ["guide.txt/", false],
  ["# docs", false],
  ["!*.yaml", true],
])("whether %s leaves out docs/guide.txt: %s", (pattern, isIgnored) => {
  expect(createHelmignoreMatcher(pattern)("docs/guide.txt")).toBe(isIgnored);
});
