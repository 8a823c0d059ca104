import { isBuiltIn } from "../../../kubernetes/builtin-apis.ts";
import { guessPlural } from "../../../kubernetes/cel/policy-match.ts";
import { hasPackagedSchemas } from "../../../kubernetes/packaged-schemas/packages.ts";
import { getOrCreate } from "../../../lib/collections.ts";
import { getString, type JsonObject } from "../../../lib/json.ts";
import { getClusterKey, isSameCluster } from "../../../model/cluster.ts";
import { CRD_KIND, getApiGroup, type Resource } from "../../../model/resource.ts";
import { getClusterIndex } from "../cluster/cluster-index.ts";
import type { Comparison, RuleContext, TargetResource } from "../rule.ts";

export interface KnownCrds {
  bodies: JsonObject[];
  /** The CRDs are deployed to the resource's cluster, and are not merely somewhere in the repository. */
  certain: boolean;
}

function createCrdCache(): Map<string, Promise<TargetResource[]>> {
  return new Map();
}

/** The CRDs of a custom resource: those in its own target, or else in its cluster, or else anywhere in the repository. */
export async function findKnownCrds(
  { apiVersion, kind }: Resource,
  { target, head }: Pick<Comparison, "target" | "head">,
  context: RuleContext,
): Promise<KnownCrds> {
  if (isBuiltIn(apiVersion) || !/^\w+$/.test(kind)) return { bodies: [], certain: true };
  const selectDefinitions = (resources: readonly Resource[]): JsonObject[] =>
    resources.filter((crd) => definesKind(crd, apiVersion, kind)).map(({ body }) => body);
  const own = selectDefinitions(head?.resources ?? []);
  if (own.length > 0) return { bodies: own, certain: true };
  const inCluster = await getOrCreate(context.once(createCrdCache), getClusterKey(target.cluster), () =>
    context.head.findObjectsByKind(CRD_KIND, ({ cluster }) => isSameCluster(cluster, target.cluster)),
  );
  const deployed = selectDefinitions(
    inCluster.filter((other) => other.target.id !== target.id).map(({ resource }) => resource),
  );
  if (deployed.length > 0) return { bodies: deployed, certain: true };
  return { bodies: selectDefinitions(await context.head.findPlainObjects(CRD_KIND, kind)), certain: false };
}

function definesKind({ body }: Resource, apiVersion: string, kind: string): boolean {
  return (
    body.kind === CRD_KIND &&
    getString(body, "spec", "names", "kind") === kind &&
    getString(body, "spec", "group") === getApiGroup(apiVersion)
  );
}

export interface KnownSchemas extends KnownCrds {
  /** `package`: no CRD is known, and the schema that leadline brings along takes its place. */
  origin: "git" | "cluster" | "package";
}

/**
 * What to validate a resource against. For a well-known kind with no CRD in git, that is the CRD of a chart that the
 * change downloads, or else the cluster's own, or else the packaged schema.
 */
export async function findKnownSchemas(
  resource: Resource,
  comparison: Comparison,
  context: RuleContext,
): Promise<KnownSchemas> {
  const { apiVersion, kind } = resource;
  const inGit = await findKnownCrds(resource, comparison, context);
  // A fault in a template is reported once, on the ApplicationSet, and not on each Application that it generates.
  const isGenerated = comparison.target.declaration?.kind === "ApplicationSet";
  if (inGit.bodies.length > 0 || isGenerated || !hasPackagedSchemas(apiVersion)) return { ...inGit, origin: "git" };
  const rendered = getClusterIndex(context, "head", comparison.target.cluster)
    .findAffected({ kinds: [CRD_KIND] })
    .find((crd) => definesKind(crd.resource, apiVersion, kind));
  const { facts } = context.head.getClusterProfile(comparison.target);
  const crd = rendered?.resource.body ?? (await facts?.crd(`${guessPlural(kind)}.${getApiGroup(apiVersion)}`));
  return { bodies: crd ? [crd] : [], certain: true, origin: crd ? "cluster" : "package" };
}
