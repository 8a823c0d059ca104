import { listChangedFiles } from "../../git/changed-files.ts";
import { filterAsync, mapAsync, unique } from "../../lib/collections.ts";
import type { Deployment } from "../../model/review.ts";
import { getOutline, type TargetOutline } from "../../model/target.ts";
import { isAffected } from "../discovery/affected.ts";
import { dropClaimedTargets, followDeclarations } from "../discovery/discover.ts";
import { IndexedTargets } from "../discovery/index/indexed-targets.ts";
import { addDeferredReleases, type TargetPair } from "../discovery/target-tree.ts";
import type { TargetSearch } from "../rules/rule.ts";
import { listDeployments } from "./deployments.ts";
import { IndexStore } from "./index-store.ts";
import type { Workspace } from "./workspace.ts";

/** The targets of a review. Those that the change cannot reach are listed only if a rule asks for them. */
export interface ReviewTargets {
  affected: TargetPair[];
  /** The affected targets, those above them, the standalone ones, and perhaps others. */
  pairs: readonly TargetPair[];
  /** `pairs`, and all others that may fit the search. */
  listPairs(search: TargetSearch): Promise<readonly TargetPair[]>;
  /** Of every target at base or at head, but for the HelmReleases that the change cannot reach. */
  outlines: readonly TargetOutline[];
  /** How many targets there are, those HelmReleases included. */
  count: number;
  /** Of the targets in `outlines`. */
  deployments: Deployment[];
  /** Saves what discovery found, for the next review. */
  saveIndex(): Promise<void>;
}

/** Takes the targets from the index of an earlier review if that still holds, and else discovers them. */
export async function findReviewTargets(workspace: Workspace): Promise<ReviewTargets> {
  const store = new IndexStore(workspace);
  return (await takeFromIndex(store, workspace)) ?? discoverAll(store, workspace);
}

async function takeFromIndex(store: IndexStore, workspace: Workspace): Promise<ReviewTargets | undefined> {
  const { sides, shared } = workspace;
  const index = await store.find();
  if (!index) return undefined;
  const targets = new IndexedTargets(index, sides, shared);
  const readers = await targets.listReaders(listChangedFiles(sides.base.tree, sides.head.tree).map(({ path }) => path));
  if (!readers) return undefined;
  for (const { spec } of index.inputs.programs) await shared.toolRunner.useProgram(spec);
  return {
    affected: await filterAsync(readers, (pair) => isAffected(pair, sides)),
    pairs: await targets.listPairs(),
    listPairs: (search) => targets.listPairs(search),
    outlines: targets.outlines,
    count: targets.outlines.length,
    deployments: [
      ...listDeployments(unique(targets.standalone.map(({ head }) => head)), shared.git),
      ...index.deployments,
    ],
    saveIndex: async () => {},
  };
}

async function discoverAll(store: IndexStore, { sides, shared }: Workspace): Promise<ReviewTargets> {
  const found = await followDeclarations(sides, shared);
  // With no base, a whole repository is being checked, and no review of a change is likely to follow.
  const saveIndex = sides.base.tree.listFiles().length > 0 ? await store.prepare(found) : async () => {};
  const { pairs, affected } = await dropClaimedTargets(found, sides);
  const counts = await mapAsync(unique(pairs.map(({ deferred }) => deferred)), ({ count }) => count());
  return {
    affected,
    pairs,
    listPairs: (search) => addDeferredReleases(pairs, search),
    outlines: unique(pairs.flatMap(({ base, head }) => [head, base])).map(getOutline),
    count: counts.reduce((sum, count) => sum + count, pairs.length),
    deployments: listDeployments(unique(pairs.map(({ head }) => head)), shared.git),
    saveIndex,
  };
}
