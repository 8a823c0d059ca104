import { isBuiltIn } from "../../cluster/builtin-apis.ts";
import { type JsonObject, textAt } from "../../model/json.ts";
import { CRD_KIND, groupOf, type Resource } from "../../model/resource.ts";
import type { Comparison, RuleContext } from "../rule.ts";

export interface KnownCrds {
  bodies: JsonObject[];
  /** They are deployed to the resource's cluster, and not merely somewhere in the repository. */
  certain: boolean;
}

/** The nearest definitions of a custom resource: its target's, else its cluster's, else any in the repository. */
export async function knownCrds(
  { apiVersion, kind }: Resource,
  { target, head }: Comparison,
  context: RuleContext,
): Promise<KnownCrds> {
  if (isBuiltIn(apiVersion) || !/^\w+$/.test(kind)) return { bodies: [], certain: true };
  const defining = (resources: readonly Resource[]): JsonObject[] =>
    resources
      .map(({ body }) => body)
      .filter((body) => body.kind === CRD_KIND && textAt(body, "spec", "names", "kind") === kind)
      .filter((body) => textAt(body, "spec", "group") === groupOf(apiVersion));
  const own = defining(head?.resources ?? []);
  if (own.length > 0) return { bodies: own, certain: true };
  const neighbours = context.head.targets.filter(({ id, cluster }) => cluster === target.cluster && id !== target.id);
  const deployed = defining((await context.head.objectsOfKind(CRD_KIND, neighbours)).map(({ resource }) => resource));
  if (deployed.length > 0) return { bodies: deployed, certain: true };
  return { bodies: defining(await context.head.objectsInFiles(CRD_KIND, kind)), certain: false };
}
