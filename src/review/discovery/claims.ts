import { filterAsync, flatMapAsync, unique } from "../../lib/collections.ts";
import { getEditablePath } from "../../model/files.ts";
import type { Target } from "../../model/target.ts";
import { DECLARING_KINDS } from "./deployers.ts";
import type { Revision, Revisions } from "./revision.ts";
import { SIDE_NAMES, type TargetPair } from "./target-tree.ts";

/**
 * The paths that a declared target deploys. A target that fails to render at both base and head claims none. That is
 * tested only for a target that may declare others, and so is rendered anyway.
 */
export async function listClaimedPaths(pair: TargetPair, sides: Revisions): Promise<string[]> {
  const present = listPresent(pair, sides);
  const declaring = await filterAsync(present, ({ side, target }) => side.mayRender(target, DECLARING_KINDS));
  if (declaring.length > 0 && !pair.deferred && !(await hasWorkingSide(pair, sides))) return [];
  const plans = await flatMapAsync(present, ({ side, target }) => side.getPlans(target));
  const paths = new Set<string | undefined>();
  for (const { claims } of plans) for (const file of claims) paths.add(getEditablePath(file));
  return unique(paths);
}

/** Whether any source of the target renders, at base or at head. */
export async function hasWorkingSide(pair: TargetPair, sides: Revisions): Promise<boolean> {
  const working = await filterAsync(listPresent(pair, sides), async ({ side, target }) => {
    const { problems } = (await side.renderDefault(target)).rendering;
    return problems.filter(({ fatal }) => fatal).length < target.sources.length;
  });
  return working.length > 0;
}

function listPresent(pair: TargetPair, sides: Revisions): { side: Revision; target: Target }[] {
  return unique(SIDE_NAMES.map((name) => pair[name] && { side: sides[name], target: pair[name] }));
}
