import { hasCause } from "../../lib/errors.ts";
import { dirname, listParentFolders } from "../../lib/paths.ts";
import { isSeldomDeployedFolder } from "../../model/not-deployed.ts";
import type { Target } from "../../model/target.ts";
import type { RuleContext, SourceProblem } from "./rule.ts";

/** A folder that is meant to be included: `base` or `lib` at any depth, unless overlays lie below it. */
const LIBRARY_FOLDER = /(^|\/)_?(bases?|libs?|library|common|shared)(\/|$)(?!(.*\/)?overlays?(\/|$))/i;

function declaresDeployments({ outlines, omitsReleases }: RuleContext): boolean {
  return omitsReleases || outlines.some(({ parentId, cluster }) => parentId || cluster.kind === "helmfile");
}

/** The ids of the targets that declare others. */
export function listParentIds({ outlines }: RuleContext): Set<string | undefined> {
  return new Set(outlines.map(({ parentId }) => parentId));
}

function listKustomizationFolders({ head }: RuleContext): Set<string> {
  const files = head.tree.listFiles().filter(({ path }) => /(^|\/)(kustomization\.ya?ml|Kustomization)$/.test(path));
  return new Set(files.map(({ path }) => dirname(path)));
}

/** A guess that the settings do not confirm, and that declares no other target. */
function isUnreached(target: Target, context: RuleContext): boolean {
  return target.guess === "files" && context.config.roots.length === 0 && !context.once(listParentIds).has(target.id);
}

/** Whether a target is loose manifests, or a base that no overlay includes, and may well be deployed nowhere. */
export function isDoubtful(target: Target, context: RuleContext): boolean {
  const [source] = target.sources;
  if (!isUnreached(target, context)) return false;
  if (source?.type === "kustomize") return LIBRARY_FOLDER.test(source.folder.path) && context.once(declaresDeployments);
  if (source?.type !== "directory") return false;
  const [path = ""] = [...source.files.values()].map((file) => file.path);
  const isBelowKustomization = listParentFolders(path).some(
    (folder) => folder !== "" && context.once(listKustomizationFolders).has(folder),
  );
  return context.once(declaresDeployments) || isBelowKustomization || isSeldomDeployedFolder(dirname(path));
}

/** Whether a kustomization that has never built may be a part for others to include, and not a deployment. */
export function mayNotBuildAlone(target: Target, problem: SourceProblem, context: RuleContext): boolean {
  const [source] = target.sources;
  if (source?.type !== "kustomize" || !isUnreached(target, context) || hasCause(problem, "file-malformed"))
    return false;
  return LIBRARY_FOLDER.test(source.folder.path) || context.once(declaresDeployments);
}

/** Whether a chart refuses a Kubernetes version that is only leadline's default. */
export function refusesAssumedVersion(target: Target, problem: SourceProblem, context: RuleContext): boolean {
  return /chart requires kubeVersion/.test(problem.message) && context.head.getClusterProfile(target).isVersionAssumed;
}
