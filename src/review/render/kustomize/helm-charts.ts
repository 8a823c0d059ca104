import { createYamlFile } from "../../../git/snapshot.ts";
import { renderError, uncheckableError } from "../../../lib/errors.ts";
import { formatJson, getString, isObject, type Json } from "../../../lib/json.ts";
import { joinPath, resolveInTree } from "../../../lib/paths.ts";
import { code } from "../../../lib/text.ts";
import type { TreeFile } from "../../../model/files.ts";
import type { Folder, Source } from "../../../model/target.ts";
import { findKustomizeField } from "./references.ts";

/** Turns one entry of `helmCharts` into the Helm source that Kustomize would render. Throws a `ProblemError`. */
export function createChartSource(entry: Json, kustomization: Json, { tree, path }: Folder): Source {
  const readField = (name: string, map: Json | undefined = entry): string =>
    String(findKustomizeField(map, name)?.value ?? "");
  const readList = (name: string): string[] => [findKustomizeField(entry, name)?.value ?? []].flat().map(String);
  const name = readField("name");
  const repository = readField("repo");
  const version = readField("version");
  const home = resolveInTree(
    path,
    readField("chartHome", findKustomizeField(kustomization, "helmGlobals")?.value ?? null) || "charts",
  );
  const local = resolveInTree(home, repository && version ? `${name}-${version}/${name}` : name);
  const isLocal = tree.isFolder(local);
  if (!name || (!isLocal && !repository)) {
    throw renderError(`An entry of \`helmCharts\` has no \`name\`, or has no \`repo\` and is not in ${code(local)}.`, {
      fix: "Set them, or correct `helmGlobals.chartHome`.",
    });
  }
  const findFiles = (field: string): TreeFile[] =>
    readList(field).flatMap((file) => (file && tree.getFile(resolveInTree(path, file))) || []);
  const inlineValues = findKustomizeField(entry, "valuesInline")?.value;
  const inline = isObject(inlineValues)
    ? [createYamlFile("valuesInline", inlineValues, { label: "helmCharts", fetch: [] })]
    : [];
  const merge = inline.length > 0 ? readField("valuesMerge") : "";
  const valuesFiles = findFiles("valuesFile");
  const defaults = valuesFiles.length > 0 ? valuesFiles : [tree.getFile(joinPath(local, "values.yaml")) ?? []].flat();
  if (merge === "merge" && valuesFiles.length === 0 && !isLocal) {
    throw uncheckableError(
      `\`valuesMerge: merge\` over the defaults of the remote chart ${code(name)} is not rendered.`,
    );
  }
  // Later files win. By default the inline values do.
  let layers = [...valuesFiles, ...inline];
  if (merge === "replace") layers = inline;
  if (merge === "merge") layers = [...inline, ...defaults];
  return {
    type: "helm",
    chart: isLocal ? { tree, path: local } : { repository, name, version: version || "*" },
    release: readField("releaseName") || readField("nameTemplate") || "release-name",
    namespace: readField("namespace") || readField("namespace", kustomization) || "default",
    values: [...layers, ...findFiles("additionalValuesFiles")],
    crds: { installs: true, createsAdded: true, appliesEdited: true, skippedBy: "Kustomize" },
    kubeVersion: readField("kubeVersion") || undefined,
    apiVersions: readList("apiVersions").length > 0 ? readList("apiVersions") : undefined,
    skipTests: readField("skipTests") === "true",
    postRenderer: {
      settings: formatJson([readField("includeCRDs"), readField("skipHooks")]),
      files: [],
      apply: async ({ objects, problems }) => ({
        problems,
        objects: objects.filter(({ body, fromCrds }) =>
          fromCrds
            ? readField("includeCRDs") === "true"
            : readField("skipHooks") !== "true" || !getString(body, "metadata", "annotations", "helm.sh/hook"),
        ),
      }),
    },
  };
}
