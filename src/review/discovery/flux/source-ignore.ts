import picomatch from "picomatch";
import { excludeFiles } from "../../../git/overlay.ts";
import { flatMapAsync, getOrCreate } from "../../../lib/collections.ts";
import { basename, dirname, listParentFolders } from "../../../lib/paths.ts";
import { type FileTree, readText } from "../../../model/files.ts";

const ALWAYS_IGNORED = [".gitignore", ".gitmodules", ".gitattributes"];
/** Flux ignores these only while the user gives no pattern at all. */
const IGNORED_BY_DEFAULT = [
  ...["jpg", "jpeg", "gif", "png", "wmv", "flv", "tar.gz", "zip"].map((extension) => `*.${extension}`),
  ...[".github/", ".circleci/", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml", "cloudbuild.yaml"],
  ...["codeship-services.yml", "codeship-steps.yml", ".goreleaser.yml", ".sops.yaml", ".flux.yaml"],
];

interface Pattern {
  excludes: boolean;
  matches(path: string): boolean;
}

/**
 * Removes the files that `.sourceignore` and `spec.ignore` exclude. Unlike in git, a later `!pattern` brings back a
 * file in an excluded folder.
 */
export async function removeIgnoredFiles(tree: FileTree, specIgnore = ""): Promise<FileTree> {
  const lists = tree
    .listFiles()
    .filter(({ path }) => basename(path) === ".sourceignore")
    .sort((a, b) => a.path.length - b.path.length);
  const own = [
    ...(await flatMapAsync(lists, async (file) =>
      parsePatterns((await readText(file)).split("\n"), dirname(file.path)),
    )),
    ...parsePatterns(specIgnore.split("\n"), ""),
  ];
  const patterns = [
    ...parsePatterns(own.length > 0 ? ALWAYS_IGNORED : [...ALWAYS_IGNORED, ...IGNORED_BY_DEFAULT], ""),
    ...own,
  ];
  const answers = new Map<string, boolean>();
  return excludeFiles(tree, (path) =>
    getOrCreate(answers, path, () => patterns.findLast(({ matches }) => matches(path))?.excludes ?? false),
  );
}

function parsePatterns(lines: readonly string[], folder: string): Pattern[] {
  const prefix = folder === "" ? "" : `${folder}/`;
  return lines.flatMap((line) => {
    const [, not, glob, onlyFolders] = /^(!?)(.*?)(\/?)$/s.exec(line.trimEnd()) ?? [];
    if (!glob || glob === "/" || line.startsWith("#")) return [];
    const isMatch = picomatch(glob.includes("/") ? glob.replace(/^\//, "") : `**/${glob}`, {
      dot: true,
      nobrace: true,
      noextglob: true,
      nonegate: true,
    });
    // Few paths have the text that a pattern ends in, and that is quick to test.
    const literal = /[\w.-]*$/.exec(glob)?.[0] ?? "";
    const matches = (path: string): boolean => {
      const inside = path.slice(prefix.length);
      return (
        path.includes(literal) &&
        path.startsWith(prefix) &&
        [onlyFolders ? "" : inside, ...listParentFolders(inside)].some((part) => isMatch(part))
      );
    };
    return [{ excludes: !not, matches }];
  });
}
