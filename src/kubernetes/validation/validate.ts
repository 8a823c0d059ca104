import {
  formatJson,
  getList,
  getObject,
  getString,
  getValue,
  isObject,
  type Json,
  type JsonObject,
  type PathSegment,
} from "../../lib/json.ts";
import { code, findNearest } from "../../lib/text.ts";
import type { Fault } from "./fault.ts";
import { findGoTypeFault } from "./go-types.ts";
import { checkSchemaType, findBoundFaults, findDuplicateFaults, findValueFaults, formatIdentity } from "./keywords.ts";

export type { Fault, FaultKind } from "./fault.ts";

/** The API server checks these fields itself, whatever a CRD's schema says. */
const OBJECT_FIELDS: readonly string[] = ["apiVersion", "kind", "metadata"];

/**
 * Finds a custom resource's faults under its CRD. Returns undefined if the CRD does not serve the resource's version.
 */
export function validateCustomResource(body: JsonObject, crd: JsonObject): Fault[] | undefined {
  const name = getString(body, "apiVersion")?.split("/")[1] ?? "";
  const version = getValue(crd, "spec", "versions", { key: "name", value: name });
  if (version === undefined || getValue(version, "served") === false) return undefined;
  const schema = getValue(version, "schema", "openAPIV3Schema");
  if (!isObject(schema)) return [];
  const { status: _status, ...withoutStatus } = body;
  const ignoresStatus = isObject(getValue(version, "subresources", "status"));
  return validate(ignoresStatus ? withoutStatus : body, { ...schema, "x-kubernetes-embedded-resource": true });
}

interface Scope {
  /** False inside `anyOf`, `oneOf`, `allOf` and `not`, which add constraints and do not list the known fields. */
  prunes: boolean;
  /** The schemas that a `$ref` may name. */
  definitions: JsonObject;
}

/**
 * Finds the faults of a value under a structural OpenAPI v3 schema. As in the API server, nulls are dropped and
 * defaults filled in first. CEL rules (`x-kubernetes-validations`) are not run.
 */
export function validate(
  value: Json,
  schema: JsonObject,
  at: PathSegment[] = [],
  definitions: JsonObject = {},
): Fault[] {
  return findFaults(value, schema, at, { prunes: true, definitions });
}

function findFaults(given: Json, written: JsonObject, at: PathSegment[], scope: Scope): Fault[] {
  const referenced = typeof written.$ref === "string" ? getValue(scope.definitions, written.$ref) : undefined;
  const schema = isObject(referenced) ? referenced : written;
  if (given === null && (schema.nullable === true || schema.default !== undefined || !scope.prunes)) return [];
  const wrongType = checkSchemaType(given, schema, at) ?? findGoTypeFault(given, schema, at);
  if (wrongType) return [wrongType];
  const value = scope.prunes ? applyDefaults(given, schema) : given;
  const own = findValueFaults(value, schema, at).concat(findBoundFaults(value, schema, at));
  const ofFields = isObject(value) ? findFieldFaults(value, schema, at, scope) : [];
  const ofItems = Array.isArray(value) ? findItemFaults(value, schema, at, scope) : [];
  return own.concat(ofFields, ofItems, findAlternativeFaults(value, schema, at, scope));
}

/** The value with the defaults of its schema filled in at every depth. */
export function fillSchemaDefaults(given: Json, schema: JsonObject): Json {
  if (Array.isArray(given)) return given.map((item) => fillSchemaDefaults(item, getObject(schema, "items")));
  const value = applyDefaults(given, schema);
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, fillSchemaDefaults(item, getFieldSchema(schema, key) ?? {})]),
  );
}

