import { getOrCreate, groupBy } from "../../../lib/collections.ts";
import { formatCanonical, getObject, getValue } from "../../../lib/json.ts";
import { getIdentity, type Resource } from "../../../model/resource.ts";
import type { Target } from "../../../model/target.ts";
import { isArgoKind, listApplications } from "../applications/declaration.ts";
import { isHypothetical } from "../applications/hypothetical.ts";
import type { Comparison, RuleContext } from "../rule.ts";
import { mayNarrowObjects, mayNarrowSources } from "./permissions.ts";

/** An Application that the change may have put outside its project, with the edits that may have done so. */
export interface Suspect {
  target: Target;
  /** The Application's own comparison, if the change adds objects to it. */
  grownIn?: Comparison;
  /** The comparison that adds the Application, or edits a field that a project limits. */
  editedIn?: Comparison;
  /** The edits to projects of that name. */
  narrowings: Narrowing[];
}

export interface Narrowing {
  comparison: Comparison;
  project: Resource;
  /** False where only the sources are narrowed, so that nothing need be rendered. */
  limitsObjects: boolean;
}

/** Reads only the changes, and renders nothing. */
export async function listSuspects(context: RuleContext): Promise<Suspect[]> {
  const editsProject = context.affected.some(({ changes }) =>
    changes.some(({ after }) => after?.kind === "AppProject"),
  );
  const applications = editsProject
    ? await listApplications(context.head)
    : context.head.listedTargets.filter(({ application }) => application);
  const byDeclaration = groupBy(applications, ({ parent, declaration }) => formatDeclarationKey(parent, declaration));
  const byProject = groupBy(applications, ({ application }) => application?.project || "default");
  const suspects = new Map<string, Suspect>();
  const getSuspect = (target: Target): Suspect => getOrCreate(suspects, target.id, () => ({ target, narrowings: [] }));
  for (const comparison of context.affected) {
    if (!comparison.head || applications.length === 0 || isHypothetical(comparison, context)) continue;
    for (const { before, after } of comparison.changes) {
      if (!after) continue;
      if (!before && comparison.target.application) getSuspect(comparison.target).grownIn = comparison;
      if (
        isArgoKind("Application", after) &&
        (!before || formatLimits(before, context) !== formatLimits(after, context))
      ) {
        for (const target of byDeclaration.get(formatDeclarationKey(comparison.target, after)) ?? [])
          getSuspect(target).editedIn = comparison;
      }
      if (!isArgoKind("AppProject", after)) continue;
      const [old, current] = [getObject(before?.body, "spec"), getObject(after.body, "spec")];
      const limitsObjects = !before || mayNarrowObjects(old, current);
      if (!limitsObjects && !mayNarrowSources(old, current)) continue;
      for (const target of byProject.get(after.name) ?? [])
        getSuspect(target).narrowings.push({ comparison, project: after, limitsObjects });
    }
  }
  return [...suspects.values()];
}

function formatDeclarationKey(parent: Target | undefined, declaration: Resource | undefined): string {
  return `${parent?.id} ${declaration && getIdentity(declaration)}`;
}

/** The fields of an Application that a project limits. */
function formatLimits(application: Resource, context: RuleContext): string {
  const paths = [
    ["project"],
    ["destination"],
    ["syncPolicy", "syncOptions"],
    ["syncPolicy", "managedNamespaceMetadata"],
    ["sourceHydrator", "drySource", "repoURL"],
  ];
  return formatCanonical([
    paths.map((path) => getValue(application.body, "spec", ...path) ?? null),
    context.readApplication(application).sources.map(({ url }) => url),
  ]);
}
