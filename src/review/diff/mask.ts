import { unique } from "../../lib/collections.ts";
import { isCredentialWord, looksSensitive } from "../../lib/credential-keys.ts";
import { getObject, getString, getValue, isObject, isSameValue, type Json, type PathSegment } from "../../lib/json.ts";
import { createSecretReplacer, createSubstringFinder, MASK } from "../../lib/redact.ts";
import type { Resource } from "../../model/resource.ts";
import type { Target } from "../../model/target.ts";
import type { ObjectChange } from "./compare.ts";
import { replaceCredentialsInText } from "./credential-text.ts";
import { collectCredentials, findFieldContext, replaceCredentials } from "./credentials.ts";
import type { Difference } from "./fields.ts";
import { CHANGED_MASK, createPlaceholders, replacePlaceholders } from "./placeholders.ts";

/** All else in a Secret is masked, so that a misspelt `data` is too. */
const PUBLIC_SECRET_KEYS: readonly PathSegment[] = ["apiVersion", "kind", "metadata", "type", "immutable"];
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
/** A shorter value would turn up by chance. */
const MIN_RECURRING_LENGTH = 6;
/** A word that stands alone, and is no part of a name or a path. `-p` is how MySQL takes a password. */
const LONE_WORD = /(?:(?<![\w./-])|(?<=(?:^|\s)-p))[A-Za-z]+(?![\w/-]|\.\w|: )/g;

/** Hides the values of Secrets and the credentials outside them, and those same values wherever else they turn up. */
export class Masker {
  readonly #getPlaceholder = createPlaceholders();
  readonly #secretNames: ReadonlySet<string>;
  /** The credentials outside Secrets, however short. */
  readonly #credentials: ReadonlySet<string>;
  readonly #deployerSecrets: ReadonlySet<string>;
  readonly #replaceRecurring: (text: string) => string;
  readonly #replaceDeployerSecrets: (text: string) => string;

