import { isObject, type Json, type JsonObject } from "../../../lib/json.ts";
import { isSameCluster } from "../../../model/cluster.ts";
import { getApiGroup, type Resource } from "../../../model/resource.ts";
import { isAffected } from "../affected.ts";
import type { ClusterComparison } from "../cluster/compare-clusters.ts";
import type { RuleContext } from "../rule.ts";
import { renderTargets } from "./lookups.ts";
import { isInScope, listUnmet, readLabels, type Selector } from "./selectors.ts";

/** Built-in groups, and custom ones whose objects make no pods beside those that a render shows. */
const MAKES_NO_PODS = /^[a-z]*$|\.k8s\.io$|\.fluxcd\.io$|^(cert-manager|external-secrets|traefik)\.io$/;

/**
 * Whether an operator may make what the selector is after: a custom resource carries labels that match, or has one of
 * `names`. Operators label their pods with the name of the custom resource.
 */
export async function mayMatchOperatorPods(
  selector: Selector,
  names: readonly string[],
  cluster: ClusterComparison,
  context: RuleContext,
): Promise<boolean> {
  const values = selector.requirements.flatMap((requirement) => requirement.values.slice(0, 1));
  const objects = await renderTargets(
    context,
    { isNear: (holder) => isSameCluster(holder.cluster, cluster.id) },
    async (target) => {
      const isElsewhere = target.namespace !== undefined && !isInScope(selector, target);
      if (isElsewhere || !isSameCluster(target.cluster, cluster.id)) return false;
      if (isAffected(target, context)) return true;
      for (const name of names) if (await context.head.mentions(target, name)) return true;
      for (const value of values) if (!(await context.head.mentions(target, value))) return false;
      return values.length > 0;
    },
  );
  return objects.some(
    ({ resource }) =>
      isInScope(selector, resource) &&
      mayMakePods(resource) &&
      (names.includes(resource.name) ||
        listLabelMaps(resource.body.spec).some((labels) => listUnmet(selector, labels).length === 0)),
  );
}

function mayMakePods(resource: Resource): boolean {
  const isKnown = readLabels(resource) !== undefined || /(Service|Pod)Monitor$/.test(resource.kind);
  return !isKnown && !MAKES_NO_PODS.test(getApiGroup(resource.apiVersion));
}

/** Every map under a key such as `labels` or `podLabels`. A `matchLabels` only selects. */
function listLabelMaps(value: Json | undefined): JsonObject[] {
  if (Array.isArray(value)) return value.flatMap(listLabelMaps);
  if (!isObject(value)) return [];
  return Object.entries(value).flatMap(([key, item]) =>
    isObject(item) && /(?<!match)labels$/i.test(key) ? [item] : listLabelMaps(item),
  );
}