/** Fills in a map's defaults, and drops the nulls that its schema does not allow. */
function applyDefaults(value: Json, schema: JsonObject): Json {
  if (!isObject(value)) return value;
  const properties = getObject(schema, "properties");
  const getDefault = (key: string): Json => (properties[key] as JsonObject | null)?.default ?? null;
  const defaulted = Object.keys(properties).filter((key) => getDefault(key) !== null);
  if (defaulted.length === 0 && !Object.values(value).includes(null)) return value;
  const isKept = (key: string, item: Json): boolean => {
    const field = getFieldSchema(schema, key);
    return item !== null || !field || field.nullable === true;
  };
  return Object.fromEntries([
    ...defaulted.map((key) => [key, getDefault(key)]),
    ...Object.entries(value).filter(([key, item]) => isKept(key, item)),
  ]);
}

function getFieldSchema(schema: JsonObject, key: string): JsonObject | undefined {
  const field = getValue(schema, "properties", key) ?? schema.additionalProperties;
  return isObject(field) ? field : undefined;
}

function findFieldFaults(value: JsonObject, schema: JsonObject, at: PathSegment[], scope: Scope): Fault[] {
  const isOpen =
    !scope.prunes || schema["x-kubernetes-preserve-unknown-fields"] === true || !!schema.additionalProperties;
  const missing = getList(schema, "required")
    .map(String)
    .filter((key) => !Object.hasOwn(value, key))
    .map((key): Fault => ({ at: [...at, key], kind: "required", problem: "is required" }));
  const present = Object.entries(value).flatMap(([key, item]): Fault[] => {
    if (schema["x-kubernetes-embedded-resource"] === true && OBJECT_FIELDS.includes(key)) return [];
    const field = getFieldSchema(schema, key);
    if (field) return findFaults(item, field, [...at, key], scope);
    return isOpen ? [] : [createUnknownFieldFault([...at, key], Object.keys(getObject(schema, "properties")))];
  });
  return [...missing, ...present];
}

function createUnknownFieldFault(at: PathSegment[], known: readonly string[]): Fault {
  return { at, kind: "unknown-field", problem: "is not a known field", meant: findNearest(String(at.at(-1)), known) };
}

function findItemFaults(list: Json[], schema: JsonObject, at: PathSegment[], scope: Scope): Fault[] {
  if (!isObject(schema.items)) return [];
  const preserveKeyword = "x-kubernetes-preserve-unknown-fields";
  const items = schema[preserveKeyword] === true ? { ...schema.items, [preserveKeyword]: true } : schema.items;
  const own = list.flatMap((item, index) => findFaults(item, items, [...at, index], scope));
  const listType = schema["x-kubernetes-list-type"];
  if (listType === "set")
    return [...own, ...findDuplicateFaults(list.map(formatIdentity), at, "repeats an earlier entry")];
  const keys = getList(schema, "x-kubernetes-list-map-keys").map(String);
  if (listType !== "map" || keys.length === 0) return own;
  const identities = list.map((item) => formatJson(keys.map((key) => getValue(applyDefaults(item, items), key))));
  return [
    ...own,
    ...findDuplicateFaults(identities, at, `repeats the ${keys.map(code).join(" and ")} of an earlier entry`),
  ];
}

function findAlternativeFaults(value: Json, schema: JsonObject, at: PathSegment[], scope: Scope): Fault[] {
  if (!(schema.allOf || schema.anyOf || schema.oneOf || schema.not)) return [];
  const check = (part: Json): Fault[] =>
    isObject(part) ? findFaults(value, part, at, { ...scope, prunes: false }) : [];
  const fits = (part: Json): boolean => check(part).length === 0;
  const faults = getList(schema, "allOf").flatMap(check);
  const addConflict = (problem: string): void => {
    faults.push({ at, kind: "conflict", problem });
  };
  const anyOf = getList(schema, "anyOf");
  if (anyOf.length > 0 && !anyOf.some(fits)) addConflict("fits none of the forms that the schema allows");
  const oneOf = getList(schema, "oneOf");
  if (oneOf.length > 0 && oneOf.filter(fits).length !== 1) {
    addConflict("must fit exactly one of the forms that the schema allows");
  }
  if (isObject(schema.not) && fits(schema.not)) addConflict("has a form that the schema forbids");
  return faults;
}
