import { getObject } from "../../../lib/json.ts";
import { isSameCluster } from "../../../model/cluster.ts";
import type { Severity } from "../../../model/review.ts";
import type { Target } from "../../../model/target.ts";
import { listApplications } from "../applications/declaration.ts";
import { findNamespaceCreators, isUsedByOthers } from "../namespaces/creators.ts";
import { ASSUMED_TO_EXIST } from "../namespaces/namespace-missing.ts";
import type { RuleContext } from "../rule.ts";
import { findProjects } from "./find-projects.ts";
import { findAtBase } from "./new-refusals.ts";
import { findRefusingList } from "./permissions.ts";

/** How grave it is that the project refuses the Application's Namespace. Undefined if Argo CD need not apply one. */
export async function rateNamespaceCreation(target: Target, context: RuleContext): Promise<Severity | undefined> {
  const { namespace: name = "", namespaceSetup, application } = target;
  if (namespaceSetup?.labels) return "error";
  if (context.isWholeRepository || ASSUMED_TO_EXIST.test(name)) return undefined;
  const old = await findAtBase(target, context);
  if (old?.namespace === name && isSameCluster(old.cluster, target.cluster)) return undefined;
  const isInProject = (other: Target): boolean => other.application?.project === application?.project;
  const creators = await findNamespaceCreators(name, target, context, "head");
  if (creators.some((creator) => !isInProject(creator.target))) return undefined;
  if (await isUsedByOthers(name, target, context.base)) return undefined;
  if ((await findNamespaceCreators(name, target, context, "base")).length > 0) return undefined;
  // If another Application got its namespace under the same refusal, namespaces are made outside git.
  const sibling = (await listApplications(context.base)).find(
    (other) => isInProject(other) && other.namespaceSetup?.creates,
  );
  const projects = sibling ? await findProjects(sibling, "base", context) : [];
  const namespace = { group: "", kind: "Namespace", name: sibling?.namespace ?? "" };
  const wasRefused = projects.some(({ resource }) =>
    findRefusingList(getObject(resource.body, "spec"), namespace, false),
  );
  return wasRefused ? "warning" : "error";
}
