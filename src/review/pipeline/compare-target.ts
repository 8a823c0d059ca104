import { unique } from "../../lib/collections.ts";
import { getMissingSubchart, hasNewBlindSpot, isMinor, listOneSidedParts, type Problem } from "../../lib/errors.ts";
import type { JsonObject } from "../../lib/json.ts";
import { getEditablePath, type TreeFile } from "../../model/files.ts";
import { isSkippedOnInstall } from "../../model/policy.ts";
import type { Resource } from "../../model/resource.ts";
import type { TargetStatus } from "../../model/review.ts";
import type { Target } from "../../model/target.ts";
import { compareObjects, type ObjectChange } from "../diff/compare.ts";
import { compareStable, type RenderedTwice } from "../diff/unstable.ts";
import type { TargetPair } from "../discovery/target-tree.ts";
import type { Rendering } from "../rules/rule.ts";
import { compareWithCapabilities } from "./capabilities.ts";
import type { RenderVariant, TargetComparison } from "./comparison.ts";
import { compareUnrenderedInputs } from "./input-changes.ts";
import type { DefaultRender, RevisionRenderer, Sides } from "./revision-renderer.ts";

/** Renders one target at base and at head, and lists the objects that differ. */
export async function compareTarget(pair: TargetPair, sides: Sides): Promise<TargetComparison> {
  const target = (pair.head ?? pair.base) as Target;
  const [base, head] = await Promise.all([renderMain(sides.base, pair.base), renderMain(sides.head, pair.head)]);
  const stable = new Set<JsonObject>();
  const { changes, ...rest } = await compareWithCapabilities(base, head, (...variants) =>
    compareVariants(variants, stable),
  );
  return {
    ...rest,
    target,
    changes,
    inputs: await compareUnrenderedInputs(rest.base, rest.head, sides),
    status: getStatus(rest.base, rest.head, changes),
    changedFiles: listChangedPaths(
      pair.base ? await sides.base.listFiles(pair.base) : [],
      pair.head ? await sides.head.listFiles(pair.head) : [],
      sides,
    ),
  };
}

async function renderMain(
  side: RevisionRenderer,
  target: Target | undefined,
): Promise<(RenderVariant & DefaultRender) | undefined> {
  if (!target) return undefined;
  const render = await side.renderDefault(target);
  return { ...render, side, apiVersions: render.served };
}

/**
 * The changes, without random values and without objects that only seem added or removed because a part is unseen.
 * `stable` gathers the target's objects that two renders of head gave alike, and which need no such test again.
 */
async function compareVariants(
  variants: [RenderVariant | undefined, RenderVariant | undefined],
  stable: Set<JsonObject>,
): Promise<ObjectChange[]> {
  // A deployer applies nothing of a target that fails.
  if (isBroken(variants[1]?.rendering)) return [];
  const [base, head] = await Promise.all([
    omitSameSubcharts(variants[0], variants[1]),
    omitSameSubcharts(variants[1], variants[0]),
  ]);
  let changes = compareObjects(base?.rendering.resources ?? [], head?.rendering.resources ?? [], head?.side.differ);
  const isStable = ({ action, resource }: ObjectChange): boolean => action === "changed" && stable.has(resource.body);
  if (base && head && !changes.every(isStable) && (await head.side.getHints(head.rendering.target)).varies) {
    const current = await renderAgain(head);
    // The parser gives the same object for the same text.
    const repeated = new Set(current.again.map(({ body }) => body));
    for (const { body } of current.first) if (repeated.has(body)) stable.add(body);
    // A value is dropped only if it varies on both sides, so base need not be rendered again if head is stable.
    if (compareObjects(current.first, current.again).length > 0)
      changes = compareStable(await renderAgain(base), current, head.side.differ);
  }
  // A target that comes or goes as a whole neither creates nor deletes the CRDs that it skips.
  const onlySide = base && head ? undefined : (base ?? head);
  const hasBlindSpot = hasNewBlindSpot(base?.rendering.problems ?? [], head?.rendering.problems ?? []);
  return changes.filter(({ action, resource }) => {
    if (onlySide && isSkippedOnInstall(onlySide.rendering.target, resource)) return false;
    if (action === "removed" && hasBlindSpot) return false;
    if (action === "added") return !mayHide(base, resource) && !mayBeInOmittedPart(base, head, resource);
    if (action === "removed") return !mayHide(head, resource) && !mayBeInOmittedPart(head, base, resource);
    return true;
  });
}

