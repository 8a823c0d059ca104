import type { Config } from "../config/schema.ts";
import { UserError, unlessMistaken } from "../model/errors.ts";
import { type Json, pathText, valueAt } from "../model/json.ts";
import { code, listed, sameName } from "../model/words.ts";
import { digest } from "../system/digest.ts";
import { fingerprintOf, versionOf } from "../versions/naming.ts";
import type { Service, Stage } from "../versions/services.ts";
import {
  isEmpty,
  type Leaf,
  misreadLeaves,
  promotedLeaves,
  readVersions,
  sameVersion,
  valueText,
} from "../versions/version-file.ts";
import { isDigestKey, typedLeaves } from "./typed-version.ts";

/** One service's move in one environment, as one tree has it. */
export interface Step {
  service: string;
  /** The environment before `to`, if there is one. */
  from: Stage | undefined;
  to: Stage;
  /** For people: the tag, where there is one. */
  version: string;
  /** Every key that it will change. Empty where there is nothing to do. */
  changes: ValueChange[];
  /** Keys with a digest that stays as it is, and so may keep the old image running. */
  pins: string[];
  /** What `from` holds. */
  source: Json;
  /** Of the source and destination values. */
  digest: string;
  /** Makes it a rollback: the commit whose values come back. */
  restores?: string;
}

export interface ValueChange {
  at: string[];
  before: Json | undefined;
  /** Undefined to remove the key. */
  value: Json | undefined;
}

/** Copies the previous environment's values, or sets the `typed` ones. Throws a `UserError` that says why it cannot. */
export async function planStep(
  service: Service,
  environment: string,
  config: Config,
  typed: readonly string[] = [],
): Promise<Step> {
  const { from, to } = stagesFor(service, environment);
  const [source, destination] = await Promise.all([readVersions(from?.file), readVersions(to.file)]);
  const wanted =
    typed.length > 0
      ? await typedLeaves(typed, to, service, config)
      : copiedLeaves({ from, to, source, destination }, config);
  // An unquoted `1.10` reaches Helm as 1.1, so it is not the version that it looks like.
  const misread = to.file ? await misreadLeaves(to.file, destination) : [];
  const changes = [
    ...changesOf(wanted, destination),
    ...misread.flatMap(({ at, value: before }) =>
      wanted.flatMap((leaf) =>
        sameVersion(leaf.at, at) && leaf.value === valueAt(destination, ...at) ? [{ ...leaf, before }] : [],
      ),
    ),
  ];
  const pins = promotedLeaves(destination, config).filter(
    (leaf) => isDigestKey(leaf.at) && !isEmpty(leaf) && !wanted.some(({ at }) => sameVersion(at, leaf.at)),
  );
  const isBesideChange = (pin: Leaf): boolean =>
    changes.some(({ at }) => sameVersion(at.slice(0, -1), pin.at.slice(0, -1)));
  const origin = typed.length > 0 ? typed : [from?.path, fingerprintOf(source, config)];
  return {
    service: service.name,
    from,
    to,
    version: versionOf(typed.length > 0 ? wanted : promotedLeaves(source, config)) ?? "",
    changes,
    pins: pins.filter(isBesideChange).map(({ at }) => pathText(at)),
    source,
    digest: digest(origin, to.path, fingerprintOf(destination, config)).slice(0, 32),
  };
}

function copiedLeaves(
  { from, to, source, destination }: { from: Stage | undefined; to: Stage; source: Json; destination: Json },
  config: Config,
): Leaf[] {
  if (!from) {
    throw new UserError(
      `${code(to.environment)} is the first environment, so there is nothing to copy. Put a version after its name.`,
    );
  }
  const leaves = promotedLeaves(source, config);
  if (leaves.every(isEmpty))
    throw new UserError(`${code(from.path)} holds no version yet. Promote one to ${code(from.environment)} first.`);
  // An image that has not reached the source yet must not be blanked further on. A dropped digest must, or it would pin the old image.
  return leaves.filter((leaf) => !isEmpty(leaf) || (isDigestKey(leaf.at) && valueAt(destination, ...leaf.at)));
}

export function changesOf(wanted: readonly Omit<ValueChange, "before">[], destination: Json): ValueChange[] {
  return wanted
    .map(({ at, value }) => ({ at, value, before: valueAt(destination, ...at) }))
    .filter(({ before, value }) => !sameVersion(before, value));
}

export function stagesFor(
  { name, stages, ordered }: Service,
  environment: string,
): { from: Stage | undefined; to: Stage } {
  const names = stages.map((stage) => stage.environment);
  if (!ordered) {
    throw new UserError(
      `The order of ${listed(names.map(code), 8)} is not known. List them, in order, under \`environments\` in \`.leadline.yaml\`.`,
    );
  }
  const twice = stages.filter((stage) => names.filter((other) => sameName(other, stage.environment)).length > 1);
  const paths = twice.map(({ path }) => code(path));
  if (twice.length > 0) throw new UserError(`${listed(paths, 4)} name one environment. Keep one.`);
  const index = names.findIndex((candidate) => sameName(candidate, environment));
  const [from, to] = [stages[index - 1], stages[index]];
  if (to) return { from, to };
  throw new UserError(
    `${code(name)} has no environment ${code(environment)}. It has ${listed(names.map(code), 8) || "none that `.leadline.yaml` lists"}.`,
  );
}

/** One for several steps that go into one commit. */
export function digestOf(steps: readonly Step[]): string {
  return digest(steps.map((step) => step.digest).sort()).slice(0, 32);
}

/** The first step after `environment`, or from the start, that would change something. */
export async function nextStep(service: Service, config: Config, environment?: string): Promise<Step | undefined> {
  const start = Math.max(
    0,
    service.stages.findIndex((stage) => sameName(stage.environment, environment)),
  );
  for (const stage of service.stages.slice(start + 1)) {
    const step = await unlessMistaken(planStep(service, stage.environment, config));
    if (step && step.changes.length > 0 && unmetRequirement(step, config) === undefined) return step;
  }
  return undefined;
}

/** What `promotion.require` asks of the source file, and it does not say. */
export function unmetRequirement({ source, from }: Step, config: Config): string | undefined {
  const unmet = Object.entries(config.promotion.require).find(
    ([key, wanted]) => valueText(valueAt(source, ...key.split("."))) !== valueText(wanted),
  );
  if (!from || !unmet) return undefined;
  return `${code(from.path)} must say ${code(`${unmet[0]}: ${valueText(unmet[1])}`)} before it can be promoted.`;
}

/** Whether a file with those values has all that the step would bring. */
export function isIn(values: Json | undefined, { changes }: Step): boolean {
  return changes.every(({ at, value }) => sameVersion(valueAt(values, ...at), value));
}
