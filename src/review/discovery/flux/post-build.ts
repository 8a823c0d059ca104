import { stringify } from "yaml";
import { digest } from "../../../lib/digest.ts";
import { getProblem, ignoreProblem, type Problem, ProblemError, renderError } from "../../../lib/errors.ts";
import { formatJson, getString, isObject, type JsonObject } from "../../../lib/json.ts";
import { code, formatList } from "../../../lib/text.ts";
import { parseAll, YamlError } from "../../../lib/yaml/parse.ts";
import { readText } from "../../../model/files.ts";
import type { Output } from "../../../model/output.ts";
import type { FileContext } from "../deployer.ts";
import { type Expansion, envsubst } from "./envsubst.ts";
import type { ReferenceLookup } from "./lookup.ts";
import { formatKindAndName } from "./metadata.ts";
import type { KustomizationSpec } from "./schema.ts";
import { isEncrypted } from "./sops.ts";
import { listScalars } from "./values.ts";

const OPT_OUT = "kustomize.toolkit.fluxcd.io/substitute";
/** A value this short turns up by chance, so it cannot be hidden inside other texts. */
const MAX_SHORT_SECRET = 3;
const ESCAPE = `Write \`$\${…}\` for text that is no variable, or annotate the object with \`${OPT_OUT}: disabled\`.`;

/** The variables of a Kustomization's `postBuild`. They are plain data, so that they can be part of a render key. */
export interface Variables {
  known: [name: string, { value: string; isSecret: boolean }][];
  /** The ConfigMaps and Secrets that are not in git. */
  absent: string[];
  /** Whether an undefined variable is an error, as it is since Flux 2.9. Before that it was empty. */
  strict: boolean;
}

/** Reads the variables of `postBuild`. Returns undefined if Flux substitutes nothing. Throws a `ProblemError`. */
export async function readVariables(
  { postBuild }: KustomizationSpec,
  lookup: ReferenceLookup,
): Promise<Variables | undefined> {
  if (!postBuild) return undefined;
  const known: Variables["known"] = [];
  const absent: string[] = [];
  const add = (entries: Iterable<[string, string]>, isSecret: boolean): void => {
    for (const [name, value] of entries) known.push([name, { value: value.replaceAll("\n", ""), isSecret }]);
  };
  for (const reference of postBuild.substituteFrom) {
    const data = await lookup.readData(reference);
    if (data) add(data, reference.kind === "Secret");
    else absent.push(`${reference.kind}/${reference.name}`);
  }
  add(Object.entries(postBuild.substitute), false);
  // A generator keeps the `sops_` lines of an encrypted env file, but Flux removes them when it decrypts.
  const [invalid] = known.find(([name]) => !/^([A-Za-z_]\w*$|sops_)/.test(name)) ?? [];
  if (invalid !== undefined) {
    throw renderError(`${code(invalid)} is not a valid name for a variable.`, {
      declaredAt: ["spec", "postBuild"],
      fix: "Use letters, digits and underscores, and do not start with a digit.",
    });
  }
  if (known.length + absent.length === 0 && postBuild.substituteStrategy !== "Always") return undefined;
  return { known, absent, strict: !(await lookup.context.once(installsLenientFlux)) };
}

async function installsLenientFlux({ tree, parseCache }: FileContext): Promise<boolean> {
  const files = tree.listFiles().filter(({ path }) => path.endsWith("gotk-components.yaml"));
  // These files are large.
  const answers = files.map(async (file) =>
    parseCache.getOrRead(file, "lenient Flux", async () =>
      /kustomize-controller:v(0|1\.[0-8])\./.test(await readText(file)),
    ),
  );
  return (await Promise.all(answers.map((answer) => answer.catch(ignoreProblem)))).some(Boolean);
}

/**
 * Substitutes variables in every object, and adds the values that come from Secrets to `secrets`. A variable whose
 * value cannot be read takes its default, or else stays as written. Throws a `ProblemError`.
 */
export function substituteVariables(output: Output, variables: Variables, secrets: Set<string>): Output {
  const known = new Map(variables.known);
  const unread = new Set<string>();
  const shortSecrets = new Set<string>();

  function resolve({ name, text, hasDefault, apply }: Expansion): string {
    const variable = known.get(name);
    if (variable ? isEncrypted(variable.value) : variables.absent.length > 0) {
      unread.add(name);
      return hasDefault && !variable ? apply("") : text;
    }
    if (!variable && !hasDefault && variables.strict) {
      throw renderError(`the variable ${code(name)} is not set`, {
        fix: `Set it under \`postBuild\`, or give it a default: ${code(`\${${name}:=value}`)}. ${ESCAPE}`,
      });
    }
    const result = apply(variable?.value ?? "");
    if (variable?.isSecret && variable.value) {
      secrets.add(result);
      if (result && result.length <= MAX_SHORT_SECRET) shortSecrets.add(result);
    }
    return result;
  }

  const objects = output.objects.map((object) => {
    shortSecrets.clear();
    const body = substituteInObject(object.body, resolve);
    for (const text of listTextsBuiltFrom(shortSecrets, object.body, body)) secrets.add(text);
    return { ...object, body };
  });
  const names = [...unread].sort();
  const encrypted = names.filter((name) => known.has(name));
  const problems = [
    reportUnreadVariables(encrypted, "encrypted with SOPS", formatJson(encrypted.map((name) => known.get(name)))),
    reportUnreadVariables(
      names.filter((name) => !known.has(name)),
      `not in git, and may come from ${formatList(variables.absent.map(code))}`,
      "",
    ),
  ];
  return { objects, problems: [...output.problems, ...problems.flat()] };
}

/** The texts that substitution made and that hold one of the values. They are hidden whole. */
function listTextsBuiltFrom(values: ReadonlySet<string>, before: JsonObject, after: JsonObject): string[] {
  if (values.size === 0) return [];
  const written = new Set(listScalars(before));
  return listScalars(after).filter((text) => !written.has(text) && [...values].some((value) => text.includes(value)));
}

function reportUnreadVariables(names: readonly string[], why: string, ciphertext: string): Problem[] {
  if (names.length === 0) return [];
  const subject = names.length === 1 ? "variable" : "variables";
  const verb = names.length === 1 ? "is" : "are";
  return [
    {
      kind: "unknown",
      message: `The ${subject} ${formatList(names.map(code), 8)} ${verb} ${why}.`,
      fix: "Check the value by hand. The diff shows the variable as written, or its default.",
      scope: { unseen: "input", key: digest(names, why, ciphertext), isTextOnly: true },
    },
  ];
}

function substituteInObject(body: JsonObject, resolve: (expansion: Expansion) => string): JsonObject {
  const optedOut = ["labels", "annotations"].some((map) => getString(body, "metadata", map, OPT_OUT) === "disabled");
  if (optedOut || !/\$[{$]/.test(formatJson(body))) return body;
  // Strings are quoted as Go's YAML library would, since the quotes decide the type of a substituted value.
  const text = stringify(body, { compat: "yaml-1.1", lineWidth: 0, singleQuote: true, aliasDuplicateObjects: false });
  try {
    const [result] = parseAll(envsubst(text, resolve));
    if (!isObject(result)) throw new YamlError("It is no longer a map", 1);
    return result;
  } catch (error) {
    const problem: Problem =
      error instanceof YamlError
        ? { kind: "broken", message: "a value makes its YAML invalid", fix: "Put quotes inside the variable's value." }
        : getProblem(error);
    throw new ProblemError({
      fix: ESCAPE,
      ...problem,
      message: `\`postBuild\` fails on ${code(formatKindAndName(body))}: ${problem.message}.`,
    });
  }
}
