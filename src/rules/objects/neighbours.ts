import { filterAsync } from "../../model/collections.ts";
import { identityOf, type Resource } from "../../model/resource.ts";
import type { Target } from "../../model/target.ts";
import type { Placed, RuleContext } from "../rule.ts";

type SideName = "base" | "head";

/** Past this many untouched targets in a cluster, only those that look related to an object are rendered. */
const FEW_TARGETS = 25;

/** The objects of one kind, or only the twins of one object, in all targets bound for a cluster. */
export async function objectsInCluster(
  context: RuleContext,
  side: SideName,
  cluster: string,
  wanted: string | Resource,
): Promise<Placed[]> {
  const kind = typeof wanted === "string" ? wanted : wanted.kind;
  const isWanted = (resource: Resource): boolean =>
    resource.kind === kind &&
    (typeof wanted === "string" || (resource.name === wanted.name && identityOf(resource) === identityOf(wanted)));
  const rendered = context.affected.flatMap((other) => (other[side]?.target.cluster === cluster ? other[side] : []));
  const done = new Set(rendered.map(({ target }) => target));
  const rest = context[side].targets.filter((target) => target.cluster === cluster && !done.has(target));
  const among =
    typeof wanted === "string" || rest.length <= FEW_TARGETS
      ? rest
      : await filterAsync(rest, (target) => looksRelated(target, wanted, context, side));
  return [
    ...rendered.flatMap(({ target, resources }) =>
      resources.filter(isWanted).map((resource) => ({ target, resource })),
    ),
    ...(await context[side].objectsOfKind(kind, among)).filter(({ resource }) => isWanted(resource)),
  ];
}

async function looksRelated(
  target: Target,
  { name, namespace }: Resource,
  context: RuleContext,
  side: SideName,
): Promise<boolean> {
  if (namespace !== undefined && target.namespace !== undefined && target.namespace !== namespace) return false;
  const release = releaseOf(target);
  return (release !== undefined && name.includes(release.name)) || context[side].mentions(target, name);
}

export function releaseOf({ sources }: Target): { name: string; namespace: string } | undefined {
  const chart = sources.find((source) => source.type === "helm");
  return chart && { name: chart.release, namespace: chart.namespace };
}

/** Whether Helm takes the two for one release. One whose chart is out of reach is not known to differ. */
export function isSameRelease(a: Target, b: Target): boolean {
  const [first, second] = [releaseOf(a), releaseOf(b)];
  return !first || !second || (first.name === second.name && first.namespace === second.namespace);
}
