import { groupBy, mapAsync, unique } from "../../lib/collections.ts";
import { ignoreProblem } from "../../lib/errors.ts";
import { getValue, isSameValue } from "../../lib/json.ts";
import { joinPath } from "../../lib/paths.ts";
import { readSavedText } from "../../lib/yaml/file.ts";
import { getClusterKey } from "../../model/cluster.ts";
import { getEditablePath, type TreeFile } from "../../model/files.ts";
import { isSkippedOnInstall } from "../../model/policy.ts";
import { getIdentity, type Resource } from "../../model/resource.ts";
import type { Finding, SyncStep, TargetReview, TargetStatus } from "../../model/review.ts";
import type { Source, Target } from "../../model/target.ts";
import type { ObjectChange } from "../diff/compare.ts";
import type { Masker } from "../diff/mask.ts";
import { getSyncOrder } from "../discovery/argocd/sync-order.ts";
import { isSerious } from "../rules/comparison.ts";
import { findNoSyncReason, waitsForParent } from "../rules/sync-start.ts";
import type { TargetComparison } from "./comparison.ts";
import { maskInputChange } from "./input-changes.ts";
import { type Masking, maskChanges } from "./masked-change.ts";

const IMAGE_LIST = "argocd-image-updater.argoproj.io/image-list";

/** Turns comparisons into the plain, masked data of a review. */
export function summariseTargets(
  affected: readonly TargetComparison[],
  findings: readonly Finding[],
  masking: Masking,
): Promise<TargetReview[]> {
  const moved = findMovedObjects(affected);
  const byId = new Map(affected.map((comparison) => [comparison.target.id, comparison]));
  const unblamed = new Set(findings.filter(({ rule }) => rule === "not-checked").map(({ targetId }) => targetId));
  for (const { rule, severity, targetId } of findings) {
    if (rule === "render-failed" || severity === "error") unblamed.delete(targetId);
  }
  return mapAsync(affected, async (comparison): Promise<TargetReview> => {
    const { target, base, head, status, changes: all, capabilities, needsApis, changedFiles } = comparison;
    const changes = all.filter((change) => !moved.has(change));
    const possible = new Map(
      capabilities.flatMap(({ known, other, apis }) =>
        !known && other && !all.includes(other) ? [[other, apis] as const] : [],
      ),
    );
    const [before, after] = await Promise.all([readChartVersion(base?.target), readChartVersion(head?.target)]);
    return {
      id: target.id,
      name: target.name,
      deployer: target.deployer,
      guessed: target.guess !== undefined,
      environment: target.environment,
      status: adjustStatus(status, changes.length > 0, unblamed.has(target.id)),
      isPartial: head?.problems.some(isSerious),
      changes: maskChanges(changes, comparison, (change) => needsApis.get(change) ?? [], masking),
      possibleChanges: maskChanges([...possible.keys()], comparison, (change) => possible.get(change) ?? [], masking),
      inputChanges: comparison.inputs?.map((input) => maskInputChange(input, masking.masker)),
      changedFiles,
      valuesFiles: unique(target.sources.flatMap(listValuesFiles).map(getEditablePath)),
      hasImageUpdater: getValue(target.declaration?.body, "metadata", "annotations", IMAGE_LIST) ? true : undefined,
      variant: target.guess === "variant",
      syncsOnMerge: target.guess || !head ? undefined : target.policy.syncsOnMerge && !waitsForParent(comparison, byId),
      noSyncReason: findNoSyncReason(comparison),
      ownNames: target.sources.flatMap((source) => (source.type === "helm" ? [source.release] : [])),
      syncOrder:
        !base && head && target.declaration?.kind === "Application"
          ? maskSyncOrder(
              head.resources.filter((resource) => !isSkippedOnInstall(target, resource)),
              masking,
            )
          : undefined,
      chartVersions: before && after && before !== after ? { before, after } : undefined,
    };
  });
}

/** A failure that no rule blames on the change is only unchecked, and a target whose objects only moved is unchanged. */
function adjustStatus(status: TargetStatus, hasChanges: boolean, isUnblamed: boolean): TargetStatus {
  if (status === "failed" && isUnblamed) return "not-checked";
  if (status === "changed" && !hasChanges) return "unchanged";
  return status;
}

function maskSyncOrder(resources: readonly Resource[], { masker }: Masking): SyncStep[] {
  return getSyncOrder(resources).map((step) => ({ ...step, resources: step.resources.map(masker.maskName) }));
}

/** Undefined unless the target has exactly one chart. */
async function readChartVersion(target: Target | undefined): Promise<string | undefined> {
  const [chart, another] = (target?.sources ?? []).flatMap((source) => (source.type === "helm" ? [source.chart] : []));
  if (!chart || another) return undefined;
  if ("version" in chart) return chart.version;
  try {
    const file = chart.tree.getFile(joinPath(chart.path, "Chart.yaml"));
    return file && /^version: *["']?([\w.+-]+)/m.exec(await readSavedText(file))?.[1];
  } catch (error) {
    return ignoreProblem(error);
  }
}

/** The values files of a source. Any file of an unrenderable source may be one. */
export function listValuesFiles(source: Source): TreeFile[] {
  if (source.type === "helm") return source.values;
  return source.type === "unrenderable" ? source.files : [];
}

/** An object that passes unchanged from one target to another in the same cluster is no change. */
function findMovedObjects(affected: readonly TargetComparison[]): Set<ObjectChange> {
  const additionsAndRemovals = affected.flatMap(({ target, base, changes }) =>
    changes
      .filter(({ action }) => action !== "changed")
      .map((change) => ({ change, cluster: change.action === "removed" ? base?.target.cluster : target.cluster })),
  );
  const moved = new Set<ObjectChange>();
  const groups = groupBy(
    additionsAndRemovals,
    ({ change, cluster }) => `${cluster && getClusterKey(cluster)} ${getIdentity(change.resource)}`,
  );
  for (const group of groups.values()) {
    const [removed, added] = ["removed", "added"].map(
      (action) => group.find(({ change }) => change.action === action)?.change,
    );
    if (removed && added && isSameValue(removed.resource.body, added.resource.body)) moved.add(removed).add(added);
  }
  return moved;
}

export function maskFinding(finding: Finding, masker: Masker): Finding {
  const { headline, message, fix, details, suggestion, command } = finding;
  const { maskText: text } = masker;
  // A suggestion or command that holds a credential is dropped. Masked, it would commit or apply the mask.
  const holdsSecret = suggestion && [suggestion.before, suggestion.after].some((line) => masker.holdsCredential(line));
  return {
    ...finding,
    resource: finding.resource && masker.maskName(finding.resource),
    headline: text(headline),
    message: text(message),
    fix: text(fix),
    outOfReach: finding.outOfReach && {
      address: text(finding.outOfReach.address),
      reason: text(finding.outOfReach.reason),
    },
    details: details?.map(text),
    command: command && text(command) === command ? command : undefined,
    suggestion: holdsSecret ? undefined : suggestion,
  };
}
