import { z } from "zod";
import type { Json } from "../../model/json.ts";

/** The API server drops a null, so it means the same as no key. */
function optional<Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema> | undefined> {
  return schema.nullish().transform((value) => value ?? undefined);
}

const text = optional(z.string());
const flag = optional(z.boolean());
const anything = optional(z.custom<Json>());

const helm = z.looseObject({
  releaseName: text,
  namespace: text,
  valueFiles: optional(z.array(z.string())),
  ignoreMissingValueFiles: flag,
  values: text,
  valuesObject: anything,
  skipCrds: flag,
});

const source = z.object({
  repoURL: text,
  targetRevision: text,
  path: text,
  chart: text,
  ref: text,
  helm: optional(helm),
  kustomize: optional(z.looseObject({})),
  directory: optional(z.looseObject({ recurse: flag })),
  plugin: anything,
});

export const applicationSpec = z.object({
  source: optional(source),
  sources: optional(z.array(source)),
  destination: optional(z.object({ server: text, name: text, namespace: text })),
  syncPolicy: optional(
    z.object({
      automated: optional(z.object({ prune: flag, enabled: flag, selfHeal: flag })),
      syncOptions: optional(z.array(z.string())),
    }),
  ),
});

export type ApplicationSpec = z.output<typeof applicationSpec>;
export type ApplicationSource = z.output<typeof source>;
