import type { JsonObject } from "../../model/json.ts";
import { identityOf, type Resource } from "../../model/resource.ts";
import { objectsInCluster } from "../objects/neighbours.ts";
import type { Comparison, RuleContext } from "../rule.ts";

/** The CRD of that name as the target's cluster has it before the merge. Unless it was seen, git tells. */
export async function currentCrd(
  crd: Resource,
  { target, base }: Comparison,
  context: RuleContext,
): Promise<JsonObject | undefined> {
  const { facts } = context.head.clusterOf(target);
  const seen = facts ? await facts.crd(crd.name) : null;
  if (seen !== null) return seen;
  const own = base?.resources.findLast((resource) => identityOf(resource) === identityOf(crd));
  return (own ?? (await objectsInCluster(context, "base", target.cluster, crd))[0]?.resource)?.body;
}
