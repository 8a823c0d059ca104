import { getProblem, UserError } from "../lib/errors.ts";
import {
  formatJson,
  formatPath,
  getValue,
  isObject,
  isSameValue,
  type Json,
  mergeDeep,
  type PathSegment,
  resolveIndexes,
  startsWithPath,
} from "../lib/json.ts";
import { code } from "../lib/text.ts";
import { parseAsTyped } from "../lib/yaml/as-typed.ts";
import { type Key, removeYamlKey, setYamlValue } from "../lib/yaml/edit.ts";
import { readDocuments, readYamlText } from "../lib/yaml/file.ts";
import { getLineNumber, parseAll, splitDocuments, YamlError } from "../lib/yaml/parse.ts";
import type { TreeFile } from "../model/files.ts";
import { classifyVersion, type Leaf, listScalars } from "./version-keys.ts";

/** A missing or empty file gives null. Throws a `UserError` that names the line. */
export async function readVersions(file: TreeFile | undefined): Promise<Json> {
  return file ? parseVersions(await readVersionsText(file), file.path) : null;
}

/** Throws a `UserError` for a file that is not text. */
export function readVersionsText(file: TreeFile): Promise<string> {
  return readYamlText(file).catch((error) => {
    const { message, fix = "" } = getProblem(error);
    throw new UserError(`${message} ${fix}`);
  });
}

/** A version stays the text that was typed: unquoted, Helm would turn `1.10` into 1.1 and `0123456` into 42798. */
function parseVersions(text: string, path: string): Json {
  try {
    const values = splitDocuments(text).map((document) => {
      // A no-break space pasted from a web page joins a key to its value, or passes for indentation.
      const refuseNoBreakSpace = (scalar: string, offset: number): void => {
        if (!scalar.includes("\u00a0")) return;
        throw new YamlError(
          "The line holds a no-break space",
          document.line - 1 + getLineNumber(document.text, offset),
        );
      };
      const { value, asTyped } = parseAsTyped(document, text.includes("\u00a0") ? refuseNoBreakSpace : undefined);
      return keepVersionsAsTyped(value, asTyped, []);
    });
    const documents = values.filter((value) => value !== null && value !== "");
    if (documents.length > 1) return mergeManifests(documents, path);
    const [first = null] = documents;
    if (first !== null && !isObject(first))
      throw new UserError(`${code(path)} must hold keys, such as \`tag: "1.2.3"\`.`);
    return first;
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    throw new UserError(`${code(`${path}:${error.line}`)} is not valid YAML: ${error.message}. Correct it first.`);
  }
}

/** Several manifests in one file read as one, so long as no two of them hold a version under the same key. */
function mergeManifests(documents: readonly Json[], path: string): Json {
  const manifests = documents.filter(isObject).filter(({ kind }) => typeof kind === "string");
  if (manifests.length < documents.length) throw new UserError(`${code(path)} holds several YAML documents. Keep one.`);
  const keys = manifests.flatMap((manifest) =>
    listScalars(manifest)
      .filter(classifyVersion)
      .map(({ at }) => formatPath(at)),
  );
  const repeated = keys.find((key, index) => keys.indexOf(key) < index);
  if (repeated) {
    throw new UserError(
      `Several documents of ${code(path)} have ${code(repeated)}. Take \`promotion.file\` out of \`.leadline.yaml\`, so that the versions are found from the targets.`,
    );
  }
  // A list replaces a list whole, so the manifest with the versions comes last.
  const holdsVersion = (manifest: Json): number => Number(listScalars(manifest).some(classifyVersion));
  return manifests.toSorted((a, b) => holdsVersion(a) - holdsVersion(b)).reduce(mergeDeep);
}

/** `value`, with each version taken from `asTyped`, where every number is still its text. */
function keepVersionsAsTyped(value: Json, asTyped: Json, at: PathSegment[]): Json {
  const descend = (item: Json, step: PathSegment): Json =>
    keepVersionsAsTyped(item, getValue(asTyped, step) ?? null, [...at, step]);
  if (Array.isArray(value)) return value.map(descend);
  if (isObject(value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, descend(item, key)]));
  return classifyVersion({ at, value: asTyped }) ? asTyped : value;
}

