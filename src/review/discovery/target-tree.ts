import { flatMapAsync, unique } from "../../lib/collections.ts";
import type { Target } from "../../model/target.ts";
import type { TargetSearch } from "../rules/rule.ts";

/** One target at base and head. At least one of the two is set. */
export interface TargetPair {
  /** Set on a Flux Kustomization whose HelmReleases are not listed, because the change cannot reach them. */
  deferred?: DeferredReleases;
  base: Target | undefined;
  head: Target | undefined;
}

export interface DeferredReleases {
  /** By the Kustomization's files, without building it. */
  count(): Promise<number>;
  mayMatch(search: TargetSearch): Promise<boolean>;
  /** Builds the Kustomization, on the first call. */
  list(): Promise<TargetPair[]>;
}

/** A pair with the targets that it declares. */
export interface TargetTree extends TargetPair {
  children: TargetTree[];
}

export const SIDE_NAMES = ["base", "head"] as const;
export type SideName = (typeof SIDE_NAMES)[number];

export function flattenTree(tree: TargetTree): TargetTree[] {
  return [tree, ...tree.children.flatMap(flattenTree)];
}

/** The pairs, and the deferred HelmReleases that may fit the search, each after its Kustomization. */
export async function addDeferredReleases(
  pairs: readonly TargetPair[],
  search: TargetSearch,
): Promise<readonly TargetPair[]> {
  const holders = pairs.filter(({ deferred }) => deferred);
  const found = new Map(
    await flatMapAsync(holders, async (pair) =>
      (await pair.deferred?.mayMatch(search)) ? [[pair, await pair.deferred?.list()] as const] : [],
    ),
  );
  return found.size === 0 ? pairs : pairs.flatMap((pair) => [pair, ...(found.get(pair) ?? [])]);
}

export function pairById(base: readonly Target[], head: readonly Target[]): TargetPair[] {
  const baseById = new Map(base.map((target) => [target.id, target]));
  const headById = new Map(head.map((target) => [target.id, target]));
  const ids = unique([...headById.keys(), ...baseById.keys()]);
  return ids.map((id) => ({ base: baseById.get(id), head: headById.get(id) }));
}
