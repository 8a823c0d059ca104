import { groupBy } from "../../../lib/collections.ts";
import { isSameCluster } from "../../../model/cluster.ts";
import type { Target } from "../../../model/target.ts";
import { isArgoKind } from "../applications/declaration.ts";
import { listParentIds } from "../doubt.ts";
import { mayShareCluster } from "../namespaces/creators.ts";
import type { RevisionView, RuleContext, TargetResource } from "../rule.ts";

/** The AppProjects that may be an Application's. There are several where git does not show which one is applied. */
export async function findProjects(
  { application, declaration, parent }: Target,
  side: "base" | "head",
  context: RuleContext,
): Promise<TargetResource[]> {
  const byName = await context.once(side === "base" ? groupBaseProjects : groupHeadProjects);
  const named = byName.get(application?.project || "default") ?? [];
  if (!parent) return [];
  const inCluster = named.filter(({ target }) => isSameCluster(target.cluster, parent.cluster));
  // Projects are often applied by hand, from a folder that no Application deploys. A root that declares targets of
  // its own, in a cluster of its own, belongs to another Argo CD.
  const candidates =
    inCluster.length > 0
      ? inCluster
      : named.filter(
          ({ target }) =>
            target.guess === "files" && !context.once(listParentIds).has(target.id) && mayShareCluster(parent, target),
        );
  const inNamespace = candidates.filter(({ resource }) => resource.namespace === declaration?.namespace);
  return inNamespace.length > 0 ? inNamespace : candidates;
}

function groupBaseProjects({ base }: RuleContext): Promise<Map<string, TargetResource[]>> {
  return groupProjects(base);
}

function groupHeadProjects({ head }: RuleContext): Promise<Map<string, TargetResource[]>> {
  return groupProjects(head);
}

async function groupProjects(view: RevisionView): Promise<Map<string, TargetResource[]>> {
  const projects = (await view.findObjectsByKind("AppProject")).filter(({ resource }) =>
    isArgoKind("AppProject", resource),
  );
  return groupBy(projects, ({ resource }) => resource.name);
}
