import { type Document, isPair, isScalar, visit } from "yaml";
import type { z } from "zod";
import { ProblemError, UserError } from "../model/errors.ts";
import type { FileTree } from "../model/files.ts";
import { isObject, type Json, pathText, type Step, valueAt } from "../model/json.ts";
import { code, nearest } from "../model/words.ts";
import { readYamlText } from "../yaml/file.ts";
import { lineOfField } from "../yaml/locate.ts";
import { parseTree, splitDocuments, treeValue, YamlError } from "../yaml/parse.ts";
import { readBoolean } from "../yaml/scalars.ts";
import { CONFIG_KEYS, type Config, configSchema, defaultConfig } from "./schema.ts";

const CONFIG_FILES: readonly string[] = [".leadline.yaml", ".leadline.yml"];

export interface LoadedConfig {
  config: Config;
  notices: string[];
}

interface Mistake {
  at: Step[];
  text: string;
}

/** Throws a `UserError` that names each wrong key and its line. Rule ids are checked only if `ruleIds` is given. */
export async function loadConfig(tree: FileTree, ruleIds?: readonly string[]): Promise<LoadedConfig> {
  const [file, twin] = CONFIG_FILES.flatMap((name) => tree.file(name) ?? []);
  if (twin) throw new UserError("Both `.leadline.yaml` and `.leadline.yml` exist. Keep one of them.");
  if (!file) return { config: defaultConfig(), notices: [] };
  try {
    return parseConfig(await readYamlText(file), file.path, ruleIds);
  } catch (error) {
    if (error instanceof ProblemError) throw new UserError(`${error.message} ${error.problem.fix}`);
    if (!(error instanceof YamlError)) throw error;
    throw new UserError(`${code(`${file.path}:${error.line}`)}: not valid YAML: ${error.message}.`);
  }
}

function parseConfig(text: string, name: string, ruleIds: readonly string[] | undefined): LoadedConfig {
  const [first, second] = splitDocuments(text)
    .map((document) => ({ document, tree: parseTree(document, { prettyErrors: false, logLevel: "error" }) }))
    .filter(({ document, tree }) => treeValue(tree, document) !== null);
  if (!first) return { config: defaultConfig(), notices: [] };
  if (second) throw new YamlError("A second document starts here; merge it into the first", second.document.line);

  const { document, tree } = first;
  keepAsTyped(tree);
  const value = withoutEmptyKeys(treeValue(tree, document));
  const describe = ({ at, text: what }: Mistake): string =>
    `${code(`${name}:${lineOfField(tree, document, at)}`)}: ${at.length ? code(pathText(at)) : "the file"} ${what}`;

  const result = configSchema.safeParse(value);
  if (!result.success) {
    const mistakes = result.error.issues.flatMap((issue) => mistakesOf(issue, value));
    throw new UserError(mistakes.map(describe).join("\n"));
  }

  const notices: string[] = [];
  for (const id of Object.keys(result.data.rules).filter((key) => ruleIds && !ruleIds.includes(key))) {
    const meant = nearest(id, ruleIds ?? []);
    if (meant) throw new UserError(describe({ at: ["rules", id], text: `is no rule. Did you mean ${code(meant)}?` }));
    // It may be a rule of a later version, and one file serves bots and laptops of several versions.
    notices.push(describe({ at: ["rules", id], text: "is no rule of this version, so it has no effect." }));
  }
  return { config: result.data, notices };
}

/** An unquoted `1.30` would otherwise become 1.3, and a `no` meant as in a values file would be text, and so true. */
function keepAsTyped(tree: Document.Parsed): void {
  visit(tree, {
    Scalar(place, node, parents) {
      const isValue = parents.some(
        (parent) => isPair(parent) && /^(set|require|prune|approval|allowSkip)$/.test(String(parent.key)),
      );
      if (isValue && place !== "key" && node.type === "PLAIN" && !node.tag)
        node.value = readBoolean(node.source ?? "") ?? node.value;
    },
    Pair(_key, { key, value }) {
      if (!isScalar(key) || !isScalar(value)) return undefined;
      if (key.value === "kubeVersion" && typeof value.value === "number") value.value = value.source;
      return undefined;
    },
  });
}

/** A key whose entries are all commented out means the same as no key. Under `set`, null means "unset". */
function withoutEmptyKeys(value: Json): Json {
  if (Array.isArray(value)) return value.map(withoutEmptyKeys);
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value)
      .filter(([, item]) => item !== null)
      .map(([key, item]) => [key, key === "set" ? item : withoutEmptyKeys(item)]),
  );
}

function mistakesOf(issue: z.core.$ZodIssue, root: Json): Mistake[] {
  const at = issue.path as Step[];
  if (issue.code === "unrecognized_keys") {
    return issue.keys.map((key) => {
      const meant = nearest(key, CONFIG_KEYS);
      const advice = meant && meant !== key ? `Did you mean ${code(meant)}?` : "Remove it, or check its indentation.";
      return { at: [...at, key], text: `is not a setting. ${advice}` };
    });
  }
  if (issue.code !== "invalid_type") return [{ at, text: `${issue.message}.` }];
  const shapes: Record<string, string> = { array: "a list", string: "text", boolean: "true or false" };
  const text = valueAt(root, ...at) === undefined ? "is missing." : `must be ${shapes[issue.expected] ?? "a map"}.`;
  return [{ at, text }];
}
