import { writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import type { Command } from "commander";
import type { Settings } from "../config/settings.ts";
import { getEnvText } from "../config/variable-types.ts";
import { ClusterClient, ClusterError } from "../kubernetes/live/client.ts";
import { listArgoClusters, listCrds, readLiveCluster } from "../kubernetes/live/discovery.ts";
import { formatClusterSnapshot } from "../kubernetes/snapshot.ts";
import { UserError } from "../lib/errors.ts";
import { formatCount } from "../lib/text.ts";
import { withProgress } from "./terminal.ts";

interface SnapshotOptions {
  kubeconfig?: string;
  context?: string;
  output?: string;
  argocd?: string | true;
}

export function addClusterCommand(program: Command, settings: () => Settings): void {
  program
    .command("cluster")
    .description("work with real clusters")
    .command("snapshot")
    .description("record a cluster's version, APIs and CRDs, for .leadline.yaml to name")
    .option("--kubeconfig <file>", "default: the first in $KUBECONFIG, else ~/.kube/config")
    .option("--context <name>", "default: the kubeconfig's current one")
    .option("--argocd [namespace]", "also record the clusters of the Argo CD instance there (default: argocd)")
    .option("--output <file>", "default: standard output")
    .action((options: SnapshotOptions) => takeSnapshot(options, settings()));
}

async function takeSnapshot(
  { kubeconfig, context, output, argocd }: SnapshotOptions,
  { env }: Settings,
): Promise<void> {
  const path = kubeconfig ?? getEnvText(env, "KUBECONFIG")?.split(delimiter)[0] ?? join(homedir(), ".kube/config");
  const namespace = argocd === true ? "argocd" : argocd;
  try {
    const client = await ClusterClient.open({ path, context });
    const [facts, crds] = await withProgress(() => Promise.all([readLiveCluster(client), listCrds(client)]));
    const argoClusters = namespace ? await listArgoClusters(client, namespace) : undefined;
    if (argoClusters?.length === 0) {
      process.stderr.write(
        `The namespace ${namespace} has no cluster Secret. If Argo CD runs in another, pass that to --argocd.\n`,
      );
    }
    const text = formatClusterSnapshot({ ...facts, argoClusters }, crds, new Date());
    if (!output) return void process.stdout.write(text);
    await writeFile(output, text).catch(({ code }) =>
      Promise.reject(new UserError(`${output} cannot be written (${code}). Check its folder.`)),
    );
    process.stderr.write(
      `Recorded Kubernetes ${facts.kubeVersion} and ${formatCount(crds.length, "CRD")}${argoClusters ? `, with ${formatCount(argoClusters.length, "Argo CD cluster")}` : ""}. Commit ${output}, and name it as "snapshot" in .leadline.yaml.\n`,
    );
  } catch (error) {
    if (!(error instanceof ClusterError)) throw error;
    throw new UserError(
      `The cluster was not read: ${error.message}. Check that "kubectl --kubeconfig ${path} get crd" works${namespace ? `, and "get secrets -n ${namespace}" too` : ""}.`,
    );
  }
}
