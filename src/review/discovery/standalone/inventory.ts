import type { Config } from "../../../config/schema.ts";
import { filterAsync, mapAsync } from "../../../lib/collections.ts";
import { ignoreProblem } from "../../../lib/errors.ts";
import { getString, type Json } from "../../../lib/json.ts";
import { basename, dirname, listParentFolders } from "../../../lib/paths.ts";
import type { FileTree, TreeFile } from "../../../model/files.ts";
import { KUSTOMIZATION_FILES } from "../../render/kustomize/closure.ts";
import { getRole } from "../../render/kustomize/kustomization-file.ts";
import type { RenderServices } from "../../render/services.ts";
import { DECLARING_KINDS } from "../deployers.ts";
import { createCandidateMatcher, createNamedFileMatcher } from "./candidates.ts";
import { type FluxFolder, findFluxFolders } from "./flux-usage.ts";
import { isNonManifest } from "./non-manifests.ts";

/** The files of one revision that could be deployed by themselves. */
export interface Inventory {
  tree: FileTree;
  /** Without subcharts and library charts. The name is missing where `Chart.yaml` cannot be read. */
  charts: { folder: string; name: string | undefined }[];
  /** Without Components. */
  kustomizations: TreeFile[];
  /** The paths that some kustomization reads, other than its own file. */
  included: Set<string>;
  /** A symlink is listed under its own path. */
  manifests: TreeFile[];
  /** The manifests that may declare targets. */
  declaring: Set<string>;
  /** The folders that are taken to be Flux's. */
  fluxFolders: Map<string, FluxFolder>;
  /** The files that may be manifests, and are too large or missing. */
  unreadable: TreeFile[];
}

const TOOL_FOLDER = /(^|\/)(\.github|\.gitlab|\.gitea|node_modules)\//;
/** Loose manifests here are samples. Deeper in the repository, `docs` may be an application. */
const SAMPLES_FOLDER = /^(docs?|documentation|e2e)\//i;
const IN_HELM_FOLDER = /(templates|crds|charts|ci|tests)\//;
const HELM_FOLDER = /^(templates|crds|charts|ci|tests)\//;

/** Sorts a revision's files into charts, kustomizations and loose manifests. */
export async function takeInventory(
  tree: FileTree,
  config: Config,
  services: Pick<RenderServices, "reader" | "scanner" | "parser" | "parseCache">,
  among: readonly TreeFile[] = tree.listFiles(),
): Promise<Inventory> {
  const { reader, scanner, parseCache } = services;
  const isCandidate = createCandidateMatcher(config, tree);
  const all = among.filter(({ path }) => !TOOL_FOLDER.test(path));
  const chartFolders = new Set(
    all.filter(({ path }) => basename(path) === "Chart.yaml").map(({ path }) => dirname(path)),
  );
  const listOwningCharts = (path: string): string[] =>
    chartFolders.size === 0 ? [] : listParentFolders(path).filter((folder) => chartFolders.has(folder));
  const isReadByHelm = (path: string): boolean =>
    IN_HELM_FOLDER.test(path) &&
    listOwningCharts(path).some((folder) => HELM_FOLDER.test(path.slice(folder === "" ? 0 : folder.length + 1)));
  const files = all.filter(({ path }) => !isReadByHelm(path));
  const readFirstDocument = (file: TreeFile): Promise<Json | undefined> =>
    reader.readDocuments(file).then(([document]) => document, ignoreProblem);

  const charts: Inventory["charts"] = [];
  const included = new Set<string>();
  const chartFiles = files.filter(({ path }) => basename(path) === "Chart.yaml" && isCandidate(path));
  const chartDocuments = await mapAsync(chartFiles, (file) => reader.readChartFile(file).catch(ignoreProblem));
  for (const [index, file] of chartFiles.entries()) {
    const metadata = chartDocuments[index];
    if (getString(metadata, "type") !== "library")
      charts.push({ folder: dirname(file.path), name: getString(metadata, "name") });
  }
  const builds = files.filter(({ path }) => KUSTOMIZATION_FILES.includes(basename(path)) && isCandidate(path));
  const roles = await mapAsync(builds, (file) =>
    reader.readKustomization(file).then(
      ({ role }) => role,
      async (error) => ignoreProblem(error) ?? getRole(await readFirstDocument(file)),
    ),
  );
  const realBuilds = new Set(builds.filter((_file, index) => roles[index] !== "flux-object"));
  await mapAsync([...realBuilds], async (file) => {
    const closure = await reader.readClosure({ tree, path: dirname(file.path) });
    for (const { path } of closure.files.values()) if (path !== file.path) included.add(path);
  });
  const kustomizations = builds.filter((_file, index) => roles[index] === "kustomization");

  const links = [...tree.listLinks()]
    .filter(([path]) => !TOOL_FOLDER.test(path) && !isReadByHelm(path))
    .map(([path, file]): TreeFile => ({ ...file, path }));
  // A file whose name starts with a dot holds some tool's settings, however much it looks like a manifest.
  const candidates = [...files, ...links].filter(
    (file) => /^[^.].*\.(ya?ml|json)$/i.test(basename(file.path)) && !realBuilds.has(file) && isCandidate(file.path),
  );
  const declaring = new Set<string>();
  const unreadable: TreeFile[] = [];
  const lookalikes = await scanner.filter(candidates, (hints, file) => {
    // Any other file inside a chart is data for that chart, unless the chart is the whole repository.
    const isOutsideCharts = (): boolean => listOwningCharts(file.path).every((folder) => folder === "");
    if (hints.unreadable && isOutsideCharts()) unreadable.push(file);
    if (!hints.manifest) return false;
    if (hints.kinds.some((kind) => DECLARING_KINDS.includes(kind))) declaring.add(file.path);
    return declaring.has(file.path) || isOutsideCharts();
  });
  const isNamed = createNamedFileMatcher(config, tree);
  const buildFolders = new Set([...realBuilds].map(({ path }) => dirname(path)));
  const isSample = (path: string): boolean => config.roots.length === 0 && SAMPLES_FOLDER.test(path);
  const doubtful = lookalikes.filter(({ path }) => !included.has(path) && !isNamed(path));
  const nonManifests = new Set(
    await filterAsync(doubtful, async (file) => isSample(file.path) || isNonManifest(file, buildFolders, parseCache)),
  );
  const manifests = lookalikes.filter((file) => !nonManifests.has(file));
  const fluxFolders = await findFluxFolders(
    tree,
    kustomizations.filter(({ path }) => !included.has(path)),
    manifests,
    services,
  );
  return { tree, fluxFolders, charts, kustomizations, included, manifests, declaring, unreadable };
}
