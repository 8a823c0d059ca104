import { visit } from "yaml";
import { isObject, type Json } from "../json.ts";
import { convertYamlTree, type DocumentText, parseOrdinary, parseTree } from "./parse.ts";
import { createQuickSchema, TypedScalar } from "./quick.ts";
import { readPlainScalar } from "./scalars.ts";

const NUMBERS_WITH_TEXT = createQuickSchema((text) => {
  const value = readPlainScalar(text);
  return typeof value === "number" || typeof value === "bigint" ? new TypedScalar(value, text) : value;
});

export interface TypedDocument {
  /** As Kubernetes and Helm read it. */
  value: Json;
  /** With every number left as its text, so that `1.10` is not 1.1. */
  asTyped: Json;
}

/** Throws a `YamlError`. `onPlainScalar` sees the source of each unquoted scalar, and its offset. */
export function parseAsTyped(
  document: DocumentText,
  onPlainScalar?: (source: string, offset: number) => void,
): TypedDocument {
  const quick = onPlainScalar ? undefined : parseOrdinary(document.text, NUMBERS_WITH_TEXT);
  if (quick !== undefined) return { value: resolveNumbers(quick, "value"), asTyped: resolveNumbers(quick, "source") };
  const tree = parseTree(document);
  const value = convertYamlTree(tree, document);
  visit(tree, {
    Scalar(place, node) {
      if (node.type === "PLAIN") onPlainScalar?.(node.source ?? "", node.range?.[0] ?? 0);
      if (place !== "key" && ["number", "bigint"].includes(typeof node.value)) node.value = node.source;
    },
  });
  return { value, asTyped: convertYamlTree(tree, document) };
}

function resolveNumbers(parsed: Json | TypedScalar, part: "value" | "source"): Json {
  if (parsed instanceof TypedScalar) return parsed[part];
  if (Array.isArray(parsed)) return parsed.map((item) => resolveNumbers(item, part));
  if (!isObject(parsed)) return parsed;
  return Object.fromEntries(Object.entries(parsed).map(([key, item]) => [key, resolveNumbers(item, part)]));
}
