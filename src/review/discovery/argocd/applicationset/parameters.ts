import { uncheckableError } from "../../../../lib/errors.ts";
import type { Json, JsonObject } from "../../../../lib/json.ts";
import { MAX_PARAMETER_SETS } from "../../../../lib/limits.ts";
import { formatNumber } from "../../../../lib/text.ts";

/** What one Application is made from: nested values with `goTemplate`, else strings under dotted keys. */
export type ParameterSet = JsonObject;

export function checkSetCount(sets: number): void {
  if (sets <= MAX_PARAMETER_SETS) return;
  throw uncheckableError(
    `The generators make over ${formatNumber(MAX_PARAMETER_SETS)} parameter sets, so they are not expanded.`,
    {
      fix: "Narrow the generators, or split the ApplicationSet.",
    },
  );
}

/** Argo CD's `normalize`: makes a text fit to be an object's name. */
export function normalizeName(name: string): string {
  return name
    .toLowerCase()
    .replace(/[^-a-z0-9.]/gu, "-")
    .slice(0, 253)
    .replace(/^[-.]+|[-.]+$/g, "");
}

/** `{a: {b: [1]}}` becomes `{"a.b.0": "1"}`. */
export function flattenParameters(parameters: ParameterSet): Record<string, string> {
  const listEntries = (key: string, value: Json): [string, string][] =>
    typeof value === "object" && value !== null
      ? Object.entries(value).flatMap(([name, item]) => listEntries(`${key}.${name}`, item))
      : [[key, formatLikeGo(value)]];
  return Object.fromEntries(Object.entries(parameters).flatMap(([key, value]) => listEntries(key, value)));
}

/** Argo CD reads every number as a float, so a million is `1e+06`. */
function formatLikeGo(value: string | number | bigint | boolean | null): string {
  if (value === null) return "<nil>";
  if (typeof value !== "number" && typeof value !== "bigint") return String(value);
  const scientific = Number(value).toExponential();
  const exponent = Number(scientific.split("e")[1]);
  return exponent < -4 || exponent >= 6 ? scientific.replace(/(?<=e[-+])\d$/, "0$&") : String(value);
}
