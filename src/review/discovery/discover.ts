import type { Config } from "../../config/schema.ts";
import { filterAsync, flatMapAsync, getOrCreate, groupBy, mapAsync, unique } from "../../lib/collections.ts";
import { getClusterKey, isUnnamedCluster } from "../../model/cluster.ts";
import { getEditablePath } from "../../model/files.ts";
import type { Target } from "../../model/target.ts";
import { isAffected } from "./affected.ts";
import { pairMovedFolders } from "./argocd/applicationset/moved-folders.ts";
import { joinLocalClusters } from "./argocd/instances.ts";
import { hasWorkingSide, listClaimedPaths } from "./claims.ts";
import { findDormantRoots, isPhantom } from "./dormant.ts";
import type { DiscoveryDependencies, Revision, Revisions } from "./revision.ts";
import { type Root, selectRoots } from "./roots.ts";
import { type Inventory, takeInventory } from "./standalone/inventory.ts";
import { createStandalonePairFinder, listUnclaimed, type StandalonePairs } from "./standalone/pairs.ts";
import type { ClaimedPaths } from "./standalone/targets.ts";
import { TargetResolver } from "./target-resolver.ts";
import { flattenTree, type TargetPair, type TargetTree } from "./target-tree.ts";

/** What following the declarations found, and how. Nothing has been rendered only because it is affected. */
export interface Declarations {
  declared: TargetPair[];
  /** The standalone targets as they were followed, also those that turn out to be claimed. */
  roots: TargetPair[];
  findStandalone(claimedPaths: ClaimedPaths): StandalonePairs;
  inventory: Inventory;
  /** The files whose declarations nothing applies. */
  dormantPaths: string[];
  /** The targets of head that were rendered to find others. */
  rendered: ReadonlySet<Target>;
  /** The targets whose deployer looked at the objects of other targets. */
  withLookups: ReadonlySet<Target>;
}

export interface Discovery {
  pairs: TargetPair[];
  affected: TargetPair[];
}

/**
 * Every target of the repository, at base and head. It starts from the charts, kustomizations and manifests that are
 * found by themselves, follows what those declare, and then drops the ones that a declared target deploys.
 */
export async function discoverTargets(sides: Revisions, dependencies: DiscoveryDependencies): Promise<Discovery> {
  return dropClaimedTargets(await followDeclarations(sides, dependencies), sides);
}

export async function followDeclarations(sides: Revisions, dependencies: DiscoveryDependencies): Promise<Declarations> {
  const { config } = dependencies;
  const [inventory, baseInventory] = await Promise.all([
    getInventory(sides.head, dependencies),
    getInventory(sides.base, dependencies),
  ]);
  const findStandalone = createStandalonePairFinder(baseInventory, inventory, config);
  const found = findStandalone(new Set());
  const resolver = new TargetResolver(sides, dependencies);
  const { roots, dormantPaths } = await findRoots(found, [inventory, baseInventory], resolver, sides, config);
  const declared = roots.flatMap(({ members }) => members);
  await joinLocalClusters([...found.pairs, ...declared], sides, config);
  return {
    declared,
    roots: found.pairs,
    findStandalone,
    inventory,
    dormantPaths,
    rendered: sides.head.listRendered(),
    withLookups: resolver.withLookups,
  };
}

export function getInventory({ tree, answers }: Revision, dependencies: DiscoveryDependencies): Promise<Inventory> {
  const take = (): Promise<Inventory> => takeInventory(tree, dependencies.config, dependencies);
  return getOrCreate(answers, takeInventory, take) as Promise<Inventory>;
}

export async function dropClaimedTargets(found: Declarations, sides: Revisions): Promise<Discovery> {
  const { declared, roots, findStandalone, dormantPaths } = found;
  // An unaffected target hides no change by claiming files, so it needs no render to show that it works.
  const touched = new Set(await filterAsync(declared, (pair) => isAffected(pair, sides)));
  const deployedPaths = await flatMapAsync(declared, async (pair) =>
    touched.has(pair) && !(await hasWorkingSide(pair, sides)) ? [] : listClaimedPaths(pair, sides),
  );
  const standalone = listUnclaimed(findStandalone, new Set([...deployedPaths, ...dormantPaths]), roots);
  const pairs = pairMovedTargets([...pairMovedFolders(standalone, declared), ...declared]);
  const tested = new Set(declared);
  return {
    pairs,
    affected: await filterAsync(pairs, async (pair) =>
      tested.has(pair) ? touched.has(pair) : isAffected(pair, sides),
    ),
  };
}

