import { visit } from "yaml";
import type { Json } from "../json.ts";
import { convertYamlTree, type DocumentText, parseOrdinary, parseTree, parseValue } from "./parse.ts";
import { createQuickSchema } from "./quick.ts";
import { readPlainScalar } from "./scalars.ts";

const NUMBERS_AS_TEXT = createQuickSchema((text) => {
  const value = readPlainScalar(text);
  return typeof value === "number" || typeof value === "bigint" ? undefined : value;
});
/** A key that is a number must be read as one, and the quick parser cannot tell it from a value. */
const NUMBER_IN_KEY = /(?<![^\s{,[])[-+.]?\d[\w.+-]{0,40} *(?::(?:\s|$)|[,}])|\? /;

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
  const quick = onPlainScalar ? undefined : parseOrdinary(document.text, NUMBERS_AS_TEXT);
  if (quick !== undefined && !NUMBER_IN_KEY.test(document.text)) return { value: parseValue(document), asTyped: quick };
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
