import {
  ENFORCE_LABEL,
  readSecurityPolicy,
  SECURITY_LEVELS,
  type SecurityPolicy,
} from "../../../kubernetes/pod-admission/pod-security.ts";
import { LIMITING_KINDS } from "../../../kubernetes/pod-admission/resource-limits.ts";
import { groupBy, unique } from "../../../lib/collections.ts";
import { getObject, type PathSegment } from "../../../lib/json.ts";
import { isSameCluster } from "../../../model/cluster.ts";
import { getIdentity } from "../../../model/resource.ts";
import type { Target } from "../../../model/target.ts";
import type { Lookup } from "../cluster/cluster-index.ts";
import type { ClusterComparison } from "../cluster/compare-clusters.ts";
import { isNamespace } from "../namespaces/creators.ts";
import type { RuleContext, TargetResource } from "../rule.ts";

/** A Pod Security level, with the object that sets it: a Namespace, or an Application that manages one. */
export interface Enforcement extends TargetResource {
  policy: SecurityPolicy;
  at: PathSegment[];
}

/** The level that git enforces on a namespace. Where targets disagree, it is the most lenient one. */
export async function findEnforcement(
  namespace: string,
  side: "base" | "head",
  cluster: ClusterComparison,
  context: RuleContext,
): Promise<Enforcement | undefined> {
  const { objects } = await cluster[side].find({ kinds: ["Namespace"], name: namespace, mentioning: namespace });
  const rendered = objects.filter(({ resource }) => isNamespace(resource));
  // A Namespace that an Application renders overrides its own `managedNamespaceMetadata`.
  const applications = await context[side].listTargets({
    isNear: (target) =>
      target.deployer === "argocd" && target.namespace === namespace && isSameCluster(target.cluster, cluster.id),
  });
  const managing = applications.filter(
    (target) =>
      target.namespace === namespace &&
      isSameCluster(target.cluster, cluster.id) &&
      !rendered.some((object) => object.target.id === target.id),
  );
  const rank = ({ policy }: Enforcement): number => SECURITY_LEVELS.indexOf(policy.level);
  const all = unique([...rendered.map(readRenderedEnforcement), ...managing.map(readManagedEnforcement)]);
  return all.sort((a, b) => rank(a) - rank(b))[0];
}

export function readRenderedEnforcement(object: TargetResource): Enforcement | undefined {
  const policy = readSecurityPolicy(getObject(object.resource.body, "metadata", "labels"));
  return policy && { ...object, policy, at: ["metadata", "labels", ENFORCE_LABEL] };
}

/** Argo CD applies `managedNamespaceMetadata` only with `CreateNamespace=true`. */
export function readManagedEnforcement({ parent, declaration, namespaceSetup }: Target): Enforcement | undefined {
  if (!parent || !declaration || !namespaceSetup?.creates || !namespaceSetup.labels) return undefined;
  const policy = readSecurityPolicy(namespaceSetup.labels.values);
  return policy && { target: parent, resource: declaration, policy, at: [...namespaceSetup.labels.at, ENFORCE_LABEL] };
}

/**
 * The LimitRanges and ResourceQuotas of a namespace. Most namespaces have none, so downloaded charts are searched, for
 * a LimitRange that supplies defaults, only once the repository's own files have shown one of the two.
 */
export async function findLimiters(
  namespace: string,
  side: "base" | "head",
  cluster: ClusterComparison,
): Promise<Lookup> {
  const isLimiter = ({ resource }: TargetResource): boolean =>
    resource.apiVersion === "v1" && resource.namespace === namespace;
  const written = await cluster[side].find({ kinds: LIMITING_KINDS, mentioning: namespace });
  if (!written.objects.some(isLimiter)) return { objects: [], unseen: [] };
  const { objects, unseen } = await cluster[side].find({ kinds: LIMITING_KINDS, namespace });
  const copies = groupBy([...written.objects, ...objects].filter(isLimiter), ({ resource }) => getIdentity(resource));
  return { objects: [...copies.values()].map(([first]) => first), unseen };
}
