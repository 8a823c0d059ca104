import { getList, getObject, getString, getValue, isObject, type Json, type JsonObject } from "../../../../lib/json.ts";
import { parseValue, splitDocuments, YamlError } from "../../../../lib/yaml/parse.ts";
import { getApiGroup } from "../../../../model/resource.ts";
import { ARGO_SETTINGS } from "../../../render/hints.ts";

/** Inline values in an Application may hold a ConfigMap, which holds a plugin. Nothing real nests deeper. */
const MAX_EMBEDDING = 3;
/** The argo-cd chart is not the only one with a `server.config`. */
const ARGO_KEY = /^(kustomize\.|resource\.|application\.|configManagementPlugins$)/;

/** What one place in a file says about an Argo CD instance. */
export interface SettingsFragment {
  /** Where the instance runs, if the place says so. */
  namespace: string | undefined;
  /** Keys of `argocd-cm`. Undefined for a place that only defines plugins. */
  data?: JsonObject;
  /** A `configMapGenerator` entry, whose files have yet to be read. */
  generator?: JsonObject;
  plugins?: { name: string; spec: JsonObject }[];
}

/** Finds Argo CD's settings at any depth of a YAML text. Documents that do not name them, or do not parse, are skipped. */
export function extractFragments(text: string, namespace?: string, embedding = 0): SettingsFragment[] {
  if (embedding > MAX_EMBEDDING || !ARGO_SETTINGS.test(text)) return [];
  const fragments: SettingsFragment[] = [];
  const visit = (value: Json | undefined, outerNamespace: string | undefined): void => {
    if (typeof value === "string" && value.includes("\n"))
      fragments.push(...extractFragments(value, outerNamespace, embedding + 1));
    if (Array.isArray(value)) for (const item of value) visit(item, outerNamespace);
    if (!isObject(value)) return;
    const ownNamespace = findNamespace(value) ?? outerNamespace;
    fragments.push(...readNode(value).map((fragment) => ({ ...fragment, namespace: ownNamespace })));
    for (const item of Object.values(value)) visit(item, ownNamespace);
  };
  for (const document of splitDocuments(text)) {
    // Argo CD's own CRDs describe these settings, and are slow to parse.
    if (ARGO_SETTINGS.test(document.text) && !/^kind: CustomResourceDefinition/m.test(document.text))
      visit(parseIfValid(document.text), namespace);
  }
  return fragments;
}

/** Settings hold YAML as text. Undefined if it does not parse. */
export function parseIfValid(value: Json | undefined): Json | undefined {
  if (typeof value !== "string") return value;
  try {
    return parseValue({ text: value, line: 1 });
  } catch (error) {
    if (error instanceof YamlError) return undefined;
    throw error;
  }
}

/** The namespace that an Application, a HelmRelease, a kustomization or a plain object deploys to. */
function findNamespace(node: JsonObject): string | undefined {
  return (
    getString(node, "spec", "destination", "namespace") ??
    getString(node, "spec", "targetNamespace") ??
    getString(node, "metadata", "namespace") ??
    getString(node, "namespace")
  );
}

function readNode(node: JsonObject): Omit<SettingsFragment, "namespace">[] {
  const name = getString(node, "metadata", "name");
  const spec = getObject(node, "spec");
  if (node.kind === "ConfigMap" && name === "argocd-cm") return [{ data: getObject(node, "data") }];
  if (node.kind === "ConfigManagementPlugin" && name) return [{ plugins: [{ name, spec }] }];
  if (node.kind === "ArgoCD" && getApiGroup(getString(node, "apiVersion") ?? "") === "argoproj.io")
    return [{ data: convertOperatorSpec(spec) }];
  const patchedKey = /^\/data\/(.+)$/.exec(getString(node, "path") ?? "")?.[1];
  if (patchedKey && ARGO_KEY.test(patchedKey) && node.value) return [{ data: { [patchedKey]: node.value } }];
  const generators = getList(node, "configMapGenerator").filter((entry) => getString(entry, "name") === "argocd-cm");
  return [...generators.filter(isObject).map((generator) => ({ generator })), ...readChartValues(node)];
}

function readChartValues(values: JsonObject): Omit<SettingsFragment, "namespace">[] {
  const older = getObject(values, "server", "config");
  const hasOlder = Object.keys(older).some((key) => ARGO_KEY.test(key));
  const data = { ...(hasOlder && older), ...getObject(values, "configs", "cm") };
  const plugins = Object.entries(getObject(values, "configs", "cmp", "plugins")).flatMap(([name, spec]) =>
    isObject(spec) ? [{ name, spec }] : [],
  );
  const createsMap = Object.keys(data).length > 0 && data.create !== false;
  return [...(createsMap ? [{ data }] : []), ...(plugins.length > 0 ? [{ plugins }] : [])];
}

/** The `argocd-cm` that the operator writes for an `ArgoCD` object. */
function convertOperatorSpec(spec: JsonObject): JsonObject {
  const prefix = "resource.customizations.ignoreDifferences";
  const byKind = getList(spec, "resourceIgnoreDifferences", "resourceIdentifiers").map((entry) => [
    `${prefix}.${[getString(entry, "group"), getString(entry, "kind")].filter(Boolean).join("_")}`,
    getValue(entry, "customization"),
  ]);
  const entries = [
    ["kustomize.buildOptions", spec.kustomizeBuildOptions],
    ["configManagementPlugins", spec.configManagementPlugins],
    ["resource.customizations", spec.resourceCustomizations],
    [`${prefix}.all`, getValue(spec, "resourceIgnoreDifferences", "all")],
    ...byKind,
  ];
  return { ...Object.fromEntries(entries.filter(([, value]) => value)), ...getObject(spec, "extraConfig") };
}
