import { chooseVersion } from "../../../charts/versions.ts";
import { flatMapAsync } from "../../../lib/collections.ts";
import { ignoreProblem, type Position, type Problem } from "../../../lib/errors.ts";
import { getList, getString, getValue } from "../../../lib/json.ts";
import { dirname } from "../../../lib/paths.ts";
import { code, formatList, quoteForShell } from "../../../lib/text.ts";
import { findLineInFile } from "../../../lib/yaml/file.ts";
import { describeFile, type FileSet, getEditablePath, type TreeFile } from "../../../model/files.ts";
import type { SourceReader } from "../source-reader.ts";

/** An entry of a chart's `dependencies`. */
export interface Dependency {
  name: string;
  alias: string | undefined;
  version: string;
  repository: string;
  /** The file that lists the dependency, and its position in that list. */
  file: TreeFile;
  index: number;
}

export function satisfies(version: string, { version: range }: Dependency): boolean {
  return chooseVersion([version], range) !== undefined;
}

export type ChartFileReader = Pick<SourceReader, "readChartFile" | "markRead">;

/** Reads the dependencies in a `Chart.yaml`, a `requirements.yaml` or a lock file. Throws a `ProblemError`. */
async function readDependencies(file: TreeFile | undefined, reader: ChartFileReader): Promise<Dependency[]> {
  if (!file) return [];
  return getList(await reader.readChartFile(file), "dependencies").map((entry, index) => ({
    name: getString(entry, "name") ?? "",
    alias: getString(entry, "alias"),
    version: String(getValue(entry, "version") ?? "*").trim(),
    repository: getString(entry, "repository")?.trim() ?? "",
    file,
    index,
  }));
}

/** The dependencies that a chart asks for. Throws a `ProblemError`. */
export function readChartDependencies(chart: FileSet, reader: ChartFileReader): Promise<Dependency[]> {
  return flatMapAsync(["Chart.yaml", "requirements.yaml"], (name) => readDependencies(chart.get(name), reader));
}

export async function locateDependency({ file, index }: Dependency): Promise<Position> {
  return getEditablePath(file)
    ? { file: file.path, line: await findLineInFile(file, ["dependencies", index, "version"]) }
    : {};
}

/**
 * The version that the chart's lock file holds. An outdated lock file is reported, and the chart's own version is
 * used. `localVersion` is the version in the folder of a `file://` dependency.
 */
export async function readLockedVersion(
  dependency: Dependency,
  chart: FileSet,
  reader: ChartFileReader,
  localVersion?: string,
): Promise<{ version: string; lockProblem?: Problem }> {
  const { name, version, file, index } = dependency;
  const lock = chart.get("Chart.lock") ?? chart.get("requirements.lock");
  const entries = (await readDependencies(lock, reader)).filter((entry) => entry.name === name);
  // Helm writes one entry for each dependency, in order, which is all that tells two aliases apart.
  const locked = entries.find((entry) => entry.index === index) ?? entries[0];
  if (!lock) return { version };
  const fits = locked && satisfies(locked.version, dependency);
  const hasMoved = localVersion !== undefined && locked?.repository !== dependency.repository;
  const isOutgrown = locked && localVersion !== undefined && !satisfies(localVersion, locked);
  if (fits && !hasMoved && !isOutgrown) return { version: locked.version };
  let conflict = `the chart asks for ${code(version)}`;
  if (fits)
    conflict = hasMoved
      ? `the chart now takes it from ${code(dependency.repository)}`
      : `its folder has ${code(localVersion ?? "")}`;
  const held = locked ? `holds ${code(name)} at ${code(locked.version)}` : `lacks ${code(name)}`;
  const lockProblem: Problem = {
    kind: "broken",
    message: `${describeFile(lock)} ${held}, though ${conflict}. \`helm dependency build\` refuses a lock that is out of date.`,
    fix: `Run ${formatUpdateCommand(file)}, and commit the lock file.`,
    ...(await locateDependency(dependency)),
  };
  return { version, lockProblem };
}

/** Helm renders the copy under `charts/` whatever its version, so a bump that leaves the copy behind would look like no change. */
export async function checkVendoredCopy(dependency: Dependency, held: readonly string[]): Promise<Problem[]> {
  const { name, version, repository, file } = dependency;
  if (!getEditablePath(file) || !repository || held.some((copy) => satisfies(copy, dependency))) return [];
  return [
    {
      kind: "unknown",
      message: `The chart asks for ${code(name)} ${code(version)}, but \`charts/\` holds ${formatList(held.map(code))}, and that is what Helm renders.`,
      fix: `Run ${formatUpdateCommand(file)}, and commit \`charts/\`.`,
      scope: { unseen: "dependency-version", key: `${name} ${version} ${held}` },
      ...(await locateDependency(dependency)),
    },
  ];
}

function formatUpdateCommand({ path }: TreeFile): string {
  return code(`helm dependency update ${quoteForShell(`./${dirname(path)}`)}`);
}

/** The line of the first dependency that `after` adds, or asks for at another version. */
export async function findBumpedDependency(
  before: TreeFile | undefined,
  after: TreeFile | undefined,
  reader: ChartFileReader,
): Promise<Position | undefined> {
  const formatIdentity = ({ name, alias, version, repository }: Dependency): string =>
    `${name} ${alias} ${version} ${repository}`;
  try {
    const old = (await readDependencies(before, reader)).map(formatIdentity);
    const bumped = (await readDependencies(after, reader)).find(
      (dependency) => !old.includes(formatIdentity(dependency)),
    );
    return bumped && (await locateDependency(bumped));
  } catch (error) {
    return ignoreProblem(error);
  }
}
