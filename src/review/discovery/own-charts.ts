import satisfies from "semver/functions/satisfies.js";
import { groupBy } from "../../lib/collections.ts";
import { ignoreProblem } from "../../lib/errors.ts";
import { getValue } from "../../lib/json.ts";
import { basename, dirname, joinPath } from "../../lib/paths.ts";
import { code } from "../../lib/text.ts";
import { describeNotDeployed } from "../../model/not-deployed.ts";
import type { HelmSource, PackagedChart, Source } from "../../model/target.ts";
import type { FileContext } from "./deployer.ts";

export type ChartChoice = Pick<HelmSource, "chart" | "guessedChart">;

/** Takes a source's chart from this repository, where `chartRepositories` says that it lives here. */
export async function applyChartRepositories(source: Source, context: FileContext): Promise<Source> {
  if (source.type !== "helm" || "tree" in source.chart) return source;
  const own = await findConfiguredChart(source.chart, [source.chart.repository], context);
  return own ? { ...source, ...own } : source;
}

/** `names` are the address of the chart's repository, and its alias if it has one. */
export async function findConfiguredChart(
  chart: PackagedChart,
  names: readonly string[],
  { config, tree, reader }: FileContext,
): Promise<ChartChoice | undefined> {
  const wanted = names.map(normalizeAddress);
  const setting = Object.entries(config.chartRepositories).find(([name]) => wanted.includes(normalizeAddress(name)));
  if (!setting || !/^\w[\w.+-]*$/.test(chart.name)) return undefined;
  const folder = { tree, path: joinPath(setting[1].replace(/^\.$/, ""), chart.name) };
  const manifest = tree.getFile(joinPath(folder.path, "Chart.yaml"));
  if (!manifest) return undefined;
  const version = String(getValue(await reader.readDocuments(manifest).catch(ignoreProblem), 0, "version"));
  if (["", "*", version].includes(chart.version) || satisfies(version, chart.version)) return { chart: folder };
  const message = `Version ${code(chart.version)} of ${code(chart.name)} is out of reach, so ${code(folder.path)}, at another version, is rendered as a guess.`;
  return { chart, guessedChart: { folder, message, fix: "Give leadline access to the chart repository." } };
}

/** The only chart of that name in this repository, to render if the chart's repository turns out to be out of reach. */
export function guessChart(
  chart: PackagedChart,
  alias: string,
  { tree, once }: FileContext,
): HelmSource["guessedChart"] {
  const [path, other] = once(groupChartFolders).get(chart.name) ?? [];
  if (path === undefined || other !== undefined) return undefined;
  const version = chart.version === "*" ? "" : ` for version ${code(chart.version)}`;
  return {
    folder: { tree, path },
    message: `The chart repository ${code(alias)} is out of reach, so ${code(path)} is rendered as a guess${version}.`,
    fix: `If its charts do live here, set ${code(`chartRepositories: {${JSON.stringify(alias)}: ${dirname(path) || "."}}`)} in \`.leadline.yaml\`.`,
  };
}

/** By their last name. A subchart is left out, since it is not published by itself. */
function groupChartFolders({ tree }: FileContext): Map<string, string[]> {
  const isSubchart = (folder: string): boolean =>
    basename(dirname(folder)) === "charts" && Boolean(tree.getFile(joinPath(dirname(dirname(folder)), "Chart.yaml")));
  const manifests = tree.listFiles().filter(({ path }) => path.endsWith("/Chart.yaml") && !describeNotDeployed(path));
  return groupBy(
    manifests.map(({ path }) => dirname(path)).filter((folder) => !isSubchart(folder)),
    basename,
  );
}

function normalizeAddress(address: string): string {
  return address.trim().replace(/^oci:\/\/|\/+$/g, "");
}
