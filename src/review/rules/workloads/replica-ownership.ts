import { groupBy } from "../../../lib/collections.ts";
import { getValue, isSameValue } from "../../../lib/json.ts";
import type { FieldPattern, IgnoredFields, Target } from "../../../model/target.ts";
import { isAffected } from "../affected.ts";
import type { RuleContext, TargetResource } from "../rule.ts";

export const SCALABLE_KINDS: readonly string[] = [
  "Deployment",
  "StatefulSet",
  "ReplicaSet",
  "Rollout",
  "DeploymentConfig",
];
export const REPLICAS = ["spec", "replicas"];

/** Whether the deployer writes a count over the cluster's. A count of 0 switches a HorizontalPodAutoscaler off. */
export function enforcesReplicas({ target, resource }: TargetResource): boolean {
  const replicas = getValue(resource.body, ...REPLICAS);
  if (!SCALABLE_KINDS.includes(resource.kind) || typeof replicas !== "number" || replicas === 0) return false;
  return (
    !target.ignoredDrift?.some(({ selects, fields }) => selects(resource) && fields.some(coversReplicas)) &&
    listIgnoreSettings({ target, resource }).every(
      ({ stillApplied, isInstanceWide }) => stillApplied && !isInstanceWide,
    )
  );
}

export function listIgnoreSettings({ target, resource }: TargetResource): IgnoredFields[] {
  return (target.ignoredFields ?? []).filter((setting) => setting.selects(resource) && ignoresReplicas(setting));
}

function ignoresReplicas({ fields, managers }: IgnoredFields): boolean {
  // Scaling makes the controller manager the field's manager, also under KEDA, which works through an autoscaler.
  return fields.some(coversReplicas) || managers.includes("kube-controller-manager");
}

function coversReplicas(pattern: FieldPattern): boolean {
  return pattern.every((step, depth) => step === REPLICAS[depth]);
}

/**
 * By their parent's id, the targets that ignored `replicas` at base and whose declaration changes. Such an edit changes
 * no render, so the targets are not among the affected ones.
 */
export function groupRedeclaredTargets(
  context: RuleContext,
): Map<string | undefined, { base: Target; head: Target }[]> {
  const ignoring = context.base.listedTargets.filter(
    ({ ignoredFields = [], ignoredDrift = [] }) =>
      ignoredFields.some(ignoresReplicas) ||
      ignoredDrift.some(({ fields }) => fields.some((pattern) => pattern.length > 0 && coversReplicas(pattern))),
  );
  const byId = new Map(ignoring.map((target) => [target.id, target]));
  const redeclared = context.head.listedTargets.flatMap((head) => {
    const base = byId.get(head.id);
    const isEdited = base && !isSameValue(base.declaration?.body.spec, head.declaration?.body.spec);
    return isEdited && !isAffected(head, context) ? [{ base, head }] : [];
  });
  return groupBy(redeclared, ({ head }) => head.parent?.id);
}
