import { unique } from "../model/collections.ts";
import { isObject, type Json, listAt, objectAt, type Step, textAt, valueAt } from "../model/json.ts";
import type { Resource } from "../model/resource.ts";
import type { Target } from "../model/target.ts";
import { looksSensitive, MASK, redactor } from "../system/redact.ts";
import type { ObjectChange } from "./compare.ts";
import type { Difference } from "./fields.ts";

const CHANGED_MASK = "(hidden, changed)";
/** All else in a Secret is masked, so that a misspelt `data` is too. */
const PUBLIC_SECRET_KEYS: readonly Step[] = ["apiVersion", "kind", "metadata", "type", "immutable"];
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
/** Narrower than `looksSensitive`: in values, `existingSecret` and `key` are names that a reviewer must see. */
const CREDENTIAL_KEY = /(pass(word|wd|phrase)|token|(api|access|private)[-_]?key|client[-_]?secret)$/i;

/** Hides the values of Secrets, and those same values wherever else they turn up. */
export class Masker {
  readonly text: (text: string) => string;

  readonly #whole: ReadonlySet<string>;

  /** `taken` are texts that a deployer took from Secrets. A short one is hidden only where it is a whole value. */
  constructor(resources: readonly Resource[], taken: readonly string[] = []) {
    this.#whole = new Set(taken.filter(Boolean));
    const names = unique(resources.flatMap(({ name, namespace }) => [name, namespace]));
    // A password that is also the product's name is no secret, and masking that word everywhere would give it away.
    const isCommonWord = (value: string): boolean =>
      names.includes(value) || names.filter((name) => name.includes(value)).length > 1;
    const secrets = resources.flatMap(({ body }) => (isSecret(body) ? secretEntries(body) : inlineCredentials(body)));
    this.text = redactor([
      ...secrets.filter((entry) => isTelling(entry) && !isCommonWord(entry.value)).map(({ value }) => value),
      ...taken.filter((value) => value.length > 3),
    ]);
  }

  value(value: Json, inSecret = false): Json {
    if (typeof value !== "object" && typeof value !== "boolean" && this.#whole.has(String(value))) return MASK;
    if (typeof value === "string") return this.text(value);
    if (Array.isArray(value)) return value.map((item) => this.value(item, inSecret));
    if (!isObject(value)) return value;
    const secret = isSecret(value);
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => {
        const hidden = (secret && !PUBLIC_SECRET_KEYS.includes(key)) || (inSecret && key === LAST_APPLIED);
        return [key, hidden ? maskEntries(item, MASK) : this.value(item, inSecret || secret)];
      }),
    );
  }

  field(field: Difference, change: ObjectChange): Difference {
    const { at, before, after } = field;
    const depth = depthOfSecret([change.before?.body, change.after?.body], at);
    const inside = depth < 0 ? [] : at.slice(depth);
    const hidden =
      inside.length > 0 && (!PUBLIC_SECRET_KEYS.includes(inside[0] ?? "") || inside.includes(LAST_APPLIED));
    const mask = (value: Json | undefined, label: string): Json | undefined => {
      if (value === undefined) return undefined;
      if (!hidden) return this.value(value, depth >= 0);
      return inside.length === 1 ? maskEntries(value, label) : label;
    };
    const masked = { before: mask(before, MASK), after: mask(after, before === undefined ? MASK : CHANGED_MASK) };
    const looksUnchanged = typeof masked.after === "string" && masked.after === masked.before;
    return {
      // Below a Secret's key, even a path is part of the value.
      at: hidden ? at.slice(0, inside[0] === "metadata" ? undefined : depth + 2) : at,
      before: masked.before,
      after: looksUnchanged ? String(masked.after).replaceAll(MASK, CHANGED_MASK) : masked.after,
    };
  }
}

/** Its parents' too: what they substitute into a declaration reaches the target that it declares. */
export function secretsOf(target: Target | undefined): string[] {
  return target ? [...target.sources.flatMap(({ secrets = [] }) => [...secrets]), ...secretsOf(target.parent)] : [];
}

/** How many steps lead to the outermost Secret that holds the field; -1 if none does. */
function depthOfSecret(bodies: readonly (Json | undefined)[], at: readonly Step[]): number {
  let holders = bodies;
  for (const [depth, step] of at.entries()) {
    if (holders.some(isSecret)) return depth;
    holders = holders.map((holder) => valueAt(holder, step));
  }
  return -1;
}

function isSecret(value: Json | undefined): boolean {
  const isReference = isObject(value) && Object.hasOwn(value, "name") && !Object.hasOwn(value, "metadata");
  return textAt(value, "kind")?.toLowerCase() === "secret" && !isReference;
}

function maskEntries(value: Json, label: string): Json {
  return isObject(value) ? Object.fromEntries(Object.keys(value).map((key) => [key, label])) : label;
}

function secretEntries(secret: Json): { key: string; value: string }[] {
  const entries = (map: string): [string, string][] =>
    Object.entries(objectAt(secret, map)).map(([key, value]) => [key, String(value)]);
  return [
    ...entries("stringData").map(([key, value]) => ({ key, value: value.trim() })),
    ...entries("data").flatMap(([key, value]) => [
      { key, value },
      { key, value: Buffer.from(value, "base64").toString().trim() },
    ]),
  ];
}

/** An Application's inline values feed Secrets that we never see if its chart does not render. */
function inlineCredentials(body: Json): { key: string; value: string }[] {
  const within = (value: Json | undefined, key: string): { key: string; value: string }[] => {
    if (Array.isArray(value)) return value.flatMap((item) => within(item, key));
    if (isObject(value)) {
      // A parameter is a name and a value.
      const nameOf = (inner: string): string => (inner === "value" && textAt(value, "name")) || inner;
      return Object.entries(value).flatMap(([inner, item]) => within(item, nameOf(inner)));
    }
    if (typeof value !== "string") return [];
    if (CREDENTIAL_KEY.test(key)) return [{ key, value }];
    // `values` is YAML in a string, and may not parse.
    return [...value.matchAll(/^[ \t]*([\w.-]+):[ \t]+(?:"(.*)"|'(.*)'|(\S+))/gm)]
      .filter(([, name = ""]) => CREDENTIAL_KEY.test(name))
      .map(([, name = "", ...forms]) => ({ key: name, value: forms.join("") }));
  };
  const sources = [valueAt(body, "spec", "source"), ...listAt(body, "spec", "sources")];
  const inline = [...sources.map((source) => valueAt(source, "helm")), valueAt(body, "spec", "values")];
  return inline.flatMap((values) => within(values, ""));
}

/** Hiding `postgres` or a plain URL everywhere would blank the diff and protect nothing. */
function isTelling({ key, value }: { key: string; value: string }): boolean {
  if (looksSensitive(key)) return value.length >= 6;
  return value.length >= 8 && !/^[a-z]+$|^[a-z]+:\/\/[^@?]*$|^git@/.test(value);
}
