import { flatMapAsync, unique } from "../../../lib/collections.ts";
import type { DeclaredInput, HelmSource } from "../../../model/target.ts";
import type { Chart } from "./chart.ts";
import { type ChartFileReader, readChartDependencies, readLockedVersion } from "./dependencies.ts";

/** The chart with its values, and the dependencies that must be downloaded. Throws a `ProblemError`. */
export async function listChartInputs(
  source: HelmSource,
  inGit: Chart | undefined,
  reader: ChartFileReader,
): Promise<DeclaredInput[]> {
  const { chart, values, parameters } = source;
  if (!("tree" in chart)) return [{ kind: "chart", ...chart, values, parameters }];
  if (!inGit) return [];
  const { name, version, files, subcharts } = inGit;
  const defaults = source.replacesDefaults ? undefined : files.get("values.yaml");
  const listed = await readChartDependencies(files, reader);
  const remote = listed.filter((entry) => subcharts.get(entry.alias || entry.name)?.placeholderFor);
  const dependencies = await flatMapAsync(remote, async (entry): Promise<DeclaredInput[]> => {
    const locked = await readLockedVersion(entry, files, reader);
    return [{ kind: "dependency", name: entry.name, repository: entry.repository, version: locked.version }];
  });
  return [...dependencies, { kind: "chart", name, version, values: unique([defaults, ...values]), parameters }];
}
