import { groupBy } from "../../../lib/collections.ts";
import { getList, getString, type PathSegment } from "../../../lib/json.ts";
import { type ClusterId, isSameCluster } from "../../../model/cluster.ts";
import { isFluxDeclaration } from "../../../model/flux.ts";
import type { Resource } from "../../../model/resource.ts";
import type { Target } from "../../../model/target.ts";
import type { TargetResource } from "../rule.ts";

export type ObjectName = Pick<Resource, "kind" | "namespace" | "name">;

/** One entry of `dependsOn`. It always names an object of the dependent's own kind. */
export interface Dependency extends ObjectName {
  at: PathSegment[];
  /** False where a `readyExpr` replaces the ready check. */
  waitsForReady: boolean;
}

export function formatKey({ kind, namespace, name }: ObjectName): string {
  return `${kind}/${namespace ?? ""}/${name}`;
}

/** A name that still holds a `${…}` variable is left out. */
export function listDependencies(resource: Resource): Dependency[] {
  if (!isFluxDeclaration(resource)) return [];
  return getList(resource.body, "spec", "dependsOn").flatMap((entry, index) => {
    const name = getString(entry, "name");
    const namespace = getString(entry, "namespace") || resource.namespace;
    if (!name || `${name}${namespace}`.includes("${")) return [];
    const at = ["spec", "dependsOn", index, "name"];
    return [{ kind: resource.kind, namespace, name, at, waitsForReady: !getString(entry, "readyExpr") }];
  });
}

/** The Kustomizations and HelmReleases of one cluster. */
export class DependencyGraph {
  readonly #byName: Map<string, TargetResource[]>;
  readonly #dependents: Map<string, { dependent: TargetResource; dependency: Dependency }[]>;

  constructor(targets: readonly Target[], cluster: ClusterId) {
    const declared = targets.flatMap(({ parent, declaration }) =>
      parent && declaration && isFluxDeclaration(declaration) && isSameCluster(parent.cluster, cluster)
        ? [{ target: parent, resource: declaration }]
        : [],
    );
    this.#byName = groupBy(declared, ({ resource }) => resource.name);
    const edges = declared.flatMap((dependent) =>
      listDependencies(dependent.resource).map((dependency) => ({ dependent, dependency })),
    );
    this.#dependents = groupBy(edges, ({ dependency }) => formatKey(dependency));
  }

  /** The objects of that name, of either kind and in any namespace. */
  listNamesakes(name: string): Resource[] {
    return (this.#byName.get(name) ?? []).map(({ resource }) => resource);
  }

  listDependents(object: ObjectName): { dependent: TargetResource; dependency: Dependency }[] {
    return this.#dependents.get(formatKey(object)) ?? [];
  }

  /** The shortest chain of objects by which `from` waits for `to`, with both ends. */
  findChain(from: ObjectName, to: ObjectName): ObjectName[] | undefined {
    const chains = new Map([[formatKey(to), { object: to, chain: [to] }]]);
    // A Map also iterates over the entries that are added on the way.
    for (const [key, { object, chain }] of chains) {
      if (key === formatKey(from)) return chain;
      for (const { dependent, dependency } of this.listDependents(object)) {
        const next = dependent.resource;
        if (dependency.waitsForReady && !chains.has(formatKey(next)))
          chains.set(formatKey(next), { object: next, chain: [next, ...chain] });
      }
    }
    return undefined;
  }
}