/** Whether the object may be absent from a render only because its source or its file could not be rendered. */
function mayHide(variant: RenderVariant | undefined, resource: Resource): boolean {
  return (variant?.rendering.problems ?? []).some(({ fatal, sourceIndex, file }) =>
    fatal ? sourceIndex === resource.sourceIndex : file !== undefined && file === getEditablePath(resource.file),
  );
}

/** Whether the object may come from a part of a kustomization that only this side is built without. */
function mayBeInOmittedPart(
  side: RenderVariant | undefined,
  other: RenderVariant | undefined,
  resource: Resource,
): boolean {
  return listOneSidedParts(side?.rendering.problems ?? [], other?.rendering.problems ?? []).some(
    ({ scope, sourceIndex }) =>
      scope?.unseen === "part" &&
      sourceIndex === resource.sourceIndex &&
      (scope.kinds?.includes(resource.kind) ?? true),
  );
}

/** Renders again without the subcharts that only the other side lacks, or all their objects would look changed. */
async function omitSameSubcharts(
  variant: RenderVariant | undefined,
  other: RenderVariant | undefined,
): Promise<RenderVariant | undefined> {
  const listMissingSubcharts = (side: RenderVariant | undefined): string[] =>
    unique((side?.rendering.problems ?? []).map(getMissingSubchart));
  const without = listMissingSubcharts(other).filter((name) => !listMissingSubcharts(variant).includes(name));
  if (!variant || without.length === 0) return variant;
  return {
    ...variant,
    without,
    rendering: await variant.side.render(variant.rendering.target, { apiVersions: variant.apiVersions, without }),
  };
}

async function renderAgain({ side, rendering, apiVersions, without }: RenderVariant): Promise<RenderedTwice> {
  const again = await side.render(rendering.target, { apiVersions, without, repeat: true });
  return { first: rendering.resources, again: again.resources };
}

function isBroken(rendering: Rendering | undefined): boolean {
  return rendering?.problems.some(({ fatal, kind }) => fatal && kind === "broken") ?? false;
}

function getStatus(base: Rendering | undefined, head: Rendering | undefined, changes: ObjectChange[]): TargetStatus {
  if (isBroken(head)) return "failed";
  if (!head) return "removed";
  // The key of an omitted part covers all its inputs, so an equal key proves that the part is unchanged.
  const isUntouchedPart = ({ scope }: Problem): boolean =>
    scope?.unseen === "part" &&
    [base, head].every((side) => side?.problems.some(({ fingerprint }) => fingerprint === scope.key));
  const incomplete = [...(base?.problems ?? []), ...head.problems].some(
    (problem) => problem.fatal || !(isMinor(problem) || isUntouchedPart(problem)),
  );
  if (changes.length === 0 && incomplete) return "not-checked";
  if (!base) return "added";
  return changes.length > 0 ? "changed" : "unchanged";
}

function listChangedPaths(base: readonly TreeFile[], head: readonly TreeFile[], sides: Sides): string[] {
  const [old, current] = [base, head].map(
    (files) => new Map(files.filter(getEditablePath).map(({ path, id }) => [path, id])),
  );
  // A file that only one side reads may be the same in both trees.
  const differs = (path: string): boolean =>
    (old?.get(path) ?? sides.base.getFileId(path)) !== (current?.get(path) ?? sides.head.getFileId(path));
  return unique([...head, ...base].map(getEditablePath)).filter(differs);
}
