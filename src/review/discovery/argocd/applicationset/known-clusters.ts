import { type ArgoCluster, SECRET_TYPE_LABEL } from "../../../../kubernetes/argo-cluster.ts";
import { isClusterSecret, readClusterSecret, SECRET_KINDS } from "../../../../kubernetes/cluster-secret.ts";
import { ANY_ENVIRONMENT } from "../../../../kubernetes/facts.ts";
import { filterAsync, flatMapAsync, unique } from "../../../../lib/collections.ts";
import { ignoreProblem } from "../../../../lib/errors.ts";
import { listParentFolders } from "../../../../lib/paths.ts";
import { readText } from "../../../../model/files.ts";
import type { Resource } from "../../../../model/resource.ts";
import type { Target } from "../../../../model/target.ts";
import type { FileHints } from "../../../render/hints.ts";
import { findKustomizationFile } from "../../../render/kustomize/closure.ts";
import type { DeclarationContext, FileContext } from "../../deployer.ts";
import { isInInstance, listAncestry, listSourceFolders } from "../instances.ts";

/** What is known of the clusters of one Argo CD instance. */
export interface KnownClusters {
  /** One for each name. */
  clusters: ArgoCluster[];
  /** The Secrets whose name or server is not in git, where nothing else lists the instance's clusters. */
  unread: Resource[];
}

/**
 * The clusters of the instance that runs an ApplicationSet in `namespace`. A Secret in git overrides the
 * configuration, which overrides a snapshot.
 */
export async function findKnownClusters(
  context: DeclarationContext,
  namespace: string | undefined,
): Promise<KnownClusters> {
  // A set may live outside Argo CD's own namespace, which is nearly always `argocd`.
  const isRelevant = (resource: Resource): boolean =>
    isClusterSecret(resource) && (!namespace || [undefined, namespace, "argocd"].includes(resource.namespace));
  const listed = [...listImportedClusters(context), ...listConfiguredClusters(context)];
  const deployed = (await context.findInCluster(SECRET_KINDS, namespace)).filter(isRelevant);
  const inFiles = (await context.once(findPlainClusterSecrets)).filter(isRelevant);
  const secrets = [...(await selectLooseSecrets(inFiles, deployed.length > 0, context)), ...deployed];
  const clusters = [...listed, ...unique(secrets.map(readClusterSecret))];
  return {
    clusters: [...new Map(clusters.map((cluster) => [cluster.name, cluster])).values()],
    unread: listed.length > 0 ? [] : secrets.filter((secret) => !readClusterSecret(secret)),
  };
}

async function findPlainClusterSecrets({ findPlainObjects }: FileContext): Promise<Resource[]> {
  return (await flatMapAsync(SECRET_KINDS, (kind) => findPlainObjects(kind, hasArgoSecrets))).filter(isClusterSecret);
}

function hasArgoSecrets(hints: FileHints): boolean {
  return hints.hasArgoSecrets === true;
}

function listImportedClusters({ parent, assumed: { facts } }: DeclarationContext): readonly ArgoCluster[] {
  const own = facts?.get(parent.environment?.toLowerCase() ?? "");
  return own?.argoClusters ?? facts?.get(ANY_ENVIRONMENT)?.argoClusters ?? [];
}

function listConfiguredClusters({ config, parent }: DeclarationContext): ArgoCluster[] {
  return config.clusters
    .filter(({ instance }) => instance.length === 0 || isInInstance(parent, instance))
    .map((cluster) => ({ ...cluster, labels: { ...cluster.labels, [SECRET_TYPE_LABEL]: "cluster" } }));
}

/**
 * The Secrets that seem to be applied by hand to the set's instance. Only their place says so: no kustomization has
 * them, and neither other Applications nor other clusters lie nearer.
 */
async function selectLooseSecrets(
  secrets: readonly Resource[],
  hasOwnSecrets: boolean,
  context: DeclarationContext,
): Promise<Resource[]> {
  // A kustomization's encrypted Secrets may be missing from its render, and must still be reported.
  const isEncrypted = ({ kind, body }: Resource): boolean => kind !== "Secret" || body.sops !== undefined;
  const loose = await filterAsync(
    secrets,
    async (secret) => isEncrypted(secret) || !(await isKustomized(secret, context)),
  );
  if (loose.length === 0) return [];
  const [rootFolder = ""] = listSourceFolders(listAncestry(context.parent).at(-1) as Target);
  const aroundRoot = [rootFolder, ...listParentFolders(rootFolder)];
  const declarations = await flatMapAsync(["Application", "ApplicationSet"], (kind) => context.findPlainObjects(kind));
  const declaring = new Set(declarations.flatMap(listFolders));
  const getDistance = (secret: Resource): number =>
    aroundRoot.findIndex((folder) => listFolders(secret).includes(folder));
  const near = loose.filter((secret) =>
    aroundRoot.includes(listFolders(secret).find((folder) => declaring.has(folder)) ?? ""),
  );
  const nearest = hasOwnSecrets ? 0 : Math.min(...near.map(getDistance));
  return near.filter((secret) => getDistance(secret) === nearest || isEncrypted(secret));
}

/** The folders that hold an object's file, innermost first. */
function listFolders({ file }: Resource): string[] {
  return listParentFolders(file?.path ?? "");
}

/** Whether the file lies beside a kustomization, or one further up names it. */
async function isKustomized(secret: Resource, { tree }: DeclarationContext): Promise<boolean> {
  for (const [depth, path] of listFolders(secret).entries()) {
    const kustomization = findKustomizationFile({ tree, path });
    if (!kustomization) continue;
    const name = (secret.file?.path ?? "").slice(path === "" ? 0 : path.length + 1);
    if (depth === 0 || (await readText(kustomization).catch(ignoreProblem))?.includes(name)) return true;
  }
  return false;
}
