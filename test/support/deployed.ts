import { parse } from "yaml";
import { helmRelease } from "./flux.ts";
import { application, chart, crd, yaml } from "./manifests.ts";

export const PRUNES = { syncPolicy: { automated: { prune: true } } };
export const KEEP = { "helm.sh/resource-policy": "keep" };

/** The manifest after `edit` has changed its parsed form. */
export function edited(manifest: string, edit: (body) => unknown): string {
  const body = parse(manifest);
  edit(body);
  return yaml(body);
}

export function annotated(manifest: string, annotations: Record<string, string>): string {
  return edited(manifest, ({ metadata }) => Object.assign(metadata, { annotations }));
}

/** The CRD of Widget with this schema for `spec`. */
export function crdWithSpec(spec: object): string {
  return edited(crd(), (body) => Object.assign(body.spec.versions[0].schema.openAPIV3Schema.properties, { spec }));
}

export function widget(spec: object, apiVersion = "example.com/v1"): string {
  return yaml({ apiVersion, kind: "Widget", metadata: { name: "main" }, spec });
}

export function claim(name = "data"): string {
  const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  return yaml({ apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: { name }, spec });
}

/** The chart `charts/NAME` with an Application in `apps/`. All such Applications share a cluster. */
export function argoChart(name: string, files = {}, spec = {}, source = {}) {
  return {
    ...chart(`charts/${name}`, files),
    [`apps/${name}.yaml`]: application(name, { path: `charts/${name}`, ...source }, spec),
  };
}

/** The chart `charts/web` with a HelmRelease that follows every commit. */
export function fluxChart(files = {}, spec = {}) {
  return { ...chart("charts/web", files), "flux/web.yaml": helmRelease(spec, { reconcileStrategy: "Revision" }) };
}
