import type { ObjectChange } from "../diff/compare.ts";
import { type Difference, sameValue } from "../diff/fields.ts";
import { isHiddenAsIgnored } from "../diff/ignored.ts";
import type { Masker } from "../diff/mask.ts";
import { isNoise, restartsPods } from "../diff/noise.ts";
import { groupBy, unique } from "../model/collections.ts";
import { editablePath, type TreeFile } from "../model/files.ts";
import { identityOf } from "../model/resource.ts";
import type { Change, Finding, TargetReview } from "../model/review.ts";
import type { Source } from "../model/target.ts";
import type { Compared } from "./compare-target.ts";

/** Turns comparisons into the plain, masked data of a review. */
export function summariseTargets(
  affected: readonly Compared[],
  findings: readonly Finding[],
  masker: Masker,
): TargetReview[] {
  const moved = movedBetweenTargets(affected);
  const unblamed = new Set(findings.filter(({ rule }) => rule === "not-checked").map(({ targetId }) => targetId));
  for (const { rule, severity, targetId } of findings) {
    if (rule === "render-failed" || severity === "error") unblamed.delete(targetId);
  }
  return affected.map(({ target, base, status, changes: all, capabilities, needsApis, changedFiles }) => {
    const changes = all.filter((change) => !moved.has(change));
    const plain = (change: ObjectChange, apis: string[]): Change =>
      plainChange(change, apis, masker, (field) => isHiddenAsIgnored(base?.target, target, change, field));
    return {
      id: target.id,
      name: target.name,
      deployer: target.deployer,
      guessed: target.guess !== undefined,
      environment: target.environment,
      status:
        status === "failed" && unblamed.has(target.id)
          ? "not-checked"
          : status === "changed" && changes.length === 0
            ? "unchanged"
            : status,
      changes: changes.map((change) => plain(change, needsApis.get(change) ?? [])),
      possibleChanges: capabilities.flatMap(({ known, other, apis }) =>
        !known && other && !all.includes(other) ? [plain(other, apis)] : [],
      ),
      changedFiles,
      valuesFiles: unique(target.sources.flatMap(valuesOf).map(editablePath)),
    };
  });
}

function valuesOf(source: Source): TreeFile[] {
  return source.type === "helm" ? source.values : source.type === "unrenderable" ? source.files : [];
}

/** An object that passes unchanged from one target to another in the same cluster is no change. */
function movedBetweenTargets(affected: readonly Compared[]): Set<ObjectChange> {
  const comings = affected.flatMap(({ target, base, changes }) =>
    changes
      .filter(({ action }) => action !== "changed")
      .map((change) => ({ change, cluster: change.action === "removed" ? base?.target.cluster : target.cluster })),
  );
  const moved = new Set<ObjectChange>();
  for (const group of groupBy(comings, ({ change, cluster }) => `${cluster} ${identityOf(change.resource)}`).values()) {
    const [removed, added] = ["removed", "added"].map(
      (action) => group.find(({ change }) => change.action === action)?.change,
    );
    if (removed && added && sameValue(removed.resource.body, added.resource.body)) moved.add(removed).add(added);
  }
  return moved;
}

function plainChange(
  change: ObjectChange,
  needsApis: string[],
  masker: Masker,
  isIgnored: (field: Difference) => boolean,
): Change {
  const { action, resource } = change;
  const { apiVersion, kind, namespace, name, fromCrds } = resource;
  const fields = change.fields.map((field) => ({
    ...masker.field(field, change),
    noise: isNoise(kind, field.at) || isIgnored(field),
  }));
  return {
    action,
    apiVersion,
    kind,
    namespace: namespace && masker.text(namespace),
    name: masker.text(name),
    fromCrds,
    needsApis,
    noise: action === "changed" && fields.every(({ noise }) => noise),
    restarts: change.fields.some((field) => restartsPods(kind, field.at) && !isIgnored(field)),
    fields,
    ...(action === "added" && { object: masker.value(resource.body) }),
  };
}

export function maskFinding(finding: Finding, { text }: Masker): Finding {
  const { headline, message, fix, details, suggestion } = finding;
  // Masked, it would commit the mask.
  const holdsSecret = suggestion && [suggestion.before, suggestion.after].some((line) => text(line) !== line);
  return {
    ...finding,
    headline: text(headline),
    message: text(message),
    fix: text(fix),
    details: details?.map(text),
    suggestion: holdsSecret ? undefined : suggestion,
  };
}
