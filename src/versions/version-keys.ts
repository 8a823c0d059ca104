import { groupBy } from "../lib/collections.ts";
import { getString, isObject, type Json, type PathSegment } from "../lib/json.ts";

/** One value of a versions file, and the way to it. */
export interface Leaf {
  at: PathSegment[];
  value: Json;
}

const TAG_WORDS: readonly string[] = ["tag", "version", "revision", "commit", "ref", "release", "build"];
const DIGEST_WORDS: readonly string[] = ["digest", "sha", "sha256", "sha512"];
/** Before one of the words above, as in `imageTag` or `chart.version`, these leave no doubt that it is a version. */
const ARTIFACT_WORDS: readonly string[] = ["image", "container", "docker", "chart", "app", "git", "new", "target"];
/** Maps whose keys name components, and whose values are their versions. */
const VERSION_MAPS: readonly string[] = ["versions", "digests", "images", "image tags", "image digests"];
/** Maps of free text, where `version` or `tag` is only a label. */
const LABEL_WORDS: readonly string[] = ["labels", "annotations", "selector", "tags", "env", "log", "logging"];

/** The version of one of these is a setting of the environment, and no part of a release. */
const PLATFORM_WORDS: readonly string[] = [
  ...["database", "db", "engine", "postgres", "postgresql", "mysql", "mariadb", "redis", "mongodb", "kafka"],
  ...["kube", "kubernetes", "cluster", "schema", "protocol", "tls", "min", "max"],
];
/** An address with a port has the form of an image with a tag. */
const ADDRESS_WORDS: readonly string[] = ["registry", "repository", "host", "mirror", "proxy", "url"];

const ENTRY_KEYS: readonly string[] = ["name", "chart", "repoURL"];

const DIGEST = /^(sha\d+:[0-9a-f]+|[0-9a-f]{64})$/i;
const SEMANTIC_VERSION_OR_COMMIT = /^(v?\d+\.\d+\.\d+([-+][\w.+-]+)?|(?=.*[a-f])(?=.*\d)[0-9a-f]{7,40})$/;
const IMAGE_REFERENCE = /^([\w.:-]+(?:\/[\w.-]+)*?)((?::\w[\w.+-]*)?(?:@sha\d+:[0-9a-f]+)?)$/;

/**
 * Whether a value is a tag, a digest or a chart's version, by the whole words of its key. It is `likely` where a setting
 * could bear that name too, as `worker.tag` or `release` could.
 */
export function classifyVersion({ at, value }: Leaf): "certain" | "likely" | undefined {
  if (typeof value === "boolean" || (typeof value === "object" && value !== null)) return undefined;
  const keys = at.filter((step) => typeof step === "string");
  const [words, parentWords] = [splitKey(keys.at(-1) ?? ""), splitKey(keys.at(-2) ?? "")];
  const [last = "", text] = [words.at(-1), String(value ?? "")];
  if (parentWords.some((word) => LABEL_WORDS.includes(word)) && !VERSION_MAPS.includes(parentWords.join(" ")))
    return undefined;
  if (ADDRESS_WORDS.includes(last) && !splitImageReference(value)?.repository.includes("/")) return undefined;
  if (last === "image" || parentWords.join(" ") === "images") {
    if (splitImageReference(value)) return "certain";
    if (words.length === 1 && last !== "name" && SEMANTIC_VERSION_OR_COMMIT.test(text)) return "likely";
  }
  if (!TAG_WORDS.includes(last) && !DIGEST_WORDS.includes(last)) {
    const isVersionMap = VERSION_MAPS.includes(parentWords.join(" ")) && parentWords.join(" ") !== "images";
    return isVersionMap && (text === "" || looksLikeVersion(text)) ? "likely" : undefined;
  }
  const qualifiers = words.length > 1 ? words.slice(0, -1) : parentWords;
  if (qualifiers.some((word) => ARTIFACT_WORDS.includes(word)) && !["ref", "release", "build"].includes(last))
    return "certain";
  if (last === "version" && qualifiers.some((word) => PLATFORM_WORDS.includes(word))) return undefined;
  if (last === "digest" && words.length === 1) return "certain";
  if (last === "tag" && words.length === 1) return keys.length === 1 ? "certain" : "likely";
  if (last === "version" && keys.length === 1 && words.length === 1) return "certain";
  const isTopLevelWord = keys.length === 1 && words.length === 1;
  if (isTopLevelWord && (text === "" || looksLikeVersion(text))) return "likely";
  return SEMANTIC_VERSION_OR_COMMIT.test(text) || DIGEST.test(text) ? "likely" : undefined;
}

