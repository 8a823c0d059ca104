import { posix } from "node:path";
import { flatMapAsync, unique } from "../../../../lib/collections.ts";
import { ignoreProblem } from "../../../../lib/errors.ts";
import { getList, getObject, getString, isObject, type Json, type JsonObject } from "../../../../lib/json.ts";
import { basename, dirname } from "../../../../lib/paths.ts";
import type { TreeFile } from "../../../../model/files.ts";
import { KUSTOMIZATION_FILES } from "../../../render/kustomize/closure.ts";
import type { DeclarationContext } from "../../deployer.ts";
import { mergeTemplates } from "./applications.ts";
import { fillLiterals, type Literals, listLiterals } from "./literals.ts";
import { findMatchingFiles, findMatchingFolders } from "./patterns.ts";

/** What an unexpanded generator and its Applications may read in this repository. */
export interface PossibleInputs {
  /** The folders that a `git` generator matches. */
  folders: string[];
  files: TreeFile[];
}

/** `directories` and `files` are a `git` generator's, `source` is an Application's folder, and `values` its values file. */
type Pattern = [role: "directories" | "files" | "source" | "values", pattern: string];

/** Finds what the entries of `generators` may read, so that a change to it is still noticed. */
export async function findPossibleInputs(
  entries: readonly Json[],
  template: JsonObject,
  context: DeclarationContext,
): Promise<PossibleInputs> {
  const { tree, reader } = context;
  const patterns = entries.flatMap((entry) => {
    const own = Object.values(getObject(entry)).map((generator) => getObject(generator, "template"));
    const maps = listNestedMaps([entry, own.reduce((merged, layer) => mergeTemplates(layer, merged), template)]);
    const sources = maps.filter((map) => getString(map, "repoURL"));
    return listLiterals(entry).flatMap((literals) => sources.flatMap((map) => listPatterns(map, literals, context)));
  });
  const select = (...roles: Pattern[0][]): string[] =>
    unique(patterns.filter(([role]) => roles.includes(role)).map(([, pattern]) => pattern));
  const findFiles = (pattern: string): TreeFile[] =>
    // A pattern that is all wildcards would tie the ApplicationSet to every change.
    /\w/.test(pattern) ? skipInvalid(() => [...findMatchingFiles(tree, pattern).values()]) : [];
  const deployed = unique(select("source").flatMap((folder) => findFiles(`${folder}/*`)));
  const bases = await flatMapAsync(
    deployed.filter(({ path }) => KUSTOMIZATION_FILES.includes(basename(path))),
    async ({ path }) => {
      const closure = await reader.readClosure({ tree, path: dirname(path) }).catch(ignoreProblem);
      return [...(closure?.files.values() ?? [])];
    },
  );
  const files = [...deployed, ...bases, ...select("files", "values").flatMap(findFiles)];
  return {
    folders: select("directories").flatMap((pattern) => skipInvalid(() => findMatchingFolders(tree, pattern))),
    files: [...new Map(files.map((file) => [file.path, file])).values()],
  };
}

/** The patterns of one `git` generator, or of one source of the template. */
function listPatterns(map: JsonObject, literals: Literals, { git }: DeclarationContext): Pattern[] {
  const fill = (text: string | undefined): string => fillLiterals(text ?? "", literals);
  const url = fill(getString(map, "repoURL"));
  const revision = fill(getString(map, "revision") || getString(map, "targetRevision") || "HEAD");
  const mayBeOwn = url.includes("*") || (revision.includes("*") ? git.isOwn(url) : git.follows(url, revision));
  const folder = mayBeOwn ? fill(getString(map, "path")) : "";
  const values = getList(map, "helm", "valueFiles").flatMap((entry): Pattern[] => {
    const [, fromTop, path = ""] = /^(\$[^/]*\/|\/)?(.*)$/s.exec(fill(String(entry))) ?? [];
    if (fromTop) return [["values", path]];
    return folder ? [["values", posix.join(folder, path)]] : [];
  });
  const ofGenerator = (["directories", "files"] as const).flatMap((role) =>
    getList(map, role).map((entry): Pattern => [role, fill(getString(entry, "path"))]),
  );
  return [...values, ...(mayBeOwn ? ofGenerator : []), ["source", folder]];
}

/** An invalid pattern matches nothing. Expanding the generator reports it. */
function skipInvalid<Match>(find: () => Match[]): Match[] {
  try {
    return find();
  } catch (error) {
    return ignoreProblem(error) ?? [];
  }
}

function listNestedMaps(value: Json, found: JsonObject[] = []): JsonObject[] {
  if (isObject(value)) found.push(value);
  if (typeof value === "object" && value !== null) for (const item of Object.values(value)) listNestedMaps(item, found);
  return found;
}
