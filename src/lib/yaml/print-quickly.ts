import { DEFAULT_SCHEMA, dump, Type } from "js-yaml";
import type { Json } from "../json.ts";
import { readPlainScalar } from "./scalars.ts";

/** Quotes each string that Go might read as a number, a date or a boolean, and prints whole numbers of any size. */
const KUBERNETES_SCALAR = new Type("tag:leadline,scalar", {
  kind: "scalar",
  resolve: (text) => /^[-+.]?\d/.test(text) || readPlainScalar(text) !== undefined,
  predicate: (value) => typeof value === "bigint",
  represent: String,
});
const SCHEMA = DEFAULT_SCHEMA.extend({ implicit: [KUBERNETES_SCALAR] });

/** Like `formatYaml`, and several times as fast. Its style differs, so it is for text that only programs read. */
export function formatYamlQuickly(value: Json): string {
  return dump(value, { schema: SCHEMA, lineWidth: -1, noRefs: true, quotingType: '"' });
}
