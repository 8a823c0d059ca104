import { mapAsync } from "../../../lib/collections.ts";
import { formatJson } from "../../../lib/json.ts";
import type { FileTree, TreeFile } from "../../../model/files.ts";
import type { DeployerServices } from "../deployer.ts";
import type { DiscoveryInputs, Surroundings } from "./target-index.ts";
import { describeTraits } from "./traits.ts";

/** Comparing the traits of more files than this takes longer than discovery. */
const MAX_EDITED_FILES = 300;

/** All that this review has read so far. Undefined if the tree cannot tell, or if chance had a part in a render. */
export async function recordInputs(tree: FileTree, services: DeployerServices): Promise<DiscoveryInputs | undefined> {
  const { parseCache, toolRunner, git } = services;
  const read = tree.listReadIds?.();
  // Once this job has ended, the tree may be counting the reads of the next one.
  if (!read || git.isClosed || toolRunner.hasChanceOutcome) return undefined;
  return {
    readIds: new Set([...read, ...parseCache.readIds, ...toolRunner.listInputIds()]),
    fileIds: new Map(tree.listFiles().map(({ path, id }) => [path, id])),
    pointers: formatJson([...tree.listPointers()]),
    ...(await recordSurroundings(services)),
  };
}

export async function recordSurroundings({ toolRunner, git }: DeployerServices): Promise<Surroundings> {
  return { programs: toolRunner.listSpecsUsed(), lookups: await git.listLookups() };
}

/** The files of `tree` that differ from then. Undefined if any was added or removed, or if discovery read one of them. */
function listEditedFiles({ fileIds, readIds, pointers }: DiscoveryInputs, tree: FileTree): TreeFile[] | undefined {
  const files = tree.listFiles();
  if (files.length !== fileIds.size || formatJson([...tree.listPointers()]) !== pointers) return undefined;
  const edited = files.filter(({ path, id }) => fileIds.get(path) !== id);
  const wasUnread = ({ path }: TreeFile): boolean => fileIds.has(path) && !readIds.has(fileIds.get(path) ?? "");
  return edited.length <= MAX_EDITED_FILES && edited.every(wasUnread) ? edited : undefined;
}

/** Whether the tree differs from then only by edits that leave alone all that discovery knows of those files. */
export async function holdsForTree(
  inputs: DiscoveryInputs,
  tree: FileTree,
  services: DeployerServices,
): Promise<boolean> {
  const edited = listEditedFiles(inputs, tree);
  if (!edited) return false;
  const answers = await mapAsync(edited, async (file) => {
    const old = services.git.openOwnBlob(file.path, inputs.fileIds.get(file.path) ?? "");
    const [before, after] = await Promise.all([describeTraits(old, services), describeTraits(file, services)]);
    return before !== undefined && before === after;
  });
  return !answers.includes(false);
}

/** Whether the programs and the other repositories are as they were. */
export async function hasSameSurroundings(
  { programs, lookups }: Surroundings,
  { toolRunner, git }: DeployerServices,
): Promise<boolean> {
  for (const { spec, version } of programs) if ((await toolRunner.findVersion(spec)) !== version) return false;
  return !(await Promise.all(lookups.map((lookup) => git.givesSame(lookup)))).includes(false);
}
