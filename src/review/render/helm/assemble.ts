import type { Unpacker } from "../../../charts/archive.ts";
import type { ChartStore } from "../../../charts/store.ts";
import { flatMapAsync } from "../../../lib/collections.ts";
import {
  getProblem,
  type OutOfReach,
  type Problem,
  ProblemError,
  renderError,
  uncheckableError,
} from "../../../lib/errors.ts";
import { getValue } from "../../../lib/json.ts";
import { MAX_FILES_IN_SOURCE, MAX_SUBCHARTS } from "../../../lib/limits.ts";
import { resolveInTree } from "../../../lib/paths.ts";
import { code, formatNumber, quoteForShell } from "../../../lib/text.ts";
import { describeFile, type FileSet, getEditablePath, type TreeFile } from "../../../model/files.ts";
import type { Folder, PackagedChart } from "../../../model/target.ts";
import { CHART_FILES, type Chart } from "./chart.ts";
import {
  type ChartFileReader,
  checkVendoredCopy,
  type Dependency,
  locateDependency,
  readChartDependencies,
  readLockedVersion,
  satisfies,
} from "./dependencies.ts";
import { createPlaceholderChart } from "./placeholder-chart.ts";

const MAX_DEPTH = 10;

/** Where dependencies that are not in git come from. */
export interface DependencySupply {
  /** Without a store, nothing is downloaded and each such dependency gets a placeholder. */
  store?: ChartStore;
  /** Subcharts that get a placeholder even if they are available. */
  without?: readonly string[];
}

export interface ChartReaders {
  unpacker: Unpacker;
  reader: ChartFileReader;
}

