// What Argo CD adds to an AppProject from elsewhere: the repositories and clusters that are scoped to it.

import { type ArgoCluster, SECRET_TYPE_LABEL } from "../../../kubernetes/argo-cluster.ts";
import { getSecretLabels, isClusterSecret, readClusterSecret } from "../../../kubernetes/cluster-secret.ts";
import { filterAsync, mapAsync, unique } from "../../../lib/collections.ts";
import { getList, getObject, getString, getValue, type JsonObject } from "../../../lib/json.ts";
import { type Resource, readSecretEntry } from "../../../model/resource.ts";
import type { Target } from "../../../model/target.ts";
import { isEncrypted } from "../api-server/applied.ts";
import { isSerious } from "../comparison.ts";
import type { RuleContext } from "../rule.ts";
import { hasYamlMatching } from "../text-search.ts";
import { hasPlaceholder } from "./permissions.ts";

/** The label of Argo CD's Secrets, or the values from which its chart makes them. */
const REGISTERS = /argocd\.argoproj\.io\/secret-type|^ +(repositories|clusterCredentials):\s*$/m;

export interface Registrations {
  secrets: Resource[];
  clusters: ArgoCluster[];
  /** The targets that may scope a repository or cluster to a project, and that were not fully rendered. */
  unseen: Target[];
}

export async function findRegistrations({ head }: RuleContext): Promise<Registrations> {
  const targets = await filterAsync(await head.listTargets({ mentioning: REGISTERS }), (target) =>
    head.mentions(target, REGISTERS),
  );
  const renderings = await mapAsync(targets, (target) => head.render(target));
  const secrets = renderings
    .flatMap(({ resources }) => resources)
    .filter((resource) => getSecretLabels(resource)[SECRET_TYPE_LABEL] !== undefined);
  const partial = renderings.filter(({ problems }) => problems.some(isSerious));
  return {
    secrets,
    clusters: unique(secrets.filter(isClusterSecret).map(readClusterSecret)),
    unseen: await filterAsync(
      partial.map(({ target }) => target),
      (target) => head.mentions(target, /^ {4,}project: /m),
    ),
  };
}

/** A global project adds its lists to other projects, by labels that need not be in git. */
export function hasGlobalProjects({ head }: RuleContext): Promise<boolean> {
  return hasYamlMatching(head, /^[^#\n]*\bglobalProjects\b/m);
}

/** The project's `spec` with what is scoped to it. An entry that cannot be read is taken to permit everything. */
export function addScopedEntries({ name, body }: Resource, { secrets }: Registrations): JsonObject {
  const spec = getObject(body, "spec");
  const scoped = secrets.filter((secret) => [name, undefined].includes(readEntry(secret, "project")));
  const repositories = scoped.filter((secret) => getSecretLabels(secret)[SECRET_TYPE_LABEL] === "repository");
  const destinations = scoped.filter(isClusterSecret).flatMap((secret) => {
    const server = readEntry(secret, "server") ?? "*";
    return (readEntry(secret, "namespaces") || "*")
      .split(",")
      .map((namespace) => ({ server, namespace: namespace.trim() }));
  });
  return {
    ...spec,
    sourceRepos: [...getList(spec, "sourceRepos"), ...repositories.map((secret) => readEntry(secret, "url") ?? "*")],
    destinations: [...getList(spec, "destinations"), ...destinations],
  };
}

/** Empty if the Secret has no such entry, and undefined if git does not show the value. */
function readEntry(secret: Resource, key: string): string | undefined {
  const { kind, body } = secret;
  if (kind === "Secret") {
    const isPresent = (getValue(body, "stringData", key) ?? getValue(body, "data", key)) !== undefined;
    const value = readSecretEntry(body, key).trim();
    return (isPresent && isEncrypted(secret)) || hasPlaceholder(value) ? undefined : value;
  }
  const template = kind === "SealedSecret" ? ["spec", "template"] : ["spec", "target", "template"];
  const written = getString(body, ...template, "data", key);
  if (written !== undefined) return hasPlaceholder(written) ? undefined : written;
  const mayBeFetched =
    getValue(body, "spec", "encryptedData", key) !== undefined ||
    getList(body, "spec", "data").some((entry) => getString(entry, "secretKey") === key) ||
    (getList(body, "spec", "dataFrom").length > 0 && getValue(body, ...template, "data") === undefined);
  return mayBeFetched ? undefined : "";
}
