import { isBuiltIn } from "../../../kubernetes/builtin-apis.ts";
import { flatMapAsync, groupBy } from "../../../lib/collections.ts";
import { getString } from "../../../lib/json.ts";
import { code } from "../../../lib/text.ts";
import { isSameCluster } from "../../../model/cluster.ts";
import { formatResource, type Resource } from "../../../model/resource.ts";
import { getSyncWave, SYNC_WAVE } from "../../../model/sync-wave.ts";
import type { Target } from "../../../model/target.ts";
import { isSerious } from "../comparison.ts";
import type { Comparison, FindingDraft, Rule, RuleContext } from "../rule.ts";
import { addSuggestion, createValueEdit } from "../suggestion.ts";
import { findNamespaceCreators, isUsedByOthers, listNamespaceUsers, mayShareCluster } from "./creators.ts";
import { checkUnsetNamespaces } from "./unset-namespaces.ts";

/** Namespaces that come with the cluster, and names that still hold a variable. */
export const ASSUMED_TO_EXIST = /^(default|kube-(system|public|node-lease)|openshift(-.*)?)$|\$\{/;

export const namespaceMissing: Rule = {
  id: "namespace-missing",
  severity: "note",
  explanation:
    "An Application, HelmRelease or Flux Kustomization starts to deploy into a namespace that nothing in the repository " +
    "creates or already uses. It is a note, because a bootstrap script may have created it, and a warning where only a " +
    "sibling Application of a later sync wave does. Within one Application, waves do not matter: Argo CD applies a Namespace " +
    "ahead of its first user. It is an error where a namespaced object of a Flux Kustomization gets no namespace at all, " +
    "because Flux has no default.",
  fix:
    "Add a Namespace object, or set `CreateNamespace=true` (Argo CD) or `install.createNamespace` (HelmRelease). Between " +
    "Applications, give the one that creates it the earlier wave. Under Flux, set `metadata.namespace` or `targetNamespace`.",
  sparesRollbacks: true,
  check: async (comparison, context) => [
    ...(await checkUnsetNamespaces(comparison, context)),
    ...(await checkNewNamespaces(comparison, context)),
  ],
};

async function checkNewNamespaces({ base, head, target }: Comparison, context: RuleContext): Promise<FindingDraft[]> {
  if (!head || !target.namespaceSetup) return [];
  // A part that did not render may have used the namespace before, or may create it now.
  if ([...(base?.problems ?? []), ...head.problems].some(isSerious)) return [];
  const inUse = new Set(
    base && isSameCluster(base.target.cluster, target.cluster) ? base.resources.map(({ namespace }) => namespace) : [],
  );
  // A custom kind that names no namespace may be cluster-scoped.
  const users = head.resources.filter(
    ({ apiVersion, body }) => isBuiltIn(apiVersion) || getString(body, "metadata", "namespace"),
  );
  return flatMapAsync([...groupBy(users, ({ namespace }) => namespace)], async ([name, [user]]) => {
    if (name === undefined || inUse.has(name) || ASSUMED_TO_EXIST.test(name)) return [];
    if (name === target.namespace && target.namespaceSetup?.creates) return [];
    const creators = (await findNamespaceCreators(name, target, context, "head")).map((creator) => creator.target);
    if (!creators.every((creator) => syncsLater(creator, target))) return [];
    if (await existsAlready(name, target, context)) return [];
    const [first] = creators.toSorted((a, b) => getWave(a) - getWave(b));
    return [
      await (first
        ? reportEarlySync(name, target, first, context)
        : reportMissingNamespace(name, target, user, context)),
    ];
  });
}

function getWave({ declaration }: Target): number {
  return getSyncWave(declaration?.body);
}

/** An ApplicationSet creates its Applications all at once, whatever their waves. */
function syncsLater(creator: Target, user: Target): boolean {
  const areSiblings = creator.parent === user.parent && user.parent?.declaration?.kind !== "ApplicationSet";
  return areSiblings && getWave(creator) > getWave(user);
}

async function existsAlready(name: string, user: Target, context: RuleContext): Promise<boolean> {
  const { base } = context;
  const holdsDeclaration = (other: Target): boolean =>
    other.declaration?.namespace === name && other.parent !== undefined && mayShareCluster(user, other.parent);
  if (holdsDeclaration(user) && user.parent?.guess) return true;
  const others = await listNamespaceUsers(name, user, base);
  if (others.some(holdsDeclaration) || (await isUsedByOthers(name, user, base))) return true;
  return (await findNamespaceCreators(name, user, context, "base")).length > 0;
}

async function reportEarlySync(
  name: string,
  user: Target,
  creator: Target,
  context: RuleContext,
): Promise<FindingDraft> {
  const { parent, declaration } = user;
  const wave = String(getWave(user));
  const later = String(getWave(creator) + 1);
  const at = ["metadata", "annotations", SYNC_WAVE];
  const position = parent && declaration ? await context.locate(parent, declaration, at) : {};
  return {
    ...(await addSuggestion(position, context, createValueEdit(SYNC_WAVE, wave, later))),
    severity: "warning",
    resource: declaration && formatResource(declaration),
    headline: "An Application syncs before its namespace is created",
    message: `It is in wave ${code(wave)}, and ${code(creator.name)} creates ${code(name)} only in wave ${code(String(getWave(creator)))}. Its first sync can fail, and a parent that waits for it never reaches the later wave.`,
    fix: `Annotate it ${code(`${SYNC_WAVE}: "${later}"`)}, or move ${code(creator.name)} to an earlier wave.${parent?.guess ? " Nothing in git says what applies these Applications, so a parent Application is assumed." : ""}`,
  };
}

async function reportMissingNamespace(
  name: string,
  target: Target,
  user: Resource,
  context: RuleContext,
): Promise<FindingDraft> {
  const { parent, declaration, namespaceSetup: setup } = target;
  const isDeclared = parent && declaration && setup && getString(declaration.body, ...setup.at) === name;
  const option = name === target.namespace ? setup?.option : undefined;
  return {
    ...(await (isDeclared
      ? context.locate(parent, declaration, setup.at)
      : context.locate(target, user, ["metadata", "namespace"]))),
    resource: formatResource(isDeclared ? declaration : user),
    headline: "Nothing in git creates this namespace",
    message: `No Namespace ${code(name)} was found in this repository, and nothing was deployed there before. Unless it was created some other way, the deploy fails.`,
    fix: option ? `Set ${option}, or add a Namespace object.` : "Add a Namespace object, or correct the name.",
  };
}
