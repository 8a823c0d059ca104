import { createMemoryFile, createYamlFile } from "../../../git/snapshot.ts";
import { digest } from "../../../lib/digest.ts";
import { type Problem, renderError } from "../../../lib/errors.ts";
import { getObject, isObject, type Json } from "../../../lib/json.ts";
import { code } from "../../../lib/text.ts";
import { readDocuments } from "../../../lib/yaml/file.ts";
import type { TreeFile } from "../../../model/files.ts";
import type { HelmParameter } from "../../../model/target.ts";
import type { ReferenceLookup } from "./lookup.ts";
import type { ReleaseSpec } from "./schema.ts";
import { isEncrypted } from "./sops.ts";
import { findWinningTargetPaths, type ValuesStep } from "./target-paths.ts";

export interface ReleaseValues {
  /** `valuesFrom` in order, then `values`. */
  files: TreeFile[];
  parameters: HelmParameter[];
  /** The values that could not be read. */
  problems: Problem[];
  secrets: Set<string>;
}

/** Reads a HelmRelease's `valuesFrom` and `values` as Helm values files and parameters. Throws a `ProblemError`. */
export async function readReleaseValues(spec: ReleaseSpec, lookup: ReferenceLookup): Promise<ReleaseValues> {
  const files: TreeFile[] = [];
  const problems: Problem[] = [];
  const secrets = new Set<string>();
  const steps: (ValuesStep & { parameter?: HelmParameter })[] = [];
  for (const [index, reference] of spec.valuesFrom.entries()) {
    const { kind, name, optional, targetPath } = reference;
    const label = `${kind}/${name}`;
    const key = reference.valuesKey || "values.yaml";
    const data = await lookup.readData(reference);
    const text = data?.get(key);
    if (!data || (text && isEncrypted(text))) {
      const message = `The values in ${code(label)} are ${data ? "encrypted with SOPS" : "not in git"}, and are left out.`;
      problems.push({
        kind: "unknown",
        message,
        scope: { unseen: optional && !data ? "detail" : "input", key: digest(label, key, targetPath, text) },
      });
    } else if (text === undefined) {
      if (optional) continue;
      throw renderError(`${code(label)} has no key ${code(key)}.`, {
        declaredAt: ["spec", "valuesFrom", index],
        fix: "Add the key, correct `valuesKey`, or set `optional: true`.",
      });
    } else if (targetPath) {
      steps.push({ targetPath, parameter: createParameter(targetPath, text, reference.literal) });
      if (kind === "Secret") for (const part of [text, ...text.split(/[{,}]/)]) secrets.add(unquote(part.trim()));
    } else {
      const file = createMemoryFile(key, text, { label, fetch: [] });
      const [values = null] = await readDocuments(file);
      files.push(file);
      steps.push({ values: getObject(values) });
      if (kind === "Secret") for (const leaf of listScalars(values)) secrets.add(leaf);
    }
  }
  if (Object.keys(spec.values).length > 0) {
    files.push(
      createYamlFile("values", spec.values, {
        label: `HelmRelease/${lookup.declaration.name}`,
        fetch: [],
      }),
    );
  }
  const winning = findWinningTargetPaths(steps, spec.values);
  const parameters = steps.flatMap((step) => (step.parameter && winning.has(step) ? [step.parameter] : []));
  return { files, parameters, problems, secrets };
}

function createParameter(path: string, value: string, literal: boolean | undefined): HelmParameter {
  if (literal) return { flag: "set-string", text: `${path}=${value.replace(/[\\,[\]{}]/g, "\\$&")}` };
  return { flag: unquote(value) === value ? "set" : "set-string", text: `${path}=${unquote(value)}` };
}

function unquote(text: string): string {
  return /^(["']).*\1$/s.test(text) ? text.replace(/^["']+|(?<!["'])["']+$/g, "") : text;
}

/** Every text and number in a value. Booleans are left out, since hiding them would hide every other one. */
export function listScalars(value: Json): string[] {
  if (Array.isArray(value) || isObject(value)) return Object.values(value).flatMap(listScalars);
  return value === null || typeof value === "boolean" ? [] : [String(value)];
}
