import { flatMapAsync, groupBy } from "../../../lib/collections.ts";
import type { Position } from "../../../lib/errors.ts";
import { formatJson, getValue } from "../../../lib/json.ts";
import { code } from "../../../lib/text.ts";
import { getClusterKey } from "../../../model/cluster.ts";
import { formatResource, getIdentity } from "../../../model/resource.ts";
import type { Severity } from "../../../model/review.ts";
import { isDoubtful } from "../doubt.ts";
import { locateFieldOrCause } from "../position.ts";
import type { ClusterFinding, Comparison, Rule, RuleContext, TargetResource } from "../rule.ts";
import { findRegistrations } from "./additions.ts";
import { findProjects } from "./find-projects.ts";
import { rateNamespaceCreation } from "./namespace-creation.ts";
import { listNewRefusals } from "./new-refusals.ts";
import type { Refusal } from "./refusals.ts";
import { listSuspects, type Suspect } from "./suspects.ts";

const OUTCOMES: Readonly<Record<Refusal["stage"], string>> = {
  spec: "Argo CD marks the Application `InvalidSpecError` and does not sync it.",
  object: "The whole sync fails, before anything is applied.",
  "namespace-creation": "If Argo CD has to create or label the namespace, the whole sync fails.",
};

export const projectForbids: Rule = {
  id: "project-forbids",
  severity: "error",
  explanation:
    "An Application's AppProject is in git, and does not permit its source, its destination, the namespace or kind of one of its " +
    "objects, or the new namespace of `CreateNamespace=true`. A project that the change narrows is held against all its " +
    "Applications. It is a warning where nothing in git applies the project, or where namespaces seem to be made by other means.",
  fix: "Permit it in the AppProject, or give the Application a project that does.",
  sparesRollbacks: true,
  // An Application and its project are in Argo CD's cluster, and its objects may be in another, so all are judged at once.
  checkCluster: async ({ id }, context) => (await context.once(checkApplications)).get(getClusterKey(id)) ?? [],
};

async function checkApplications(context: RuleContext): Promise<Map<string, ClusterFinding[]>> {
  const findings = await flatMapAsync(await listSuspects(context), (suspect) => checkApplication(suspect, context));
  return groupBy(findings, ({ target }) => getClusterKey(target.cluster));
}

async function checkApplication(candidate: Suspect, context: RuleContext): Promise<ClusterFinding[]> {
  const projects = await findProjects(candidate.target, "head", context);
  const [project] = projects;
  if (!project) return [];
  const narrowings = candidate.narrowings.filter(({ comparison }) =>
    projects.some(({ target }) => target.id === comparison.target.id),
  );
  const suspect = { ...candidate, narrowings };
  if (!suspect.grownIn && !suspect.editedIn && narrowings.length === 0) return [];
  return flatMapAsync(await listNewRefusals(suspect, projects, context), async (refusal) => {
    const { target } = suspect;
    const rated: Severity | undefined =
      refusal.stage === "namespace-creation" ? await rateNamespaceCreation(target, context) : "error";
    const cause = rated && (await findCause(refusal, suspect, context));
    if (!cause) return [];
    const isGuessed = isDoubtful(project.target, context);
    const draft = {
      ...cause.position,
      severity: isGuessed ? "warning" : rated,
      resource: refusal.object ? formatResource(refusal.object) : `Application/${target.name}`,
      headline: `The project ${code(project.resource.name)} forbids what an Application deploys`,
      message:
        `${code(target.name)} is in ${code(formatResource(project.resource))}, which does not permit ${refusal.subject}. ` +
        `${OUTCOMES[refusal.stage]}${isGuessed ? " Nothing in git applies the project, so the cluster's may differ." : ""}`,
      fix: await describeFix(refusal, project, context),
    };
    const mayBeScoped = refusal.list === "sourceRepos" || refusal.list === "destinations";
    const unseen = mayBeScoped ? (await context.once(findRegistrations)).unseen : [];
    return [{ target: cause.comparison.target, draft, unseen }];
  });
}

/** The edit to blame: a new object, else the Application's, else the project's. */
async function findCause(
  { object, at, list }: Refusal,
  { target, grownIn, editedIn, narrowings: [narrowing] }: Suspect,
  context: RuleContext,
): Promise<{ comparison: Comparison; position: Position } | undefined> {
  const identity = object && getIdentity(object);
  if (object && grownIn?.changes.some(({ before, resource }) => !before && getIdentity(resource) === identity))
    return { comparison: grownIn, position: await locateFieldOrCause(object, at, grownIn, context) };
  if (editedIn && target.declaration) {
    const field = object ? ["spec", "project"] : at;
    return { comparison: editedIn, position: await locateFieldOrCause(target.declaration, field, editedIn, context) };
  }
  if (!narrowing) return undefined;
  const { comparison, project } = narrowing;
  return { comparison, position: await locateFieldOrCause(project, ["spec", list], comparison, context) };
}

async function describeFix({ list, entry }: Refusal, project: TargetResource, context: RuleContext): Promise<string> {
  const { file } = await context.locate(project.target, project.resource, ["spec", list]);
  const place = `${code(`spec.${list}`)} of the project${file ? ` in ${code(file)}` : ""}`;
  const hasDenial = formatJson(getValue(project.resource.body, "spec", list) ?? null).includes('"!');
  if (list.endsWith("Blacklist")) return `Take the kind out of ${place}, or give the Application another project.`;
  const edit = hasDenial
    ? `See that ${place} has ${code(entry)} and no ${code("!")} entry that denies it`
    : `Add ${code(entry)} to ${place}`;
  return `${edit}, or give the Application another project.`;
}
