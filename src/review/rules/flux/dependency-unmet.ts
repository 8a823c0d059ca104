import { flatMapAsync } from "../../../lib/collections.ts";
import { code } from "../../../lib/text.ts";
import { isSameCluster } from "../../../model/cluster.ts";
import { isFluxDeclaration } from "../../../model/flux.ts";
import { formatResource, type Resource } from "../../../model/resource.ts";
import type { Target } from "../../../model/target.ts";
import type { ClusterComparison } from "../cluster/compare-clusters.ts";
import { getPositionOrCause } from "../position.ts";
import { findProviders } from "../references/providers.ts";
import { describeRemoval } from "../references/removal.ts";
import type { ClusterFinding, Comparison, FindingDraft, Rule, RuleContext, TargetResource } from "../rule.ts";
import { type Dependency, DependencyGraph, formatKey, listDependencies, type ObjectName } from "./dependency-graph.ts";

const EFFECT = "Flux holds it at `DependencyNotReady`, and applies no later change to it.";

export const dependencyUnmet: Rule = {
  id: "dependency-unmet",
  severity: "error",
  explanation:
    "The `dependsOn` of a Flux Kustomization or HelmRelease names an object that the change removes or renames, or that git has " +
    "only as the other kind or in another namespace; or the change closes a cycle. The object then waits for ever. It is a " +
    "warning where the removed object is not pruned. A name that is nowhere in git is not reported, since another repository may hold it.",
  fix: "Correct or remove the entry. `dependsOn` names an object of the same kind, by default in the same namespace.",
  sparesRollbacks: true,
  async checkCluster(cluster, context) {
    const changes = cluster.changes.filter(({ change }) => isFluxDeclaration(change.resource));
    const removed = changes.filter(({ change }) => change.action === "removed");
    const added = changes.flatMap(({ comparison, change: { after } }) =>
      after ? listNewEdges({ target: comparison.target, resource: after }, comparison, cluster) : [],
    );
    if (removed.length + added.length === 0) return [];
    const targets = await context.head.listTargets({ isNear: (holder) => isSameCluster(holder.cluster, cluster.id) });
    const graph = new DependencyGraph(targets, cluster.id);
    const removedKeys = new Set(removed.map(({ change }) => formatKey(change.resource)));
    return [
      ...(await flatMapAsync(removed, ({ comparison, change }) =>
        checkRemoved(change.resource, comparison, graph, cluster, context),
      )),
      ...(await flatMapAsync(
        added.filter(({ dependency }) => !removedKeys.has(formatKey(dependency))),
        (edge) => checkMisnamed(edge, graph, cluster, context),
      )),
      ...(await checkCycles(added, graph, context)),
    ];
  },
};

interface Edge {
  dependent: TargetResource;
  dependency: Dependency;
  cause: Comparison;
}

/** The entries that the object did not have at base, in this target or in another. */
function listNewEdges(dependent: TargetResource, cause: Comparison, { base }: ClusterComparison): Edge[] {
  const { kind, name, namespace } = dependent.resource;
  const old = base
    .findAffected({ kinds: [kind], name, namespace })
    .flatMap(({ resource }) => listDependencies(resource));
  const isOld = (dependency: Dependency): boolean =>
    old.some(
      (other) => formatKey(other) === formatKey(dependency) && (other.waitsForReady || !dependency.waitsForReady),
    );
  return listDependencies(dependent.resource)
    .filter((dependency) => !isOld(dependency))
    .map((dependency) => ({ dependent, dependency, cause }));
}

