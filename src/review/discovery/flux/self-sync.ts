import { formatJson, getString } from "../../../lib/json.ts";
import { dirname, listParentFolders } from "../../../lib/paths.ts";
import { getEditablePath } from "../../../model/files.ts";
import type { ReferenceLookup } from "./lookup.ts";
import { readVariables, substituteVariables } from "./post-build.ts";
import { type KustomizationSpec, kustomizationSpec, parseSpec } from "./schema.ts";
import { normalizeSourcePath } from "./sources.ts";

/**
 * A Kustomization that syncs the folder that holds it also substitutes variables in itself. Returns its spec as the
 * cluster then has it, and any other Kustomization's spec unchanged. Throws a `ProblemError`.
 */
export async function applyOwnVariables(spec: KustomizationSpec, lookup: ReferenceLookup): Promise<KustomizationSpec> {
  const { declaration, context } = lookup;
  if (context.parent.declaration || !formatJson(spec).includes("${")) return spec;
  const file = getEditablePath(declaration.file);
  const folders = context.parent.sources.flatMap((source) => (source.type === "kustomize" ? [source.folder.path] : []));
  const holders = [...folders, ...(file ? [dirname(file)] : [])];
  const variables = await readVariables(spec, lookup);
  // Substituting is slow, and the start of the path rules out most Kustomizations.
  const start = normalizeSourcePath(spec.path?.replace(/[^/]*\$.*/s, "") ?? "");
  if (!variables || !holders.some((folder) => folder.startsWith(start))) return spec;
  // Secrets stay out, since a spec is printed in messages. A variable with no value stays as it is written.
  const known = variables.known.filter(([, { isSecret }]) => !isSecret);
  const [object] = substituteVariables(
    { objects: [declaration], problems: [] },
    { ...variables, known, absent: ["the cluster"] },
    new Set(),
  ).objects;
  const path = normalizeSourcePath(getString(object?.body, "spec", "path") ?? "");
  const syncsItself = holders.some((folder) => folder === path || listParentFolders(folder).includes(path));
  return object && syncsItself ? parseSpec({ ...declaration, body: object.body }, kustomizationSpec) : spec;
}
