import { expect, test } from "vitest";
import { Unpacker } from "../../../../src/charts/archive.ts";
import { assembleChart } from "../../../../src/review/render/helm/assemble.ts";
import { findInChart } from "../../../../src/review/render/helm/chart.ts";
import { collectClosure } from "../../../../src/review/render/kustomize/closure.ts";
import { ParseCache, ParseMemory } from "../../../../src/review/render/parse-cache.ts";
import { Scanner } from "../../../../src/review/render/scanner.ts";
import { SourceReader } from "../../../../src/review/render/source-reader.ts";
import { archive } from "../../../support/archive.ts";
import { chart, yaml } from "../../../support/manifests.ts";
import { memoryTree } from "../../../support/memory-tree.ts";
import { scratch } from "../../../support/scratch.ts";

const createParseCache = () => new ParseCache(new ParseMemory(), scratch(), "repository");

test.each([
  ['"apiVersion": "v1"\n"kind": "Service"', { manifest: true, kinds: ["Service"] }],
  ["{apiVersion: v1, kind: Service}", { manifest: true }],
  ["  apiVersion: v1\n  kind: Service\n  metadata: {}", { manifest: true }],
  ["\n    # Pasted\n    apiVersion: v1\n    kind: Service\n", { manifest: true }],
  ["apiVersion: apps/v1\nkind: deployment", { manifest: true }],
  ["extra:\n  apiVersion: v1\n  kind: Service", { manifest: false }],
  ["apiVersion: skaffold/v4\nkind: Config", { manifest: false }],
  ['{{ if $.Capabilities.APIVersions.Has "a.io/v1/A" }}', { askedApis: ["a.io/v1/A"], asksIndirectly: false }],
  ["api: a.io/v1\n{{ .Capabilities.APIVersions.Has .Values.api }}", { asksIndirectly: true }],
  ["{{ (now).Unix }}", { varies: true, readsClock: true }],
  ['{{ .Values.keys }} now {{ include "genName" . }} {{/* uuidv4 */}}', { varies: false }],
])("%j hints at %j", async (text, hints) => {
  const [scanner, file] = [new Scanner(createParseCache()), memoryTree({ "a.yaml": text }).getFile("a.yaml")];
  expect({ ...(await scanner.getHints(file)), ...(await scanner.combineHints([file])) }).toMatchObject(hints);
});

test("a kustomization reads exactly the files that it names", async () => {
  const named = [
    "a.yaml",
    "crd.json",
    "merge.yaml",
    "patch.yaml",
    "swap.yaml",
    "text.txt",
    "vars.env",
    "via-plugin.yaml",
  ];
  const tree = memoryTree({
    ...Object.fromEntries([...named, "unused.yaml"].map((name) => [`app/${name}`, "{}"])),
    "app/plugin.yaml": "apiVersion: builtin\nkind: PatchTransformer\npath: via-plugin.yaml\n",
    "part/Kustomization": "kind: Component\n",
    "app/kustomization.yml": yaml({
      resources: ["./a.yaml"],
      components: ["../part/"],
      crds: ["crd.json"],
      patchesStrategicMerge: ["merge.yaml", "kind: A\nmetadata: {name: a}\n"],
      patches: [{ path: "patch.yaml" }],
      replacements: [{ path: "swap.yaml" }],
      configMapGenerator: [{ name: "a", files: ["key=text.txt"], envs: ["vars.env"] }],
      transformers: ["plugin.yaml"],
    }),
  });
  const { files, problems } = await collectClosure({ tree, path: "app" }, new SourceReader(createParseCache()));
  expect(problems).toEqual([]);
  const inApp = [...named, "plugin.yaml", "kustomization.yml"].map((name) => `app/${name}`);
  expect(new Set(files.keys())).toEqual(new Set([...inApp, "part/Kustomization"]));
});

test("a packed chart inside a subchart reaches Helm once, under its alias", async () => {
  const tree = memoryTree({
    ...chart("web", {}, { dependencies: [{ name: "middle", alias: "other", version: "1.0.0" }] }),
    ...chart("web/charts/middle", { "charts/db-1.0.0.tgz": archive(chart("db")) }),
  });
  const assembled = await assembleChart(
    { tree, path: "web" },
    {},
    { unpacker: new Unpacker(1), reader: new SourceReader(createParseCache()) },
  );
  expect([...assembled.files.keys()].filter((path) => /\.tgz$|Chart\.yaml$/.test(path))).toHaveLength(3);
  expect(findInChart(assembled, "web/charts/other/charts/db/templates/deployment.yaml")).toMatchObject({
    chart: { name: "db" },
    path: "templates/deployment.yaml",
  });
});
