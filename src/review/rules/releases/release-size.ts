import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { stringify } from "yaml";
import { getOrCreate, mapAsync } from "../../../lib/collections.ts";
import { formatJson, type JsonObject } from "../../../lib/json.ts";
import { type FileSet, readText, type TreeFile } from "../../../model/files.ts";
import type { Resource } from "../../../model/resource.ts";
import type { Rendering, RevisionView, RuleContext } from "../rule.ts";
import { createHelmignoreMatcher } from "./helmignore.ts";

/** What goes into the record of a release. */
export interface Release {
  /** The chart's files, with those that Helm leaves out. */
  chart: FileSet;
  values: readonly TreeFile[];
  /** The manifest and the hooks. */
  objects: Resource[];
}

/** Undefined unless the target is one chart that could be rendered. */
export async function readRelease(rendering: Rendering, view: RevisionView): Promise<Release | undefined> {
  const { target, resources, problems } = rendering;
  const [source, another] = target.sources;
  if (source?.type !== "helm" || another || problems.some(({ fatal }) => fatal)) return undefined;
  const chart = await view.loadChartFiles(target, 0);
  return chart && { chart, values: source.values, objects: resources.filter(({ fromCrds }) => !fromCrds) };
}

/** Helm stores no file of a subchart, and of `Chart.yaml` and `values.yaml` only what it parsed. */
export async function listStoredFiles({ chart }: Release): Promise<[string, TreeFile][]> {
  const list = chart.get(".helmignore");
  const isIgnored = createHelmignoreMatcher(list ? await readText(list) : "");
  return [...chart].filter(([path]) => !/^(charts\/|(Chart|values)\.yaml$)/.test(path) && !isIgnored(path));
}

/** The bytes that Helm puts in the release's Secret: base64 of gzip of JSON, in which each file is base64 already. */
export async function estimateStoredSize(release: Release, context: RuleContext): Promise<number> {
  const files = await mapAsync(await listStoredFiles(release), async ([name, file]) => ({
    name,
    data: (await file.read()).toString("base64"),
  }));
  const parsed = ["Chart.yaml", "values.yaml"].flatMap((path) => release.chart.get(path) ?? []);
  const record = formatJson({
    files,
    values: await mapAsync([...parsed, ...release.values], (file) => context.readValuesFile(file)),
    manifest: release.objects.map(({ body }) => printObject(body, context)).join("---\n"),
  });
  const packed = await promisify(gzip)(record, { level: 9 });
  return Math.ceil(packed.length / 3) * 4;
}

/** The releases of one chart share their largest objects, the CRDs, and printing those takes long. */
function printObject(body: JsonObject, context: RuleContext): string {
  return getOrCreate(context.once(createTextCache), body, () => stringify(body, { lineWidth: 0, indentSeq: false }));
}

function createTextCache(): Map<JsonObject, string> {
  return new Map();
}
