import { application, chart, configMap, deployment, OWN_URL, yaml } from "./manifests.ts";

export const CHARTS_URL = "https://git.example.com/acme/charts.git";
export const PRUNING = { syncPolicy: { automated: { prune: true, selfHeal: true } } };
export const FINALIZER = "resources-finalizer.argocd.argoproj.io";

/** Adds lines to an Application's `metadata`. */
export function withMetadata(manifest: string, metadata: object): string {
  return manifest.replace("metadata:\n", `metadata:\n${yaml(metadata).replace(/^(?=.)/gm, "  ")}`);
}

export function cascading(manifest: string): string {
  return withMetadata(manifest, { finalizers: [FINALIZER] });
}

/** A root that prunes the folder `apps`, and a folder `site` for an Application to deploy. */
export const ROOT = {
  "root.yaml": application("root", { path: "apps" }, PRUNING),
  "apps/settings.yaml": configMap("settings"),
  "site/page.yaml": configMap("page"),
};

export function site(source = {}, spec = {}): string {
  return application("site", { path: "site", ...source }, spec);
}

/** The Application of the service `cart`: its chart from another repository, its values from this one. */
export function cart(
  environment: string,
  { files = ["base", environment, `versions/${environment}`], source = {}, values = {} } = {},
) {
  const valueFiles = files.map((name) => `$values/cart/${name}.yaml`);
  return application(`cart-${environment}`, [
    { repoURL: CHARTS_URL, targetRevision: "v1.0.0", path: "web", helm: { valueFiles }, ...source },
    { repoURL: OWN_URL, ref: "values", ...values },
  ]);
}

export const CART = {
  "apps/dev.yaml": cart("dev"),
  "apps/prod.yaml": cart("prod"),
  "cart/base.yaml": "replicas: 1\nenv:\n  - {name: LOCALE, value: en}\n  - {name: TIMEOUT, value: 5s}\n",
  "cart/dev.yaml": "replicas: 2\n",
  "cart/prod.yaml": "replicas: 3\n",
  "cart/versions/dev.yaml": 'tag: "2.1"\n',
  "cart/versions/prod.yaml": 'tag: "2.0"\n',
};

/** `image` is the template of the chart's one image. */
export function chartsRepository(image = 'cart:{{ required "tag is needed" .Values.tag }}') {
  const template = deployment("{{ .Release.Name }}", "{{ .Values.replicas }}", `"${image}"`);
  const files = chart("web", { "values.yaml": 'replicas: 1\ntag: ""\n', "templates/deployment.yaml": template });
  return { [CHARTS_URL]: { "v1.0.0": files } };
}

/** A rule case on `CART`. */
export function onCart(change, base = {}) {
  return { base: { ...CART, ...base }, change, repositories: chartsRepository() };
}
