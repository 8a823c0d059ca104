import { unique } from "../../lib/collections.ts";
import { digest } from "../../lib/digest.ts";
import { readBuildId } from "../../lib/disk.ts";
import { readCached, writeCached } from "../../lib/disk-cache.ts";
import type { FileTree } from "../../model/files.ts";
import type { TargetIndex } from "../discovery/index/target-index.ts";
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

interface SavedOverview {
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
  const update = async ({ found, editedIds: before }: SavedOverview): Promise<FoundGroups> => {
    const paths = unique([...before.keys(), ...editedIds.keys()]).filter(
      (path) => before.get(path) !== editedIds.get(path),
    );
    return paths.length > 0 ? updateGroups(found, listReaderIds(index, paths), workspace, targets, repository) : found;
  };
  const found = await (saved?.indexId === index.id ? update(saved) : findAll());
  // A render may depend on a download, which can fail one time and not the next.
  if (found !== saved?.found && !found.isProbed)
    writeCached(cacheFolder, key, { indexId: index.id, editedIds, found } satisfies SavedOverview);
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
  // An overlay that another one includes is no target of the index, so its files are not known.
  const isOutdated = ({ targetIds, parentIds }: GroupServices): boolean =>
    targetIds.some((id) => readerIds.has(id) || !indexedIds.has(id)) || parentIds.some((id) => readerIds.has(id));
  const outdated = found.groups.filter(isOutdated);
  if (outdated.length === 0) return { ...found };
  const names = outdated.map(({ name }) => name);
  const query = { targetIds: outdated.flatMap(({ targetIds }) => targetIds), guessesKeys: true };
  const { groups } = await findServicesByGroup(
    query,
    repository,
    await createServiceContext(names, workspace, targets),
  );
  const byTarget = new Map(groups.map((group) => [group.targetIds[0], group]));
  return { ...found, groups: found.groups.map((group) => byTarget.get(group.targetIds[0]) ?? group) };
}
