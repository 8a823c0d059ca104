import type { DocumentOptions, ParseOptions, ScalarTag, SchemaOptions, Tags } from "yaml";

const MAYBE_NO_STRING = /^[-+.\d]|^.{0,5}$/;
export const NULL: RegExp = /^(?:~|null|Null|NULL|)$/;
const TRUE = /^(?:y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE)$/;
const FALSE = /^(?:n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$/;
const WHOLE = /^(?<sign>[-+]?)(?<digits>0[xX][\da-fA-F]+|0[bB][01]+|0[oO]?[0-7]+|[1-9]\d*|0)$/;
const DECIMAL = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?$/;

export function readBoolean(text: string): boolean | undefined {
  if (TRUE.test(text)) return true;
  return FALSE.test(text) ? false : undefined;
}

function readNumber(text: string): number | bigint | undefined {
  if (!/^[-+.\d]/.test(text)) return undefined;
  const compact = text.startsWith(".") ? text : text.replaceAll("_", "");
  const whole = WHOLE.exec(compact)?.groups;
  if (whole?.digits) {
    const magnitude = BigInt(whole.digits.replace(/^0(?=\d)/, "0o"));
    const exact = whole.sign === "-" ? -magnitude : magnitude;
    if (Number.isSafeInteger(Number(exact))) return Number(exact);
    if (BigInt.asIntN(64, exact) === exact) return exact;
  }
  return DECIMAL.test(compact) && Number.isFinite(Number(compact)) ? Number(compact) : undefined;
}

/** What Kubernetes reads an unquoted scalar as, unless that is a string. */
export function readPlainScalar(text: string): null | boolean | number | bigint | undefined {
  if (!MAYBE_NO_STRING.test(text)) return undefined;
  return NULL.test(text) ? null : (readBoolean(text) ?? readNumber(text));
}

function createImplicitTag(name: string, read: (text: string) => unknown): ScalarTag {
  return {
    tag: `tag:yaml.org,2002:${name}`,
    default: true,
    // The library only calls `test.test`, and no regular expression can tell that a number overflows.
    test: { test: (text: string) => read(text) !== undefined } as RegExp,
    resolve: read,
  };
}

export function createKubernetesTags(): Tags {
  return [
    "null",
    createImplicitTag("bool", readBoolean),
    createImplicitTag("float", readNumber),
    createImplicitTag("int", readNumber),
  ];
}

/** Makes `yaml` read scalars as Go's parser does for Helm and kubectl, which is neither YAML 1.1 nor 1.2. */
export function createKubernetesYamlOptions(): ParseOptions & DocumentOptions & SchemaOptions {
  return {
    version: "1.1",
    schema: "failsafe",
    customTags: createKubernetesTags(),
    resolveKnownTags: false,
    merge: false,
    uniqueKeys: false,
    // A pretty error quotes the source line, which may hold a secret.
    prettyErrors: false,
    logLevel: "error",
  };
}
