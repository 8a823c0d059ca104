import { broken, type ProblemError, unknowable } from "../model/errors.ts";
import { describeFile, editablePath, readText, type TreeFile } from "../model/files.ts";
import type { Json, Step } from "../model/json.ts";
import { lineOfField } from "./locate.ts";
import { parseAll, parseTree, splitDocuments, treeValue, YamlError } from "./parse.ts";

/** Go's parser reads UTF-16 and lone carriage returns and ours does not, so such a file must not pass for empty. */
export async function readYamlText(file: TreeFile): Promise<string> {
  const text = await readText(file);
  if (!/\0|\r(?![\r\n]|$)/.test(text)) return text;
  const fault = text.includes("\0") ? "is saved as UTF-16, or is not text" : "has lines that end in CR alone";
  throw unknowable(`${describeFile(file)} ${fault}, so it is not read.`, {
    file: editablePath(file),
    fix: "Save it as UTF-8, with LF or CRLF line ends.",
  });
}

/** The file's documents. Throws a `ProblemError` that names the file and line. */
export async function readDocuments(file: TreeFile): Promise<Json[]> {
  const text = await readYamlText(file);
  try {
    return parseAll(text);
  } catch (error) {
    throw invalidYaml(file, error);
  }
}

/** Turns a caught `YamlError` into the problem of that file. Any other error is thrown on. */
export function invalidYaml(file: TreeFile, error: unknown): ProblemError {
  if (!(error instanceof YamlError)) throw error;
  return broken(`${describeFile(file)} is not valid YAML at line ${error.line}: ${error.message}.`, {
    file: editablePath(file),
    line: editablePath(file) === undefined ? undefined : error.line,
    fix: "Correct the YAML on or just above that line.",
  });
}

/** The line of a field in the file's first document that `matches`. Documents that do not parse are passed over. */
export async function lineInFile(
  file: TreeFile,
  steps: readonly Step[],
  matches: (document: Json) => boolean = (document) => document !== null,
): Promise<number | undefined> {
  return (await locatableDocuments(file)).find(({ value }) => matches(value))?.lineOf(steps);
}

export interface LocatableDocument {
  value: Json;
  lineOf(steps: readonly Step[]): number;
}

/** The documents that parse. */
export async function locatableDocuments(file: TreeFile): Promise<LocatableDocument[]> {
  return splitDocuments(await readText(file)).flatMap((document) => {
    try {
      const tree = parseTree(document);
      return [
        { value: treeValue(tree, document), lineOf: (steps: readonly Step[]) => lineOfField(tree, document, steps) },
      ];
    } catch (error) {
      if (error instanceof YamlError) return [];
      throw error;
    }
  });
}