async function checkRemoved(
  removed: Resource,
  cause: Comparison,
  graph: DependencyGraph,
  cluster: ClusterComparison,
  context: RuleContext,
): Promise<ClusterFinding[]> {
  const dependents = graph.listDependents(removed);
  const unseen = dependents.length > 0 && (await proveAbsent(removed, graph, cluster));
  const removal = unseen && (await describeRemoval(removed, cause, context));
  if (!unseen || !removal) return [];
  return flatMapAsync(dependents, async (edge) => [
    {
      unseen,
      ...(await report({ ...edge, cause }, context, {
        severity: removal.severity,
        headline: "A Flux dependency is removed",
        message: `${describeEdge(removed)}, ${removal.clause} ${EFFECT}`,
        fix: `Remove or rename the entry in \`dependsOn\`, or keep ${code(formatResource(removed))}.`,
      })),
    },
  ]);
}

async function checkMisnamed(
  edge: Edge,
  graph: DependencyGraph,
  cluster: ClusterComparison,
  context: RuleContext,
): Promise<ClusterFinding[]> {
  const { dependent, dependency } = edge;
  const others = graph
    .listNamesakes(dependency.name)
    .filter((other) => formatKey(other) !== formatKey(dependent.resource));
  const other = others.find(({ kind }) => kind === dependency.kind) ?? others[0];
  const unseen = other && (await proveAbsent(dependency, graph, cluster));
  if (!other || !unseen) return [];
  const isOtherKind = other.kind !== dependency.kind;
  const found = isOtherKind
    ? `as a ${other.kind}, and a ${dependency.kind} can depend only on its own kind`
    : `in the namespace ${code(other.namespace ?? "")}`;
  const finding = await report(edge, context, {
    // What applies a guessed target is unknown, and may give its objects another namespace.
    severity: dependent.target.guess && !isOtherKind ? "warning" : "error",
    headline: "A Flux dependency does not exist",
    message: `${describeEdge(dependency)}, but git has that name only ${found}. ${EFFECT}`,
    fix: isOtherKind
      ? `Name a ${dependency.kind} in its place, or remove the entry.`
      : `Set ${code(`namespace: ${other.namespace}`)} in the entry.`,
  });
  return [{ ...finding, unseen }];
}

async function checkCycles(
  edges: readonly Edge[],
  graph: DependencyGraph,
  context: RuleContext,
): Promise<ClusterFinding[]> {
  const reported = new Set<string>();
  const findings: ClusterFinding[] = [];
  for (const edge of edges) {
    const { resource } = edge.dependent;
    if (!edge.dependency.waitsForReady || reported.has(formatKey(resource))) continue;
    const chain = graph.findChain(edge.dependency, resource);
    if (!chain) continue;
    for (const member of chain) reported.add(formatKey(member));
    const cycle = [resource, ...chain].map(({ name }) => code(name)).join(" → ");
    findings.push(
      await report(edge, context, {
        headline: "Flux dependencies form a cycle",
        message: `${describeEdge(edge.dependency)}, which closes the cycle ${cycle}. ${EFFECT}`,
        fix: "Remove one entry of the cycle.",
      }),
    );
  }
  return findings;
}

/** Undefined if the object may exist at head. Otherwise the targets that could not be searched for it. */
async function proveAbsent(
  wanted: ObjectName,
  graph: DependencyGraph,
  cluster: ClusterComparison,
): Promise<Target[] | undefined> {
  const mayBeWanted = ({ kind, namespace }: Resource): boolean =>
    kind === wanted.kind &&
    (!namespace || !wanted.namespace || namespace === wanted.namespace || namespace.includes("${"));
  if (graph.listNamesakes(wanted.name).some(mayBeWanted)) return undefined;
  const { objects, hasGenerator, unseen } = await findProviders(wanted, cluster);
  return objects.length > 0 || hasGenerator ? undefined : unseen;
}

function describeEdge(dependency: ObjectName): string {
  return `It lists ${code(dependency.name)} under \`dependsOn\``;
}

async function report(
  { dependent: { target, resource }, dependency, cause }: Edge,
  context: RuleContext,
  draft: FindingDraft,
): Promise<ClusterFinding> {
  const position = await getPositionOrCause(await context.locate(target, resource, dependency.at), cause, context);
  return { target: cause.target, draft: { ...position, resource: formatResource(resource), ...draft } };
}
