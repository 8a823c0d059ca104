import { uncheckableError } from "../../../lib/errors.ts";
import { getString, type Json } from "../../../lib/json.ts";
import { readDocuments, readSavedText } from "../../../lib/yaml/file.ts";
import { describeFile, type TreeFile } from "../../../model/files.ts";
import { findKustomizeField, findReferences, type Reference } from "./references.ts";

/** What a closure needs of one `kustomization.yaml`. It is plain data, so that it can be cached. */
export interface KustomizationFile {
  fields: Json;
  /** Flux's own objects are often saved as `kustomization.yaml` too. */
  role: "kustomization" | "component" | "flux-object";
  references: Reference[];
  generatedKinds: string[];
  hasCharts: boolean;
  /** The key, as it is written, of the deprecated way to inflate a chart. */
  legacyChartsKey: string | undefined;
}

/** Throws a `ProblemError`. */
export async function parseKustomizationFile(file: TreeFile): Promise<KustomizationFile> {
  assertUnambiguous(await readSavedText(file), describeFile(file), false);
  const [fields = null] = await readDocuments(file);
  return {
    fields,
    role: getRole(fields),
    references: findReferences(fields),
    generatedKinds: ["ConfigMap", "Secret"].filter((kind) => findKustomizeField(fields, `${kind}Generator`)),
    hasCharts: findKustomizeField(fields, "helmCharts") !== undefined,
    legacyChartsKey: findKustomizeField(fields, "helmChartInflationGenerator")?.key,
  };
}

export function getRole(fields: Json | undefined): KustomizationFile["role"] {
  if (/fluxcd\.io\//.test(getString(fields, "apiVersion") ?? "")) return "flux-object";
  return findKustomizeField(fields, "kind")?.value === "Component" ? "component" : "kustomization";
}

/**
 * Refuses YAML that Kustomize parses differently from us, since it could hide a remote resource.
 */
export function assertUnambiguous(text: string, subject: string, isPlugin: boolean): void {
  if (/[\u0085\u2028\u2029]|\r(?![\r\n]|$)/.test(text) && !text.includes("\0")) {
    throw uncheckableError(`${subject} has a line break that is neither LF nor CRLF, so it is not read.`, {
      fix: "Remove the stray CR, U+0085, U+2028 or U+2029.",
    });
  }
  // In a plugin's configuration, Kustomize ranks merged keys differently.
  if (isPlugin && /<<["']?\s*:|\?\s+<</.test(text)) {
    throw uncheckableError(`${subject} configures a plugin with \`<<\`, so it is not read.`, {
      fix: "Write the keys out.",
    });
  }
}
