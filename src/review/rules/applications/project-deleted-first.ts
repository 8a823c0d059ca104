import { flatMapAsync, unique } from "../../../lib/collections.ts";
import { getList } from "../../../lib/json.ts";
import { code, formatList } from "../../../lib/text.ts";
import { isSameCluster } from "../../../model/cluster.ts";
import { formatResource, type Resource } from "../../../model/resource.ts";
import { getSyncWave } from "../../../model/sync-wave.ts";
import type { Target } from "../../../model/target.ts";
import type { Comparison, FindingDraft, Rule, RuleContext } from "../rule.ts";
import { isArgoKind, listApplications } from "./declaration.ts";
import { isHypothetical } from "./hypothetical.ts";
import { getRemovalOutcome, isOnlyMoved, locateRemoval } from "./removal.ts";

export const projectDeletedFirst: Rule = {
  id: "project-deleted-first",
  severity: "error",
  explanation:
    "An AppProject is removed while Applications still name it, and they can then neither sync nor be deleted. It is a warning where " +
    "they are removed in the same change and need the project to finish their cascade, and where the project is not deleted at once.",
  fix: "Remove or move the Applications first, and the project in a later change. The resources finalizer on the project enforces that order.",
  check: (comparison, context) =>
    flatMapAsync(comparison.changes, async ({ action, resource }) =>
      action === "removed" && isArgoKind("AppProject", resource)
        ? checkRemovedProject(resource, comparison, context)
        : [],
    ),
};

async function checkRemovedProject(
  project: Resource,
  comparison: Comparison,
  context: RuleContext,
): Promise<FindingDraft[]> {
  const holder = comparison.base?.target;
  const outcome = getRemovalOutcome(project, comparison, context);
  // Argo CD creates the `default` project again by itself.
  if (!holder || !outcome || project.name === "default" || isHypothetical(comparison, context)) return [];
  const mayShareCluster = (target: Target | undefined): boolean =>
    !holder.declaration || !target?.declaration || isSameCluster(target.cluster, holder.cluster);
  const projects = await context.head.findObjectsByKind("AppProject");
  const stillExists = projects.some(
    ({ target, resource }) => resource.name === project.name && mayShareCluster(target),
  );
  if (stillExists || isOnlyMoved(project, comparison, context)) return [];

  const usesProject = ({ application, parent }: Target): boolean =>
    application?.project === project.name && mayShareCluster(parent);
  const hasFinalizer = getList(project.body, "metadata", "finalizers").includes(
    "resources-finalizer.argocd.argoproj.io",
  );
  const staying = (await listApplications(context.head)).filter(usesProject);
  // Within one parent, later waves are pruned first.
  const leaving = context.affected
    .flatMap(({ base, head }) => (base && !head ? base.target : []))
    .filter((target) => usesProject(target) && target.policy.cascades)
    .filter(
      ({ parent, declaration }) =>
        parent?.id !== holder.id || getSyncWave(declaration?.body) <= getSyncWave(project.body),
    );
  if (staying.length === 0 && (leaving.length === 0 || hasFinalizer || outcome !== "deleted")) return [];

  const names = formatList(unique((staying.length > 0 ? staying : leaving).map(({ name }) => code(name))), 5);
  const common = { ...(await locateRemoval(project, comparison, context)), resource: formatResource(project) };
  if (staying.length === 0) {
    return [
      {
        ...common,
        severity: "warning",
        headline: `The project ${code(project.name)} may go before its Applications`,
        message: `It is removed together with ${names}. Finalising an Application needs its project, so the deletion hangs if the project goes first.`,
        fix: "Remove the project in a later change.",
      },
    ];
  }
  const when = { deleted: "Once it is pruned", left: "If it is pruned by hand", assumed: "If it is deleted" }[outcome];
  const guessed = outcome === "assumed" ? " Nothing in git says how the project is applied." : "";
  return [
    {
      ...common,
      severity: outcome === "deleted" && !hasFinalizer ? "error" : "warning",
      headline: `The project ${code(project.name)} is removed while in use`,
      message: `It is still the project of ${names}. ${when}, ${hasFinalizer ? "its finalizer holds it in deletion for as long as that is so" : "no Application in it can sync or be deleted"}.${guessed}`,
      fix: "Remove those Applications or give them another project first, and remove this one in a later change.",
    },
  ];
}
