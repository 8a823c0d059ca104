import minVersion from "semver/ranges/min-version.js";
import validRange from "semver/ranges/valid.js";
import { flatMapAsync } from "../../model/collections.ts";
import { broken, type Problem } from "../../model/errors.ts";
import { describeFile, editablePath, type FileSet, type TreeFile } from "../../model/files.ts";
import { type Json, listAt, textAt, valueAt } from "../../model/json.ts";
import type { Folder } from "../../model/target.ts";
import { code, shellWord } from "../../model/words.ts";
import { unpackArchive } from "../../sources/archive.ts";
import { memoryFile } from "../../sources/snapshot.ts";
import { confinedPath } from "../../system/paths.ts";
import { readDocuments } from "../../yaml/file.ts";
import { yamlText } from "../../yaml/print.ts";

const MAX_DEPTH = 10;
export const STAND_IN_TEMPLATE = "templates/leadline-stand-in.yaml";

/** A chart with its dependencies in place and unpacked, as `helm dependency build` would leave it. */
export interface Chart {
  name: string;
  files: FileSet;
  /** By the name that Helm prints for them, which is the alias where there is one. */
  subcharts: ReadonlyMap<string, Chart>;
  /** Set on an empty chart that stands in for a dependency out of reach. */
  standsInFor?: Problem;
}

interface Dependency {
  name: string;
  alias: string | undefined;
  version: string;
  repository: string;
}

/** Throws a `ProblemError`. */
export async function assembleChart(folder: Folder, depth = 0): Promise<Chart> {
  const { tree, path } = folder;
  const own = tree.filesIn(path, { recurse: true });
  const manifest = own.get("Chart.yaml");
  const where = describeFile({ path: path || ".", origin: tree.origin });
  if (!manifest) throw broken(`${where} has no \`Chart.yaml\`.`, { fix: "Add one, or correct the path." });
  if (depth > MAX_DEPTH) {
    throw broken(`The dependencies of ${where} form a cycle.`, { file: editablePath(manifest), fix: "Remove one." });
  }
  const [metadata] = await readDocuments(manifest);
  const legacy = own.get("requirements.yaml");
  const dependencies = [metadata, ...(legacy ? await readDocuments(legacy) : [])].flatMap(dependenciesIn);

  const placed = await vendoredCharts(folder, own, depth);
  // Subcharts come back in below, with their own archives unpacked.
  const isReplaced = (name: string): boolean =>
    /^charts\/[^/]+\.tgz$/.test(name) || placed.has(/^charts\/([^/]+)\//.exec(name)?.[1] ?? "");
  const files = new Map([...own].filter(([name]) => !isReplaced(name)));
  for (const [index, dependency] of dependencies.entries()) {
    if ([...placed.values()].some((chart) => chart.name === dependency.name)) continue;
    placed.set(`dependency-${index}`, await obtain(dependency, folder, manifest, depth));
  }
  const subcharts = new Map<string, Chart>();
  for (const [folderName, chart] of placed) {
    for (const [name, file] of chart.files) files.set(`charts/${folderName}/${name}`, file);
    subcharts.set(chart.name, chart);
    for (const { name, alias } of dependencies) if (alias && name === chart.name) subcharts.set(alias, chart);
  }
  return { name: String(valueAt(metadata, "name") ?? ""), files, subcharts };
}

function dependenciesIn(metadata: Json | undefined): Dependency[] {
  return listAt(metadata, "dependencies").map((entry) => ({
    name: textAt(entry, "name") ?? "",
    alias: textAt(entry, "alias"),
    version: String(valueAt(entry, "version") ?? "*"),
    repository: textAt(entry, "repository")?.trim() ?? "",
  }));
}

/** The charts under `charts/`, by folder name. Archives are unpacked, so that their text can be checked. */
async function vendoredCharts({ tree, path }: Folder, own: FileSet, depth: number): Promise<Map<string, Chart>> {
  const found = await flatMapAsync([...own], async ([name, file]): Promise<[string, Chart][]> => {
    const [, folderName, archiveName] = /^charts\/(?:([^/_.][^/]*)\/Chart\.yaml|([^/_.][^/]*)\.tgz)$/.exec(name) ?? [];
    if (folderName) {
      return [[folderName, await assembleChart({ tree, path: confinedPath(path, `charts/${folderName}`) }, depth + 1)]];
    }
    if (!archiveName) return [];
    return [[`${archiveName}-unpacked`, await assembleChart(await archiveFolder(file), depth + 1)]];
  });
  return new Map(found);
}

async function archiveFolder(file: TreeFile): Promise<Folder> {
  const archive = file.origin ? `"$dir"/${shellWord(file.path)}` : shellWord(`./${file.path}`);
  const tree = await unpackArchive(await file.read(), {
    label: file.origin ? `${file.origin.label}/${file.path}` : file.path,
    fetch: [...(file.origin?.fetch ?? []), `tar -xzf ${archive} -C "$dir"`],
  });
  return { tree, path: tree.files()[0]?.path.split("/")[0] ?? "" };
}

async function obtain(dependency: Dependency, parent: Folder, manifest: TreeFile, depth: number): Promise<Chart> {
  const { name, version, repository } = dependency;
  if (repository.startsWith("file://")) {
    return assembleChart({ tree: parent.tree, path: confinedPath(parent.path, repository.slice(7)) }, depth + 1);
  }
  const file = editablePath(manifest);
  if (repository === "") {
    throw broken(`The dependency ${code(name)} is not in \`charts/\`, and names no repository.`, {
      file,
      fix: "Add the subchart, or give the dependency a `repository`.",
    });
  }
  return standIn(dependency, {
    kind: "unknown",
    message: `The dependency ${code(name)} ${code(version)} of ${code(repository)} is not in git, so its objects are left out.`,
    fix: "Commit it under `charts/` to have it reviewed.",
    file,
  });
}

/** It prints a digest of its values, which tells whether it is switched on and whether the change touches it. */
function standIn({ name, version, repository }: Dependency, problem: Problem): Chart {
  const exact = (validRange(version) && minVersion(version)?.version) || "0.0.0";
  const texts = {
    "Chart.yaml": yamlText({ apiVersion: "v2", name, version: exact, description: `${repository} ${version}` }),
    [STAND_IN_TEMPLATE]: "# {{ list .Chart.Description .Values | toJson | sha256sum }}\n",
  };
  const files = new Map(
    Object.entries(texts).map(([path, text]) => [path, memoryFile(path, text, { label: name, fetch: [] })]),
  );
  return { name, files, subcharts: new Map(), standsInFor: problem };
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

export function standInsOf(chart: Chart): Problem[] {
  return chart.standsInFor ? [chart.standsInFor] : [...new Set(chart.subcharts.values())].flatMap(standInsOf);
}
