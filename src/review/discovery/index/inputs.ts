import { mapAsync } from "../../../lib/collections.ts";
import { ignoreProblem } from "../../../lib/errors.ts";
import { formatJson } from "../../../lib/json.ts";
import { basename } from "../../../lib/paths.ts";
import type { FileTree, TreeFile } from "../../../model/files.ts";
import { CRD_KIND } from "../../../model/resource.ts";
import { readDeclaredKinds } from "../../render/helm/declared-kinds.ts";
import { KUSTOMIZATION_FILES } from "../../render/kustomize/closure.ts";
import type { DeployerServices } from "../deployer.ts";
import { readPathsAbove } from "../helmfile/possible-inputs.ts";
import { readManifestForm } from "../standalone/non-manifests.ts";
import type { DiscoveryInputs } from "./target-index.ts";

/** Comparing the traits of more files than this takes longer than discovery. */
const MAX_EDITED_FILES = 300;

/** All that this review has read so far. Undefined if the tree cannot tell, or if chance had a part in a render. */
export async function recordInputs(tree: FileTree, services: DeployerServices): Promise<DiscoveryInputs | undefined> {
  const { parseCache, toolRunner, git } = services;
  const read = tree.listReadIds?.();
  if (!read || toolRunner.hasChanceOutcome) return undefined;
  return {
    readIds: new Set([...read, ...parseCache.readIds, ...toolRunner.listInputIds()]),
    programs: toolRunner.listSpecsUsed(),
    fileIds: new Map(tree.listFiles().map(({ path, id }) => [path, id])),
    pointers: formatJson([...tree.listPointers()]),
    lookups: await git.listLookups(),
  };
}

/** The files of `tree` that differ from then. Undefined if any was added or removed, or if discovery read one of them. */
export function listEditedFiles(
  { fileIds, readIds, pointers }: DiscoveryInputs,
  tree: FileTree,
): TreeFile[] | undefined {
  const files = tree.listFiles();
  if (files.length !== fileIds.size || formatJson([...tree.listPointers()]) !== pointers) return undefined;
  const edited = files.filter(({ path, id }) => fileIds.get(path) !== id);
  const wasUnread = ({ path }: TreeFile): boolean => fileIds.has(path) && !readIds.has(fileIds.get(path) ?? "");
  return edited.length <= MAX_EDITED_FILES && edited.every(wasUnread) ? edited : undefined;
}

/** Whether the edits leave alone all that discovery knows of those files. */
export async function keepsTraits(
  edited: readonly TreeFile[],
  { fileIds }: DiscoveryInputs,
  services: DeployerServices,
): Promise<boolean> {
  const answers = await mapAsync(edited, async (file) => {
    const old = services.git.openOwnBlob(file.path, fileIds.get(file.path) ?? "");
    const [before, after] = await Promise.all([describeTraits(old, services), describeTraits(file, services)]);
    return before !== undefined && before === after;
  });
  return !answers.includes(false);
}

/** Whether the programs and the other repositories are as they were. */
export async function hasSameSurroundings(
  { programs, lookups }: DiscoveryInputs,
  { toolRunner, git }: DeployerServices,
): Promise<boolean> {
  for (const { spec, version } of programs) if ((await toolRunner.findVersion(spec)) !== version) return false;
  return !(await Promise.all(lookups.map((lookup) => git.givesSame(lookup)))).includes(false);
}

/** All that discovery learns of a file through `ParseCache.getTrait`. Undefined where more than that may matter. */
async function describeTraits(
  file: TreeFile,
  { scanner, reader, parseCache }: DeployerServices,
): Promise<string | undefined> {
  const describe = async (): Promise<string | undefined> => {
    const hints = await scanner.getHints(file);
    // A CRD can switch on a template of any target.
    if (hints.unreadable || hints.kinds.includes(CRD_KIND)) return undefined;
    const traits = [
      hints,
      await scanner.combineHints([file]),
      await readDeclaredKinds(file, parseCache),
      await readPathsAbove(file, parseCache),
    ];
    if (!KUSTOMIZATION_FILES.includes(basename(file.path)))
      return formatJson([traits, hints.manifest && (await readManifestForm(file, parseCache))]);
    const { fields: _, ...outline } = await reader.readKustomization(file);
    // Its `helmCharts` are planned from its fields.
    return outline.hasCharts ? undefined : formatJson([traits, outline, await readManifestForm(file, parseCache)]);
  };
  return describe().catch(ignoreProblem);
}
