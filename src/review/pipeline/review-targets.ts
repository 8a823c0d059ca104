import { listChangedFiles } from "../../git/changed-files.ts";
import { filterAsync, mapAsync, unique } from "../../lib/collections.ts";
import type { Deployment } from "../../model/review.ts";
import { getOutline, type TargetOutline } from "../../model/target.ts";
import { isAffected } from "../discovery/affected.ts";
import { type Declarations, dropClaimedTargets, followDeclarations } from "../discovery/discover.ts";
import { IndexedTargets } from "../discovery/index/indexed-targets.ts";
import { holdsForTree } from "../discovery/index/inputs.ts";
import type { TargetIndex } from "../discovery/index/target-index.ts";
import { addDeferredReleases, type TargetPair } from "../discovery/target-tree.ts";
import { warmUp } from "../discovery/warm-up.ts";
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
  /** An index that holds for both base and head, if there is one. */
  index?: TargetIndex | undefined;
}

/**
 * Takes the targets from an index: an earlier review's, or else a new one of head. Base is discovered too only if
 * the change may alter which targets there are.
 */
export async function findReviewTargets(workspace: Workspace): Promise<ReviewTargets> {
  const store = new IndexStore(workspace);
  const saved = await store.find();
  const fromSaved = saved && (await takeFromIndex(saved, workspace));
  if (fromSaved) return fromSaved;
  const { finished } = await warmUp(workspace.sides.head, workspace.shared);
  return discoverAnew(store, workspace, finished).finally(() => finished);
}

async function discoverAnew(
  store: IndexStore,
  workspace: Workspace,
  warmingUp: Promise<unknown>,
): Promise<ReviewTargets> {
  const { base, head } = workspace.sides;
  if (!(await store.mayIndex())) return discoverAll(workspace);
  const [ofHead] = await Promise.all([followDeclarations({ base: head, head }, workspace.shared), warmingUp]);
  const index = await store.create(ofHead);
  if (index) store.save(index);
  if (base === head) return { ...(await discoverAll(workspace, ofHead)), index };
  const fromIndex =
    index && (await holdsForTree(index.inputs, base.tree, workspace.shared))
      ? await takeFromIndex(index, workspace)
      : undefined;
  return fromIndex ?? discoverAll(workspace);
}

async function takeFromIndex(index: TargetIndex, { sides, shared }: Workspace): Promise<ReviewTargets | undefined> {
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
    index,
  };
}

async function discoverAll({ sides, shared }: Workspace, known?: Declarations): Promise<ReviewTargets> {
  const found = known ?? (await followDeclarations(sides, shared));
  const { pairs, affected } = await dropClaimedTargets(found, sides);
  const counts = await mapAsync(unique(pairs.map(({ deferred }) => deferred)), ({ count }) => count());
  return {
    affected,
    pairs,
    listPairs: (search) => addDeferredReleases(pairs, search),
    outlines: unique(pairs.flatMap(({ base, head }) => [head, base])).map(getOutline),
    count: counts.reduce((sum, count) => sum + count, pairs.length),
    deployments: listDeployments(unique(pairs.map(({ head }) => head)), shared.git),
  };
}