/** Every scalar, at any depth. A list entry is addressed by its name where that tells the entries apart. */
export function listScalars(value: Json | undefined, at: PathSegment[] = [], found: Leaf[] = []): Leaf[] {
  if (isObject(value)) {
    for (const [key, item] of Object.entries(value)) listScalars(item, [...at, key], found);
  } else if (Array.isArray(value)) {
    for (const [index, step] of nameEntries(value).entries()) listScalars(value[index], [...at, step], found);
  } else if (at.length > 0 && value !== undefined) {
    found.push({ at, value });
  }
  return found;
}

/** A step to each entry of a list, by which the same entry is found in another environment's list. */
export function nameEntries(list: readonly Json[]): PathSegment[] {
  const named = list.map((entry) => {
    const key = ENTRY_KEYS.find((candidate) => getString(entry, candidate) !== undefined);
    return key === undefined ? undefined : { key, value: getString(entry, key) ?? "" };
  });
  const counts = groupBy(
    list.flatMap((entry) => ENTRY_KEYS.map((key) => `${key}=${getString(entry, key)}`)),
    (text) => text,
  );
  return named.map((step, index) => (step && counts.get(`${step.key}=${step.value}`)?.length === 1 ? step : index));
}

/** Whether a typed word can be a version. A word of prose has no digit, and is no commit or image reference. */
export function looksLikeVersion(text: string): boolean {
  return /\d|^[0-9a-f]{7,}$/.test(text) || splitImageReference(text) !== undefined;
}

/** `ghcr.io/shop/web:1.2` gives its repository, and `:1.2` as the pin. Undefined where it has no tag or digest. */
export function splitImageReference(value: Json | undefined): { repository: string; pin: string } | undefined {
  if (typeof value !== "string" || DIGEST.test(value)) return undefined;
  const digestStart = value.includes("@") ? value.indexOf("@") : value.length;
  const tagStart = value.lastIndexOf(":", digestStart);
  const end = tagStart > value.lastIndexOf("/", digestStart) ? tagStart : digestStart;
  if (end === value.length || !IMAGE_REFERENCE.test(value)) return undefined;
  return { repository: value.slice(0, end), pin: value.slice(end) };
}

/** Whether the value pins an image by its content. A `sha` may be a git commit, so there the value decides. */
export function isImageDigest({ at, value }: Leaf): boolean {
  const key = lastKey(at);
  if (!/digest|sha/i.test(key)) return false;
  const last = splitKey(key).at(-1) ?? "";
  return last === "digest" || (DIGEST_WORDS.includes(last) && DIGEST.test(String(value)));
}

/** Whether two keys describe one image, as `image.tag` and `image.digest` do, or `webTag` and `webDigest`. */
export function describeSameImage(a: readonly PathSegment[], b: readonly PathSegment[]): boolean {
  const owner = (at: readonly PathSegment[]): string => {
    const prefix = splitKey(lastKey(at)).slice(0, -1);
    return JSON.stringify([at.slice(0, -1), prefix.filter((word) => word !== "new" && word !== "image")]);
  };
  return owner(a) === owner(b);
}

export function lastKey(at: readonly PathSegment[]): string {
  return at.findLast((step) => typeof step === "string") ?? "";
}

/** `imageTag`, `image_tag` and `IMAGE-TAG` all give `image` and `tag`. */
function splitKey(key: string): string[] {
  return key
    .replace(/([a-z\d])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .split(/[^a-z\d]+/)
    .filter(Boolean);
}
