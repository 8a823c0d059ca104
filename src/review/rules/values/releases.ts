import { overlayFiles } from "../../../git/overlay.ts";
import { createYamlFile } from "../../../git/snapshot.ts";
import { flatMapAsync, mapAsync } from "../../../lib/collections.ts";
import { getObject, isObject, type Json, listLeaves } from "../../../lib/json.ts";
import { joinPath } from "../../../lib/paths.ts";
import type { TreeFile } from "../../../model/files.ts";
import type { HelmParameter, HelmSource, Source, Target } from "../../../model/target.ts";
import type { ChartFiles, KustomizeLayer, RuleContext } from "../rule.ts";
import { findOwnDefaults } from "./chart-keys.ts";

/** One chart that a target renders. */
export interface Release {
  source: Source & HelmSource;
  /** The kustomization whose `helmCharts` asks for it, if one does. */
  layer?: KustomizeLayer;
}

/** One key that a user gives a chart, in a file or as a parameter. */
export interface Setting {
  at: string[];
  file?: TreeFile;
  parameter?: HelmParameter;
}

export function listReleases(target: Target, { kustomizations }: RuleContext): Promise<Release[]> {
  return flatMapAsync(target.sources, async (source): Promise<Release[]> => {
    if (source.type !== "kustomize") return source.type === "helm" ? [{ source }] : [];
    const layers = await kustomizations.listLayers(source.folder);
    return layers.flatMap((layer) => kustomizations.listReleases(layer).map((chart) => ({ source: chart, layer })));
  });
}

/** A `null` only deletes a default, so it is no setting. */
export async function listSettings(source: HelmSource, chart: ChartFiles, context: RuleContext): Promise<Setting[]> {
  const readSettings = async (file: TreeFile): Promise<Setting[]> =>
    listLeaves(await context.readValuesFile(file)).flatMap(({ at, value }) => (value === null ? [] : [{ at, file }]));
  const defaults = source.replacesDefaults ? undefined : findOwnDefaults(chart);
  const forSubcharts = defaults && chart.subcharts.size > 0 ? await readSettings(defaults) : [];
  return [
    ...forSubcharts.filter(({ at }) => chart.subcharts.has(at[0] ?? "")),
    ...(await flatMapAsync(source.values, readSettings)),
    ...(source.parameters ?? [])
      .filter((parameter) => parameter.flag !== "set" || !parameter.text.endsWith("=null"))
      .map((parameter) => ({ at: parseParameterPath(parameter), parameter })),
  ];
}

/** The same release, with those keys taken out of all its values. */
export async function omitKeys(
  source: Release["source"],
  chart: ChartFiles,
  paths: readonly string[][],
  context: RuleContext,
): Promise<Release["source"]> {
  const rewrite = async (file: TreeFile): Promise<TreeFile> => {
    const values = paths.reduce<Json>(omitKey, getObject(await context.readValuesFile(file)));
    return createYamlFile(file.path, values, { label: "the trial", fetch: [] });
  };
  const edited = {
    ...source,
    values: await mapAsync(source.values, rewrite),
    parameters: source.parameters?.filter((given) => !paths.some((at) => startsWith(parseParameterPath(given), at))),
  };
  const defaults = findOwnDefaults(chart);
  if (!defaults || !("tree" in source.chart)) return edited;
  const copy = new Map([[joinPath(source.chart.path, "values.yaml"), await rewrite(defaults)]]);
  return { ...edited, chart: { ...source.chart, tree: overlayFiles(source.chart.tree, copy) } };
}

export function startsWith(path: readonly string[], start: readonly string[]): boolean {
  return start.every((key, depth) => path[depth] === key);
}

export function getParameterName(parameter: HelmParameter): string {
  return parameter.flag === "set-file" ? parameter.name : (parameter.text.split("=", 1)[0] ?? "");
}

/** The keys up to the first list index. */
function parseParameterPath(parameter: HelmParameter): string[] {
  const [name = ""] = getParameterName(parameter).split("[", 1);
  return name.split(/(?<!\\)\./).map((key) => key.replaceAll("\\", ""));
}

function omitKey(value: Json, [first, ...rest]: readonly string[]): Json {
  if (!isObject(value)) return value;
  const kept = Object.entries(value).filter(([key]) => key !== first || rest.length > 0);
  return Object.fromEntries(kept.map(([key, item]) => [key, key === first ? omitKey(item, rest) : item]));
}
