import { isScalar, visit } from "yaml";
import type { Config } from "../config/schema.ts";
import { sameValue } from "../diff/fields.ts";
import { problemOf, UserError } from "../model/errors.ts";
import type { TreeFile } from "../model/files.ts";
import { isObject, type Json, jsonText, leavesOf, pathText, valueAt } from "../model/json.ts";
import { code } from "../model/words.ts";
import { type Key, withoutKey, withValue } from "../yaml/edit.ts";
import { readDocuments, readYamlText } from "../yaml/file.ts";
import { lineAt, parseAll, parseTree, splitDocuments, treeValue, YamlError } from "../yaml/parse.ts";

/** One value of a versions file. A list counts as one, because Helm replaces lists whole. */
export interface Leaf {
  at: string[];
  value: Json;
}

const VERSION_KEY = /tag|version|sha|commit|digest|revision|ref$|build|image|release/i;

/** A missing or empty file gives null. Throws a `UserError` that names the line. */
export async function readVersions(file: TreeFile | undefined): Promise<Json> {
  if (!file) return null;
  const text = await readYamlText(file).catch((error) => {
    const { message, fix = "" } = problemOf(error);
    throw new UserError(`${message} ${fix}`);
  });
  return parseVersions(text, file.path);
}

/** A version stays the text that was typed: unquoted, Helm would turn `1.10` into 1.1 and `0123456` into 42798. */
function parseVersions(text: string, path: string): Json {
  try {
    const values = splitDocuments(text).map((document) => {
      const tree = parseTree(document);
      const isAlone = leavesOf(treeValue(tree, document)).length === 1;
      visit(tree, {
        Scalar(_key, { type, source, range }) {
          // Pasted from a web page, it joins a key to its value, or passes for indentation.
          if (type !== "PLAIN" || !source?.includes("\u00a0")) return;
          const line = document.line - 1 + lineAt(document.text, range?.[0] ?? 0);
          throw new YamlError("The line holds a no-break space", line);
        },
        Pair(_key, { key, value }) {
          if (!isScalar(key) || !isScalar(value) || !["number", "bigint"].includes(typeof value.value))
            return undefined;
          if (isAlone || VERSION_KEY.test(String(key.value)) || String(value.value) !== value.source)
            value.value = value.source;
          return undefined;
        },
      });
      return treeValue(tree, document);
    });
    const [first = null, second] = values.filter((value) => value !== null && value !== "");
    if (second !== undefined) throw new UserError(`${code(path)} holds several YAML documents. Keep one.`);
    if (first !== null && !isObject(first))
      throw new UserError(`${code(path)} must hold keys, such as \`tag: "1.2.3"\`.`);
    return first;
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    throw new UserError(`${code(`${path}:${error.line}`)} is not valid YAML: ${error.message}. Correct it first.`);
  }
}

/** The versions among `values` that Helm reads as another number, with that number. */
export async function misreadLeaves(file: TreeFile, values: Json): Promise<Leaf[]> {
  const read = (await readDocuments(file)).find(isObject);
  return leavesOf(read).filter(
    ({ at, value }) => typeof value === "number" && !sameVersion(valueAt(values, ...at), value),
  );
}

export function isEmpty({ value }: Leaf): boolean {
  return value === null || value === "";
}

export function promotedLeaves(values: Json, { promotion: { keys } }: Config): Leaf[] {
  const isChosen = ({ at }: Leaf): boolean => keys.some((key) => `${at.join(".")}.`.startsWith(`${key}.`));
  return leavesOf(values).filter((leaf) => keys.length === 0 || isChosen(leaf));
}

export function valueText(value: Json | undefined): string {
  return typeof value === "string" ? value : jsonText(value ?? null);
}

export function sameVersion(a: Json | undefined, b: Json | undefined): boolean {
  return sameValue(a, b) || valueText(a) === valueText(b);
}

/** The file's text with those values set, those keys gone and nothing else changed. Throws a `UserError` where that cannot be done. */
export function withLeaves(
  text: string,
  path: string,
  leaves: readonly Leaf[],
  gone: readonly string[][] = [],
): string {
  const read = (current: string): Json => parseVersions(current, path);
  const isSet = (current: string, at: Key[], value: Json): boolean =>
    sameValue(valueAt(parseAll(current).find(isObject), ...at), value);
  const before = read(text);
  // Empty documents may come before the one that holds the values.
  const documents = splitDocuments(text).map((document) => document.text);
  const skipped = documents
    .slice(
      0,
      Math.max(
        0,
        documents.findIndex((document) => read(document) !== null),
      ),
    )
    .join("---");
  const edited =
    skipped +
    leaves
      .flatMap(({ at, value }) => smallestEdits(at, valueAt(before, ...at), value))
      .reduce(
        (current, { at, value }) => (isSet(current, at, value) ? current : withValue(current, at, value)),
        gone.reduce(withoutKey, text.slice(skipped.length)),
      );

  const isReplaced = ({ at }: Leaf): boolean =>
    [...leaves.map((leaf) => leaf.at), ...gone].some((other) => at.every((key, index) => key === other[index]));
  const expected = [...leavesOf(before).filter((leaf) => !isReplaced(leaf)), ...leaves];
  const result = read(edited);
  const spoiled =
    expected.find(({ at, value }) => !sameVersion(valueAt(result, ...at), value)) ??
    leavesOf(result).find(({ at }) => gone.some((other) => sameValue(at, other)));
  if (spoiled) {
    throw new UserError(
      `${code(path)} cannot be edited safely: ${code(pathText(spoiled.at))} shares an anchor with another key, or is repeated. Write its value out once.`,
    );
  }
  return edited;
}

/** Inside a list that keeps its shape, only the scalars are touched. */
function smallestEdits(at: Key[], before: Json | undefined, after: Json): { at: Key[]; value: Json }[] {
  const keysOf = (value: Json | undefined): Key[] =>
    Array.isArray(value) ? [...value.keys()] : isObject(value) ? Object.keys(value) : [];
  const keys = keysOf(after);
  if (keys.length === 0 || !sameValue(keys, keysOf(before))) return [{ at, value: after }];
  return keys.flatMap((key) => smallestEdits([...at, key], valueAt(before, key), valueAt(after, key) ?? null));
}
