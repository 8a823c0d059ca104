import { unescape as percentDecoded } from "node:querystring";
import type { Schema } from "js-yaml";
import { type Document, isAlias, isMap, isScalar, isSeq, type Scalar, type YAMLMap } from "yaml";
import { isObject, type Json, type JsonObject } from "../json.ts";
import { MAX_ALIASED_VALUES, MAX_YAML_DEPTH } from "../limits.ts";
import { TOO_DEEP } from "./bounded.ts";
import { findSyntaxMistake } from "./error-position.ts";
import { parseLikeGo } from "./lenient.ts";
import { createQuickSchema, parseQuickly } from "./quick.ts";
import { createKubernetesYamlOptions, readPlainScalar } from "./scalars.ts";

/** A long string counts as several values. */
const CHARACTERS_PER_VALUE = 64;

const QUICK_SCHEMA = createQuickSchema(readPlainScalar);
/** Go ranks merged keys unlike either library. */
const MERGE_KEY = /<<(?![\w'"<-]| [\w'"])/;

export class YamlError extends Error {
  override readonly name = "YamlError";
  readonly line: number;

  constructor(message: string, line: number) {
    super(message);
    this.line = line;
  }
}

export interface DocumentText {
  text: string;
  /** The line of the file on which it starts. */
  line: number;
}

export function splitDocuments(stream: string): DocumentText[] {
  let line = 1;
  // The look-behind comes second, so that the search can skip ahead to three dashes.
  return stream.split(/---(?<=^---|\n---)(?=\s|$)/).map((text) => {
    const document = { text, line };
    line += getLineNumber(text, text.length) - 1;
    return document;
  });
}

export function getLineNumber(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at >= 0 && at < offset; at = text.indexOf("\n", at + 1)) line += 1;
  return line;
}

/** The syntax tree of one document, with Kubernetes' scalars. Throws a `YamlError`. */
export function parseTree({ text, line }: DocumentText, options = createKubernetesYamlOptions()): Document.Parsed {
  const tree = parseLikeGo(text, options);
  // Go takes `"a"#b` for a value and a comment, which is also how the library goes on.
  const error = tree.errors.find(({ message }) => !message.startsWith("Comments must be separated"));
  if (error) {
    const offset = Math.min(error.pos[0], text.trimEnd().length);
    const mistake = error.code === "RESOURCE_EXHAUSTION" ? undefined : findSyntaxMistake(text, offset);
    const ownLine = getLineNumber(text, mistake?.offset ?? offset);
    const hasNoBreakSpace = text.split("\n")[ownLine - 1]?.includes("\u00a0");
    // Some messages end in a piece of the source, which may be a secret.
    const cause = mistake?.message ?? error.message.replace(/: .*$/s, "");
    throw new YamlError(hasNoBreakSpace ? `${cause}, and the line holds a no-break space` : cause, line - 1 + ownLine);
  }
  return tree;
}

export function parseValue(document: DocumentText): Json {
  const quick = parseOrdinary(document.text, QUICK_SCHEMA);
  return quick === undefined ? convertYamlTree(parseTree(document), document) : quick;
}

/** Undefined for a document that needs `parseTree`. */
export function parseOrdinary(text: string, schema: Schema): Json | undefined {
  return MERGE_KEY.test(text) ? undefined : (parseQuickly(text, schema) as Json | undefined);
}

/** Every document that is not empty, as Kubernetes reads it. Throws a `YamlError`. */
export function parseAll(stream: string): Json[] {
  return splitDocuments(stream)
    .map(parseValue)
    .filter((value) => value !== null);
}

/** Whether a line starts with a Go template's statement, which no YAML can. Parsing would find that out slowly. */
export function hasTemplateStatement(text: string): boolean {
  return /^\{\{-? *(?:if|range|with|define|else|end)\b/m.test(text);
}

/** Go decodes `!!binary` to a string, in keys too. */
function convertScalar({ tag = "", value }: Scalar): Json {
  const isBinary = percentDecoded(tag) === "tag:yaml.org,2002:binary";
  return isBinary ? Buffer.from(String(value), "base64").toString() : (value as Json);
}

/** Converts a syntax tree to a value. Go lets a later `<<` or repeated key win, and the library's `toJS` does not. */
export function convertYamlTree(tree: Document.Parsed, { text, line }: DocumentText): Json {
  const anchors = new Map<string, { value: Json; size: number; height: number }>();
  let size = 0;
  let aliased = 0;
  let depth = 0;
  /** The deepest level below the current node. Aliases can nest shallow text to any depth. */
  let deepest = 0;

  function convert(node: unknown): Json {
    if (isAlias(node)) {
      const anchor = anchors.get(node.source);
      const getAliasLine = (): number => line - 1 + getLineNumber(text, node.range?.[0] ?? 0);
      if (!anchor) throw new YamlError("An alias comes before its anchor, or has none", getAliasLine());
      size += anchor.size;
      aliased += anchor.size;
      if (aliased > MAX_ALIASED_VALUES) throw new YamlError("Aliases expand to over a million values", getAliasLine());
      deepest = Math.max(deepest, depth + anchor.height);
      if (deepest > MAX_YAML_DEPTH + 1) throw new YamlError(TOO_DEEP, getAliasLine());
      return anchor.value;
    }
    if (!isScalar(node) && !isMap(node) && !isSeq(node)) return null;
    const sizeBefore = size++;
    const deepestBefore = deepest;
    deepest = ++depth;
    let value: Json;
    if (isScalar(node)) value = convertScalar(node);
    else if (isSeq(node)) value = node.items.map(convert);
    else value = convertMap(node);
    if (typeof value === "string") size += Math.floor(value.length / CHARACTERS_PER_VALUE);
    depth -= 1;
    if (node.anchor) anchors.set(node.anchor, { value, size: size - sizeBefore, height: deepest - depth });
    deepest = Math.max(deepest, deepestBefore);
    return value;
  }

  function convertMap(map: YAMLMap): JsonObject {
    const entries: [string, Json][] = [];
    for (const pair of map.items) {
      const key = convert(pair.key);
      const value = convert(pair.value);
      if (key === "<<" && isScalar(pair.key) && (pair.key.type === "PLAIN" || pair.key.tag)) {
        const merged = Array.isArray(value) ? value.toReversed() : [value];
        for (const entry of merged.filter(isObject).flatMap(Object.entries)) entries.push(entry);
      } else {
        entries.push([String(key), value]);
      }
    }
    return Object.fromEntries(entries);
  }

  return convert(tree.contents);
}
