import picomatch from "picomatch";
import { groupBy } from "../../../lib/collections.ts";
import { getList, getString } from "../../../lib/json.ts";
import { code } from "../../../lib/text.ts";
import { isSameCluster } from "../../../model/cluster.ts";
import type { Resource } from "../../../model/resource.ts";
import type { Target } from "../../../model/target.ts";
import type { Rule, RuleContext } from "../rule.ts";
import { createValueEdit } from "../suggestion.ts";
import { listApplications } from "./declaration.ts";
import { checkEditedApplications } from "./edited-applications.ts";

export const applicationNamespace: Rule = {
  id: "application-namespace",
  severity: "warning",
  explanation:
    "An Application is put in a namespace where nothing in git says that Argo CD looks: no Application of that cluster is there yet, " +
    "nor its project or an Argo CD, and the project's `sourceNamespaces` does not name it. The object is created, and never synced.",
  fix:
    "Put it in Argo CD's namespace; the workloads' goes in `destination.namespace`. To keep it elsewhere, add that namespace both to " +
    "`application.namespaces` in `argocd-cmd-params-cm` and to the project's `sourceNamespaces`.",
  check: checkEditedApplications(async ({ after, before, application, parent, locate }, context) => {
    const { namespace } = after;
    // Under a guessed target, an Application that names no namespace may end up in any.
    const isGuessed =
      parent.guess !== undefined && (!getString(after.body, "metadata", "namespace") || namespace === "default");
    if (!namespace || namespace === before?.namespace || isGuessed) return [];
    const inUse = await listNamespacesInUse(parent, context);
    if (inUse.includes(namespace)) return [];
    const projects = await findProjects(application.project, context);
    if (projects.some((project) => admitsNamespace(project, namespace))) return [];
    const argoNamespace = before?.namespace ?? inUse[0] ?? projects.find((project) => project.namespace)?.namespace;
    if (!argoNamespace || (await hasArgoCd(namespace, projects.length === 0, context))) return [];
    return [
      {
        ...(await locate(["metadata", "namespace"], createValueEdit("namespace", namespace, argoNamespace))),
        headline: `Argo CD may never see ${code(after.name)}`,
        message: `It is in the namespace ${code(namespace)}, but Argo CD reads Applications from ${code(argoNamespace)}, and nothing in git lets this one be elsewhere. It would be created, and never synced.`,
        fix: `Set \`metadata.namespace\` to ${code(argoNamespace)}. To keep it where it is, add that namespace to Argo CD's \`application.namespaces\` and to the project's \`sourceNamespaces\`.`,
      },
    ];
  }),
};

/**
 * The namespaces of the cluster's Applications at base, the most common first. All Applications count where `parent`
 * is a root, since its cluster may be any.
 */
async function listNamespacesInUse(parent: Target, { base }: RuleContext): Promise<string[]> {
  const namespaces = (await listApplications(base)).flatMap(({ application, declaration, parent: other }) =>
    application && (!parent.declaration || isSameCluster(other?.cluster, parent.cluster))
      ? (declaration?.namespace ?? [])
      : [],
  );
  const isParentHere = parent.application && isSameCluster(parent.cluster, parent.parent?.cluster);
  if (isParentHere && parent.declaration?.namespace) namespaces.push(parent.declaration.namespace);
  return [...groupBy(namespaces, String).values()].sort((a, b) => b.length - a.length).map(([name]) => name);
}

async function findProjects(name: string | undefined, { head }: RuleContext): Promise<Resource[]> {
  const rendered = (await head.findObjectsByKind("AppProject")).map(({ resource }) => resource);
  const all = [...rendered, ...(await head.findPlainObjects("AppProject"))];
  return all.filter((project) => project.name === name);
}

function admitsNamespace(project: Resource, namespace: string): boolean {
  return (
    project.namespace === namespace ||
    matchesNamespace(getList(project.body, "spec", "sourceNamespaces").map(String), namespace)
  );
}

/** A pattern between slashes is a regular expression. It is untrusted, so it is not run and is taken to match. */
function matchesNamespace(patterns: readonly string[], namespace: string): boolean {
  return patterns
    .map((pattern) => pattern.trim())
    .some((pattern) => pattern.startsWith("/") || (pattern !== "" && picomatch.isMatch(namespace, pattern)));
}

/** Whether an Argo CD runs in the namespace or, if `orWatches`, is configured to watch it. */
async function hasArgoCd(namespace: string, orWatches: boolean, { head }: RuleContext): Promise<boolean> {
  const maps = (await head.findPlainObjects("ConfigMap")).filter(({ name }) => /^argocd-(cmd-params-)?cm$/.test(name));
  return [...maps, ...(await head.findPlainObjects("ArgoCD"))].some(({ namespace: own, body }) => {
    const watched =
      getString(body, "data", "application.namespaces")?.split(",") ?? getList(body, "spec", "sourceNamespaces");
    return own === namespace || (orWatches && matchesNamespace(watched.map(String), namespace));
  });
}
