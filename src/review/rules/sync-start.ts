import { formatJson, isSameValue } from "../../lib/json.ts";
import { isSameCluster } from "../../model/cluster.ts";
import { isSkippedOnInstall, listHookEvents } from "../../model/policy.ts";
import { CRD_KIND, type Resource } from "../../model/resource.ts";
import type { NoSyncReason } from "../../model/review.ts";
import type { Target } from "../../model/target.ts";
import type { ObjectChange } from "../diff/compare.ts";
import { findIgnoreSetting } from "../diff/ignored.ts";
import { isSerious } from "./comparison.ts";
import type { Comparison, Rendering } from "./rule.ts";

/** Why an automated sync does not start for this change. Undefined if it starts, may start, or is not automated. */
export function findNoSyncReason({ base, head, changes }: Comparison): NoSyncReason | undefined {
  if (!head || changes.length === 0) return undefined;
  const { target } = head;
  if (!target.policy.syncsOnMerge || !target.policy.syncsOnlyIfOutOfSync) return undefined;
  // A part that was not rendered may hold the difference that starts a sync.
  const problems = [...(base?.problems ?? []), ...head.problems];
  if (problems.some(isSerious)) return undefined;
  if (base && !isSameSetup(base.target, target)) return undefined;
  const reasons = changes.map((change) => explainInertChange(change, target));
  if (!reasons.includes(undefined)) return reasons.includes("hooks") ? "hooks" : reasons[0];
  return isRefusedAsEmpty(head) ? "emptied" : undefined;
}

/** Whether the target changes only through its declaration, and a parent that waits for someone must apply that first. */
export function waitsForParent(
  { base, head, changedFiles }: Comparison,
  affectedById: ReadonlyMap<string, Comparison>,
): boolean {
  const { declaration, parent } = head?.target ?? {};
  const parentComparison = parent && affectedById.get(parent.id);
  if (!declaration || !parent || parent.guess || !parentComparison) return false;
  if (base) {
    const hasOwnEdits = changedFiles.some((path) => !parentComparison.changedFiles.includes(path));
    if (hasOwnEdits || isSameValue(base.target.declaration?.body, declaration.body)) return false;
  }
  return !parent.policy.syncsOnMerge || waitsForParent(parentComparison, affectedById);
}

/** Whether automated sync refuses the render, because it would prune every object. */
export function isRefusedAsEmpty({ target, resources }: Rendering): boolean {
  if (!target.policy.refusesEmpty) return false;
  return resources.every((resource) => isHook(resource, target) || isSkippedOnInstall(target, resource));
}

/** A new cluster, new namespace labels or newly automated syncing can start a sync by themselves. */
function isSameSetup(before: Target, after: Target): boolean {
  return (
    before.policy.syncsOnMerge &&
    isSameCluster(before.cluster, after.cluster) &&
    formatJson(before.namespaceSetup?.labels) === formatJson(after.namespaceSetup?.labels)
  );
}

export function isHook({ body }: Resource, { policy }: Target): boolean {
  return listHookEvents(policy, body).some((event) => event !== "crd-install");
}

/** Why one change starts no sync. Undefined if it starts one. */
function explainInertChange(change: ObjectChange, target: Target): NoSyncReason | undefined {
  const { action, resource, before, after, fields } = change;
  if ([before, after].every((side) => !side || isHook(side, target))) return "hooks";
  if (action === "removed") {
    const isTracked = !resource.fromCrds && resource.kind !== CRD_KIND;
    return target.policy.prunes && isTracked ? undefined : "not-pruned";
  }
  if (isSkippedOnInstall(target, resource)) return "ignored";
  return action === "changed" && fields.every((field) => findIgnoreSetting(target, change, field))
    ? "ignored"
    : undefined;
}
