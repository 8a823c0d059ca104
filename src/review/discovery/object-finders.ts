import { flatMapAsync, getOrCreate } from "../../lib/collections.ts";
import { isSameCluster } from "../../model/cluster.ts";
import type { Resource } from "../../model/resource.ts";
import type { Target } from "../../model/target.ts";
import type { Revisions } from "./revision.ts";
import type { SideName, TargetTree } from "./target-tree.ts";

/** Looks up rendered objects by kind, and by name if one is given. */
export type ObjectFinder = (side: SideName, kind: string, name?: string) => Promise<Resource[]>;

/** Looks up the objects that are deployed to the same cluster as `parent`. */
export type ClusterFinder = (
  side: SideName,
  parent: Target,
  kinds: readonly string[],
  namespace: string | undefined,
) => Promise<Resource[]>;

export function createObjectFinder(members: readonly TargetTree[], sides: Revisions): ObjectFinder {
  const found = new Map<string, Promise<Resource[]>>();
  return (name, kind, named) =>
    getOrCreate(found, `${name} ${kind} ${named}`, async () => {
      const targets = members.flatMap((member) => member[name] ?? []);
      // Charts rarely hold a deployer's own settings, and rendering every chart is slow.
      const plain = targets.filter(({ sources }) => sources.every(({ type }) => type !== "helm"));
      const placed = await sides[name].findObjectsByKind(plain, kind, named);
      return placed.map(({ resource }) => resource);
    });
}

export function createClusterFinder(members: readonly TargetTree[], sides: Revisions): ClusterFinder {
  const found = new Map<string, Promise<Resource[]>>();
  return (name, parent, kinds, namespace) =>
    getOrCreate(found, `${name} ${parent.id} ${kinds} ${namespace}`, async () => {
      const targets = members
        .flatMap((member) => member[name] ?? [])
        .filter(({ cluster }) => isSameCluster(cluster, parent.cluster))
        .filter(
          (target) =>
            target === parent || target.namespace === namespace || target.sources.every(({ type }) => type !== "helm"),
        );
      const placed = await flatMapAsync(kinds, (kind) => sides[name].findObjectsByKind(targets, kind));
      return placed.map(({ resource }) => resource);
    });
}
