import { filterAsync } from "../../../lib/collections.ts";
import { getObject, type JsonObject } from "../../../lib/json.ts";
import { isSameCluster, isUnnamedCluster } from "../../../model/cluster.ts";
import type { Resource } from "../../../model/resource.ts";
import type { Target, TargetOutline } from "../../../model/target.ts";
import type { RevisionView, RuleContext } from "../rule.ts";

/** A target that creates a namespace, and the labels that it gives the namespace. */
export interface NamespaceCreator {
  target: Target;
  labels: JsonObject;
}

export function isNamespace({ apiVersion, kind }: Resource): boolean {
  return apiVersion === "v1" && kind === "Namespace";
}

/** Two roots that name no cluster may well be applied to the same one, unless their environments differ. */
export function mayShareCluster(a: TargetOutline, b: TargetOutline): boolean {
  if (isSameCluster(a.cluster, b.cluster)) return true;
  if (a.environment && b.environment && a.environment !== b.environment) return false;
  return [a, b].every(({ cluster }) => isUnnamedCluster(cluster)) || b.guess !== undefined;
}

/** Every target that may have to do with that namespace in `user`'s cluster. */
export function listNamespaceUsers(name: string, user: Target, view: RevisionView): Promise<readonly Target[]> {
  return view.listTargets({ isNear: (holder) => mayShareCluster(user, holder), mentioning: name });
}

/** The targets that create a namespace in `user`'s cluster. An unaffected target is rendered only if it mentions the name. */
export async function findNamespaceCreators(
  name: string,
  user: Target,
  context: RuleContext,
  side: "base" | "head",
): Promise<NamespaceCreator[]> {
  const view = context[side];
  const neighbours = (await listNamespaceUsers(name, user, view)).filter((other) => mayShareCluster(user, other));
  const rendered = new Set(context.affected.map((comparison) => comparison[side]?.target));
  const related = await filterAsync(
    neighbours,
    async (other) => rendered.has(other) || other.namespace === name || view.mentions(other, name),
  );
  const objects = (await view.findObjectsByKind("Namespace", related)).filter(
    ({ resource }) => isNamespace(resource) && resource.name === name,
  );
  return [
    ...objects.map(({ target, resource }) => ({ target, labels: getObject(resource.body, "metadata", "labels") })),
    ...neighbours
      .filter((other) => other.namespace === name && other.namespaceSetup?.creates)
      .filter((other) => !objects.some(({ target }) => target === other))
      .map((target) => ({ target, labels: target.namespaceSetup?.labels?.values ?? {} })),
  ];
}

/** Whether a target other than `user` deploys into the namespace. */
export async function isUsedByOthers(name: string, user: Target, view: RevisionView): Promise<boolean> {
  const others = (await listNamespaceUsers(name, user, view)).filter(
    (other) => other !== user && mayShareCluster(user, other),
  );
  if (others.some(({ namespace }) => namespace === name)) return true;
  for (const other of others) {
    if (!(await view.mentions(other, `namespace: ${name}`))) continue;
    if ((await view.render(other)).resources.some(({ namespace }) => namespace === name)) return true;
  }
  return false;
}
