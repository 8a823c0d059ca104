import { type JsonObject, textAt } from "./json.ts";
import type { ApplyPolicy } from "./target.ts";

/** How one object is treated, once its own annotations are counted. */
export function policyFor(policy: ApplyPolicy, body: JsonObject): ApplyPolicy {
  const applying = policy.exceptions.filter(({ annotation, values, orLabel }) =>
    (orLabel ? ["annotations", "labels"] : ["annotations"]).some((map) => {
      const given = (textAt(body, "metadata", map, annotation) ?? "").split(",").map((value) => value.trim());
      return values.every((value) => given.includes(value));
    }),
  );
  return Object.assign({}, policy, ...applying.map(({ gives }) => gives));
}
