import { OLDEST_KUBE_MINOR } from "../../../config/schema.ts";
import {
  isBuiltIn,
  listBuiltInApis,
  NEWEST_KUBE_MINOR,
  parseKubeMinor,
  servesKind,
} from "../../../kubernetes/builtin-apis.ts";
import { type ClusterProfile, listCrdApis } from "../../../kubernetes/profile.ts";
import { findApiRetirement } from "../../../kubernetes/retired-apis.ts";
import { flatMapAsync } from "../../../lib/collections.ts";
import { code, findNearest } from "../../../lib/text.ts";
import { CRD_KIND, formatResource, type Resource } from "../../../model/resource.ts";
import { isDoubtful } from "../doubt.ts";
import type { FindingDraft, Rule, RuleContext } from "../rule.ts";

export const apiRemoved: Rule = {
  id: "api-removed",
  severity: "error",
  explanation:
    "An object is added, or moved, to an API that the environment's Kubernetes version does not serve, so the deploy fails with " +
    "`no matches for kind`. It is a note while the API is only deprecated, and a warning for an alpha or beta API that a cluster may have " +
    "switched on. Where the version is only assumed, a newer API is a warning, or nothing if the target branch deploys it already, and " +
    "`check` only warns of a removed one. With a [snapshot or a live cluster](../guides/clusters.md), custom kinds are checked too.",
  fix: "Use the version that the finding names. If the cluster is not what leadline assumes, set `kubeVersion` or `apiVersions` in `.leadline.yaml`.",
  check({ target, changes }, context) {
    const cluster = context.head.getClusterProfile(target);
    const withNewApi = changes.flatMap(({ before, after }) =>
      after?.apiVersion && after.apiVersion !== before?.apiVersion ? [after] : [],
    );
    return flatMapAsync(withNewApi, async (resource) => {
      const draft = isBuiltIn(resource.apiVersion)
        ? await weighAssumedVersion(checkBuiltInApi(resource, cluster), resource, cluster, context)
        : await checkCustomApi(resource, cluster, context);
      if (!draft) return [];
      return [
        { ...(await context.locate(target, resource, ["apiVersion"])), ...draft, resource: formatResource(resource) },
      ];
    });
  },
};

/** Softens a finding that holds only if the cluster has leadline's default version. */
async function weighAssumedVersion(
  draft: FindingDraft | undefined,
  { apiVersion, kind }: Resource,
  cluster: ClusterProfile,
  context: RuleContext,
): Promise<FindingDraft | undefined> {
  if (!draft || !cluster.isVersionAssumed || draft.severity === "note") return draft;
  const removed = findApiRetirement(apiVersion, kind)?.removed;
  const isNewer = servesKind(`1.${NEWEST_KUBE_MINOR}`, apiVersion, kind);
  const isInNoVersion = removed ? removed <= OLDEST_KUBE_MINOR : !isNewer && draft.severity !== "warning";
  if (isInNoVersion && !(removed && context.isWholeRepository)) return draft;
  const targets = await context.base.listTargets({ kinds: [kind] });
  const deployed = targets.filter((target) => target.guess !== "variant" && !isDoubtful(target, context));
  const inBase = await context.base.findObjectsByKind(kind, deployed);
  const isDeployed = inBase.some(({ resource }) => resource.apiVersion === apiVersion);
  if (!removed && isDeployed) return undefined;
  if (removed ? !isDeployed && !context.isWholeRepository : !isNewer) return draft;
  const what = `${code(apiVersion)} ${code(kind)}`;
  const assumed = `1.${parseKubeMinor(cluster.kubeVersion)}`;
  return {
    severity: "warning",
    headline: `${what} may not be served`,
    message: `${what} ${removed ? `was removed in 1.${removed}` : `is newer than ${assumed}`}. The cluster's version is not known, and ${assumed} is assumed.`,
    fix: `Set \`kubeVersion\` in \`.leadline.yaml\` to the cluster's version.${removed ? ` ${draft.fix}` : ""}`,
  };
}

