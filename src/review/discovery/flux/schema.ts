import { z } from "zod";
import { renderError } from "../../../lib/errors.ts";
import { formatJson, formatPath, isObject, type Json, type JsonObject, type PathSegment } from "../../../lib/json.ts";
import { code } from "../../../lib/text.ts";
import { formatResource, type Resource } from "../../../model/resource.ts";

const text = z.string().optional();
const flag = z.boolean().optional();
const texts = z.array(z.string()).default([]);
const textMap = z.record(z.string(), z.string()).default({});
const map = z.custom<JsonObject>(isObject);
const maps = z.array(map).default([]);

const reference = z.object({ kind: z.string(), name: z.string(), namespace: text });
const dataReference = z.object({ kind: z.enum(["ConfigMap", "Secret"]), name: z.string(), optional: flag });
const crdPolicy = z.enum(["Skip", "Create", "CreateReplace"]).default("Create");
const keyReference = z.object({ name: z.string() }).optional();

export const commonMetadata = z.object({ labels: textMap, annotations: textMap }).optional();

const common = {
  suspend: flag,
  targetNamespace: text,
  commonMetadata,
  kubeConfig: z.object({ secretRef: keyReference, configMapRef: keyReference }).optional(),
};

export const kustomizeEdits = z.object({
  patches: z.array(z.object({ patch: z.string(), target: map.optional() })).default([]),
  patchesStrategicMerge: maps,
  patchesJson6902: z.array(z.object({ patch: maps, target: map })).default([]),
  images: z.array(z.object({ name: z.string(), newName: text, newTag: text, digest: text })).default([]),
});

export const kustomizationSpec = kustomizeEdits.extend({
  ...common,
  sourceRef: reference,
  path: z.string().default(""),
  prune: flag,
  force: flag,
  decryption: map.optional(),
  deletionPolicy: z.string().default("MirrorPrune"),
  namePrefix: text,
  nameSuffix: text,
  components: texts,
  ignoreMissingComponents: flag,
  buildMetadata: texts,
  postBuild: z
    .object({ substitute: textMap, substituteFrom: z.array(dataReference).default([]), substituteStrategy: text })
    .optional(),
});

export const chartSpec = z.object({
  chart: z.string(),
  version: text,
  sourceRef: reference,
  reconcileStrategy: text,
  valuesFile: text,
  valuesFiles: texts,
  ignoreMissingValuesFiles: flag,
});

export const releaseSpec = z.object({
  ...common,
  releaseName: text,
  storageNamespace: text,
  chart: z.object({ spec: chartSpec }).optional(),
  chartRef: reference.optional(),
  values: map.default({}),
  valuesFrom: z.array(dataReference.extend({ valuesKey: text, targetPath: text, literal: flag })).default([]),
  postRenderers: z.array(z.object({ kustomize: kustomizeEdits.optional() })).default([]),
  install: z
    .object({ crds: crdPolicy, createNamespace: flag, serverSideApply: flag, disableSchemaValidation: flag })
    .prefault({}),
  upgrade: z
    .object({
      crds: crdPolicy,
      disableTakeOwnership: flag,
      chartNameChangeStrategy: text,
      serverSideApply: z.enum(["enabled", "disabled", "auto"]).default("auto"),
      disableSchemaValidation: flag,
    })
    .prefault({}),
  test: z.object({ enable: flag }).optional(),
  driftDetection: z.object({ mode: text }).optional(),
});

export const repositorySpec = z.object({
  url: z.string(),
  ref: z
    .object({ branch: text, tag: text, semver: text, semverFilter: text, name: text, commit: text, digest: text })
    .default({}),
  ignore: text,
  sparseCheckout: texts,
  include: z.array(z.object({ repository: z.object({ name: z.string() }), fromPath: text, toPath: text })).default([]),
});

const copy = z.object({ from: z.string(), to: z.string(), exclude: texts, strategy: text });

export const generatorSpec = z.object({
  sources: z.array(reference.extend({ alias: z.string() })),
  artifacts: z.array(z.object({ name: z.string(), copy: z.array(copy) })),
});

export type Reference = z.output<typeof reference>;
export type DataReference = z.output<typeof dataReference>;
export type KustomizeEdits = z.output<typeof kustomizeEdits>;
export type KustomizationSpec = z.output<typeof kustomizationSpec>;
export type ChartSpec = z.output<typeof chartSpec>;
export type ReleaseSpec = z.output<typeof releaseSpec>;
export type RepositorySpec = z.output<typeof repositorySpec>;
export type Copy = z.output<typeof copy>;

/** Parses a Flux object's `spec`. Throws a `ProblemError` if the API server would refuse the object. */
export function parseSpec<Schema extends z.ZodType>(resource: Resource, schema: Schema): z.output<Schema> {
  const spec = resource.body.spec ?? {};
  const parsed = schema.safeParse(formatJson(spec).includes(":null") ? dropNulls(spec) : spec);
  if (parsed.success) return parsed.data;
  const at = ["spec", ...((parsed.error.issues[0]?.path ?? []) as PathSegment[])];
  throw renderError(
    `${code(formatPath(at))} of ${code(formatResource(resource))} is missing or invalid, so the object is refused.`,
    {
      cause: "declaration-malformed",
      declaredAt: at,
      fix: "Check its spelling and indentation. Text that looks like a number or a boolean needs quotes.",
    },
  );
}

/** The API server drops nulls, except inside free-form fields. */
function dropNulls(value: Json): Json {
  if (Array.isArray(value)) return value.map(dropNulls);
  if (!isObject(value)) return value;
  const isFreeForm = (key: string): boolean =>
    ["values", "patch", "patchesStrategicMerge", "inputs", "resources"].includes(key);
  return Object.fromEntries(
    Object.entries(value)
      .filter(([, item]) => item !== null)
      .map(([key, item]) => [key, isFreeForm(key) ? item : dropNulls(item)]),
  );
}
