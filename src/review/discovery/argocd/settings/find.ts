import { flatMapAsync } from "../../../../lib/collections.ts";
import { ignoreProblem } from "../../../../lib/errors.ts";
import { createPathMatcher } from "../../../../lib/glob.ts";
import { getList, getString, isObject, type JsonObject } from "../../../../lib/json.ts";
import { basename, dirname, resolveInTree } from "../../../../lib/paths.ts";
import { readSavedText } from "../../../../lib/yaml/file.ts";
import type { FileTree, TreeFile } from "../../../../model/files.ts";
import { describeNotDeployed } from "../../../../model/not-deployed.ts";
import type { FileContext } from "../../deployer.ts";
import { extractFragments, parseIfValid } from "./extract.ts";

const YAML_FILE = /\.(ya?ml|json)$/i;
/** Files that may install Argo CD, and that are only searched for build options. */
const SCRIPT_FILE = /\.(tf|tftpl|tmpl|gotmpl|j2|sh|nix|jsonnet|libsonnet)$/i;
/** The key, with the rest of its line and the next line. */
const BUILD_OPTIONS = /kustomize\\*\.?buildOptions[^\n]*\n?[^\n]*/gi;

/** What one place in the repository says about an Argo CD instance. */
export interface InstanceSettings {
  path: string;
  namespace: string | undefined;
  /** Keys of `argocd-cm`. Undefined for a place that only defines plugins. */
  data: JsonObject | undefined;
  plugins: { name: string; spec: JsonObject }[];
  /** Found in the text of a script or template, so it may not be in force. */
  isGuess?: boolean;
}

/** Every place in the repository that holds Argo CD's own settings. Call it through `context.once`. */
export async function findAllSettings({ tree, config, scanner, parseCache }: FileContext): Promise<InstanceSettings[]> {
  const isIgnored = createPathMatcher(config.ignore);
  const candidates = tree
    .listFiles()
    .filter(({ path }) => (YAML_FILE.test(path) || SCRIPT_FILE.test(path)) && !isIgnored(path));
  const files = await scanner.filter(candidates, ({ argoSettings }) => argoSettings);
  return flatMapAsync(files, async (file) => {
    const { path } = file;
    const isManifest = YAML_FILE.test(path) && !describeNotDeployed(path);
    const fragments = isManifest
      ? await parseCache.getOrRead(file, "Argo CD settings", async () => extractFragments(await readSavedText(file)))
      : [];
    const found = await Promise.all(
      fragments.map(async ({ namespace, generator, plugins = [], ...fragment }): Promise<InstanceSettings> => {
        const data = generator ? await readGenerator(generator, file, tree) : fragment.data;
        return { path, namespace, data, plugins: [...plugins, ...listLegacyPlugins(data)] };
      }),
    );
    const hasOptions = found.some(({ data }) => data?.["kustomize.buildOptions"] !== undefined);
    if (hasOptions) return found;
    const options = await parseCache.getOrRead(file, "build options", async () =>
      guessBuildOptions(await readSavedText(file)),
    );
    const data = { "kustomize.buildOptions": options };
    return options ? [...found, { path, namespace: undefined, data, plugins: [], isGuess: true }] : found;
  });
}

function guessBuildOptions(text: string): string {
  const uncommented = text.split("\n").filter((line) => !/^(#|\/\/)/.test(line.trimStart()));
  return uncommented.join("\n").match(BUILD_OPTIONS)?.join(" ") ?? "";
}

/** Before sidecars, plugins were a list in `argocd-cm`. */
function listLegacyPlugins(data: JsonObject | undefined): InstanceSettings["plugins"] {
  return getList(parseIfValid(data?.configManagementPlugins))
    .filter(isObject)
    .map((spec) => ({ name: getString(spec, "name") ?? "", spec }));
}

/** The data of a `configMapGenerator` entry. */
async function readGenerator(generator: JsonObject, kustomization: TreeFile, tree: FileTree): Promise<JsonObject> {
  const listTexts = (key: string): string[] => getList(generator, key).map(String);
  const read = async (path: string): Promise<string> => {
    const file = tree.getFile(resolveInTree(dirname(kustomization.path), path));
    return file ? readSavedText(file) : "";
  };
  const readOrSkip = async (path: string): Promise<string> => (await read(path).catch(ignoreProblem)) ?? "";
  const lines = await flatMapAsync(listTexts("envs"), async (path) => (await readOrSkip(path)).split(/\r?\n/));
  const assigned = [...lines, ...listTexts("literals")].flatMap((line) => {
    const [, key, value = ""] = /^\s*([\w.-]+)=(.*)$/s.exec(line) ?? [];
    return key ? [[key, value.replace(/^(["'])(.*)\1$/s, "$2")]] : [];
  });
  const fromFiles = listTexts("files").map(async (entry) => {
    const [key = "", path] = entry.split("=");
    return [path === undefined ? basename(key) : key, await readOrSkip(path ?? key)];
  });
  return Object.fromEntries([...assigned, ...(await Promise.all(fromFiles))]);
}
