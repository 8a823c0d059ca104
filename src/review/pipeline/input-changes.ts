import { flatMapAsync, groupBy, unique } from "../../lib/collections.ts";
import { ignoreProblem } from "../../lib/errors.ts";
import { isObject, type Json, type JsonObject, mergeDeep } from "../../lib/json.ts";
import { basename } from "../../lib/paths.ts";
import { redactUrlPasswords } from "../../lib/redact.ts";
import type { Resource } from "../../model/resource.ts";
import type { InputChange } from "../../model/review.ts";
import type { DeclaredInput } from "../../model/target.ts";
import { diffFields } from "../diff/fields.ts";
import type { Masker } from "../diff/mask.ts";
import { createPlaceholders } from "../diff/placeholders.ts";
import type { SourceReader } from "../render/source-reader.ts";
import type { Rendering } from "../rules/rule.ts";
import type { RevisionRenderer, Sides } from "./revision-renderer.ts";

/** An input that the change edits, before masking. */
export interface InputComparison extends Omit<InputChange, "values"> {
  /** The merged values at base and at head, shaped as objects so that the masker can learn their credentials. */
  values: [Resource, Resource];
  /** The values that come from a file whose name says that it holds secrets. */
  secrets: Json[];
}

/** With no render, nothing shows which values end up in a Secret, so all below such a key are hidden. */
const SECRET_NAME = /secret|credential|password|stringData/i;

/** The edits to the inputs of whatever was not rendered, at base or at head. */
export async function compareUnrenderedInputs(
  base: Rendering | undefined,
  head: Rendering | undefined,
  sides: Sides,
): Promise<InputComparison[]> {
  if (!base || !head || head.problems.some(({ fatal, kind }) => fatal && kind === "broken" && base.resources.length))
    return [];
  const touched = [
    ...head.problems.filter(({ fingerprint }) => !base.problems.some((old) => old.fingerprint === fingerprint)),
    ...base.problems.filter(({ fingerprint }) => !head.problems.some((now) => now.fingerprint === fingerprint)),
  ].filter(({ fatal, kind }) => kind === "unknown" || (fatal && base.resources.length + head.resources.length === 0));
  if (touched.length === 0) return [];
  const isUnrendered = ({ name, values }: DeclaredInput, index: number): boolean =>
    touched.some(({ fatal, sourceIndex, scope }) => {
      if (sourceIndex !== index) return false;
      if (scope?.unseen === "subchart") return scope.name === name || values !== undefined;
      return fatal || (scope?.unseen === "part" && scope.name === name);
    });
  const listInputs = async (side: RevisionRenderer, { target }: Rendering): Promise<DeclaredInput[]> =>
    flatMapAsync([...(await side.getPlans(target)).entries()], async ([index, plan]) =>
      ((await plan.listInputs?.().catch(ignoreProblem)) ?? []).filter((input) => isUnrendered(input, index)),
    );
  const [old, current] = [await listInputs(sides.base, base), await listInputs(sides.head, head)];
  const pairs = [...groupBy([...current, ...old], ({ kind, name }) => `${kind} ${name}`).values()].flatMap((same) => {
    const [before, after] = [same.filter((one) => old.includes(one)), same.filter((one) => !old.includes(one))];
    return Array.from({ length: Math.max(before.length, after.length) }, (_, index) => [before[index], after[index]]);
  });
  return flatMapAsync(pairs, ([before, after]) => compareInput(before, after, sides.head.reader));
}

async function compareInput(
  before: DeclaredInput | undefined,
  after: DeclaredInput | undefined,
  reader: SourceReader,
): Promise<InputComparison[]> {
  const { kind, name } = (after ?? before) as DeclaredInput;
  const [old, current] = await Promise.all([readValues(before, reader), readValues(after, reader)]);
  const isMoved = before && after && before.repository !== after.repository;
  const [from, to] = [before, after].map(
    (input) => input && unique([isMoved ? input.repository : undefined, input.version ?? "unversioned"]).join(" "),
  );
  if (from === to && diffFields(old.merged, current.merged).length === 0) return [];
  const secrets = [...old.secrets, ...current.secrets];
  return [{ kind, name, before: from, after: to, values: [wrap(old.merged), wrap(current.merged)], secrets }];
}

async function readValues(
  input: DeclaredInput | undefined,
  reader: SourceReader,
): Promise<{ merged: JsonObject; secrets: Json[] }> {
  let merged: JsonObject = {};
  const secrets: Json[] = [];
  for (const file of input?.values ?? []) {
    for (const values of ((await reader.readDocuments(file).catch(ignoreProblem)) ?? []).filter(isObject)) {
      merged = mergeDeep(merged, values);
      if (SECRET_NAME.test(basename(file.path))) secrets.push(...listScalars(values));
    }
  }
  for (const parameter of input?.parameters ?? []) {
    if (parameter.flag === "set-file") continue;
    const [key = "", ...value] = parameter.text.split("=");
    const nested = key.split(/(?<!\\)\./, 50).reduceRight<Json>((inner, step) => ({ [step]: inner }), value.join("="));
    merged = mergeDeep(merged, nested as JsonObject);
  }
  return { merged, secrets };
}

function listScalars(value: Json): Json[] {
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(listScalars) : [value];
}

function wrap(body: JsonObject): Resource {
  const identity = { apiVersion: "", kind: "", name: "", namespace: undefined };
  return { ...identity, body, file: undefined, fromCrds: false, sourceIndex: 0 };
}

/** Turns an edited input into the plain, masked data of a review. */
export function maskInputChange({ values, secrets, ...input }: InputComparison, masker: Masker): InputChange {
  const getPlaceholder = createPlaceholders();
  const hide = (value: Json, isSecret: boolean): Json => {
    if (value === null || typeof value === "boolean") return value;
    if (typeof value !== "object") return isSecret || secrets.includes(value) ? getPlaceholder(String(value)) : value;
    if (Array.isArray(value)) return value.map((item) => hide(item, isSecret));
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, hide(item, isSecret || SECRET_NAME.test(key))]),
    );
  };
  const [before, after] = values.map(({ body }) => wrap(hide(body, false) as JsonObject)) as [Resource, Resource];
  const fields = diffFields(before.body, after.body);
  const change = { action: "changed" as const, resource: after, before, after, fields };
  const maskText = (text: string): string => masker.maskName(redactUrlPasswords(text));
  return {
    kind: input.kind,
    name: maskText(input.name),
    before: input.before && maskText(input.before),
    after: input.after && maskText(input.after),
    values: fields.map((field) => {
      const masked = masker.maskField(field, change);
      // A list entry is addressed by its name, which may be hidden too.
      const at = masked.at.map((step) =>
        typeof step === "object" ? { ...step, value: masker.maskText(step.value) } : step,
      );
      return { ...masked, at, noise: false };
    }),
  };
}