/** `dormantPaths` are the files whose declarations nothing applies. */
async function findRoots(
  standalone: StandalonePairs,
  inventories: readonly Inventory[],
  resolver: TargetResolver,
  sides: Revisions,
  config: Config,
): Promise<{ roots: Root[]; dormantPaths: string[] }> {
  const getDeclaringFile = (target: Target | undefined): string | undefined =>
    standalone.anchors.get(target?.parent)?.at(-1) ?? getEditablePath(target?.declaration?.file);
  const createRoot = async (tree: TargetTree): Promise<Root> => {
    const members = flattenTree(tree);
    const claims = await flatMapAsync(members, (pair) => listClaimedPaths(pair, sides));
    const anchors = unique([getDeclaringFile(tree.base), getDeclaringFile(tree.head)]);
    return { members, claims: new Set(claims), anchors };
  };
  const fileRoots = resolver
    .findDeclaredByFiles()
    .then((pairs) => mapAsync(pairs, async (pair) => createRoot(await resolver.expand(pair))));
  const selected = await selectRoots(standalone.pairs, fileRoots, async (pair) => {
    const { children, deferred } = await resolver.expand(pair);
    pair.deferred = deferred;
    const mayHavePhantoms = children.length > 0 && isDefaultsBesideEnvironments(pair, standalone.pairs);
    return mapAsync(mayHavePhantoms ? children.filter((child) => !isPhantom(child)) : children, createRoot);
  });
  const dormant = await findDormantRoots(selected, inventories, config);
  // The declarations below a dormant root are in no cluster either, so they must not come back as guesses.
  const parents = [...dormant].flatMap(({ members }) => members.filter(({ children }) => children.length > 0));
  const below = await flatMapAsync(parents, (pair) => listClaimedPaths(pair, sides));
  return {
    roots: selected.filter((root) => !dormant.has(root)),
    dormantPaths: [...[...dormant].flatMap(({ anchors }) => anchors), ...below],
  };
}

function isDefaultsBesideEnvironments({ base, head }: TargetPair, others: readonly TargetPair[]): boolean {
  const target = head ?? base;
  return (
    target?.guess === "defaults" &&
    others.some((other) => other.head?.guess === "files" && other.head.id.startsWith(`${target.id}/`))
  );
}

/** An Application that moves to another file or parent is the same target, if it keeps its name and its cluster. */
function pairMovedTargets(pairs: readonly TargetPair[]): TargetPair[] {
  const lastingClusters = new Set(
    pairs.flatMap(({ base, head }) => (base && head ? [base.cluster, head.cluster] : [])).map(getClusterKey),
  );
  const getMoveKey = ({ base, head }: TargetPair): string => {
    const { deployer, name, environment, cluster } = (base ?? head) as Target;
    const clusterKey = getClusterKey(cluster);
    // An unnamed cluster is known by its root's path, so its key changes when the root moves.
    const mayHaveMoved = isUnnamedCluster(cluster) && !lastingClusters.has(clusterKey);
    return [deployer, name, environment, mayHaveMoved ? "" : clusterKey].join("|");
  };
  const unpaired = pairs.filter(({ base, head }) => !(base && head) && (base ?? head)?.declaration);
  const replacements = new Map<TargetPair, TargetPair[]>();
  for (const [first, second, third] of groupBy(unpaired, getMoveKey).values()) {
    if (!second || third || Boolean(first.base) === Boolean(second.base)) continue;
    replacements.set(first, [{ base: first.base ?? second.base, head: first.head ?? second.head }]);
    replacements.set(second, []);
  }
  return pairs.flatMap((pair) => replacements.get(pair) ?? pair);
}