  /**
   * `deployerSecrets` are texts that a deployer took from Secrets. A short one is hidden only where it is a whole
   * value. `paths` are the repository's paths and the names of targets.
   */
  constructor(resources: readonly Resource[], deployerSecrets: readonly string[] = [], paths: readonly string[] = []) {
    this.#deployerSecrets = new Set(deployerSecrets.filter(Boolean));
    const bodies = unique(resources.map(({ body }) => body));
    const others = bodies.filter((body) => !isSecret(body));
    const references = [...collectReferences(others)];
    const secrets = resources.filter(({ kind }) => kind.endsWith("Secret"));
    this.#secretNames = new Set([...secrets.map(({ name }) => name), ...references]);
    const found = collectCredentials(others, this.#secretNames);
    const inSecrets = bodies
      .filter(isSecret)
      .flatMap(listSecretEntries)
      .filter(isWorthHiding)
      .map(({ value }) => value);

    // Paths and names are public, so a mask inside one would give the value away.
    const names = [...paths, ...resources.flatMap(({ name, namespace = "" }) => [name, namespace]), ...references];
    const keepPrivate = (values: string[], known: readonly string[]): string[] => {
      if (values.length === 0) return [];
      const exposed = new Set(createSubstringFinder(values)(unique(known).join("\n")));
      return values.filter((value) => !exposed.has(value) && !isCredentialWord(value));
    };
    this.#credentials = new Set(keepPrivate([...found], names));
    const recurring = [...keepPrivate(unique(inSecrets), names), ...this.#credentials].filter(
      ({ length }) => length >= MIN_RECURRING_LENGTH,
    );
    const words = new Set(recurring.filter((value) => /^[A-Z]?[a-z]{1,15}$/.test(value)));
    const substituted = keepPrivate(
      deployerSecrets.filter(({ length }) => length > 3),
      paths,
    );
    const encodedWords = [...words].map((word) => Buffer.from(word).toString("base64"));
    const replace = createSecretReplacer(
      [...recurring.filter((value) => !words.has(value)), ...encodedWords, ...substituted],
      this.#getPlaceholder,
    );
    this.#replaceRecurring = (text) =>
      words.size === 0
        ? replace(text)
        : replace(text).replace(LONE_WORD, (word) => (words.has(word) ? this.#getPlaceholder(word) : word));
    this.#replaceDeployerSecrets = createSecretReplacer(substituted, () => MASK);
  }

  /** Masks prose, such as a finding's message. */
  readonly maskText = (text: string): string => {
    const masked = this.#replaceRecurring(replaceCredentialsInText(text, this.#getPlaceholder, true));
    return String(
      replacePlaceholders(masked.replace(/(?<=[`"'])[^\s`"']+(?=[`"'])/g, (word) => this.#replaceWhole(word))),
    );
  };

  /** An object's name is rewritten only where a deployer built it from a Secret, since git does not show that name. */
  readonly maskName = (name: string): string => this.#replaceDeployerSecrets(name);

  /** Whether a line of a file, or a command, holds a value that is hidden. */
  holdsCredential(line: string): boolean {
    const value = /[:=][ \t]*["']?([^\s"']+)["']?[ \t]*(#.*)?$/.exec(line)?.[1] ?? "";
    return (
      this.maskText(line) !== line ||
      replaceCredentialsInText(line, () => MASK) !== line ||
      this.#credentials.has(value)
    );
  }

  /** Masks a whole object. */
  maskObject(body: Json): Json {
    return replacePlaceholders(
      this.#replaceKnown(replaceCredentials(body, this.#getPlaceholder, this.#secretNames), false),
    );
  }

  /** Masks both sides of one changed field. */
  maskField(field: Difference, change: ObjectChange): Difference {
    const { at, before, after } = field;
    const bodies = unique([change.before?.body, change.after?.body]);
    const depth = findSecretDepth(bodies, at);
    const inside = depth < 0 ? [] : at.slice(depth);
    if (inside.length > 0 && (!PUBLIC_SECRET_KEYS.includes(inside[0] ?? "") || inside.includes(LAST_APPLIED))) {
      const mask = (value: Json | undefined, label: string): Json | undefined => {
        if (value === undefined) return undefined;
        return inside.length === 1 ? maskEntries(value, label) : label;
      };
      return {
        // Below a Secret's key, even a path is part of the value.
        at: at.slice(0, inside[0] === "metadata" ? undefined : depth + 2),
        before: mask(before, MASK),
        after: mask(after, before === undefined ? MASK : CHANGED_MASK),
      };
    }
    const places = unique(bodies.map((body) => findFieldContext(body, at)));
    const [old, current] = [before, after].map((value) => {
      if (value === undefined) return undefined;
      // An entry that moved in its list is at another index in base, where its name cannot be looked up.
      const isListed = typeof at.at(-2) === "number" && at.at(-1) === "value" && typeof value !== "object";
      if (isListed && this.#credentials.has(String(value))) return this.#getPlaceholder(String(value));
      const masked = places.map((place) => replaceCredentials(value, this.#getPlaceholder, this.#secretNames, place));
      return this.#replaceKnown(masked.find((candidate) => !isSameValue(candidate, value)) ?? value, depth >= 0);
    });
    return {
      at,
      before: old === undefined ? undefined : replacePlaceholders(old),
      after: current === undefined ? undefined : replacePlaceholders(current, old),
    };
  }

  #replaceWhole(value: string): string {
    return this.#credentials.has(value) ? this.#getPlaceholder(value) : value;
  }

  /** Replaces all that a Secret holds, and the hidden values that recur. */
  #replaceKnown(value: Json, inSecret: boolean): Json {
    if (typeof value !== "object" && typeof value !== "boolean" && this.#deployerSecrets.has(String(value)))
      return this.#getPlaceholder(String(value));
    if (typeof value === "string") return this.#replaceRecurring(value);
    if (Array.isArray(value)) return value.map((item) => this.#replaceKnown(item, inSecret));
    if (!isObject(value)) return value;
    const secret = isSecret(value);
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => {
        const hidden = (secret && !PUBLIC_SECRET_KEYS.includes(key)) || (inSecret && key === LAST_APPLIED);
        return [key, hidden ? maskEntries(item, MASK) : this.#replaceKnown(item, inSecret || secret)];
      }),
    );
  }
}

/** The texts that a target takes from Secrets. Its parents' count too, since they substitute into its declaration. */
export function listTargetSecrets(target: Target | undefined): string[] {
  return target
    ? [...target.sources.flatMap(({ secrets = [] }) => [...secrets]), ...listTargetSecrets(target.parent)]
    : [];
}

/** How many steps lead to the outermost Secret that holds the field; -1 if none does. */
function findSecretDepth(bodies: readonly (Json | undefined)[], at: readonly PathSegment[]): number {
  let holders = bodies;
  for (const [depth, step] of at.entries()) {
    if (holders.some(isSecret)) return depth;
    holders = holders.map((holder) => getValue(holder, step));
  }
  return -1;
}

function isSecret(value: Json | undefined): boolean {
  const isReference = isObject(value) && Object.hasOwn(value, "name") && !Object.hasOwn(value, "metadata");
  return getString(value, "kind")?.toLowerCase() === "secret" && !isReference;
}

function maskEntries(value: Json, label: string): Json {
  return isObject(value) ? Object.fromEntries(Object.keys(value).map((key) => [key, label])) : label;
}

function listSecretEntries(secret: Json): { key: string; value: string }[] {
  const entries = (map: string): [string, string][] =>
    Object.entries(getObject(secret, map)).map(([key, value]) => [key, String(value)]);
  return [
    ...entries("stringData").map(([key, value]) => ({ key, value: value.trim() })),
    ...entries("data").flatMap(([key, value]) => [
      { key, value },
      { key, value: Buffer.from(value, "base64").toString().trim() },
    ]),
  ];
}

/** The names that an object gives of other things: of Secrets and their keys, of images and of mounted folders. */
function collectReferences(value: Json, key = "", parent = "", found = new Set<string>()): Set<string> {
  if (key === "openAPIV3Schema") return found;
  if (Array.isArray(value)) {
    for (const item of value) collectReferences(item, key, parent, found);
  } else if (isObject(value)) {
    for (const inner of Object.keys(value)) collectReferences(value[inner] as Json, inner, key, found);
  } else if (typeof value === "string") {
    const isName =
      /^(image|mountPath|secretName|existingSecret)$/.test(key) || (/^(name|key)$/.test(key) && parent.endsWith("Ref"));
    if (isName && /^[\w./:-]+$/.test(value)) found.add(value);
  }
  return found;
}

/** Hiding `postgres` or a plain URL everywhere would blank the diff and protect nothing. */
function isWorthHiding({ key, value }: { key: string; value: string }): boolean {
  if (looksSensitive(key)) return value.length >= MIN_RECURRING_LENGTH;
  return value.length >= 8 && !/^[a-z]+$|^[a-z]+:\/\/[^@?]*$|^git@/.test(value);
}