/** Reads a chart and puts its dependencies in place. Throws a `ProblemError`. */
export async function assembleChart(
  folder: Folder,
  supply: DependencySupply,
  readers: ChartReaders,
  depth = 0,
  totals = { charts: 0, files: 0 },
): Promise<Chart> {
  const { tree, path } = folder;
  const { unpacker, reader } = readers;
  const ownFiles = tree.listFolder(path, { recurse: true });
  const manifest = ownFiles.get("Chart.yaml");
  const where = describeFile({ path: path || ".", origin: tree.origin });
  if (!manifest) throw renderError(`${where} has no \`Chart.yaml\`.`, { fix: "Add one, or correct the path." });
  if (depth > MAX_DEPTH) {
    throw renderError(`The dependencies of ${where} form a cycle.`, {
      file: getEditablePath(manifest),
      fix: "Remove one.",
    });
  }
  totals.charts += 1;
  totals.files += ownFiles.size;
  assertWithinLimits(totals, where, manifest);
  if (supply.store) markVersionsRead([ownFiles], reader);
  const metadata = await reader.readChartFile(manifest);
  const dependencies = await readChartDependencies(ownFiles, reader);
  const assemble: Assemble = (inner) => assembleChart(inner, supply, readers, depth + 1, totals);

  const vendored = await assembleVendoredCharts(folder, ownFiles, assemble, unpacker);
  // The files of subcharts are added again below, with their own archives unpacked.
  const isReplaced = (name: string): boolean =>
    /^charts\/[^/]+\.tgz$/.test(name) || vendored.has(/^charts\/([^/]+)\//.exec(name)?.[1] ?? "");
  const files = new Map([...ownFiles].filter(([name]) => !isReplaced(name)));

  const wanted = selectDependenciesToObtain(dependencies, vendored);
  const obtained = await Promise.all(
    wanted.map((dependency) => obtain(dependency, folder, ownFiles, supply, { assemble, reader })),
  );
  const candidates = [...vendored.values(), ...obtained.map(({ chart }) => chart)];
  const hasNamesakes = new Set(candidates.map(({ name }) => name)).size < candidates.length;
  // Here the versions choose among charts.
  if (hasNamesakes || (vendored.size > 0 && wanted.length > 0))
    markVersionsRead([ownFiles, ...candidates.map((chart) => chart.files)], reader);
  const placed = new Map([...vendored].filter(([, chart]) => !wanted.some(({ name }) => name === chart.name)));
  // The folders are named like Helm's archives, because Helm matches subcharts to aliases in the order of those
  // names.
  for (const { chart } of obtained)
    placed.set(`${chart.name}-${chart.version}.fetched`.replace(/^[._]|[^\w.+-]/g, "-"), chart);

  const inOrder = [...placed].sort(([a], [b]) => (a < b ? -1 : 1));
  const charts = inOrder.map(([folderName, found]) => {
    const chart = supply.without?.includes(found.name) && !found.placeholderFor ? replaceWithPlaceholder(found) : found;
    for (const [name, file] of chart.files) files.set(`charts/${folderName}/${name}`, file);
    return chart;
  });
  // `NOTES.txt` yields no object, and often reads the defaults of a subchart, which a placeholder lacks.
  if (charts.some(({ placeholderFor }) => placeholderFor)) files.delete("templates/NOTES.txt");
  const stale = await flatMapAsync(
    dependencies.filter((dependency) => !wanted.includes(dependency)),
    (dependency) =>
      checkVendoredCopy(
        dependency,
        charts.flatMap(({ name, version }) => (name === dependency.name ? version : [])),
      ),
  );
  const readMetadata = (key: string): string => String(getValue(metadata, key) ?? "");
  return {
    name: readMetadata("name"),
    version: readMetadata("version"),
    files,
    subcharts: indexSubcharts(charts, dependencies),
    problems: [...obtained.flatMap(({ lockProblem }) => lockProblem ?? []), ...stale],
  };
}

function markVersionsRead(charts: readonly FileSet[], reader: ChartFileReader): void {
  reader.markRead(charts.flatMap((files) => CHART_FILES.flatMap((name) => files.get(name) ?? [])));
}

/** Ten charts that each depend on the next ten times would make ten billion subcharts. */
function assertWithinLimits(totals: { charts: number; files: number }, where: string, manifest: TreeFile): void {
  if (totals.charts <= MAX_SUBCHARTS && totals.files <= MAX_FILES_IN_SOURCE) return;
  const charts = formatNumber(MAX_SUBCHARTS);
  const files = formatNumber(MAX_FILES_IN_SOURCE);
  throw uncheckableError(`The chart's dependencies come to over ${charts} subcharts or ${files} files, at ${where}.`, {
    file: getEditablePath(manifest),
    fix: "Look for a cycle, or for a dependency that is listed many times.",
  });
}

function indexSubcharts(charts: readonly Chart[], dependencies: readonly Dependency[]): Map<string, Chart> {
  const subcharts = new Map(charts.map((chart) => [chart.name, chart]));
  for (const dependency of dependencies) {
    const named = charts.filter(({ name }) => name === dependency.name);
    const chart = named.find(({ version }) => satisfies(version, dependency)) ?? named[0];
    if (chart) subcharts.set(dependency.alias || chart.name, chart);
  }
  return subcharts;
}

type Assemble = (folder: Folder) => Promise<Chart>;

/**
 * Helm checks only the names of the charts under `charts/`. Once one is missing, it also replaces those at a wrong
 * version.
 */
function selectDependenciesToObtain(
  dependencies: readonly Dependency[],
  vendored: ReadonlyMap<string, Chart>,
): Dependency[] {
  const listCopies = (name: string): Chart[] => [...vendored.values()].filter((chart) => chart.name === name);
  const missing = dependencies.filter(({ name }) => listCopies(name).length === 0);
  const outdated = dependencies.filter(
    (entry) =>
      missing.length > 0 &&
      entry.repository &&
      !listCopies(entry.name).some(({ version }) => satisfies(version, entry)),
  );
  return dependencies.filter(({ name }) => [...missing, ...outdated].some((entry) => entry.name === name));
}

/** The charts under `charts/`, by folder name. Archives are unpacked, so that their text can be checked. */
async function assembleVendoredCharts(
  { tree, path }: Folder,
  ownFiles: FileSet,
  assemble: Assemble,
  unpacker: Unpacker,
): Promise<Map<string, Chart>> {
  const found = await flatMapAsync([...ownFiles], async ([name, file]): Promise<[string, Chart][]> => {
    const [, folderName, archiveName] = /^charts\/(?:([^/_.][^/]*)\/Chart\.yaml|([^/_.][^/]*)\.tgz)$/.exec(name) ?? [];
    if (folderName) return [[folderName, await assemble({ tree, path: resolveInTree(path, `charts/${folderName}`) })]];
    return archiveName ? [[`${archiveName}-unpacked`, await assemble(await unpackArchive(file, unpacker))]] : [];
  });
  return new Map(found);
}

async function unpackArchive(file: TreeFile, unpacker: Unpacker): Promise<Folder> {
  const archive = file.origin ? `"$dir"/${quoteForShell(file.path)}` : quoteForShell(`./${file.path}`);
  const tree = await unpacker.unpack(await file.read(), {
    label: file.origin ? `${file.origin.label}/${file.path}` : file.path,
    fetch: [...(file.origin?.fetch ?? []), `tar -xzf ${archive} -C "$dir"`],
  });
  return { tree, path: tree.listFiles()[0]?.path.split("/")[0] ?? "" };
}

/** Gets a dependency that is not under `charts/`. One that is out of reach gets a placeholder. */
async function obtain(
  dependency: Dependency,
  parent: Folder,
  ownFiles: FileSet,
  { store }: DependencySupply,
  { assemble, reader }: { assemble: Assemble; reader: ChartFileReader },
): Promise<{ chart: Chart; lockProblem?: Problem }> {
  const { name, repository } = dependency;
  if (repository.startsWith("file://")) {
    const chart = await assemble({ tree: parent.tree, path: resolveInTree(parent.path, repository.slice(7)) });
    return { chart, lockProblem: (await readLockedVersion(dependency, ownFiles, reader, chart.version)).lockProblem };
  }
  const file = getEditablePath(dependency.file);
  if (repository === "") {
    throw renderError(`The dependency ${code(name)} is not in \`charts/\`, and names no repository.`, {
      file,
      fix: "Add the subchart, or give the dependency a `repository`.",
    });
  }
  const { version, lockProblem } = await readLockedVersion(dependency, ownFiles, reader);
  const packaged: PackagedChart = { name, version, repository };
  const leaveOut = (cause: string, fix?: string, outOfReach?: OutOfReach): { chart: Chart; lockProblem?: Problem } => {
    const message = `The objects of the dependency ${code(name)} ${code(version)} are left out. ${cause}`.trim();
    return {
      chart: createPlaceholderChart(packaged, { kind: "unknown", message, fix, file, outOfReach }),
      lockProblem,
    };
  };
  if (/^(@|alias:)/.test(repository)) {
    return leaveOut(
      `Only the machine that deploys knows what ${code(repository)} stands for.`,
      "Write the repository's address in its place.",
    );
  }
  if (!store) return leaveOut("");
  try {
    return { chart: await assemble(await store.open(packaged)), lockProblem };
  } catch (error) {
    const problem = getProblem(error);
    if (problem.kind === "unknown") return leaveOut(problem.message, problem.fix, problem.outOfReach);
    throw new ProblemError({ ...problem, ...(await locateDependency(dependency)) });
  }
}

function replaceWithPlaceholder({ name, version }: Chart): Chart {
  return createPlaceholderChart(
    { name, version, repository: "" },
    { kind: "unknown", message: `${code(name)} is left out.` },
  );
}
