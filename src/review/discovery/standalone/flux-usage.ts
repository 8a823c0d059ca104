import { flatMapAsync, groupBy, mapAsync } from "../../../lib/collections.ts";
import { getString } from "../../../lib/json.ts";
import { dirname, listParentFolders } from "../../../lib/paths.ts";
import type { FileTree, TreeFile } from "../../../model/files.ts";
import type { RenderServices } from "../../render/services.ts";

/** A folder that nothing declares, and that is taken to be Flux's. */
export interface FluxFolder {
  /** It holds no object that syncs other folders, so it is no root. */
  isOverlay: boolean;
  /** A Flux Kustomization that is not its own names this folder, or one above it. */
  isSynced?: boolean;
  hasRemoteBases: boolean;
}

const SYNCING_KINDS: readonly string[] = ["Kustomization", "FluxInstance", "ResourceSet"];
const FLUX_KINDS: readonly string[] = [...SYNCING_KINDS, "HelmRelease"];

/**
 * The folders that hold Flux objects and, in a repository that has such objects, the kustomizations that list files
 * outside their folder, as only Flux allows. Nothing is rendered to find out.
 */
export async function findFluxFolders(
  tree: FileTree,
  kustomizations: readonly TreeFile[],
  manifests: readonly TreeFile[],
  { reader, scanner, parser }: Pick<RenderServices, "reader" | "scanner" | "parser">,
): Promise<Map<string, FluxFolder>> {
  const fluxFiles = await scanner.filter(
    manifests,
    ({ kinds, namesFluxApi }) => namesFluxApi === true && kinds.some((kind) => FLUX_KINDS.includes(kind)),
  );
  if (fluxFiles.length === 0) return new Map();
  const syncing = await scanner.filter(fluxFiles, ({ kinds }) => kinds.some((kind) => SYNCING_KINDS.includes(kind)));
  const folders = new Map<string, FluxFolder>(
    syncing.map(({ path }) => [dirname(path), { isOverlay: false, hasRemoteBases: false }]),
  );
  const syncs = await flatMapAsync(syncing, async (file) =>
    (await parser.parseSavedObjects(file)).flatMap((body) => {
      const folder = body.kind === "Kustomization" ? getString(body, "spec", "path") : undefined;
      return folder ? [{ file, folder: folder.replace(/^\.?\/|\/$/g, "") }] : [];
    }),
  );
  const syncsByFolder = groupBy(syncs, ({ folder }) => folder);
  const [fluxPaths, syncingPaths] = [listPaths(fluxFiles), listPaths(syncing)];
  await mapAsync(kustomizations, async ({ path }) => {
    const { files, leavesFolder, importers } = await reader.readClosure({ tree, path: dirname(path) });
    const listed = [...files.keys()];
    if (!leavesFolder && !listed.some((one) => fluxPaths.has(one))) return;
    const isSynced = listParentFolders(path).some((folder) =>
      syncsByFolder.get(folder)?.some(({ file }) => !files.has(file.path)),
    );
    const hasRemoteBases = importers.some(({ remotes }) => remotes.length > 0);
    folders.set(dirname(path), { isOverlay: !listed.some((one) => syncingPaths.has(one)), isSynced, hasRemoteBases });
  });
  return folders;
}

function listPaths(files: readonly TreeFile[]): Set<string> {
  return new Set(files.map(({ path }) => path));
}
