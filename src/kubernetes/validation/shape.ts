import { createRequire } from "node:module";
import { getPackagePath } from "../../lib/disk.ts";
import { getString, getValue, type JsonObject } from "../../lib/json.ts";
import type { Fault } from "./fault.ts";
import { validate } from "./validate.ts";

const SCHEMAS_PATH = getPackagePath("data/kubernetes-schemas.json");

/** The Kubernetes minor version that the schemas come from. A newer cluster may have fields that they lack. */
export const BUILT_IN_SCHEMA_MINOR = 34;

/** Written by scripts/write-kubernetes-schemas.ts. */
interface BuiltInSchemas {
  /** The name of the definition of each `group/version/Kind`. */
  kinds: JsonObject;
  definitions: JsonObject;
}

/**
 * Finds unknown fields, wrong types and the like by the API server's own OpenAPI schemas. Where the kind is not built
 * in, only the object's metadata is checked.
 */
export function findBuiltInSchemaFaults(body: JsonObject): Fault[] {
  const { kinds, definitions } = loadSchemas();
  const definition = getString(kinds, `${body.apiVersion}/${body.kind}`);
  const { status: _status, ...withoutStatus } = body;
  const found = definition
    ? validate(withoutStatus, { $ref: definition }, [], definitions)
    : validate(body.metadata ?? {}, { $ref: "meta.v1.ObjectMeta" }, ["metadata"], definitions);
  const faults = found.filter((fault) => !isAboutUnsetValue(fault, body));
  // Unknown fields come last, because some deployers drop them and succeed.
  return faults.sort((a, b) => Number(a.kind === "unknown-field") - Number(b.kind === "unknown-field"));
}

/** Many reviews need no schema. `require` reads the file on first use and caches it. */
function loadSchemas(): BuiltInSchemas {
  return createRequire(import.meta.url)(SCHEMAS_PATH);
}

/** The server decodes built-in kinds into Go structs, where null, and an empty string in an enum, mean "not set". */
function isAboutUnsetValue({ at, kind }: Fault, body: JsonObject): boolean {
  if (kind === "required") return false;
  const value = getValue(body, ...at) ?? null;
  return value === null || (kind === "enum" && value === "");
}
