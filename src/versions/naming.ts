import type { Config } from "../config/schema.ts";
import { canonicalText } from "../diff/fields.ts";
import { unique } from "../model/collections.ts";
import { type Json, leavesOf, pathText } from "../model/json.ts";
import { shortened } from "../model/words.ts";
import { digest } from "../system/digest.ts";
import { looksSensitive, MASK } from "../system/redact.ts";
import { isEmpty, type Leaf, promotedLeaves, valueText } from "./version-file.ts";

/** Equal for files whose promoted values are. */
export function fingerprintOf(values: Json, config: Config): string {
  return digest(
    promotedLeaves(values, config)
      .map(({ at, value }) => canonicalText([at, value]))
      .sort(),
  );
}

/** A short name for what a versions file holds; undefined if it holds nothing. */
export function versionText(values: Json, config: Config): string | undefined {
  return versionOf(promotedLeaves(values, config));
}

export function versionOf(all: readonly Leaf[]): string | undefined {
  const inLists = ({ at, value }: Leaf): Leaf[] =>
    Array.isArray(value) ? value.flatMap((item) => leavesOf(item, at).flatMap(inLists)) : [{ at, value }];
  const leaves = all.flatMap(inLists).filter((leaf) => !isEmpty(leaf));
  const tags = leaves.filter(({ at }) => /(tag|version)$/i.test(pathText(at)));
  const shown = unique((tags.length > 0 ? tags : leaves).map(({ at, value }) => shownValue(at, value)));
  return shortened(shown.join(", "), 80) || undefined;
}

/** A value for people. One that looks like a credential is not shown. */
export function shownValue(at: readonly string[], value: Json | undefined): string {
  if (value === undefined || value === null || value === "") return "nothing";
  return looksSensitive(at.at(-1) ?? "") ? MASK : valueText(value);
}
