import { groupBy, mapAsync, unique } from "../../../lib/collections.ts";
import { getObject, getString } from "../../../lib/json.ts";
import { getIdentity, type Resource } from "../../../model/resource.ts";
import type { Target } from "../../../model/target.ts";
import { findComparison } from "../affected.ts";
import { findKnownCrds } from "../api-server/known-crds.ts";
import { listApplications } from "../applications/declaration.ts";
import type { RuleContext, TargetResource } from "../rule.ts";
import { addScopedEntries, findRegistrations, hasGlobalProjects, type Registrations } from "./additions.ts";
import { findProjects } from "./find-projects.ts";
import { listRefusals, type Refusal } from "./refusals.ts";
import type { Suspect } from "./suspects.ts";

/** What an Application's project refuses at head and did not refuse at base: one refusal for each fault. */
export async function listNewRefusals(
  { target, grownIn, editedIn, narrowings }: Suspect,
  projects: readonly TargetResource[],
  context: RuleContext,
): Promise<Refusal[]> {
  const added = (grownIn?.changes ?? []).flatMap(({ before, after }) => (after && !before ? [after] : []));
  const checksAll = editedIn !== undefined || narrowings.some(({ limitsObjects }) => limitsObjects);
  const own = findComparison(target.id, context);
  const head = own?.head ?? (checksAll ? await context.head.render(target) : undefined);
  const objects = checksAll ? (head?.resources ?? []) : added;

  const findScope = async (resource: Resource): Promise<boolean | undefined> => {
    const { bodies } = await findKnownCrds(resource, { target, head }, context);
    const scopes = unique(bodies.map((body) => getString(body, "spec", "scope")));
    return scopes.length === 1 ? scopes[0] === "Namespaced" : undefined;
  };
  /** Of several projects that may be the Application's, all must refuse. */
  const judge = async (
    application: Target,
    candidates: readonly TargetResource[],
    resources: readonly Resource[],
    registrations?: Registrations,
  ): Promise<Refusal[]> => {
    const [first = [], ...others] = await mapAsync(candidates, ({ resource }) =>
      listRefusals({
        target: application,
        spec: registrations ? addScopedEntries(resource, registrations) : getObject(resource.body, "spec"),
        objects: resources,
        clusters: registrations?.clusters ?? [],
        findScope,
      }),
    );
    return first.filter(({ key }) => others.every((refusals) => refusals.some((other) => other.key === key)));
  };

  // Argo CD's Secrets are looked for only if they can matter: to supply what is refused, or to tell which cluster is meant.
  const mixesNames = [target.declaration, ...projects.map(({ resource }) => resource)].some(namesCluster);
  if (!(checksAll && mixesNames) && (await judge(target, projects, objects)).length === 0) return [];
  const registrations = await context.once(findRegistrations);
  const refusals = await judge(target, projects, objects, registrations);
  if (refusals.length === 0 || (await context.once(hasGlobalProjects))) return [];

  const old = await findAtBase(target, context);
  const addedIds = new Set(old?.id === target.id ? added.map(getIdentity) : []);
  const oldObjects = [
    ...((old && findComparison(old.id, context)?.base?.resources) ?? []),
    // Base may be rendered only in part. What head has, and the change does not add, was there too.
    ...(old?.id === target.id ? objects.filter((object) => !addedIds.has(getIdentity(object))) : []),
  ];
  const before = old ? await judge(old, await findProjects(old, "base", context), oldObjects, registrations) : [];
  const known = new Set(before.map(({ key }) => key));
  const fresh = refusals.filter(({ key }) => !known.has(key));
  return [...groupBy(fresh, ({ key }) => key).values()].map(([first]) => first);
}

/** The same Application at base, even if it had another parent there. */
export async function findAtBase(target: Target, context: RuleContext): Promise<Target | undefined> {
  const named = (await context.once(groupBaseApplications)).get(target.name) ?? [];
  return (
    named.find(({ id }) => id === target.id) ??
    named.find(({ id }) => findComparison(id, context)?.status === "removed")
  );
}

function namesCluster(resource: Resource | undefined): boolean {
  const { destination, destinations } = getObject(resource?.body, "spec");
  return [destination, destinations].flat().some((entry) => !["*", undefined].includes(getString(entry, "name")));
}

async function groupBaseApplications({ base }: RuleContext): Promise<Map<string, Target[]>> {
  return groupBy(await listApplications(base), ({ name }) => name);
}
