import type { Config } from "../config/schema.ts";
import { UserError } from "../model/errors.ts";
import { code, listed, nearest, shortened } from "../model/words.ts";
import type { Service, Stage } from "../versions/services.ts";
import { type Leaf, promotedLeaves, readVersions } from "../versions/version-file.ts";

const USUAL_KEY = "image.tag";
/** A tag, a digest or a whole image reference. Nothing that a template or a shell would read as more than text. */
const VERSION = /^\w[\w.+:@/-]{0,254}$/;

/** The values that were typed after an environment's name: one version, or `key=value` pairs. */
export async function typedLeaves(
  typed: readonly string[],
  to: Stage,
  service: Service,
  config: Config,
): Promise<Leaf[]> {
  const keys = await keysOf(to, service, config);
  const names = keys.map((at) => at.join("."));
  return typed.map((word) => {
    const [, key, value = word] = /^([^=]+)=(.*)$/s.exec(word) ?? [];
    if (!VERSION.test(value)) {
      throw new UserError(
        `${code(shortened(value, 80))} is no version. One has letters, digits and \`_ . + : @ / -\`, and at most 255 of them.`,
      );
    }
    const at = keys[names.indexOf(key ?? (names.length === 1 ? (names[0] ?? "") : USUAL_KEY))];
    if (at) return { at, value };
    const choices = `${code(to.path)} has the keys ${listed(names.map(code), 12)}`;
    const example = `${(key && nearest(key, names)) ?? names[0]}=${value}`;
    throw new UserError(`${choices}${key ? `, but not ${code(key)}` : ""}. Say which to set, as in ${code(example)}.`);
  });
}

/** A file that holds nothing yet takes its keys from the nearest environment that has some. */
async function keysOf(to: Stage, { stages }: Service, config: Config): Promise<string[][]> {
  const distance = (stage: Stage): number => Math.abs(stages.indexOf(stage) - stages.indexOf(to));
  for (const { file } of stages.toSorted((a, b) => distance(a) - distance(b))) {
    const leaves = promotedLeaves(await readVersions(file), config);
    // `image:` with nothing below it is a map to come, and a list cannot be set from one word.
    const keys = leaves.filter(
      ({ at, value }) => !Array.isArray(value) && !(value === null && at.join(".") === "image"),
    );
    if (keys.length > 0) return keys.map(({ at }) => at);
    if (leaves.some(({ value }) => Array.isArray(value)))
      throw new UserError(`${code(file?.path ?? to.path)} keeps its versions in a list. Edit it in a merge request.`);
  }
  const { keys } = config.promotion;
  return (keys.length > 0 ? keys : [USUAL_KEY]).map((key) => (key === "image" ? USUAL_KEY : key).split("."));
}
