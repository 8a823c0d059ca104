import { yaml } from "./manifests.ts";

export const machineDeployment = (template = {}, rest = {}) =>
  yaml({
    apiVersion: "cluster.x-k8s.io/v1beta2",
    kind: "MachineDeployment",
    metadata: { name: "pool", ...rest.metadata },
    spec: { clusterName: "lab", ...rest.spec, template },
  });

export const controlPlane = (version, machineTemplate = {}) =>
  yaml({
    apiVersion: `controlplane.cluster.x-k8s.io/${version}`,
    kind: "KubeadmControlPlane",
    metadata: { name: "lab" },
    spec: { machineTemplate },
  });

export const topology = (pool = {}) =>
  yaml({
    apiVersion: "cluster.x-k8s.io/v1beta2",
    kind: "Cluster",
    metadata: { name: "lab" },
    spec: { topology: { workers: { machineDeployments: [{ name: "pool", ...pool }] } } },
  });

export const controller = (args, name = "capi-controller-manager") =>
  yaml({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name },
    spec: { template: { spec: { containers: [{ name: "manager", args }] } } },
  });

export const servicePatch = (patchOrder, capiControllerManager) =>
  yaml({
    apiVersion: "ops.shturval.tech/v1beta2",
    kind: "ShturvalServicePatch",
    metadata: { name: `capi-${patchOrder}` },
    spec: { shturvalServiceConfigName: "shturval-capi", patchOrder, customvalues: { capiControllerManager } },
  });

export const taint = (fields = {}) => ({ key: "gpu", effect: "NoSchedule", propagation: "Always", ...fields });
