import { posix } from "node:path";
import { getOrCreate } from "../../../lib/collections.ts";
import { ignoreProblem, uncheckableError } from "../../../lib/errors.ts";
import { formatJson, getString, getValue, type JsonObject } from "../../../lib/json.ts";
import { dirname } from "../../../lib/paths.ts";
import { code, shorten } from "../../../lib/text.ts";
import { describeFile, type FileTree, getEditablePath, readText, type TreeFile } from "../../../model/files.ts";
import type { FileContext } from "../deployer.ts";
import { ACTION, type Translation, translateTemplate } from "./dialect.ts";
import type { TemplateFile, TemplateJob } from "./engine.ts";
import { findNamedFiles } from "./paths.ts";
import { evaluateWithHelmfile } from "./sandboxed-helmfile.ts";

const MAX_READABLE_FILES = 500;

/** The context for reading one helmfile. It records each file that is read on the way. */
export interface ReadingContext extends FileContext {
  filesRead: Set<TreeFile>;
}

/** Evaluates one template of `file`. Nothing outside the repository is read or run. Throws a `ProblemError`. */
export async function evaluateTemplate(
  text: string,
  data: JsonObject,
  file: TreeFile,
  context: ReadingContext,
): Promise<string> {
  if (!text.includes("{{")) return text;
  const substituted = substituteStrings(text, data);
  if (substituted !== undefined) return substituted;

  const where = { file: getEditablePath(file) };
  const helpers = /\b(include|template)\s+"/.test(text) ? listHelperFiles(file, context.tree) : [];
  for (const helper of helpers) context.filesRead.add(helper);
  const whole = [...(await Promise.all(helpers.map(readText))), text].join("");
  const translation = getOrCreate(context.once(createTranslationCache), whole, () => translateTemplate(whole));
  if (translation.refused) {
    if (context.allowsHelmfileTemplates) return evaluateWithHelmfile(text, data, file, context);
    throw uncheckableError(`${describeFile(file)} uses ${code(translation.refused)}, which is never run.`, where);
  }
  const createError = (cause: string): Error =>
    uncheckableError(`The templates of ${describeFile(file)} fail here: ${code(shorten(cause, 200))}.`, {
      ...where,
      fix: "Correct the template. If it needs a value that only the deploy host has, review it by hand.",
    });
  const missing = translation.requiredFields.find((keys) => getValue(data, ...keys) === undefined);
  if (missing) throw createError(`.${missing.join(".")} is not set`);

  const { readable, ...inputs } = await getOrCreate(
    context.once(createReadableCache),
    formatJson([file.path, translation.paths]),
    () => collectReadableFiles(translation.paths, file, context.tree),
  );
  const result = await context.helmfileEngine.evaluate({ text: translation.text, data, ...inputs });
  if ("failure" in result) throw createError(result.failure);
  for (const [path, one] of readable) if (result.read.includes(path)) context.filesRead.add(one);
  return result.text;
}

/** Most templates only print a name or a raw string, which is not worth a run of Helm. Undefined for any other. */
function substituteStrings(text: string, data: JsonObject): string | undefined {
  let isSimple = !text.replace(ACTION, "").includes("{{");
  const result = text.replace(ACTION, (action) => {
    const [, raw, fields] = /^\{\{ *(?:`([^`]*)`|\.([\w.]+)) *\}\}$/.exec(action) ?? [];
    const value = fields ? getString(data, ...fields.split(".")) : raw;
    isSimple &&= value !== undefined;
    return value ?? "";
  });
  return isSimple ? result : undefined;
}

function listHelperFiles(file: TreeFile, tree: FileTree): TreeFile[] {
  const siblings = [...tree.listFolderLeniently(dirname(file.path))];
  return siblings.flatMap(([name, helper]) => (/^_[^/]*\.tpl$/.test(name) ? [helper] : []));
}

function createTranslationCache(): Map<string, Translation> {
  return new Map();
}

type ReadableFiles = Pick<TemplateJob, "files" | "translations"> & { readable: Map<string, TreeFile> };

function createReadableCache(): Map<string, Promise<ReadableFiles>> {
  return new Map();
}

/** Helm cannot ask for a file while it runs, so it is given every file that the template's strings may name. */
async function collectReadableFiles(paths: readonly string[], from: TreeFile, tree: FileTree): Promise<ReadableFiles> {
  const readable = new Map<string, TreeFile>();
  const files: [string, TemplateFile][] = [];
  const translations: [string, string][] = [];
  // A set's iterator also visits the paths that are added on the way.
  const patterns = new Set(paths);
  for (const pattern of patterns) {
    const glob = pattern.replace(/%[sv]/g, "*");
    const matching = findFilesLeniently(glob, from, tree).slice(0, MAX_READABLE_FILES - readable.size);
    const contents = await Promise.all(matching.map(readText));
    for (const [index, file] of matching.entries()) {
      const path =
        glob === pattern ? posix.normalize(pattern) : posix.relative(`/${dirname(from.path)}`, `/${file.path}`);
      const content = contents[index] ?? "";
      readable.set(path, file);
      files.push([path, { id: file.id, content }]);
      const translation = content.includes("{{") ? translateTemplate(content) : undefined;
      if (!translation || translation.refused) continue;
      translations.push([content, translation.text]);
      for (const more of translation.paths) patterns.add(more);
    }
  }
  return { readable, files: Object.fromEntries(files), translations: Object.fromEntries(translations) };
}

function findFilesLeniently(glob: string, from: TreeFile, tree: FileTree): TreeFile[] {
  try {
    return findNamedFiles(glob, from, tree, "Warn");
  } catch (error) {
    return ignoreProblem(error) ?? [];
  }
}
