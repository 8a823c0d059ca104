import { filterAsync, getOrCreate, groupBy, mapAsync, unique } from "../../../lib/collections.ts";
import { mayHideKinds } from "../../../lib/errors.ts";
import { type ClusterId, getClusterKey, isSameCluster } from "../../../model/cluster.ts";
import type { Target, TargetOutline } from "../../../model/target.ts";
import { isAffected } from "../affected.ts";
import type { Rendering } from "../comparison.ts";
import type { RuleContext, TargetResource } from "../context.ts";
import { mayHoldObject, type ObjectQuery, toTargetSearch } from "./query.ts";

export interface Lookup {
  objects: TargetResource[];
  /** The targets that may hold such an object, and that were not fully rendered. While there is one, absence proves nothing. */
  unseen: Target[];
}

/**
 * The objects that git deploys to one cluster, at base or at head. It starts with the affected targets, which are rendered
 * anyway, and renders another target only when a query could be answered by it.
 */
export class ClusterIndex {
  readonly #context: RuleContext;
  /** The affected targets that were not fully rendered. */
  readonly #partial: Rendering[];
  readonly #affectedByKind: Map<string, TargetResource[]>;
  readonly #affectedByName: Map<string, TargetResource[]>;
  readonly #isInCluster: (target: TargetOutline) => boolean;
  readonly #lookups = new Map<string, Promise<Lookup>>();

  constructor(context: RuleContext, side: "base" | "head", cluster: ClusterId) {
    this.#context = context;
    const isInCluster = (target: TargetOutline): boolean => isSameCluster(target.cluster, cluster);
    const affected = unique(context.affected.map((comparison) => comparison[side])).filter(({ target }) =>
      isInCluster(target),
    );
    this.#partial = affected.filter(({ problems }) => problems.length > 0);
    const objects = affected.flatMap(listObjects);
    this.#affectedByKind = groupBy(objects, ({ resource }) => resource.kind);
    this.#affectedByName = groupBy(objects, ({ resource }) => resource.name);
    this.#isInCluster = isInCluster;
  }

  /** The matching objects of all the cluster's targets. The narrower the query, the fewer targets are rendered. */
  find(query: ObjectQuery): Promise<Lookup> {
    return getOrCreate(this.#lookups, JSON.stringify(query), () => this.#lookUp(query));
  }

  /** The matching objects of the affected targets alone. This renders nothing. */
  findAffected(query: ObjectQuery): TargetResource[] {
    const candidates =
      query.name === undefined
        ? query.kinds.flatMap((kind) => this.#affectedByKind.get(kind) ?? [])
        : (this.#affectedByName.get(query.name) ?? []);
    return candidates.filter((object) => matchesQuery(object, query));
  }

  async #lookUp(query: ObjectQuery): Promise<Lookup> {
    const { head } = this.#context;
    // Head's targets serve for base too, since an unaffected target renders the same on both sides.
    const targets = await head.listTargets({ isNear: this.#isInCluster, ...toTargetSearch(query) });
    const unaffected = targets.filter((target) => this.#isInCluster(target) && !isAffected(target, this.#context));
    const candidates = await filterAsync(unaffected, (target) => mayHoldObject(target, query, head));
    const neighbours = await mapAsync(candidates, (target) => head.render(target));
    const isUnseen = (rendering: Rendering): boolean => mayHideObject(rendering, query);
    const partial = await filterAsync(this.#partial.filter(isUnseen), ({ target }) =>
      mayHoldObject(target, query, head),
    );
    return {
      objects: [
        ...this.findAffected(query),
        ...neighbours.flatMap(listObjects).filter((object) => matchesQuery(object, query)),
      ],
      unseen: [...partial, ...neighbours.filter(isUnseen)].map(({ target }) => target),
    };
  }
}

/** The one index of that cluster and side, which all rules of a review share. */
export function getClusterIndex(context: RuleContext, side: "base" | "head", cluster: ClusterId): ClusterIndex {
  const key = `${side} ${getClusterKey(cluster)}`;
  return getOrCreate(context.once(createIndexCache), key, () => new ClusterIndex(context, side, cluster));
}

function createIndexCache(): Map<string, ClusterIndex> {
  return new Map();
}

export function listObjects(rendering: Rendering | undefined): TargetResource[] {
  return rendering?.resources.map((resource) => ({ target: rendering.target, resource })) ?? [];
}

function matchesQuery({ resource }: TargetResource, { kinds, name, namespace }: ObjectQuery): boolean {
  return (
    kinds.includes(resource.kind) &&
    (name === undefined || resource.name === name) &&
    (namespace === undefined || resource.namespace === namespace)
  );
}

function mayHideObject({ problems, resources }: Rendering, { kinds }: ObjectQuery): boolean {
  if (problems.some((problem) => problem.fatal || mayHideKinds(problem, kinds))) return true;
  // A variable that could not be read may stand for the wanted name.
  return (
    problems.length > 0 &&
    resources.some(({ kind, name, namespace }) => kinds.includes(kind) && `${name}${namespace}`.includes("${"))
  );
}
