import type { Config } from "../../../config/schema.ts";
import type { Target } from "../../../model/target.ts";
import { pairById, type TargetPair } from "../target-tree.ts";
import type { Inventory } from "./inventory.ts";
import { createStandaloneFinder, type StandaloneTarget } from "./targets.ts";

export interface StandalonePairs {
  pairs: TargetPair[];
  /** The files by which each target was found. */
  anchors: Map<Target | undefined, string[]>;
}

/** The function that it returns takes the paths that declared targets deploy. */
export function createStandalonePairFinder(
  base: Inventory,
  head: Inventory,
  config: Config,
): (claimedPaths: ReadonlySet<string>) => StandalonePairs {
  const findAtHead = createStandaloneFinder(head, base, config);
  const findAtBase = base === head ? findAtHead : createStandaloneFinder(base, head, config);
  const listTargets = (found: readonly StandaloneTarget[]): Target[] => found.map(({ target }) => target);
  return (claimedPaths) => {
    const current = findAtHead(claimedPaths);
    const old = base === head ? current : findAtBase(claimedPaths);
    return {
      pairs: pairById(listTargets(old), listTargets(current)),
      anchors: new Map([...old, ...current].map(({ target, anchors }) => [target, anchors])),
    };
  };
}

/** The pairs whose chart or kustomization no declared target deploys. */
export function selectUnclaimed({ pairs, anchors }: StandalonePairs, claimedPaths: ReadonlySet<string>): TargetPair[] {
  const isClaimed = (target: Target | undefined): boolean => claimedPaths.has(anchors.get(target)?.[0] ?? "");
  return pairs.filter(({ base, head }) => !isClaimed(base) && !isClaimed(head));
}
