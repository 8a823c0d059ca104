import { Document, Scalar, type Tags, visit } from "yaml";
import type { Json } from "../json.ts";
import { formatUnicodeEscape } from "../text.ts";
import { createKubernetesTags } from "./scalars.ts";

/** Go refuses these characters, or takes them for line breaks, and the library would leave them as they are. */
const UNPRINTABLE = /[\u007f-\u009f\u2028\u2029\ufeff]/g;
/** As a block, Go would take this text's first tab or spaces for indentation. */
const UNCLEAR_INDENTATION = /^\n*\t|^\s*$/;

/** YAML that Kubernetes reads back as `value`: strings such as `yes` or `0755` are quoted. */
export function formatYaml(value: Json): string {
  const compat: Tags = [...createKubernetesTags(), "merge", "timestamp", "intTime", "floatTime"];
  const document = new Document(value, { compat, aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_place, node) {
      if (typeof node.value === "string" && needsEscapes(node.value)) node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return document.toString({ lineWidth: 0 }).replace(UNPRINTABLE, formatUnicodeEscape);
}

function needsEscapes(text: string): boolean {
  return UNCLEAR_INDENTATION.test(text) || text.search(UNPRINTABLE) >= 0;
}
