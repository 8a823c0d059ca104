import { randomUUID } from "node:crypto";
import { flatMapAsync, getOrCreate, groupBy, mapAsync, unique } from "../../../lib/collections.ts";
import { digest } from "../../../lib/digest.ts";
import { getEditablePath } from "../../../model/files.ts";
import type { Deployment } from "../../../model/review.ts";
import { getOutline, type Source, type Target } from "../../../model/target.ts";
import { listClaimedPaths } from "../claims.ts";
import type { Declarations } from "../discover.ts";
import type { Revision } from "../revision.ts";
import type { DiscoveryInputs, IndexedTarget, TargetIndex } from "./target-index.ts";

/** Indexes a discovery that had `side` as both base and head. */
export async function buildIndex(
  { declared, inventory, dormantPaths, rendered, withLookups, ...found }: Declarations,
  inputs: DiscoveryInputs,
  side: Revision,
  deployments: Deployment[],
): Promise<TargetIndex> {
  const targets = unique(declared.map(({ head }) => head));
  const roots = unique(found.roots.map(({ head }) => head));
  const claims = await flatMapAsync(targets, (head) =>
    listClaimedPaths({ base: head, head }, { base: side, head: side }),
  );
  const indexReaders = async <Name>(readers: readonly Target[], getName: (target: Target, index: number) => Name) => {
    const byPath = new Map<string, Name[]>();
    const lists = await mapAsync(readers, (target) => side.listFiles(target));
    for (const [index, target] of readers.entries()) {
      for (const path of unique((lists[index] ?? []).map(getEditablePath)))
        getOrCreate(byPath, path, () => []).push(getName(target, index));
    }
    return byPath;
  };
  const { tree: _tree, unreadable: _unreadable, kustomizations, manifests, ...lists } = inventory;
  return {
    id: randomUUID(),
    inputs,
    inventory: {
      ...lists,
      kustomizations: kustomizations.map(({ path }) => path),
      manifests: manifests.map(({ path }) => path),
    },
    claimCounts: new Map(
      [...groupBy([...claims, ...dormantPaths], String)].map(([path, { length }]) => [path, length]),
    ),
    joinedClusters: new Map(
      roots.flatMap(({ id, cluster }) => (cluster.kind === "root" && cluster.targetId !== id ? [[id, cluster]] : [])),
    ),
    declared: await mapAsync(targets, (target) => indexTarget(target, side, { rendered, withLookups })),
    readers: await indexReaders(targets, (_target, index) => index),
    standaloneReaders: await indexReaders(roots, ({ id }) => id),
    volatileRoots: new Map(
      unique(
        await mapAsync(
          roots.filter((root) => rendered.has(root)),
          async (root) => {
            const children = await digestVolatileChildren(root, side);
            return children === undefined ? undefined : ([root.id, children] as const);
          },
        ),
      ),
    ),
    deployments,
  };
}

async function indexTarget(
  target: Target,
  side: Revision,
  { rendered, withLookups }: Pick<Declarations, "rendered" | "withLookups">,
): Promise<IndexedTarget> {
  const { parent } = target;
  const possible = await side.listPossibleKinds(target);
  const kinds = possible && [...possible].join(" ");
  return Object.assign(getOutline(target), {
    isBelowStandalone: parent !== undefined && !parent.declaration && !parent.entryPoint,
    entryPoint: target.entryPoint,
    declaredAs: target.declaration?.name,
    kinds,
    hasUnreadParts: await side.hasUnreadParts(target),
    needsNeighbours: withLookups.has(target),
    volatileChildren: rendered.has(target) ? await digestVolatileChildren(target, side) : undefined,
  });
}

/** Undefined if the same files always give the same render. */
async function digestVolatileChildren(target: Target, side: Revision): Promise<string | undefined> {
  const runsProgram = (source: Source | undefined): boolean =>
    source?.type === "helm" ||
    source?.type === "kustomize" ||
    (source?.type === "directory" && Boolean(source.jsonnet));
  if (!target.sources.some(runsProgram)) return undefined;
  const { problems } = (await side.renderDefault(target)).rendering;
  // A limit, or the machine, may be why a part is not known.
  const isUncertain = problems.some(
    ({ kind, sourceIndex }) => kind !== "broken" && runsProgram(target.sources[sourceIndex]),
  );
  const isVolatile = isUncertain || (await side.hasUnreadParts(target)) || (await side.getHints(target)).varies;
  return isVolatile ? digestChildren(target, side) : undefined;
}

/** What a target's render gives to discovery: its declarations, the objects that those may read, and its failures. */
export async function digestChildren(target: Target, side: Revision): Promise<string> {
  const { resources, problems } = (await side.renderDefault(target)).rendering;
  const read = resources.filter(
    ({ apiVersion, kind }) => kind.endsWith("Secret") || /argoproj|fluxcd/.test(apiVersion),
  );
  return digest(
    read.map(({ body }) => body),
    resources.map(({ kind, name }) => [kind, name]),
    problems.map(({ message }) => message),
  );
}
