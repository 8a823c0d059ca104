import type { Config } from "../config/schema.ts";
import { canonicalText, sameValue } from "../diff/fields.ts";
import { unique } from "../model/collections.ts";
import { UserError } from "../model/errors.ts";
import { type Json, pathText, valueAt } from "../model/json.ts";
import { code, listed, nearest } from "../model/words.ts";
import { digest } from "../system/digest.ts";
import type { Service, Stage } from "../versions/services.ts";
import { isEmpty, type Leaf, promotedLeaves, readVersions, valueText } from "../versions/version-file.ts";

/** One service's move into one environment, as one tree has it. */
export interface PromotionStep {
  service: string;
  from: Stage;
  to: Stage;
  /** For people: the tag, where there is one. */
  version: string;
  /** Every key that it will change. Empty where the two agree already. */
  changes: (Leaf & { before: Json | undefined })[];
  /** Of the source and destination values. */
  digest: string;
  /** Of the source values alone. */
  sourceDigest: string;
}

/** Throws a `UserError` that says why there is no such step. */
export async function planStep(service: Service, environment: string, config: Config): Promise<PromotionStep> {
  const { from, to } = stagesFor(service, environment);
  const [source, destination] = await Promise.all([readVersions(from.file), readVersions(to.file)]);
  for (const [key, wanted] of Object.entries(config.promotion.require)) {
    if (valueText(valueAt(source, ...key.split("."))) === valueText(wanted)) continue;
    throw new UserError(
      `${code(from.path)} must say ${code(`${key}: ${valueText(wanted)}`)} before it can be promoted.`,
    );
  }
  const leaves = promotedLeaves(source, config);
  if (leaves.every(isEmpty)) throw new UserError(`${code(from.path)} holds no version yet. Put one there first.`);
  const changes = leaves
    // An image that has not reached the source yet must not be blanked further on. A dropped digest must, or it would pin the old image.
    .filter((leaf) => !isEmpty(leaf) || (/digest|sha/i.test(leaf.at.at(-1) ?? "") && valueAt(destination, ...leaf.at)))
    .map((leaf) => ({ ...leaf, before: valueAt(destination, ...leaf.at) }))
    .filter(({ before, value }) => !sameValue(before, value) && valueText(before) !== valueText(value));
  const fingerprint = (value: Json): string[] =>
    promotedLeaves(value, config)
      .map((leaf) => canonicalText([leaf.at, leaf.value]))
      .sort();
  return {
    service: service.name,
    from,
    to,
    version: versionText(source, config) ?? "",
    changes,
    digest: digest(from.path, fingerprint(source), to.path, fingerprint(destination)).slice(0, 32),
    sourceDigest: digest(fingerprint(source)),
  };
}

function stagesFor({ name, stages, ordered }: Service, environment: string): { from: Stage; to: Stage } {
  const names = stages.map((stage) => stage.environment);
  if (!ordered) {
    throw new UserError(
      `The order of ${listed(names.map(code), 8)} is not known. List them, in order, under \`environments\` in \`.leadline.yaml\`.`,
    );
  }
  const twice = stages.filter(
    (stage) => names.filter((other) => other.toLowerCase() === stage.environment.toLowerCase()).length > 1,
  );
  if (twice.length > 0)
    throw new UserError(
      `${listed(
        twice.map(({ path }) => code(path)),
        4,
      )} name one environment. Keep one.`,
    );
  const index = names.findIndex((candidate) => candidate.toLowerCase() === environment.toLowerCase());
  const [from, to] = [stages[index - 1], stages[index]];
  if (!to) {
    const meant = nearest(environment, names);
    const advice = meant
      ? `Did you mean ${code(meant)}?`
      : `It has ${listed(names.map(code), 8) || "none that `.leadline.yaml` lists"}.`;
    throw new UserError(`${code(name)} has no environment ${code(environment)}. ${advice}`);
  }
  if (!from)
    throw new UserError(
      `${code(to.environment)} is the first environment, so there is nothing to promote from. Edit ${code(to.path)}.`,
    );
  return { from, to };
}

/** A short name for what a versions file holds; undefined if it holds nothing. */
export function versionText(values: Json, config: Config): string | undefined {
  const leaves = promotedLeaves(values, config).filter((leaf) => !isEmpty(leaf));
  const tags = leaves.filter(({ at }) => /(tag|version)$/i.test(pathText(at)));
  return unique((tags.length > 0 ? tags : leaves).map(({ value }) => valueText(value))).join(", ") || undefined;
}

/** The first step after `environment`, or from the start, that would change something. */
export async function nextStep(
  service: Service,
  config: Config,
  environment?: string,
): Promise<PromotionStep | undefined> {
  const start = Math.max(
    0,
    service.stages.findIndex((stage) => stage.environment.toLowerCase() === environment?.toLowerCase()),
  );
  for (const stage of service.stages.slice(start + 1)) {
    const step = await stepIfAny(service, stage.environment, config);
    if (step && step.changes.length > 0) return step;
  }
  return undefined;
}

export function stepIfAny(
  service: Service | undefined,
  environment: string,
  config: Config,
): Promise<PromotionStep | undefined> {
  if (!service) return Promise.resolve(undefined);
  return planStep(service, environment, config).catch((error) => {
    if (error instanceof UserError) return undefined;
    throw error;
  });
}