function isServed({ apiVersion, kind }: Resource, { apiVersions, facts, kubeVersion }: ClusterProfile): boolean {
  const api = `${apiVersion}/${kind}`;
  if (apiVersions.includes(api) || apiVersions.includes(apiVersion)) return true;
  return facts
    ? facts.apiVersions.includes(api) || facts.unlisted.includes(apiVersion)
    : servesKind(kubeVersion, apiVersion, kind);
}

function checkBuiltInApi(resource: Resource, cluster: ClusterProfile): FindingDraft | undefined {
  const { apiVersion, kind } = resource;
  const minor = parseKubeMinor(cluster.kubeVersion);
  const what = `${code(apiVersion)} ${code(kind)}`;
  const retired = findApiRetirement(apiVersion, kind);
  if (isServed(resource, cluster)) {
    if (!retired || minor < retired.deprecated) return undefined;
    return {
      severity: "note",
      headline: `${what} is deprecated`,
      message: `${what} is deprecated since Kubernetes 1.${retired.deprecated}${retired.removed ? `, and is gone in 1.${retired.removed}` : ""}.`,
      fix: `Use ${retired.successor}.`,
    };
  }
  const headline = `Kubernetes 1.${minor} does not serve ${what}`;
  if (retired?.removed) {
    return {
      headline,
      message: `${what} was removed in 1.${retired.removed}, so the deploy fails.`,
      fix: `Use ${retired.successor}.`,
    };
  }
  const newest = listBuiltInApis(`1.${NEWEST_KUBE_MINOR}`);
  if (newest.includes(`${apiVersion}/${kind}`)) {
    return {
      headline,
      message: `${what} arrives in a later version, so the deploy fails.`,
      fix: "Upgrade the cluster first. If it is newer already, set `kubeVersion` in `.leadline.yaml`.",
    };
  }
  const kinds = newest.filter((api) => /\/[A-Z]/.test(api));
  const suggested = findNearest(`${apiVersion}/${kind}`, kinds) ?? newest.find((api) => api.endsWith(`/${kind}`));
  const advice = suggested ? `Use ${code(suggested.replace(/\/(?=[A-Z])/, " "))}.` : "Check `apiVersion` and `kind`.";
  if (!cluster.facts && (/alpha|beta/.test(apiVersion) || minor > NEWEST_KUBE_MINOR)) {
    return {
      severity: "warning",
      headline: `${what} may not be served`,
      message: `Kubernetes 1.${minor} is not known to serve ${what} unless it has been switched on.`,
      fix: `${advice} If the cluster does serve it, list it under \`apiVersions\` in \`.leadline.yaml\`.`,
    };
  }
  return { headline, message: `There is no ${what}, so the deploy fails.`, fix: advice };
}

/** Only a snapshot or a live cluster can show that a custom kind is missing. */
async function checkCustomApi(
  resource: Resource,
  cluster: ClusterProfile,
  { affected }: RuleContext,
): Promise<FindingDraft | undefined> {
  if (!cluster.facts || isServed(resource, cluster)) return undefined;
  const api = `${resource.apiVersion}/${resource.kind}`;
  const renderedCrds = affected.flatMap(({ head }) => head?.resources ?? []).filter(({ kind }) => kind === CRD_KIND);
  if (renderedCrds.some(({ body }) => listCrdApis(body).includes(api))) return undefined;
  const what = `${code(resource.apiVersion)} ${code(resource.kind)}`;
  return {
    headline: `The cluster does not serve ${what}`,
    message: `According to ${cluster.facts.source}, the cluster has no ${what}, and this change does not bring its CRD. The deploy fails.`,
    fix: "Install the CRD first, or correct `apiVersion`. If it has been installed since, take a new snapshot.",
  };
}
