import { unique } from "../../lib/collections.ts";
import { digest } from "../../lib/digest.ts";
import { getErrorMessage, getProblem, type Problem, renderError, uncheckableError } from "../../lib/errors.ts";
import { createYielder } from "../../lib/event-loop.ts";
import { getString, type Json } from "../../lib/json.ts";
import { code } from "../../lib/text.ts";
import { createInvalidYamlError, findLineInFile, readSavedText, readYamlText } from "../../lib/yaml/file.ts";
import { assertGoCompatible } from "../../lib/yaml/go-compatibility.ts";
import { getLineNumber } from "../../lib/yaml/parse.ts";
import { describeFile, getEditablePath, type TreeFile } from "../../model/files.ts";
import type { Output, RenderedObject } from "../../model/output.ts";
import type { DirectorySource } from "../../model/target.ts";
import { evaluateJsonnet } from "./jsonnet/evaluate.ts";
import { extractObjects, findMissingField, type ManifestParser, TooManyDocuments } from "./manifests.ts";
import type { Plan } from "./plan.ts";
import type { RenderServices } from "./services.ts";

/** Plans a folder of plain manifests, and of Jsonnet programs that give manifests. */
export function planDirectory(
  source: DirectorySource,
  { parser, parseCache, toolRunner }: Pick<RenderServices, "parser" | "parseCache" | "toolRunner">,
): Plan {
  const { jsonnet, strictJson } = source;
  const files = unique([...source.files.values(), ...(jsonnet?.files.values() ?? [])]);

  async function readObjects(name: string, file: TreeFile): Promise<RenderedObject["body"][]> {
    if (jsonnet && name.endsWith(".jsonnet")) return evaluateJsonnet(name, file, jsonnet, toolRunner);
    if (strictJson && name.endsWith(".json")) await assertJsonManifest(file);
    return parseCache.getOrRead(file, "manifests", () => readManifests(file, parser));
  }

  async function render(): Promise<Output> {
    const objects: RenderedObject[] = [];
    const problems: Problem[] = [];
    const yieldToEventLoop = createYielder();
    for (const [name, file] of source.files) {
      try {
        for (const body of await readObjects(name, file)) objects.push({ body, file, fromCrds: false });
      } catch (error) {
        const problem = getProblem(error);
        // The manifests beside a program that cannot be evaluated are still shown.
        if (problem.kind === "broken" || !name.endsWith(".jsonnet")) throw error;
        problems.push({ ...problem, file: getEditablePath(file) });
      }
      await yieldToEventLoop();
    }
    return { objects, problems };
  }

  const jsonnetKey = jsonnet && [toolRunner.getFileSetKey(jsonnet.files), jsonnet.searchPath, jsonnet.variables];
  const key = digest("directory", toolRunner.getFileSetKey(source.files), jsonnetKey ?? []);
  return { key, files, claims: files, isLiteral: !jsonnet, render };
}

/** Argo CD passes over YAML that is no manifest, and fails on such JSON. */
async function assertJsonManifest(file: TreeFile): Promise<void> {
  const fix = "Correct it. If it is no manifest, move it, or list it under `directory.exclude`.";
  const text = await readSavedText(file);
  let document: Json;
  try {
    document = JSON.parse(text);
  } catch (error) {
    // The parser's message quotes the file, which may be a Secret.
    const offset = /at position (\d+)/.exec(getErrorMessage(error))?.[1];
    throw renderError(`${describeFile(file)} is not valid JSON.`, {
      cause: "file-malformed",
      file: getEditablePath(file),
      line: offset ? getLineNumber(text.trimEnd(), Number(offset)) : undefined,
      fix,
    });
  }
  if (getString(document, "kind")) return;
  throw renderError(`${describeFile(file)} has no \`kind\`, and Argo CD takes every JSON file for a manifest.`, {
    file: getEditablePath(file),
    fix,
  });
}

/** Like Argo CD, skips a file unless it is a manifest, or is plainly meant as one. Throws a `ProblemError`. */
async function readManifests(file: TreeFile, parser: ManifestParser): Promise<RenderedObject["body"][]> {
  const text = await readYamlText(file);
  const meantAsManifest = ["apiVersion", "kind", "metadata"].every((key) => new RegExp(`\\b${key}"?:`).test(text));
  let documents: Json[];
  try {
    assertGoCompatible(text);
    documents = parser.parseDocuments(text);
  } catch (error) {
    if (error instanceof TooManyDocuments) {
      throw uncheckableError(`${describeFile(file)} is not read. ${error.message}.`, {
        file: getEditablePath(file),
        fix: "Split it among several targets.",
      });
    }
    const invalid = createInvalidYamlError(file, error);
    if (meantAsManifest) throw invalid;
    return [];
  }
  const hasKind = (document: Json): boolean => getString(document, "kind") !== undefined;
  if (documents.some(hasKind) && !documents.every(hasKind)) {
    throw renderError(`A document in ${describeFile(file)} has no \`kind\`.`, {
      file: getEditablePath(file),
      line: await findLineInFile(file, [], (document) => document !== null && !hasKind(document)),
      fix: "Give it a `kind`, or remove the `---` above it.",
    });
  }
  const missingField = documents.map(findMissingInDocument).find(Boolean);
  if (missingField) {
    throw renderError(`An object in ${describeFile(file)} has no ${code(missingField)}.`, {
      file: getEditablePath(file),
      line: await findLineInFile(
        file,
        missingField.split("."),
        (document) => findMissingInDocument(document) !== undefined,
      ),
      fix: "Add it, or correct its spelling and indentation.",
    });
  }
  return documents.flatMap(extractObjects);
}

function findMissingInDocument(document: Json): string | undefined {
  // An object without `metadata` is some tool's settings, and no faulty manifest.
  const manifests = extractObjects(document).filter((body) => "metadata" in body);
  return manifests.map(findMissingField).find(Boolean);
}