/** The versions among `values` that Helm reads as another number, with that number. */
export async function findMisreadLeaves(file: TreeFile, values: Json): Promise<Leaf[]> {
  const read = (await readDocuments(file)).find(isObject);
  return listScalars(read).filter(
    ({ at, value }) => typeof value === "number" && !isSameVersion(getValue(values, ...at), value),
  );
}

export function isEmpty({ value }: Leaf): boolean {
  return value === null || value === "";
}

export function stringifyValue(value: Json | undefined): string {
  return typeof value === "string" ? value : formatJson(value ?? null);
}

export function isSameVersion(a: Json | undefined, b: Json | undefined): boolean {
  return isSameValue(a, b) || stringifyValue(a) === stringifyValue(b);
}

/** The file's text with those values set, those keys gone and nothing else changed. Throws a `UserError` where that cannot be done. */
export function editVersions(
  text: string,
  path: string,
  leaves: readonly Leaf[],
  gone: readonly PathSegment[][] = [],
): string {
  const read = (current: string): Json => parseVersions(current, path);
  const isSet = (current: string, at: Key[], value: Json): boolean =>
    isSameValue(getValue(parseAll(current).find(isObject), ...at), value);
  const before = read(text);
  const documents = splitDocuments(text).map((document) => document.text);
  /** The document that has the key, or else the first that is not empty, or else the last. */
  const editDocument = (at: readonly PathSegment[], edit: (document: string, values: Json) => string): void => {
    const values = documents.map(read);
    const holder = values.findLastIndex((document) => getValue(document, ...at) !== undefined);
    const index = [holder, values.findIndex(isObject)].find((found) => found >= 0) ?? documents.length - 1;
    documents[index] = edit(documents[index] ?? "", values[index] ?? null);
  };
  for (const at of gone) editDocument(at, (document, values) => removeYamlKey(document, resolveIndexes(values, at)));
  for (const leaf of leaves) {
    editDocument(leaf.at, (document, values) =>
      findSmallestEdits(resolveIndexes(values, leaf.at), getValue(values, ...leaf.at), leaf.value).reduce(
        (current, { at, value }) => (isSet(current, at, value) ? current : setYamlValue(current, at, value)),
        document,
      ),
    );
  }
  const edited = documents.join("---");

  const editedPaths = [...leaves.map((leaf) => leaf.at), ...gone];
  const isReplaced = ({ at }: Leaf): boolean =>
    editedPaths.some((other) => {
      const [own, edited] = [resolveIndexes(before, at), resolveIndexes(before, other)];
      return startsWithPath(own, edited) || startsWithPath(edited, own);
    });
  const expected = [...listScalars(before).filter((leaf) => !isReplaced(leaf)), ...leaves];
  const result = read(edited);
  const spoiled =
    expected.find(({ at, value }) => !isSameVersion(getValue(result, ...at), value)) ??
    gone.map((at) => ({ at })).find(({ at }) => getValue(result, ...at) !== undefined);
  if (spoiled) {
    throw new UserError(
      `${code(path)} cannot be edited safely: ${code(formatPath(spoiled.at))} shares an anchor with another key, or is repeated. Write its value out once.`,
    );
  }
  return edited;
}

/** Inside a list that keeps its shape, only the scalars are touched. */
function findSmallestEdits(at: Key[], before: Json | undefined, after: Json): { at: Key[]; value: Json }[] {
  const listKeys = (value: Json | undefined): Key[] =>
    Array.isArray(value) ? [...value.keys()] : isObject(value) ? Object.keys(value) : [];
  const keys = listKeys(after);
  if (keys.length === 0 || !isSameValue(keys, listKeys(before))) return [{ at, value: after }];
  return keys.flatMap((key) => findSmallestEdits([...at, key], getValue(before, key), getValue(after, key) ?? null));
}
