import { classifyCredentialKey, isCredential, splitKeyWords } from "../../lib/credential-keys.ts";
import { getString, getValue, isObject, type Json, type PathSegment } from "../../lib/json.ts";
import { type CredentialReplacer, replaceCredentialsInText } from "./credential-text.ts";

/** What the surroundings of a value say about it. */
export interface FieldContext {
  /** The key that names it: for a `name` and `value` pair the name, and in a list of arguments the flag before it. */
  key: string;
  parent: string;
  /** The map or list that holds it. */
  holder?: Json;
}

const ROOT: FieldContext = { key: "", parent: "" };

/** Replaces the credentials outside Secrets. `secretNames` stay readable under keys such as `authSecret`. */
export function replaceCredentials(
  value: Json,
  replace: CredentialReplacer,
  secretNames: ReadonlySet<string>,
  context: FieldContext = ROOT,
): Json {
  if (isPassedOver(value, context)) return value;
  if (Array.isArray(value) || isObject(value)) {
    const replaceChild = (item: Json, step: PathSegment): Json =>
      replaceCredentials(item, replace, secretNames, getChildContext(context, value, step));
    if (Array.isArray(value)) return value.map(replaceChild);
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, replaceChild(item, key)]));
  }
  if (isWholeCredential(String(value), context, secretNames)) return replace(String(value));
  return typeof value === "string" ? replaceCredentialsInText(value, replace) : value;
}

/** All that `replaceCredentials` would replace in the objects. They share most texts, and each is searched once. */
export function collectCredentials(bodies: readonly Json[], secretNames: ReadonlySet<string>): Set<string> {
  const found = new Set<string>();
  const searched = new Set<string>();
  const collect = (credential: string): string => {
    found.add(credential.trim());
    return credential;
  };
  const visit = (value: Json, context: FieldContext): void => {
    if (isPassedOver(value, context)) return;
    if (Array.isArray(value)) {
      for (const [index, item] of value.entries()) visit(item, getChildContext(context, value, index));
    } else if (isObject(value)) {
      for (const key of Object.keys(value)) visit(value[key] as Json, getChildContext(context, value, key));
    } else if (isWholeCredential(String(value), context, secretNames)) {
      collect(String(value));
    } else if (typeof value === "string" && !searched.has(value)) {
      searched.add(value);
      replaceCredentialsInText(value, collect);
    }
  };
  for (const body of bodies) visit(body, ROOT);
  return found;
}

/** A CRD's schema describes credentials, and holds none. */
function isPassedOver(value: Json, { key }: FieldContext): boolean {
  return value === null || typeof value === "boolean" || key === "openAPIV3Schema";
}

function isWholeCredential(text: string, context: FieldContext, secretNames: ReadonlySet<string>): boolean {
  return isCredential(context.key, text, context.parent) && !isSecretName(context, text, secretNames);
}

/** The context of a field in an object; undefined within a CRD's schema. */
export function findFieldContext(body: Json, at: readonly PathSegment[]): FieldContext | undefined {
  if (at.includes("openAPIV3Schema")) return undefined;
  let context = ROOT;
  let holder: Json | undefined = body;
  for (const step of at) {
    context = getChildContext(context, holder, step);
    holder = getValue(holder, step);
  }
  return context;
}

function getChildContext(context: FieldContext, holder: Json | undefined, step: PathSegment): FieldContext {
  if (typeof step === "object") return context;
  if (typeof step === "number") {
    const flag = getString(holder, step - 1) ?? "";
    const followsFlag = /^--?[\w.-]+$/.test(flag) && !getString(holder, step)?.startsWith("-");
    return followsFlag ? { key: flag, parent: "" } : context;
  }
  if (step !== "value") return { key: step, parent: context.key, holder };
  // A JSON patch names the field by the end of its `path`.
  const name = getString(holder, "name") ?? getString(holder, "key") ?? getString(holder, "path")?.split("/").at(-1);
  return name !== undefined && (classifyCredentialKey(name) || !classifyCredentialKey(context.key))
    ? { key: name, parent: "" }
    : context;
}

/** Whether the value is the name of a Secret, or of one of its keys. */
function isSecretName({ key, holder }: FieldContext, value: string, secretNames: ReadonlySet<string>): boolean {
  const last = splitKeyWords(key).at(-1);
  if (last === "secret" || last === "credentials") return secretNames.has(value);
  if (last !== "key") return false;
  if (getValue(holder, "remoteRef") !== undefined) return true;
  const isBesideName = ["secretName", "existingSecret", "existingSecretName"].some((name) => getString(holder, name));
  return key === "secretKey" && isBesideName && /^([a-z_.-]+|[A-Z_]+)$/.test(value);
}
