import { groupBy, mapAsync, unique } from "../../lib/collections.ts";
import type { Target } from "../../model/target.ts";
import { findKustomizationFile } from "../render/kustomize/closure.ts";
import type { TargetPair, TargetTree } from "./target-tree.ts";

/** A folder of more files than this is more likely a root's children than a root. */
const MANY_FILES = 20;
const AFTER_ANY_DEPTH = 10_000;

/** A target that a standalone target or a file declares, with all the targets below it. */
export interface Root {
  members: TargetTree[];
  /** The paths that the members deploy. */
  claims: Set<string>;
  /** The files that the root is declared in. */
  anchors: string[];
}

/**
 * The roots that standalone targets declare, and the others, less those that another root deploys. Likely roots are
 * followed first, so that their child Applications are not followed a second time from the folder that holds them.
 */
export async function selectRoots(
  standalone: readonly TargetPair[],
  findingOthers: Promise<readonly Root[]>,
  follow: (pair: TargetPair) => Promise<Root[]>,
): Promise<Root[]> {
  const followed = new Map<TargetPair, Root[]>();
  const candidates = standalone.map((pair) => ({ pair, paths: listOverlayPaths(pair) ?? listManifestPaths(pair) }));
  const followUnclaimed = async (others: readonly Root[]): Promise<Root[]> => {
    for (;;) {
      const { kept, claimedPaths } = dropRedundantRoots([
        ...standalone.flatMap((pair) => followed.get(pair) ?? []),
        ...others,
      ]);
      const unfollowed = candidates.filter(
        ({ pair, paths }) => !followed.has(pair) && !(paths?.length && paths.every((path) => claimedPaths.has(path))),
      );
      if (unfollowed.length === 0) return kept;
      const byOrder = groupBy(unfollowed, ({ pair, paths }) => getFollowOrder(pair, paths));
      const first = byOrder.get(Math.min(...byOrder.keys())) ?? [];
      await mapAsync(first, async ({ pair }) => followed.set(pair, await follow(pair)));
    }
  };
  // The others may wait for Helm, and the standalone roots need not wait for them.
  const [others, kept] = await Promise.all([findingOthers, followUnclaimed([])]);
  return others.length === 0 ? kept : followUnclaimed(others);
}

/** The file of a kustomization that a root probably deploys. If one does, it need not be built by itself too. */
function listOverlayPaths({ base, head }: TargetPair): string[] | undefined {
  const {
    isOverlay,
    isSynced,
    sources: [source],
  } = (head ?? base) as Target;
  const file =
    (isOverlay || isSynced) && source?.type === "kustomize" ? findKustomizationFile(source.folder) : undefined;
  return file && [file.path];
}

/** Undefined for anything but a folder of plain manifests. */
function listManifestPaths({ base, head }: TargetPair): string[] | undefined {
  const sources = [base, head].flatMap((target) => target?.sources ?? []);
  if (!sources.every((source) => source.type === "directory")) return undefined;
  return unique(sources.flatMap(({ files }) => [...files.values()].map(({ path }) => path)));
}

/** Lowest first: charts and kustomizations, then folders of manifests by depth, then the kustomizations that Flux names, by depth, then overlays and large folders. */
function getFollowOrder({ base, head }: TargetPair, paths: readonly string[] | undefined): number {
  if (!paths?.[0]) return 0;
  const { isOverlay, isSynced } = (head ?? base) as Target;
  if (paths.length > MANY_FILES || isOverlay) return Number.MAX_SAFE_INTEGER;
  return paths[0].split("/").length + (isSynced ? AFTER_ANY_DEPTH : 0);
}

/**
 * A folder of child Applications is also found as a standalone target. Its Applications count once, under their root.
 */
function dropRedundantRoots(roots: readonly Root[]): { kept: Root[]; claimedPaths: Set<string> } {
  const claimants = groupBy(
    roots.flatMap((root) => [...root.claims].map((path) => ({ path, root }))),
    ({ path }) => path,
  );
  const deployedByOthers = new Set(
    roots.filter((root) => root.anchors.some((path) => claimants.get(path)?.some((claim) => claim.root !== root))),
  );
  const byPriority = roots.toSorted(
    (a, b) => Number(deployedByOthers.has(a)) - Number(deployedByOthers.has(b)) || b.members.length - a.members.length,
  );
  const claimedPaths = new Set<string>();
  const kept = new Set<Root>();
  for (const root of byPriority) {
    if (root.anchors.some((path) => claimedPaths.has(path))) continue;
    kept.add(root);
    for (const path of root.claims) claimedPaths.add(path);
  }
  return { kept: roots.filter((root) => kept.has(root)), claimedPaths };
}
