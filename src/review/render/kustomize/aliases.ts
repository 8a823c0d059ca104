import { unique } from "../../../lib/collections.ts";
import { renderError } from "../../../lib/errors.ts";
import { isObject, type Json } from "../../../lib/json.ts";
import { readSavedText } from "../../../lib/yaml/file.ts";
import { parseAll, YamlError } from "../../../lib/yaml/parse.ts";
import { describeFile, getEditablePath, readText, type TreeFile } from "../../../model/files.ts";

/** However they are nested, this many aliases multiply the size of a text by 60,000 at most. */
const HARMLESS_ALIASES = 30;

/** Kustomize expands aliases without limit, so a few hundred bytes could fill the memory. */
export async function assertNoAliasBombs(files: Iterable<TreeFile>): Promise<void> {
  for (const file of files) {
    if (!hasManyAsterisks(await file.read())) continue;
    // The documents of a file may differ in encoding, so both decodings are checked.
    if (!unique([await readText(file), await readSavedText(file)]).some(mayExplode)) continue;
    throw renderError(`The aliases in ${describeFile(file)} expand to over a million values, or cannot be counted.`, {
      file: getEditablePath(file),
      fix: "Use fewer aliases, and make sure that the YAML is valid.",
    });
  }
}

/** In any encoding, an alias has that byte. */
function hasManyAsterisks(bytes: Buffer): boolean {
  let count = 0;
  for (let at = bytes.indexOf("*"); at >= 0 && count <= HARMLESS_ALIASES; at = bytes.indexOf("*", at + 1)) count += 1;
  return count > HARMLESS_ALIASES;
}

function mayExplode(text: string): boolean {
  const anchors = new Set(text.match(/&[\w-]+/g));
  const aliases = (text.match(/\*[\w-]+/g) ?? []).filter((alias) => anchors.has(`&${alias.slice(1)}`));
  if (aliases.length <= HARMLESS_ALIASES) return false;
  try {
    // An inline patch is YAML inside a string.
    return [...new Set(parseAll(text).flatMap(listStrings))].some(
      (inner) => inner.length < text.trim().length && mayExplode(inner),
    );
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    return true;
  }
}

function listStrings(value: Json): string[] {
  if (Array.isArray(value)) return value.flatMap(listStrings);
  if (isObject(value)) return Object.values(value).flatMap(listStrings);
  return typeof value === "string" ? [value] : [];
}
