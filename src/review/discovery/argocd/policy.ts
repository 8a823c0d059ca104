import { getList, getObject, getValue, type JsonObject } from "../../../lib/json.ts";
import type { ApplyPolicy, NamespaceSetup } from "../../../model/target.ts";
import { USUAL_POLICY } from "../apply-policy.ts";
import type { ApplicationSpec } from "./schema.ts";

const CASCADE_FINALIZER = /^resources-finalizer\.argocd\.argoproj\.io(\/(foreground|background))?$/;

/** How Argo CD applies an Application's objects, from its `syncPolicy` and finalizers. */
export function getApplicationPolicy(application: JsonObject, spec: ApplicationSpec | undefined): ApplyPolicy {
  const { automated, syncOptions = [] } = spec?.syncPolicy ?? {};
  const has = (option: string): boolean => syncOptions.includes(option);
  const syncsOnMerge = automated !== undefined && automated.enabled !== false;
  const hasFinalizer = getList(application, "metadata", "finalizers").some((name) =>
    CASCADE_FINALIZER.test(String(name)),
  );
  // Keys added after a spread give each object a shape of its own in V8, which is slow with thousands of targets.
  return Object.assign({}, USUAL_POLICY.argocd, {
    syncsOnMerge,
    prunes: syncsOnMerge && automated.prune === true && !has("Prune=false"),
    syncsOnlyIfOutOfSync: true,
    refusesEmpty: syncsOnMerge && automated.prune === true && automated.allowEmpty !== true,
    selfHeals: syncsOnMerge && automated.selfHeal === true,
    cascades: hasFinalizer && !has("Delete=false"),
    serverSide: has("ServerSideApply=true") && !has("Replace=true"),
    appliesWithoutAnnotation: has("ServerSideApply=true") || has("Replace=true"),
    forceReplaces: has("Replace=true") && has("Force=true"),
  });
}

export function getNamespaceSetup(application: JsonObject, spec: ApplicationSpec | undefined): NamespaceSetup {
  const managed = ["spec", "syncPolicy", "managedNamespaceMetadata"];
  const at = [...managed, "labels"];
  return {
    creates: spec?.syncPolicy?.syncOptions?.includes("CreateNamespace=true") === true,
    option: "`CreateNamespace=true` in `spec.syncPolicy.syncOptions`",
    at: ["spec", "destination", "namespace"],
    labels: getValue(application, ...managed) ? { values: getObject(application, ...at), at } : undefined,
  };
}
