import { filterAsync, flatMapAsync, getOrCreate, groupBy, mapAsync, unique } from "../../../lib/collections.ts";
import { digest } from "../../../lib/digest.ts";
import { formatPath, getValue } from "../../../lib/json.ts";
import { findNearest } from "../../../lib/text.ts";
import { getEditablePath, type TreeFile } from "../../../model/files.ts";
import type { HelmSource, Target } from "../../../model/target.ts";
import { isUnchangedOrMoved } from "../base-files.ts";
import type { ChartFiles, RuleContext } from "../rule.ts";
import { findUnknownKey, readChartKeys, scanFile, type UnknownKey } from "./chart-keys.ts";
import { listReleases, listSettings, type Setting, startsWith } from "./releases.ts";

/** A key that, by the text of the chart, nothing reads. */
export interface UnreadKey extends UnknownKey {
  /** The setting with the highest precedence among those at or below the key. */
  setting: Setting;
  /** Base set it too, and its chart knew it. */
  wasKnown: boolean;
  /** The sibling that it may be a misspelling of. */
  nearest: string | undefined;
}

/** By custom, a key with such a name is there for YAML or for another tool. */
const EXTENSION_KEY = /^(x-|[._$])/;

/** The keys that the change adds or that the chart stops knowing. This reads text, and renders nothing. */
export async function findUnreadKeys(
  target: Target,
  source: HelmSource,
  chart: ChartFiles,
  old: HelmSource | undefined,
  context: RuleContext,
): Promise<UnreadKey[]> {
  const oldChart = old && (await context.openChart(old));
  if (old && !oldChart) return [];
  const oldSettings = old && oldChart ? await listSettings(old, oldChart, context) : [];
  const oldPaths = new Set(oldSettings.flatMap(({ at }) => at.map((_key, end) => formatPath(at.slice(0, end + 1)))));
  const isSameChart = oldChart !== undefined && getChartId(oldChart, context) === getChartId(chart, context);
  const settings = (await listSettings(source, chart, context)).filter(
    ({ at, file }) => !(isSameChart && oldPaths.has(formatPath(at))) && !file?.origin?.label.startsWith("Secret/"),
  );
  if (settings.length === 0) return [];

  const keys = await readChartKeys(chart, context);
  const unknown = settings.flatMap((setting) => {
    const key = findUnknownKey(keys, setting.at);
    return key && !EXTENSION_KEY.test(key.at.at(-1) ?? "") ? [{ ...key, setting }] : [];
  });
  const byPath = new Map(unknown.map((key) => [formatPath(key.at), key]));
  return flatMapAsync([...byPath], async ([path, key]): Promise<UnreadKey[]> => {
    const { at, setting, siblings, isBelowAlias } = key;
    const wasKnown = oldPaths.has(path);
    if (wasKnown && oldChart && findUnknownKey(await readChartKeys(oldChart, context), at)) return [];
    if (!old && setting.file && (await wasInFile(setting.file, at, context))) return [];
    const nearest = findNearest(at.at(-1) ?? "", siblings);
    const isLikelyMistake = wasKnown || nearest !== undefined;
    if (!isLikelyMistake && (isBelowAlias || (await feedsDeclaration(setting.file, target, context)))) return [];
    if (await isNamedInValues(at, source, context)) return [];
    if (setting.file && (await isReadByAnother(setting.file, at, chart, context))) return [];
    return [{ ...key, wasKnown, nearest }];
  });
}

/** A new target is not to blame for a key that its file already had, at this path or another. */
async function wasInFile(file: TreeFile, at: readonly string[], context: RuleContext): Promise<boolean> {
  if (getEditablePath(file) === undefined) return false;
  if (isUnchangedOrMoved(file, context)) return true;
  const old = context.base.tree.getFile(file.path);
  return old !== undefined && getValue(await context.readValuesFile(old), ...at) !== undefined;
}

/** An ApplicationSet or a helmfile may take its own parameters from a file that it also gives to the chart. */
async function feedsDeclaration(file: TreeFile | undefined, target: Target, context: RuleContext): Promise<boolean> {
  const read = [...(target.declaredBy ?? []), ...(target.parent ? await context.head.listFiles(target.parent) : [])];
  return read.some(({ id }) => id === file?.id);
}

/** A value that goes through `tpl` can read other values. */
async function isNamedInValues(at: readonly string[], source: HelmSource, context: RuleContext): Promise<boolean> {
  const reads = await mapAsync(source.values, (file) => scanFile(file, context));
  const name = at.at(-1) ?? "";
  return reads.some(
    ({ paths, names }) =>
      names.includes(name) || paths.some((read) => read.at.includes(name) || startsWith(at, read.at)),
  );
}

async function isReadByAnother(
  file: TreeFile,
  at: readonly string[],
  own: ChartFiles,
  context: RuleContext,
): Promise<boolean> {
  const key = getSharingKey(file);
  const charts = await getOrCreate(context.once(createSharerCache), key, async () => {
    const sharers = (await context.once(indexReleasesByFile)).get(key) ?? [];
    return [...new Set(await mapAsync(sharers, ({ source }) => context.openChart(source)))];
  });
  // Equal inline values for two versions of one chart are copies, each of which can be edited.
  const others = charts.filter((chart) => chart !== own && !(file.origin && chart?.name === own.name));
  const readers = await filterAsync(
    others,
    async (chart) => !chart || !findUnknownKey(await readChartKeys(chart, context), at),
  );
  return readers.length > 0;
}

function getSharingKey(file: TreeFile): string {
  return getEditablePath(file) ?? file.id;
}

async function indexReleasesByFile(context: RuleContext): Promise<Map<string, { source: HelmSource }[]>> {
  const targets = await context.head.listTargets({ mentioning: "values" });
  const releases = await flatMapAsync(targets, (target) => listReleases(target, context));
  const uses = releases.flatMap(({ source }) =>
    unique(source.values.map(getSharingKey)).map((key) => ({ key, source })),
  );
  return groupBy(uses, ({ key }) => key);
}

function getChartId(chart: ChartFiles, context: RuleContext): string {
  return getOrCreate(context.once(createIdCache), chart, () => digest([...chart.files.values()].map(({ id }) => id)));
}

function createIdCache(): Map<ChartFiles, string> {
  return new Map();
}

function createSharerCache(): Map<string, Promise<(ChartFiles | undefined)[]>> {
  return new Map();
}
