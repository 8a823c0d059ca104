import { filterAsync, flatMapAsync, groupBy, mapAsync, unique } from "../../lib/collections.ts";
import { formatJson } from "../../lib/json.ts";
import { getClusterKey, hasNewKubeContext, isUnnamedCluster } from "../../model/cluster.ts";
import { getEditablePath } from "../../model/files.ts";
import type { Target } from "../../model/target.ts";
import { pairMovedFolders } from "./argocd/applicationset/moved-folders.ts";
import { joinLocalClusters } from "./argocd/instances.ts";
import { DECLARING_KINDS } from "./deployers.ts";
import { findDormantRoots, isPhantom } from "./dormant.ts";
import type { DiscoveryDependencies, Revision, Revisions } from "./revision.ts";
import { type Root, selectRoots } from "./roots.ts";
import { type Inventory, takeInventory } from "./standalone/inventory.ts";
import { createStandaloneFinder, type StandaloneTarget } from "./standalone/targets.ts";
import { TargetResolver } from "./target-resolver.ts";
import { flattenTree, pairById, SIDE_NAMES, type TargetPair, type TargetTree } from "./target-tree.ts";

/**
 * Every target of the repository, at base and head. It starts from the charts, kustomizations and manifests that are
 * found by themselves, follows what those declare, and then drops the ones that a declared target deploys.
 */
export async function discoverTargets(sides: Revisions, dependencies: DiscoveryDependencies): Promise<TargetPair[]> {
  const { config } = dependencies;
  const taking = takeInventory(sides.base.tree, config, dependencies);
  const [baseInventory, headInventory] = await Promise.all([
    taking,
    sides.base.tree === sides.head.tree ? taking : takeInventory(sides.head.tree, config, dependencies),
  ]);
  const findAtBase = createStandaloneFinder(baseInventory, headInventory, config);
  const findAtHead = createStandaloneFinder(headInventory, baseInventory, config);
  const findStandalone = (claimedPaths: ReadonlySet<string>): StandalonePairs =>
    pairStandalone(findAtBase(claimedPaths), findAtHead(claimedPaths));

  const inventories = [headInventory, baseInventory];
  const found = findStandalone(new Set());
  const { roots, dormantPaths } = await findRoots(found, inventories, sides, dependencies);
  const declared = roots.flatMap(({ members }) => members);
  const deployedPaths = await flatMapAsync(declared, (pair) => listClaimedPaths(pair, sides, "if-affected"));
  const claimedPaths = new Set([...deployedPaths, ...dormantPaths]);

  const { pairs, anchors } = findStandalone(claimedPaths);
  const isClaimed = (target: Target | undefined): boolean => claimedPaths.has(anchors.get(target)?.[0] ?? "");
  const holders = new Map(found.pairs.flatMap((pair) => (pair.deferred ? [[pair.head, pair]] : [])));
  const unclaimed = pairs
    .filter(({ base, head }) => !isClaimed(base) && !isClaimed(head))
    .map((pair) => holders.get(pair.head) ?? pair);
  await joinLocalClusters([...unclaimed, ...declared], sides, config);
  return pairMovedTargets([...pairMovedFolders(unclaimed, declared), ...declared]);
}

interface StandalonePairs {
  pairs: TargetPair[];
  /** The files by which each target was found. */
  anchors: Map<Target | undefined, string[]>;
}

function pairStandalone(base: readonly StandaloneTarget[], head: readonly StandaloneTarget[]): StandalonePairs {
  const listTargets = (found: readonly StandaloneTarget[]): Target[] => found.map(({ target }) => target);
  return {
    pairs: pairById(listTargets(base), listTargets(head)),
    anchors: new Map([...base, ...head].map(({ target, anchors }) => [target, anchors])),
  };
}

