import { unique } from "../../../lib/collections.ts";
import type { Problem, UncheckedPart } from "../../../lib/errors.ts";
import type { FileSet } from "../../../model/files.ts";

/** The files that hold the versions of a chart and of its dependencies. */
export const CHART_FILES: readonly string[] = ["Chart.yaml", "requirements.yaml", "Chart.lock", "requirements.lock"];

/** A chart with its dependencies in place and unpacked, as `helm dependency build` would leave it. */
export interface Chart {
  name: string;
  version: string;
  files: FileSet;
  /** By the name that Helm prints for them, which is the alias where there is one. */
  subcharts: ReadonlyMap<string, Chart>;
  /** Problems with its dependencies that do not stop it from being rendered. */
  problems: readonly Problem[];
  /** Set if this is an empty placeholder for a dependency that is out of reach. It says why. */
  placeholderFor?: UncheckedPart;
}

/** Follows a path as Helm prints it, such as `app/charts/db/templates/a.yaml`, to the chart that holds the file. */
export function findInChart(root: Chart, printed: string): { chart: Chart; path: string } | undefined {
  if (!printed.startsWith(`${root.name}/`)) return undefined;
  let chart = root;
  let path = printed.slice(root.name.length + 1);
  for (;;) {
    const [, name = "", rest = ""] = /^charts\/([^/]+)\/(.+)$/.exec(path) ?? [];
    const subchart = chart.subcharts.get(name);
    if (!subchart) return { chart, path };
    chart = subchart;
    path = rest;
  }
}

/** The chart and its subcharts, at any depth. */
export function listCharts(chart: Chart): Chart[] {
  return [chart, ...unique(chart.subcharts.values()).flatMap(listCharts)];
}

/** Why each placeholder in the chart, at any depth, was needed. */
export function listPlaceholderProblems(chart: Chart): Problem[] {
  return unique(listCharts(chart).map(({ placeholderFor }) => placeholderFor));
}
