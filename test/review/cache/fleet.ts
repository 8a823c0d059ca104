import type { Files } from "../../../testbed/work-tree.ts";
import { application, chart, configMap, deployment, OWN_URL, yaml } from "../../support/manifests.ts";

export const CHARTS_URL = "https://git.example.com/acme/charts.git";

const inNamespace = (namespace) => ({ destination: { server: "https://kubernetes.default.svc", namespace } });

export const helmApplication = (name, valueFiles = [`/values/${name}.yaml`]) =>
  application(name, { path: "charts/web", helm: { valueFiles } }, inNamespace(name));

export const overlay = (fields = {}) => yaml({ resources: ["../base"], ...fields });

export const autoscaler = (name) =>
  yaml({
    apiVersion: "autoscaling/v2",
    kind: "HorizontalPodAutoscaler",
    metadata: { name },
    spec: { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name }, minReplicas: 1, maxReplicas: 5 },
  });

export const readingConfig = (name, key) =>
  `${deployment(name).trimEnd()}\n          env: [{name: A, valueFrom: {configMapKeyRef: {name: flags, key: ${key}}}}]\n`;

export const project = (namespaces: string[]) =>
  yaml({
    apiVersion: "argoproj.io/v1alpha1",
    kind: "AppProject",
    metadata: { name: "default", namespace: "argocd" },
    spec: { sourceRepos: ["*"], destinations: namespaces.map((namespace) => ({ server: "*", namespace })) },
  });

export const chartFile = (name, fields = {}) => yaml({ apiVersion: "v2", name, version: "1.0.0", ...fields });

export const needing = (name, version) => ({ name, version, repository: "https://charts.example.com" });

export const remoteBase = (ref) => `git::${CHARTS_URL}//base?ref=${ref}`;

/** A parent whose kustomization Kustomize never sees as it is written. */
export const mixedParent = (fields = {}) => yaml({ resources: [remoteBase("1.0.0"), "child.yaml"], ...fields });

const idle = Array.from({ length: 50 }, (_, index) => [
  [`argocd/apps/idle-${index}.yaml`, application(`idle-${index}`, { path: `idle/${index}` }, inNamespace("idle"))],
  [`idle/${index}/config.yaml`, configMap(`idle-${index}`)],
]);

/** Enough targets to be indexed, of each sort that discovery treats in a way of its own. */
export const FLEET: Files = {
  "README.md": "# Fleet\n",
  "argocd/root.yaml": application("root", { path: "argocd/apps" }, inNamespace("argocd")),
  ...Object.fromEntries(idle.flat()),
  ...chart("charts/web"),
  "argocd/apps/shop.yaml": helmApplication("shop"),
  "values/shop.yaml": "replicas: 2\n",
  "argocd/apps/scaling.yaml": application("scaling", { path: "scaling" }, inNamespace("shop")),
  "scaling/shop.yaml": autoscaler("other"),
  "argocd/apps/flags.yaml": application("flags", { path: "flags" }),
  "flags/flags.yaml": configMap("flags", { a: "1", b: "2" }),
  "argocd/apps/reader.yaml": application("reader", { path: "reader" }),
  "reader/reader.yaml": readingConfig("reader", "a"),
  "argocd/apps/api.yaml": application("api", { path: "api/prod" }),
  "api/base/kustomization.yaml": "resources: [api.yaml]\n",
  "api/base/api.yaml": deployment("api"),
  "api/prod/kustomization.yaml": overlay(),
  "api/loose/kustomization.yaml": overlay(),
  // Its chart is in another repository, at the highest tag.
  "argocd/apps/pinned.yaml": application("pinned", [
    { repoURL: CHARTS_URL, targetRevision: "1.*", path: "web", helm: { valueFiles: ["$own/values/pinned.yaml"] } },
    { ref: "own" },
  ]),
  "values/pinned.yaml": "replicas: 1\n",
  // A chart that declares Applications, one of them only under Helm 3.
  "argocd/apps/teams.yaml": application("teams", { path: "charts/teams" }, inNamespace("argocd")),
  "charts/teams/Chart.yaml": "apiVersion: v2\nname: teams\nversion: 1.0.0\n",
  "charts/teams/values.yaml": "teams: [blue]\n",
  "charts/teams/templates/teams.yaml": `{{- range .Values.teams }}\n---\n${helmApplication("TEAM").replaceAll("TEAM", "{{ . }}")}{{- end }}\n`,
  "charts/teams/templates/old.yaml": `{{- if hasPrefix "v3" .Capabilities.HelmVersion.Version }}\n${helmApplication("old", ["/values/shop.yaml"])}{{- end }}\n`,
  "values/blue.yaml": "replicas: 1\n",
  "values/green.yaml": "replicas: 1\n",
  "argocd/apps/sites.yaml": yaml({
    apiVersion: "argoproj.io/v1alpha1",
    kind: "ApplicationSet",
    metadata: { name: "sites", namespace: "argocd" },
    spec: {
      generators: [{ git: { repoURL: OWN_URL, revision: "HEAD", files: [{ path: "sites/*.json" }] } }],
      template: {
        metadata: { name: "{{name}}" },
        spec: { project: "default", source: { repoURL: OWN_URL, path: "{{folder}}" }, ...inNamespace("{{name}}") },
      },
    },
  }),
  "argocd/apps/cache.yaml": application("cache", { path: "charts/cache" }),
  "charts/cache/Chart.yaml": chartFile("cache", { dependencies: [needing("redis", "1.0.0")] }),
  // `db` is outdated, and is replaced because `redis` is missing.
  "argocd/apps/store.yaml": application("store", { path: "charts/store" }),
  "charts/store/Chart.yaml": chartFile("store", { dependencies: [needing("redis", "1.0.0"), needing("db", "9.0.0")] }),
  ...chart("charts/store/charts/db"),
  "argocd/apps/remote.yaml": application("remote", { path: "remote" }),
  "remote/kustomization.yaml": yaml({ resources: [remoteBase("1.0.0")] }),
  "argocd/apps/mixed.yaml": application("mixed", { path: "mixed" }, inNamespace("argocd")),
  "mixed/kustomization.yaml": mixedParent({ nameSuffix: "-old" }),
  "mixed/child.yaml": helmApplication("mixed-child", ["/values/shop.yaml"]),
  "sites/east.json": '{"name": "east", "folder": "api/prod"}',
  "tools/helmfile.yaml": "releases:\n- {name: tool, chart: ../charts/web, values: [tool.yaml]}\n",
  "tools/tool.yaml": "replicas: 1\n",
};
