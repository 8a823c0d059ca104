import { Type } from "js-yaml";
import { visit } from "yaml";
import { renderError } from "../../../lib/errors.ts";
import { isObject, type Json, type JsonObject } from "../../../lib/json.ts";
import { formatNumber } from "../../../lib/text.ts";
import { parseBounded } from "../../../lib/yaml/bounded.ts";
import { findSyntaxMistake } from "../../../lib/yaml/error-position.ts";
import { getLineNumber } from "../../../lib/yaml/parse.ts";
import { createQuickSchema, parseQuickly, TypedScalar } from "../../../lib/yaml/quick.ts";
import { NULL } from "../../../lib/yaml/scalars.ts";
import { describeFile, getEditablePath, type TreeFile } from "../../../model/files.ts";

const MAX_ALIASES = 2000;
const TEXT_FIELDS = ["name", "namespace", "version", "value", "kubeVersion"];
/** The numbers of YAML 1.2's core schema. */
const NUMBER =
  /^(?:[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?|0o[0-7]+|0x[\da-fA-F]+|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;

function readScalar(text: string): TypedScalar | null | undefined {
  if (NUMBER.test(text)) return new TypedScalar(Number(text.replace(/\.inf/i, "Infinity")), text);
  if (/^(?:[Tt]rue|TRUE|[Ff]alse|FALSE)$/.test(text)) return new TypedScalar(/^t/i.test(text), text);
  return NULL.test(text) ? null : undefined;
}

const MERGE = new Type("tag:yaml.org,2002:merge", { kind: "scalar", resolve: (text) => text === "<<" });
const QUICK_SCHEMA = createQuickSchema(readScalar, [MERGE]);

/** Parses YAML as helmfile does, and unlike Kubernetes: `yes` is a string, and `version: 1.10` keeps its zero. */
export function parseState(text: string, file: TreeFile, holds: "state" | "values"): JsonObject {
  const quick = /<<(?!: (?:\*[\w-]+|\[[*\w, -]+\]) *$)/m.test(text) ? undefined : parseQuickly(text, QUICK_SCHEMA);
  const value = resolveScalars((quick === undefined ? parseFully(text, file) : quick) ?? {}, "", holds === "values");
  if (isObject(value)) return value;
  throw createYamlError(file, "it is not a map");
}

function resolveScalars(value: unknown, key: string, isFreeForm: boolean): Json {
  if (value instanceof TypedScalar) {
    if (!isFreeForm && TEXT_FIELDS.includes(key)) return value.source;
    if (/^0[0-7]+$/.test(value.source)) return Number.parseInt(value.source, 8);
    return typeof value.value === "number" && !Number.isFinite(value.value) ? null : value.value;
  }
  if (Array.isArray(value)) return value.map((item) => resolveScalars(item, key, isFreeForm));
  if (!isObject(value)) return value as Json;
  const entries = Object.entries(value);
  return Object.fromEntries(
    entries.map(([name, item]) => [name, resolveScalars(item, name, isFreeForm || name.startsWith("values"))]),
  );
}

function parseFully(text: string, file: TreeFile): unknown {
  const document = parseBounded(text, {
    merge: true,
    prettyErrors: false,
    resolveKnownTags: false,
    uniqueKeys: false,
    logLevel: "error",
  });
  const error = document.errors.find(({ code }) => code !== "MULTIPLE_DOCS");
  if (error) {
    const mistake = error.code === "RESOURCE_EXHAUSTION" ? undefined : findSyntaxMistake(text, error.pos[0]);
    // Line numbers in a template's output do not match those in the template.
    const hasLines = getEditablePath(file) !== undefined && !file.path.endsWith(".gotmpl");
    const line = hasLines ? getLineNumber(text, mistake?.offset ?? error.pos[0]) : undefined;
    throw createYamlError(file, mistake?.message ?? error.message, line);
  }
  visit(document, {
    Scalar(position, node) {
      const { value, source } = node;
      if (position !== "key" && source && (typeof value === "number" || typeof value === "boolean"))
        node.value = new TypedScalar(value, source);
    },
  });
  try {
    const value = document.toJS({ maxAliasCount: MAX_ALIASES });
    // This refuses an alias inside its own anchor.
    JSON.stringify(value);
    return value;
  } catch {
    const reason = `an alias has no anchor, or aliases expand over ${formatNumber(MAX_ALIASES)} times`;
    throw createYamlError(file, reason);
  }
}

function createYamlError(file: TreeFile, reason: string, line?: number): Error {
  return renderError(`${describeFile(file)} is not valid YAML for helmfile: ${reason.replace(/: .*$/s, "")}.`, {
    file: getEditablePath(file),
    line,
    fix: "Correct the YAML.",
  });
}
