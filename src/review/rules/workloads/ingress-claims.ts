import { groupBy, unique } from "../../../lib/collections.ts";
import { getList, getObject, getString, getValue, type PathSegment } from "../../../lib/json.ts";
import { escapeRegExp } from "../../../lib/text.ts";
import { listHookEvents } from "../../../model/policy.ts";
import { getIdentity, type Resource } from "../../../model/resource.ts";
import { isAffected } from "../affected.ts";
import { isHypothetical } from "../applications/hypothetical.ts";
import { listObjects } from "../cluster/cluster-index.ts";
import type { RuleContext, TargetResource } from "../rule.ts";
import { renderTargets } from "./lookups.ts";

/** One host and path that an Ingress routes. */
export interface Claim extends TargetResource {
  /** Equal for claims that compete: the class, the host, the path, and whether the Ingress is a canary. */
  key: string;
  /** Empty for the default class. */
  className: string;
  /** Empty for any host. */
  host: string;
  path: string;
  isExact: boolean;
  at: PathSegment[];
}

export function listClaims({ target, resource }: TargetResource): Claim[] {
  const { kind, body } = resource;
  if (kind !== "Ingress" || listHookEvents(target.policy, body).length > 0) return [];
  const annotations = getObject(body, "metadata", "annotations");
  const className =
    getString(body, "spec", "ingressClassName") ?? getString(annotations, "kubernetes.io/ingress.class") ?? "";
  const isCanary = Object.entries(annotations).some(([name, value]) => name.endsWith("/canary") && value === "true");
  return getList(body, "spec", "rules").flatMap((rule, index) => {
    const host = getString(rule, "host") ?? "";
    return getList(rule, "http", "paths").flatMap((entry) => {
      const path = getString(entry, "path") || "/";
      const key = JSON.stringify([className, host, path, isCanary]);
      const isExact = getString(entry, "pathType") === "Exact";
      const at = ["spec", "rules", index, "host"];
      return key.includes("${") ? [] : [{ target, resource, key, className, host, path, isExact, at }];
    });
  });
}

/** Whether the annotations tell the controller how to serve both Ingresses. */
export function isSharedOnPurpose(a: Resource, b: Resource): boolean {
  if (getIdentity(a) === getIdentity(b)) return true;
  const read = ({ body }: Resource, name: string): unknown => getValue(body, "metadata", "annotations", name);
  const group = read(a, "alb.ingress.kubernetes.io/group.name");
  if (group !== undefined && group === read(b, "alb.ingress.kubernetes.io/group.name")) return true;
  return [
    "nginx.org/mergeable-ingress-type",
    "traefik.ingress.kubernetes.io/router.entrypoints",
    "traefik.ingress.kubernetes.io/router.priority",
  ].some((name) => read(a, name) !== read(b, name));
}

/** The claims that the change adds to an Ingress. */
export function listAddedClaims(object: TargetResource, before: Resource | undefined): Claim[] {
  const old = new Set(before && listClaims({ ...object, resource: before }).map(({ key }) => key));
  return listClaims(object).filter(({ key }) => !old.has(key));
}

/** The claims at head, by key, of the affected targets and of those whose text may spell a newly claimed host. */
export async function indexClaims(context: RuleContext): Promise<Map<string, Claim[]>> {
  const affected = context.affected.filter((comparison) => !isHypothetical(comparison, context));
  const added = affected.flatMap(({ target, changes }) =>
    changes.flatMap(({ before, after }) => (after ? listAddedClaims({ target, resource: after }, before) : [])),
  );
  const hosts = unique(added.map(({ host }) => host || undefined));
  const pattern = createHostPattern(hosts);
  const others = await renderTargets(
    context,
    { isNear: () => hosts.length > 0, mentioning: pattern },
    async (target) => {
      const isTestRender = target.guess === "defaults" || target.guess === "variant";
      if (hosts.length === 0 || isTestRender || isAffected(target, context)) return false;
      const parameters = target.sources.flatMap((source) => (source.type === "helm" ? (source.parameters ?? []) : []));
      return (
        parameters.some((parameter) => "text" in parameter && pattern.test(parameter.text)) ||
        context.head.mentions(target, pattern)
      );
    },
  );
  const objects = [...others, ...affected.flatMap(({ head }) => listObjects(head))];
  return groupBy(objects.flatMap(listClaims), ({ key }) => key);
}

/** Matches a host also where a template or a variable supplies its first label or its domain. */
function createHostPattern(hosts: readonly string[]): RegExp {
  const join = (parts: string[]): string => unique(parts.map(escapeRegExp)).join("|");
  const labels = join(hosts.map((host) => host.replace(/\..*/s, "")));
  const domains = join(hosts.map((host) => host.replace(/^[^.]*/, "")));
  return new RegExp(`(${labels})(${domains}|\\.\\$\\{|\\.\\{\\{)|\\}(?=\\.)(${domains})`);
}
