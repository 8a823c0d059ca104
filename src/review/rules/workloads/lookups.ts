import { filterAsync, flatMapAsync } from "../../../lib/collections.ts";
import { getIdentity } from "../../../model/resource.ts";
import type { Target } from "../../../model/target.ts";
import { isAffected } from "../affected.ts";
import { listObjects } from "../cluster/cluster-index.ts";
import type { ClusterComparison } from "../cluster/compare-clusters.ts";
import type { RuleContext, TargetResource, TargetSearch } from "../rule.ts";

/** The same object at base, whichever target deployed it. Undefined if the object is new to the cluster. */
export function findAtBase(
  object: TargetResource,
  cluster: ClusterComparison,
  context: RuleContext,
): TargetResource | undefined {
  if (!isAffected(object.target, context)) return object;
  const { kind, name, namespace } = object.resource;
  return cluster.base
    .findAffected({ kinds: [kind], name, namespace })
    .find(({ resource }) => getIdentity(resource) === getIdentity(object.resource));
}

/** The objects of the targets at head that `accepts` picks, for a search that kind and namespace cannot narrow. */
export async function renderTargets(
  context: RuleContext,
  search: TargetSearch,
  accepts: (target: Target) => Promise<boolean>,
): Promise<TargetResource[]> {
  const targets = await filterAsync(await context.head.listTargets(search), accepts);
  return flatMapAsync(targets, async (target) => listObjects(await context.head.render(target)));
}
