import { ignoreProblem } from "../../../lib/errors.ts";
import { getList, getString, getValue, isObject, type Json } from "../../../lib/json.ts";
import { basename, dirname, listParentFolders } from "../../../lib/paths.ts";
import { readSavedText } from "../../../lib/yaml/file.ts";
import { hasTemplateStatement, parseAll, YamlError } from "../../../lib/yaml/parse.ts";
import type { TreeFile } from "../../../model/files.ts";
import type { ParseCache } from "../../render/parse-cache.ts";

const WORKLOADS: readonly string[] = ["Deployment", "StatefulSet", "DaemonSet"];
/** Spares the parsing of dashboards and alerts, whose braces are inside strings. */
const MAY_BE_TEMPLATE = /\{%|(?::|^[ \t]*-?)[ \t]*\{\{|^[ \t-]*(?:kind|name|namespace|image):.*\{\{/m;
/** A Jinja statement, or a template action on a line of its own. */
const STATEMENT = /\{%.*?%\}|\{#.*?#\}|^[ \t]*\{\{.*\}\}[ \t]*\r?$/gm;
const EXPRESSION = /\{\{.*?\}\}/g;
/** A value that begins with `{{` and has no quotes. YAML reads it as a map inside a map. */
const BARE_EXPRESSION = /(?::|^[ \t]*-)[ \t]+\{\{/m;

/**
 * Whether a file that looks like a manifest is a template or a patch, which cannot be applied as it is. `builds` holds
 * the folders that have a kustomization.
 */
export async function isNonManifest(
  file: TreeFile,
  builds: ReadonlySet<string>,
  parseCache: ParseCache,
): Promise<boolean> {
  const { path } = file;
  const form = await readManifestForm(file, parseCache).catch(ignoreProblem);
  if (form === "template") return true;
  // Beside a kustomization, a patch is reported as unlisted.
  if (builds.size === 0 || builds.has(dirname(path))) return false;
  if (form === "patch" || /(^|\/)patches\//i.test(path)) return true;
  const isBelowBuild = listParentFolders(path).some((folder) => folder !== "" && builds.has(folder));
  return isBelowBuild && (form === "patch-if-below-build" || /(^|[._-])patch([._-]|$)/i.test(basename(path)));
}

/** Throws a `ProblemError` for a file that cannot be read. */
export async function readManifestForm(
  file: TreeFile,
  parseCache: ParseCache,
): Promise<"template" | "patch" | "patch-if-below-build" | "whole"> {
  return parseCache.getTrait(file, "template or patch", async (same) => {
    const text = await readSavedText(same);
    if (isTemplate(text)) return "template";
    if (!isPatch(text, true)) return "whole";
    return isPatch(text, false) ? "patch" : "patch-if-below-build";
  });
}

/** Braces inside a string, as in an alert's text, make no template. Nor does a syntax error that no values could mend. */
function isTemplate(text: string): boolean {
  if (!text.includes("{") || !MAY_BE_TEMPLATE.test(text)) return false;
  const documents = tryParse(text);
  if (!documents) return tryParse(text.replace(STATEMENT, "").replace(EXPRESSION, "x")) !== undefined;
  return documents.some(hasTemplatedIdentity) || (BARE_EXPRESSION.test(text) && losesExpressions(text, documents));
}

function hasTemplatedIdentity(document: Json): boolean {
  const fields = [["kind"], ["metadata", "name"], ["metadata", "namespace"]];
  const images = listContainers(document).map((container) => getString(container, "image"));
  return [...fields.map((at) => getString(document, ...at)), ...images].some((text) => text?.includes("{{"));
}

function listContainers(workload: Json): Json[] {
  return getList(workload, "spec", "template", "spec", "containers");
}

/** An expression inside a string survives parsing, and a bare one does not. */
function losesExpressions(text: string, documents: readonly Json[]): boolean {
  const count = (haystack: string): number => haystack.split("{{").length - 1;
  return count(JSON.stringify(documents)) < count(text.replace(/(^|\s)#.*$/gm, ""));
}

function isPatch(text: string, isBelowBuild: boolean): boolean {
  if (/^[\s-]*\$patch:/m.test(text)) return true;
  const mayBePartial = WORKLOADS.some((kind) => text.includes(kind)) && !text.includes("matchLabels");
  const documents = mayBePartial ? (tryParse(text) ?? []).filter(isObject) : [];
  return documents.length > 0 && documents.every((document) => isPartialWorkload(document, isBelowBuild));
}

/** Away from a kustomization, a workload that lacks only its selector is more likely a mistake than a patch. */
function isPartialWorkload(document: Json, isBelowBuild: boolean): boolean {
  if (!WORKLOADS.includes(getString(document, "kind") ?? "") || getValue(document, "spec", "selector")) return false;
  return isBelowBuild || !listContainers(document).some((container) => getString(container, "image"));
}

function tryParse(text: string): Json[] | undefined {
  try {
    return hasTemplateStatement(text) ? undefined : parseAll(text);
  } catch (error) {
    if (error instanceof YamlError) return undefined;
    throw error;
  }
}
