import { z } from "zod";
import type { Json } from "../../../lib/json.ts";

/** The API server drops a null, so it means the same as no key. */
function optional<Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema> | undefined> {
  return schema.nullish().transform((value) => value ?? undefined);
}

function optionalList<Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema>[] | undefined> {
  return optional(z.array(schema));
}

const text = optional(z.string());
const texts = optionalList(z.string());
/** The limit is far above any real pattern. A longer one could stall the review. */
const pattern = z.string().max(1024);
const textMap = optional(z.record(z.string(), z.string()));
const flag = optional(z.boolean());
const anything = optional(z.custom<Json>());
const anyMap = z.record(z.string(), z.custom<Json>());

const helm = z.object({
  releaseName: text,
  namespace: text,
  version: text,
  kubeVersion: text,
  apiVersions: texts,
  valueFiles: optionalList(pattern),
  ignoreMissingValueFiles: flag,
  values: text,
  valuesObject: optional(anyMap),
  parameters: optionalList(z.object({ name: text, value: text, forceString: flag })),
  fileParameters: optionalList(z.object({ name: text, path: text })),
  passCredentials: flag,
  skipCrds: flag,
  skipTests: flag,
  skipSchemaValidation: flag,
});

const kustomize = z.object({
  namePrefix: text,
  nameSuffix: text,
  namespace: text,
  version: text,
  kubeVersion: text,
  apiVersions: texts,
  images: texts,
  replicas: optionalList(z.object({ name: z.string(), count: z.union([z.int(), z.string().regex(/^[-+]?\d+$/)]) })),
  commonLabels: textMap,
  labelWithoutSelector: flag,
  labelIncludeTemplates: flag,
  forceCommonLabels: flag,
  commonAnnotations: textMap,
  commonAnnotationsEnvsubst: flag,
  forceCommonAnnotations: flag,
  patches: optionalList(anyMap),
  components: texts,
  ignoreMissingComponents: flag,
});

const jsonnetVariables = optionalList(z.object({ name: text, value: text, code: flag }));

const directory = z.object({
  recurse: flag,
  include: optional(pattern),
  exclude: optional(pattern),
  disableExtensionFilter: flag,
  jsonnet: optional(z.object({ libs: texts, extVars: jsonnetVariables, tlas: jsonnetVariables })),
});

export const applicationSource = z.object({
  repoURL: text,
  targetRevision: text,
  tagPrefix: text,
  path: text,
  chart: text,
  ref: text,
  helm: optional(helm),
  kustomize: optional(kustomize),
  directory: optional(directory),
  plugin: anything,
});

export const ignoreDifference = z.object({
  group: optional(pattern),
  kind: optional(pattern),
  name: text,
  namespace: text,
  jsonPointers: texts,
  jqPathExpressions: texts,
  managedFieldsManagers: texts,
});

/** The fields of an Application's `spec` that decide what is rendered and how it is applied. */
export const applicationSpec = z.object({
  project: text,
  source: optional(applicationSource),
  sources: optionalList(applicationSource),
  sourceHydrator: optional(z.object({ drySource: applicationSource })),
  destination: optional(z.object({ server: text, name: text, namespace: text })),
  syncPolicy: optional(
    z.object({
      automated: optional(z.object({ prune: flag, enabled: flag, selfHeal: flag, allowEmpty: flag })),
      syncOptions: texts,
    }),
  ),
  ignoreDifferences: optionalList(ignoreDifference),
});

const salvagedText = z.string().optional().catch(undefined);

const salvagedSource = z.object({
  repoURL: salvagedText,
  targetRevision: salvagedText,
  path: salvagedText,
  chart: salvagedText,
  ref: salvagedText,
  helm: z
    .object({
      valueFiles: z.array(z.string().catch("")).optional().catch(undefined),
      values: salvagedText,
      valuesObject: anything.optional(),
    })
    .optional()
    .catch(undefined),
});

/** The part of a spec that rules read, for an Application that `applicationSpec` refuses. It drops each faulty field, and never fails. */
export const salvagedSpec = z
  .object({
    project: salvagedText,
    source: salvagedSource.optional().catch(undefined),
    sources: z.array(salvagedSource.catch({})).optional().catch(undefined),
  })
  .catch({});

export type SalvagedSpec = z.output<typeof salvagedSpec>;
export type ApplicationSpec = z.output<typeof applicationSpec>;
export type ApplicationSource = z.output<typeof applicationSource>;
export type KustomizeOptions = z.output<typeof kustomize>;
export type IgnoreDifference = z.output<typeof ignoreDifference>;
