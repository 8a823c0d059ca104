import { formatJson } from "../../lib/json.ts";
import { hasNewKubeContext } from "../../model/cluster.ts";
import type { Target } from "../../model/target.ts";
import type { Revisions } from "./revision.ts";
import type { TargetPair } from "./target-tree.ts";

/** Whether the change can alter what the target deploys, or how. Only affected targets are rendered and compared. */
export async function isAffected({ base, head }: TargetPair, sides: Revisions): Promise<boolean> {
  if (!base || !head) return true;
  if ((await sides.base.getRenderKey(base)) !== (await sides.head.getRenderKey(head))) return true;
  // Unchanged objects may be too large for a client-side apply.
  if (base.policy.appliesWithoutAnnotation && !head.policy.appliesWithoutAnnotation) return true;
  if (hasNewKubeContext(base.cluster, head.cluster)) return true;
  if (getSetupKey(base) !== getSetupKey(head)) return true;
  // A CRD added elsewhere can switch a template on.
  const [baseCrds, headCrds] = await Promise.all([sides.base.getCrdsKey(), sides.head.getCrdsKey()]);
  if (baseCrds === headCrds) return false;
  return String(await sides.base.findRepositoryApis(base)) !== String(await sides.head.findRepositoryApis(head));
}

/** The settings that change what a deploy does even where the rendered objects stay the same. */
function getSetupKey({ installation, namespaceSetup: setup }: Target): string {
  return formatJson([installation?.storageNamespace, setup?.labels && [setup.creates, setup.labels.values]]);
}
