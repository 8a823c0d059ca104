import picomatch from "picomatch";
import { createYamlFile } from "../../../git/snapshot.ts";
import { renderError, uncheckableError } from "../../../lib/errors.ts";
import { getValue, isObject, type Json } from "../../../lib/json.ts";
import { basename, joinPath, resolveInTree } from "../../../lib/paths.ts";
import { code } from "../../../lib/text.ts";
import { readDocuments } from "../../../lib/yaml/file.ts";
import type { FileTree, TreeFile } from "../../../model/files.ts";
import type { Copy } from "./schema.ts";

/** Runs one `copy` of an ArtifactGenerator, which works like `cp -r`. Throws a `ProblemError`. */
export async function applyCopy(copy: Copy, source: FileTree, artifact: Map<string, TreeFile>): Promise<void> {
  if (copy.strategy === "Extract") throw uncheckableError(`The archive ${code(copy.from)} is not extracted.`);
  const placed = listCopiedFiles(copy, source, artifact);
  if (placed.length === 0) {
    throw renderError(`The ArtifactGenerator copies ${code(copy.from)}, which matches no file.`, {
      fix: "Correct the path, and check that `.sourceignore` keeps it.",
    });
  }
  for (const [path, file] of placed) {
    const old = copy.strategy === "Merge" ? artifact.get(path) : undefined;
    artifact.set(path, old ? await mergeYamlFiles(path, old, file) : file);
  }
}

/** Lists the files that a `copy` selects, each with its path in the artifact. */
function listCopiedFiles(copy: Copy, source: FileTree, artifact: ReadonlyMap<string, TreeFile>): [string, TreeFile][] {
  const [from = "", to = ""] = [copy.from, copy.to].map((text) => resolveInTree("", text.replace(/^@[^/]*\/*/, "")));
  const single = source.getFile(from);
  const { base, isGlob } = picomatch.scan(from);
  const exclusions = copy.exclude
    .filter(Boolean)
    .map((glob) => picomatch(glob, { dot: true, basename: !glob.includes("/") }));
  const isKept = (...names: string[]): boolean => !exclusions.some((matches) => names.some((name) => matches(name)));
  if (single) {
    const intoFolder =
      copy.to.endsWith("/") || to === "" || [...artifact.keys()].some((path) => path.startsWith(`${to}/`));
    return isKept(from) ? [[intoFolder ? joinPath(to, basename(from)) : to, single]] : [];
  }
  const matches = picomatch(isGlob ? from : "**", { dot: true });
  const folder = isGlob ? base : from;
  const destination = isGlob || from === "" ? to : joinPath(to, basename(from));
  return [...source.listFolderLeniently(folder)]
    .filter(([name]) => matches(joinPath(folder, name)) && isKept(name, joinPath(folder, name)))
    .map(([name, file]) => [joinPath(destination, name), file]);
}

async function mergeYamlFiles(path: string, old: TreeFile, added: TreeFile): Promise<TreeFile> {
  const [[oldValues = {}], [addedValues = {}]] = await Promise.all([readDocuments(old), readDocuments(added)]);
  return createYamlFile(path, mergeValues(oldValues, addedValues), {
    label: "the ArtifactGenerator",
    fetch: [],
  });
}

function mergeValues(existing: Json | undefined, added: Json): Json {
  if (!isObject(existing) || !isObject(added)) return added;
  const changed = Object.entries(added).map(([key, value]) => [key, mergeValues(getValue(existing, key), value)]);
  return { ...existing, ...Object.fromEntries(changed) };
}
