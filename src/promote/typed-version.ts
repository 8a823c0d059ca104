import type { Config } from "../config/schema.ts";
import { UserError } from "../model/errors.ts";
import { code, listed, nearest, shortened } from "../model/words.ts";
import type { Service, Stage } from "../versions/services.ts";
import { type Leaf, promotedLeaves, readVersions } from "../versions/version-file.ts";

const USUAL_KEY = "image.tag";
/** A tag, a digest or a whole image reference. Nothing that a template or a shell would read as more than text. */
const VERSION = /^\w([\w.+:@/-]{0,253}\w)?$/;

export function isDigestKey(at: readonly string[]): boolean {
  return /(^|[_-])(digest|sha\d*)$/i.test(at.at(-1) ?? "") || /[a-z](Digest|Sha\d*|SHA\d*)$/.test(at.at(-1) ?? "");
}

/** The values that were typed after an environment's name: one version, or `key=value` pairs. */
export async function typedLeaves(
  typed: readonly string[],
  to: Stage,
  service: Service,
  config: Config,
): Promise<Leaf[]> {
  const present = await presentLeaves(to, service, config);
  const names = present.map(({ at }) => at.join("."));
  return typed.map((word) => {
    const [, key, value = word] = /^([^=]+)=(.*)$/s.exec(word) ?? [];
    if (!VERSION.test(value)) {
      throw new UserError(
        `${code(shortened(value, 80))} is no version. One has at most 255 letters, digits and \`_\`, with any of \`. + : @ / -\` between them.`,
      );
    }
    const leaf = present[names.indexOf(key ?? (names.length === 1 ? (names[0] ?? "") : USUAL_KEY))];
    if (Array.isArray(leaf?.value))
      throw new UserError(`${code(to.path)} keeps its versions in a list. Edit it in a merge request.`);
    const misfit = leaf && key === undefined ? misfitOf(leaf, value) : undefined;
    if (leaf && !misfit) return { at: leaf.at, value };
    const choices = `${code(to.path)} has the keys ${listed(names.map(code), 12)}${key ? `, but not ${code(key)}` : ""}`;
    const example = `${(key && nearest(key, names)) ?? names[0]}=${value}`;
    throw new UserError(
      misfit
        ? `${misfit} To set it all the same, write ${code(example)}.`
        : `${choices}. Say which to set, as in ${code(example)}.`,
    );
  });
}

/** A file's only value need not be a tag. */
function misfitOf({ at, value: old }: Leaf, version: string): string | undefined {
  const key = code(at.join("."));
  if (/^(repository|registry)$/i.test(at.at(-1) ?? "")) return `${key} names an image, and not its version.`;
  if (typeof old !== "string" || /[:/]/.test(version)) return undefined;
  if (/^sha\d+:/.test(old)) return `${key} holds a digest, and ${code(version)} is none.`;
  const [, image] = /^([^@]+):[^/:@]+(@.*)?$/.exec(old) ?? [];
  return image && `${key} holds a whole image reference, so give one, such as ${code(`${image}:${version}`)}.`;
}

/** A file that holds nothing yet takes its keys from the nearest environment that has some. */
async function presentLeaves(to: Stage, { stages }: Service, config: Config): Promise<Leaf[]> {
  const distance = (stage: Stage): number => Math.abs(stages.indexOf(stage) - stages.indexOf(to));
  for (const { file } of stages.toSorted((a, b) => distance(a) - distance(b))) {
    // `image:` with nothing below it is a map to come.
    const leaves = promotedLeaves(await readVersions(file), config).filter(
      ({ at, value }) => value !== null || at.join(".") !== "image",
    );
    if (leaves.length > 0) return leaves;
  }
  const { keys } = config.promotion;
  return (keys.length > 0 ? keys : [USUAL_KEY]).map((key) => ({
    at: (key === "image" ? USUAL_KEY : key).split("."),
    value: null,
  }));
}
