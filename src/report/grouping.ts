import { groupBy, unique } from "../lib/collections.ts";
import { formatJson } from "../lib/json.ts";
import { formatUnicodeEscape } from "../lib/text.ts";
import { isProduction } from "../model/environment.ts";
import type { Change, TargetReview } from "../model/review.ts";

/** Fewer similar changes than this are each shown with their own values. */
const MIN_SIMILAR_TO_MERGE = 4;

export interface TargetChange {
  target: TargetReview;
  change: Change;
  /** It happens only on a cluster with undeclared APIs. */
  possible: boolean;
}

/** One change, in every place where it happens. */
export interface SharedChange {
  entries: [TargetChange, ...TargetChange[]];
  /** The entries differ only in each target's own names, so the first represents all. */
  byOwnNames: boolean;
}

/** The changes that one set of targets has in common. */
export interface ChangeGroup {
  /** Production first. */
  targets: TargetReview[];
  shared: SharedChange[];
}

/** Noise is counted, not listed, unless it restarts pods. */
export function isListed(change: Change): boolean {
  return !change.noise || change.restarts;
}

/** Shows an object whose name only has a new hash as one changed object, not as one removed and one added. */
export function mergeRenamedObjects(changes: readonly Change[]): Change[] {
  return changes.filter(({ superseded }) => !superseded).map((change) => change.asEdit ?? change);
}

/** Groups equal changes by the targets that share them. The widest group comes first, and the exceptions follow. */
export function groupChanges(targets: readonly TargetReview[]): ChangeGroup[] {
  const ordered = targets.toSorted((a, b) => rankTarget(a) - rankTarget(b));
  const entries = ordered.flatMap((target): TargetChange[] => [
    ...mergeRenamedObjects(target.changes)
      .filter(isListed)
      .map((change) => ({ target, change, possible: false })),
    ...target.possibleChanges.map((change) => ({ target, change, possible: true })),
  ]);
  const similar = groupBy(entries, (entry) => maskOwnNames(getSignature(entry), entry));
  const shared = [...similar.values()].flatMap(mergeSimilarChanges);
  const merged = [...groupBy(shared, (item) => `${item.byOwnNames} ${getSignature(item.entries[0])}`).values()].map(
    ([first, ...rest]): SharedChange => ({
      ...first,
      entries: [...first.entries, ...rest.flatMap((item) => item.entries)],
    }),
  );
  const getTargetIds = (item: SharedChange): string =>
    excludeVariants(listTargets(item.entries))
      .map(({ id }) => id)
      .sort()
      .join("\n");
  return [...groupBy(merged, getTargetIds).values()]
    .map((group) => ({
      targets: listTargets(group.flatMap((item) => item.entries)).sort((a, b) => rankTarget(a) - rankTarget(b)),
      shared: group,
    }))
    .sort(
      (a, b) =>
        rankTestsLast(a) - rankTestsLast(b) ||
        countMainTargets(b) - countMainTargets(a) ||
        rankTarget(a.targets[0]) - rankTarget(b.targets[0]),
    );
}

/** Changes that differ only in their targets' names become one, if there are many. */
function mergeSimilarChanges(similar: SharedChange["entries"]): SharedChange[] {
  const exact = [...groupBy(similar, getSignature).values()];
  if (exact.length >= MIN_SIMILAR_TO_MERGE && listTargets(similar).length >= MIN_SIMILAR_TO_MERGE)
    return [{ entries: similar, byOwnNames: true }];
  return exact.map((entries) => ({ entries, byOwnNames: false }));
}

/** Production first, and a chart's `ci/` variants last. */
export function rankTarget(target: TargetReview | undefined): number {
  if (target?.variant) return 2;
  return isProduction(target?.environment) ? 0 : 1;
}

function countMainTargets({ targets }: ChangeGroup): number {
  return targets.filter(({ variant }) => !variant).length;
}

function rankTestsLast(group: ChangeGroup): number {
  return Number(countMainTargets(group) === 0);
}

function listTargets(entries: readonly TargetChange[]): TargetReview[] {
  return unique(entries.map(({ target }) => target));
}

/** A changed object's name is left out: the row lists the names. */
function getSignature({ change, possible }: TargetChange): string {
  const { action, kind, name, fromCrds, needsApis, restarts, object, fate, crd } = change;
  const fields = change.fields.filter(({ noise }) => !noise);
  return formatJson([
    action,
    kind,
    action === "changed" && !crd ? "" : name,
    fromCrds,
    needsApis,
    restarts,
    fate,
    possible,
    fields,
    object,
  ]);
}

function maskOwnNames(text: string, { target, change }: TargetChange): string {
  const names = unique([change.name, change.namespace, target.name, target.environment, ...(target.ownNames ?? [])]);
  const pattern = names
    .filter((name) => name && text.includes(name))
    .sort((a, b) => b.length - a.length)
    .map((name) => name.replace(/[^\w-]/g, formatUnicodeEscape));
  return pattern.length > 0
    ? text.replace(new RegExp(`(?<![A-Za-z0-9])(${pattern.join("|")})(?![A-Za-z0-9])`, "g"), "\0")
    : text;
}

/** Without a chart's `ci/` variants, unless there is nothing else. */
export function excludeVariants(targets: readonly TargetReview[]): readonly TargetReview[] {
  const main = targets.filter(({ variant }) => !variant);
  return main.length > 0 ? main : targets;
}
