import type { Config } from "../../../config/schema.ts";
import { unique } from "../../../lib/collections.ts";
import type { Target } from "../../../model/target.ts";
import { pairById, type TargetPair } from "../target-tree.ts";
import type { Inventory } from "./inventory.ts";
import { type ClaimedPaths, createStandaloneFinder, type StandaloneTarget } from "./targets.ts";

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
): (claimedPaths: ClaimedPaths) => StandalonePairs {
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

/** The standalone pairs that no declared target deploys. `roots` are all of them as they were followed. */
export function listUnclaimed(
  findPairs: (claimedPaths: ClaimedPaths) => StandalonePairs,
  claimedPaths: ClaimedPaths,
  roots: readonly TargetPair[],
): TargetPair[] {
  const { pairs, anchors } = findPairs(claimedPaths);
  const isClaimed = (target: Target | undefined): boolean => claimedPaths.has(anchors.get(target)?.[0] ?? "");
  const followed = new Map(roots.map((root) => [(root.head ?? root.base)?.id, root]));
  return pairs
    .filter(({ base, head }) => !isClaimed(base) && !isClaimed(head))
    .map((pair) => {
      const root = followed.get((pair.head ?? pair.base)?.id);
      if (!root || (root.head === pair.head && root.base === pair.base)) return root ?? pair;
      // A folder of manifests is a new target, without its claimed files, and is in the cluster that its root joined.
      for (const target of unique([pair.base, pair.head]))
        target.cluster = ((root.head ?? root.base) as Target).cluster;
      return pair;
    });
}
