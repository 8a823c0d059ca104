import { getOrCreate } from "../../lib/collections.ts";
import { getList, getString, getValue, isObject, type Json, type JsonObject } from "../../lib/json.ts";
import { MAX_YAML_DOCUMENTS } from "../../lib/limits.ts";
import { formatNumber } from "../../lib/text.ts";
import { readSavedText } from "../../lib/yaml/file.ts";
import {
  type DocumentText,
  hasTemplateStatement,
  parseValue,
  splitDocuments,
  YamlError,
} from "../../lib/yaml/parse.ts";
import { readText, type TreeFile } from "../../model/files.ts";
import type { ParseCache } from "./parse-cache.ts";

/** Discovery reads such objects in every review, and all others only when a change affects them. */
const DECLARATION = /^kind: (?:Application|ApplicationSet|Kustomization|HelmRelease)$/m;

export class TooManyDocuments extends YamlError {}

/**
 * Parses YAML into Kubernetes objects. Each distinct document is parsed once, since base and head are mostly the same
 * text.
 */
export class ManifestParser {
  readonly #texts = new Map<string, Promise<string>>();
  readonly #objects = new Map<string, Promise<JsonObject[]>>();
  readonly #values = new Map<string, Json>();
  readonly #parseCache: ParseCache;

  constructor(parseCache: ParseCache) {
    this.#parseCache = parseCache;
  }

  /** Every document that is not empty. A file's are cached with the file, and a render's here. Throws a `YamlError`. */
  parseDocuments(stream: string, from: "file" | "render" = "file"): Json[] {
    const documents = splitDocuments(stream).filter(({ text }) => /\S/.test(text));
    const excess = documents[MAX_YAML_DOCUMENTS];
    if (excess) throw new TooManyDocuments(`It holds over ${formatNumber(MAX_YAML_DOCUMENTS)} documents`, excess.line);
    return documents.map((document) => this.#parse(document, from)).filter((value) => value !== null);
  }

  /** The Kubernetes objects among the documents. Throws a `YamlError`. */
  parseObjects(stream: string, from: "file" | "render" = "file"): JsonObject[] {
    return this.parseDocuments(stream, from).flatMap(extractObjects);
  }

  /** Decodes the file once, because many renders print the same `crds/` file verbatim. */
  readFileText(file: TreeFile): Promise<string> {
    return getOrCreate(this.#texts, file.id, () => readText(file));
  }

  /** Throws a `YamlError`. */
  parseFileObjects(file: TreeFile): Promise<JsonObject[]> {
    return getOrCreate(this.#objects, file.id, async () =>
      this.#parseCache.getOrRead(file, "objects", async () => this.parseObjects(await this.readFileText(file))),
    );
  }

  /** The objects of a file in any encoding that Go reads. A file that does not parse has none. */
  async parseSavedObjects(file: TreeFile): Promise<JsonObject[]> {
    return this.#parseCache.getOrRead(file, "saved objects", async () => {
      try {
        const text = await readSavedText(file);
        return hasTemplateStatement(text) ? [] : this.parseObjects(text);
      } catch (error) {
        if (error instanceof YamlError) return [];
        throw error;
      }
    });
  }

  #parse(document: DocumentText, from: "file" | "render"): Json {
    return getOrCreate(this.#values, document.text, () => {
      const parse = (): Json => parseValue(document);
      return from === "render" && DECLARATION.test(document.text)
        ? this.#parseCache.getOrParse(document.text, "declaration", parse)
        : parse();
    });
  }
}

/** The document itself, or the items of a `List`; nothing if it has no kind. */
export function extractObjects(document: Json): JsonObject[] {
  const kind = getString(document, "kind");
  if (!isObject(document) || !kind) return [];
  if (!kind.endsWith("List") || !Object.hasOwn(document, "items")) return [document];
  // The items of a typed list may leave out what the list already says.
  const implied: JsonObject =
    kind === "List" ? {} : { apiVersion: document.apiVersion ?? null, kind: kind.slice(0, -4) };
  return getList(document, "items").flatMap((item) => (isObject(item) ? extractObjects({ ...implied, ...item }) : []));
}

/** The first missing field of those that every object needs: its kind, API version and name. */
export function findMissingField(body: JsonObject): string | undefined {
  const missing = ["kind", "apiVersion"].find((key) => !getString(body, key));
  if (missing) return missing;
  const name = getValue(body, "metadata", "name") ?? getValue(body, "metadata", "generateName");
  return name === undefined || name === null || name === "" ? "metadata.name" : undefined;
}