/** `dormantPaths` are the files whose declarations nothing applies. */
async function findRoots(
  standalone: StandalonePairs,
  inventories: readonly Inventory[],
  sides: Revisions,
  dependencies: DiscoveryDependencies,
): Promise<{ roots: Root[]; dormantPaths: string[] }> {
  const resolver = new TargetResolver(sides, dependencies);
  const getDeclaringFile = (target: Target | undefined): string | undefined =>
    standalone.anchors.get(target?.parent)?.at(-1) ?? getEditablePath(target?.declaration?.file);
  const createRoot = async (tree: TargetTree): Promise<Root> => {
    const members = flattenTree(tree);
    const claims = await flatMapAsync(members, (pair) => listClaimedPaths(pair, sides, "if-declaring"));
    const anchors = unique([getDeclaringFile(tree.base), getDeclaringFile(tree.head)]);
    return { members, claims: new Set(claims), anchors };
  };
  const fileRoots = resolver
    .findDeclaredByFiles()
    .then((pairs) => mapAsync(pairs, async (pair) => createRoot(await resolver.expand(pair))));
  const selected = await selectRoots(standalone.pairs, fileRoots, async (pair) => {
    const { children, deferred } = await resolver.expand(pair);
    pair.deferred = deferred;
    const mayHavePhantoms = isDefaultsBesideEnvironments(pair, standalone.pairs);
    return mapAsync(mayHavePhantoms ? children.filter((child) => !isPhantom(child)) : children, createRoot);
  });
  const dormant = await findDormantRoots(selected, inventories, dependencies.config);
  // The declarations below a dormant root are in no cluster either, so they must not come back as guesses.
  const parents = [...dormant].flatMap(({ members }) => members.filter(({ children }) => children.length > 0));
  const below = await flatMapAsync(parents, (pair) => listClaimedPaths(pair, sides, "if-declaring"));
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

/**
 * The paths that a declared target deploys. A target that fails to render at both base and head claims none.
 * `if-declaring` tests that only for a target that may declare others, and so is rendered anyway. `if-affected` also
 * tests a target that the change affects. An unaffected target hides no change by claiming, so it needs no render.
 */
async function listClaimedPaths(
  pair: TargetPair,
  sides: Revisions,
  testRender: "if-declaring" | "if-affected",
): Promise<string[]> {
  const present = unique(SIDE_NAMES.map((name) => pair[name] && { side: sides[name], target: pair[name] }));
  const declaring = await filterAsync(present, ({ side, target }) => side.mayRender(target, DECLARING_KINDS));
  if ((declaring.length > 0 && !pair.deferred) || (testRender === "if-affected" && (await isAffected(pair, sides)))) {
    const working = await filterAsync(present, ({ side, target }) => hasWorkingSource(target, side));
    if (working.length === 0) return [];
  }
  const plans = await flatMapAsync(present, ({ side, target }) => side.getPlans(target));
  const paths = new Set<string | undefined>();
  for (const { claims } of plans) for (const file of claims) paths.add(getEditablePath(file));
  return unique(paths);
}

async function hasWorkingSource(target: Target, side: Revision): Promise<boolean> {
  const { problems } = (await side.renderDefault(target)).rendering;
  return problems.filter(({ fatal }) => fatal).length < target.sources.length;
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

/** Whether the change can alter what the target deploys, or how. Only affected targets are rendered and compared. */
export async function isAffected({ base, head }: TargetPair, sides: Revisions): Promise<boolean> {
  if (!base || !head) return true;
  if ((await sides.base.getRenderKey(base)) !== (await sides.head.getRenderKey(head))) return true;
  // Unchanged objects may be too large for a client-side apply.
  if (base.policy.appliesWithoutAnnotation && !head.policy.appliesWithoutAnnotation) return true;
  if (hasNewKubeContext(base.cluster, head.cluster)) return true;
  if (getSetupKey(base) !== getSetupKey(head)) return true;
  // A CRD added elsewhere can switch a template on.
  const [baseCrds, headCrds] = await Promise.all([sides.base.getCrdsKey(), sides.head.getCrdsKey()]);
  if (baseCrds === headCrds) return false;
  return String(await sides.base.findRepositoryApis(base)) !== String(await sides.head.findRepositoryApis(head));
}

/** The settings that change what a deploy does even where the rendered objects stay the same. */
function getSetupKey({ installation, namespaceSetup: setup }: Target): string {
  return formatJson([installation?.storageNamespace, setup?.labels && [setup.creates, setup.labels.values]]);
}
