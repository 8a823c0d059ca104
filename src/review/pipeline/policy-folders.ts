import { CONFIG_FILES, type ConfigMistake } from "../../config/load.ts";
import type { Config } from "../../config/schema.ts";
import { unique } from "../../lib/collections.ts";
import { getProblem } from "../../lib/errors.ts";
import { getString, getValue, isObject, mergeDeep } from "../../lib/json.ts";
import { code, findNearest, formatList, isSameName } from "../../lib/text.ts";
import { findLineInFile, readDocuments } from "../../lib/yaml/file.ts";
import type { FileTree, TreeFile } from "../../model/files.ts";
import { isValidatingPolicy, type PolicyDocument, type PolicyFolder } from "../../model/policy-folder.ts";
import { getApiGroup } from "../../model/resource.ts";
import type { TargetOutline } from "../../model/target.ts";
import { extractObjects } from "../render/manifests.ts";

export interface PolicyFolders {
  folders: PolicyFolder[];
  /** Each leaves some policies unapplied. */
  mistakes: ConfigMistake[];
}

/** Kyverno's own tests lie in `.kyverno-test` and `.chainsaw-test`, and hold altered copies of the policies. */
const HIDDEN = /(^|\/)\./;

/** Reads the folders under `policies`. `targets` tell which environments exist besides the configured ones. */
export async function readPolicyFolders(
  config: Config,
  tree: FileTree,
  targets: readonly TargetOutline[],
): Promise<PolicyFolders> {
  const result: PolicyFolders = { folders: [], mistakes: [] };
  const known = unique([...config.environments.map(({ name }) => name), ...targets.map((each) => each.environment)]);
  const [settings] = CONFIG_FILES.flatMap((path) => tree.getFile(path) ?? []);
  for (const [index, entry] of config.policies.entries()) {
    const { folder, mistakes } = await readFolder(entry, tree);
    const unknown = entry.environments.filter((name) => !known.some((other) => isSameName(name, other)));
    const texts = [
      ...(mistakes.length === 0 ? describeEmptyFolder(folder, tree) : []),
      ...unknown.map((name) => describeUnknownEnvironment(name, known)),
    ];
    const line = settings && texts.length > 0 ? await findLineInFile(settings, ["policies", index]) : undefined;
    const file = settings?.path ?? CONFIG_FILES[0];
    result.folders.push(folder);
    result.mistakes.push(...mistakes, ...texts.map((text) => ({ file, line, text })));
  }
  return result;
}

export function listPolicyFiles({ documents, rego }: PolicyFolder): string[] {
  return [...documents.map(({ file }) => file.path), ...rego.keys()];
}

async function readFolder(
  entry: Config["policies"][number],
  tree: FileTree,
): Promise<{ folder: PolicyFolder; mistakes: ConfigMistake[] }> {
  const mistakes: ConfigMistake[] = [];
  const recordMistake = (path: string, error: unknown): [] => {
    const { message, line } = getProblem(error);
    mistakes.push({ file: path, line, text: message });
    return [];
  };
  let files: [string, TreeFile][];
  try {
    files = tree.isFolder(entry.path) ? [...tree.listFolder(entry.path, { recurse: true })] : [];
  } catch (error) {
    files = recordMistake(entry.path, error);
  }
  const select = (pattern: RegExp): TreeFile[] =>
    files.filter(([name]) => pattern.test(name) && !HIDDEN.test(name)).map(([, file]) => file);
  const rego = new Map(select(/(?<!_test)\.rego$/).map((file) => [file.path, file]));
  const folder: PolicyFolder = { ...entry, documents: [], rego, data: {} };
  for (const file of select(/\.(ya?ml|json)$/i)) {
    const documents = await readDocuments(file).catch((error) => recordMistake(file.path, error));
    folder.documents.push(...documents.flatMap(extractObjects).map((body) => ({ body, file })));
    const maps = documents.flatMap((map) => (isObject(map) && !map.apiVersion ? [map] : []));
    folder.data = maps.reduce(mergeDeep, folder.data);
  }
  return { folder, mistakes: [...mistakes, ...folder.documents.flatMap(findMissingRules)] };
}

/** No server sees a review-only policy, so nothing else would tell of a misspelt key. */
function findMissingRules({ body, file }: PolicyDocument): ConfigMistake[] {
  const key = getApiGroup(String(body.apiVersion)) === "kyverno.io" ? "rules" : "matchConstraints";
  const isForJson = getString(body, "spec", "evaluation", "mode") === "JSON";
  if (!isValidatingPolicy(body) || isForJson || getValue(body, "spec", key)) return [];
  const text = `${body.kind} ${code(getString(body, "metadata", "name") ?? "")} has no ${code(`spec.${key}`)}, so it matches nothing.`;
  return [{ file: file.path, line: undefined, text }];
}

function describeEmptyFolder({ path, documents, rego }: PolicyFolder, tree: FileTree): string[] {
  if (rego.size > 0 || documents.some(({ body }) => isValidatingPolicy(body))) return [];
  const fault = tree.isFolder(path)
    ? "holds no ValidatingAdmissionPolicy, Kyverno policy or Rego file"
    : "is not a folder of this repository";
  return [`${code(path)}, under \`policies\`, ${fault}.`];
}

function describeUnknownEnvironment(name: string, known: readonly string[]): string {
  const meant = findNearest(name, known);
  const others = known.length > 0 ? `There are ${formatList(known.map(code), 8)}.` : "Name it under `environments`.";
  return `${code(name)}, under \`policies\`, is no environment. ${meant ? `Did you mean ${code(meant)}?` : others}`;
}
