import { unique } from "../../lib/collections.ts";
import { digest } from "../../lib/digest.ts";
import { readBuildId } from "../../lib/disk.ts";
import { readCached, writeCached } from "../../lib/disk-cache.ts";
import type { FileTree } from "../../model/files.ts";
import { hasSameSurroundings, recordSurroundings } from "../discovery/index/inputs.ts";
import type { Surroundings, TargetIndex } from "../discovery/index/target-index.ts";
import {
  type FoundGroups,
  type FoundServices,
  findServicesByGroup,
  type GroupServices,
  joinGroups,
} from "../services/find-services.ts";
import { createPinContext, createServiceContext } from "./pin-context.ts";
import type { ReviewTargets } from "./review-targets.ts";
import type { Workspace } from "./workspace.ts";

interface SavedOverview extends Surroundings {
  indexId: string;
  /** By path, the content ids of the files that differed from the index's. */
  editedIds: Map<string, string>;
  found: FoundGroups;
}

/**
 * Finds all services of head. While one index holds, the targets stay the same, so only the services that read an
 * edited file are looked at again.
 */
export async function findServiceOverview(
  workspace: Workspace,
  targets: ReviewTargets,
  repository: string,
): Promise<FoundServices> {
  const findAll = async (): Promise<FoundGroups> =>
    findServicesByGroup({}, repository, await createPinContext({ ...workspace, pairs: await targets.listPairs({}) }));
  const { index } = targets;
  if (!index) return joinGroups(await findAll());

  const { cacheFolder, shared, sides } = workspace;
  const key = digest("overview", readBuildId(), shared.git.formatSettings(), repository);
  const editedIds = listEditedIds(index, sides.head.tree);
  const saved = readCached<SavedOverview>(cacheFolder, key);
  const paths = unique([...(saved?.editedIds.keys() ?? []), ...editedIds.keys()]).filter(
    (path) => saved?.editedIds.get(path) !== editedIds.get(path),
  );
  const isUsable = saved?.indexId === index.id && (await hasSameSurroundings(saved, shared));
  const found = isUsable
    ? await updateGroups(saved.found, listReaderIds(index, paths), workspace, targets, repository)
    : await findAll();
  if ((!isUsable || paths.length > 0) && !shared.toolRunner.hasChanceOutcome) {
    for (const { spec } of isUsable ? saved.programs : []) await shared.toolRunner.useProgram(spec);
    const overview: SavedOverview = { ...(await recordSurroundings(shared)), indexId: index.id, editedIds, found };
    writeCached(cacheFolder, key, overview);
  }
  return joinGroups(found);
}

function listEditedIds({ inputs }: TargetIndex, tree: FileTree): Map<string, string> {
  const edited = tree.listFiles().filter(({ path, id }) => inputs.fileIds.get(path) !== id);
  return new Map(edited.map(({ path, id }) => [path, id]));
}

function listReaderIds({ declared, readers, standaloneReaders }: TargetIndex, paths: readonly string[]): Set<string> {
  return new Set(
    paths.flatMap((path) => [
      ...unique((readers.get(path) ?? []).map((position) => declared[position]?.id)),
      ...(standaloneReaders.get(path) ?? []),
    ]),
  );
}

async function updateGroups(
  found: FoundGroups,
  readerIds: ReadonlySet<string>,
  workspace: Workspace,
  targets: ReviewTargets,
  repository: string,
): Promise<FoundGroups> {
  const indexedIds = new Set(targets.outlines.map(({ id }) => id));
  const isOutdated = ({ targetIds, parentIds, isVolatile }: GroupServices): boolean =>
    [...targetIds, ...parentIds].some((id) => readerIds.has(id)) ||
    isVolatile ||
    // An overlay that another one includes is no target of the index, so its files are not known.
    targetIds.some((id) => !indexedIds.has(id));
  const outdated = found.groups.filter(isOutdated);
  if (outdated.length === 0) return found;
  const names = outdated.map(({ name }) => name);
  const query = { targetIds: outdated.flatMap(({ targetIds }) => targetIds), guessesKeys: found.isGuessed };
  const { groups } = await findServicesByGroup(
    query,
    repository,
    await createServiceContext(names, workspace, targets),
  );
  const byTarget = new Map(groups.map((group) => [group.targetIds[0], group]));
  return { ...found, groups: found.groups.map((group) => byTarget.get(group.targetIds[0]) ?? group) };
}
