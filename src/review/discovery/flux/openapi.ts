import { createYamlFile } from "../../../git/snapshot.ts";
import { ignoreProblem } from "../../../lib/errors.ts";
import { getString, type JsonObject } from "../../../lib/json.ts";
import { basename, joinPath, resolveInTree } from "../../../lib/paths.ts";
import { formatYaml } from "../../../lib/yaml/print.ts";
import type { TreeFile } from "../../../model/files.ts";
import type { Folder } from "../../../model/target.ts";
import { KUSTOMIZATION_FILES } from "../../render/kustomize/closure.ts";
import { findKustomizeField } from "../../render/kustomize/references.ts";
import type { SourceReader } from "../../render/source-reader.ts";

const BUILT_IN = ".leadline-built-in-schema";
const CUSTOM = ".leadline-custom-schema";
const PLACEHOLDER = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "leadline-built-in-schema" } };

/** Whether any kustomization of the build brings its own OpenAPI schema. */
export async function hasCustomSchema(files: Iterable<TreeFile>, reader: SourceReader): Promise<boolean> {
  for (const file of files) {
    if (!KUSTOMIZATION_FILES.includes(basename(file.path))) continue;
    const documents = await reader.readDocuments(file).catch(ignoreProblem);
    if (getString(findKustomizeField(documents?.[0], "openapi")?.value, "path")) return true;
  }
  return false;
}

/**
 * Flux adds a custom OpenAPI schema to the built-in one. Kustomize does so only if the built-in one is loaded already.
 * So the build first lists a base whose patch loads it and leaves no object, and then a base with the custom schema.
 */
export function keepBuiltInSchema(
  { openapi, ...kustomization }: JsonObject,
  { tree, path }: Folder,
): { kustomization: JsonObject; files: Map<string, TreeFile> } {
  const files = new Map<string, TreeFile>();
  const addFile = (name: string, content: JsonObject): void => {
    const at = joinPath(path, name);
    files.set(at, createYamlFile(at, content, { label: "the build", fetch: [] }));
  };
  addFile(`${BUILT_IN}/object.yaml`, PLACEHOLDER);
  addFile(`${BUILT_IN}/kustomization.yaml`, {
    resources: ["object.yaml"],
    patches: [{ patch: formatYaml({ ...PLACEHOLDER, $patch: "delete" }) }],
  });
  const schemaPath = getString(openapi, "path");
  const schema = schemaPath && tree.getFile(resolveInTree(path, schemaPath));
  if (schema) {
    files.set(joinPath(path, `${CUSTOM}/schema`), schema);
    addFile(`${CUSTOM}/kustomization.yaml`, { openapi: { path: "schema" } });
  }
  const resources = [BUILT_IN, schema ? [CUSTOM] : [], kustomization.resources ?? []].flat();
  return { kustomization: { ...kustomization, ...(openapi && !schema ? { openapi } : {}), resources }, files };
}
