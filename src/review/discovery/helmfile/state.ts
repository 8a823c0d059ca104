import { uncheckableError } from "../../../lib/errors.ts";
import { getList, getObject, getString, isObject, type Json, type JsonObject, mergeDeep } from "../../../lib/json.ts";
import { readYamlText } from "../../../lib/yaml/file.ts";
import { describeFile, getEditablePath, type TreeFile } from "../../../model/files.ts";
import type { FileContext } from "../deployer.ts";
import { extractFirstPass, isLegacyTemplate } from "./legacy.ts";
import { parseState } from "./parse.ts";
import { findNamedFiles, isHostPath } from "./paths.ts";
import { evaluateTemplate, type ReadingContext } from "./templates.ts";

const MAX_FILES = 500;

/** One state file with its bases, as one environment sees it. */
export interface State {
  file: TreeFile;
  environment: string;
  spec: JsonObject;
  /** The state values, which templates and conditions read. They are not passed to charts. */
  values: JsonObject;
  /** The files of state values that only the deploy host has. */
  hostFiles: string[];
}

/** Reads one top-level helmfile for one environment. `environments` and `filesRead` stay filled if reading fails. */
export class StateLoader {
  readonly environments: Set<string> = new Set();
  /** The state files, their bases, and the files that their values and templates come from. */
  readonly filesRead: Set<TreeFile> = new Set();
  readonly #environment: string;
  readonly #context: ReadingContext;
  readonly #isProbe: boolean;
  #includedCount = 0;

  /** A probe only looks for the names of environments, and stops once it has some. */
  constructor(environment: string, context: FileContext, isProbe: boolean) {
    this.#environment = environment;
    this.#context = { ...context, filesRead: this.filesRead };
    this.#isProbe = isProbe;
  }

  /** Loads the file's state and the states of its nested `helmfiles`. Throws a `ProblemError`. */
  async load(file: TreeFile, overrides: JsonObject = {}): Promise<State[]> {
    this.filesRead.add(file);
    const state = await this.#readLayers(
      file,
      { file, environment: this.#environment, spec: {}, values: overrides, hostFiles: [] },
      overrides,
      false,
    );
    if (this.#isProbe && this.environments.size > 0) return [];
    const states: State[] = [];
    for (const entry of getList(state.spec, "helmfiles")) {
      if (getList(entry, "selectors").length + getList(entry, "inherits").length > 0) {
        throw uncheckableError(`${describeFile(file)} has \`selectors\` or \`inherits\`, which are not applied.`, {
          file: getEditablePath(file),
        });
      }
      const values = await this.#readValues(getList(entry, "values"), state, "Error");
      for (const nested of this.#include(getString(entry, "path") ?? String(entry), file)) {
        states.push(...(await this.load(nested, mergeDeep(overrides, values))));
      }
    }
    const declared = Object.keys(getObject(state.spec, "environments"));
    const applies = declared.length === 0 || [...declared, "default"].includes(this.#environment);
    return applies ? [...states, state] : [];
  }

  /** Each `---` part of a file is a template over the values of the earlier parts, and replaces their lists. */
  async #readLayers(file: TreeFile, outer: State, overrides: JsonObject, isBaseOfLegacy: boolean): Promise<State> {
    let state: State = { ...outer, spec: {} };
    const text = (await readYamlText(file)).replaceAll("\r\n", "\n");
    const isLegacy =
      !file.path.endsWith(".gotmpl") &&
      (isBaseOfLegacy ||
        (await this.#context.parseCache.getOrRead(file, "is a legacy helmfile", async () => isLegacyTemplate(text))));
    const parts = text.split("\n---\n").flatMap((part) => [...(isLegacy ? extractFirstPass(part) : []), part]);
    // Blank lines replace the earlier parts, so that an error names the line of the file.
    let above = "";
    for (const part of parts) {
      if (this.#isProbe && this.environments.size > 0) break;
      const own = await this.#read(`${above}${part}`, file, state, "state", isLegacy);
      above += "\n".repeat(part.split("\n").length + 1);
      let layered: JsonObject = {};
      for (const base of getList(own, "bases").flatMap((entry) => this.#include(String(entry), outer.file))) {
        layered = mergeOverBase(layered, (await this.#readLayers(base, state, overrides, isLegacy)).spec);
      }
      layered = mergeOverBase(layered, own);
      for (const name of Object.keys(getObject(layered, "environments"))) this.environments.add(name);
      const environment = getObject(layered, "environments", this.#environment);
      if (environment.mergeStrategy === "fallback") {
        throw uncheckableError(`${describeFile(file)} has \`mergeStrategy: fallback\`, which is not applied.`);
      }
      const defaults = await this.#readValues(getList(layered, "values"), state, "Error");
      const chosen = await this.#readValues(
        getList(environment, "values"),
        state,
        getString(environment, "missingFileHandler"),
      );
      const values = [state.values, chosen, overrides].reduce(mergeDeep, defaults);
      const named = [...getList(layered, "values"), ...getList(environment, "values")];
      const hostFiles = [...state.hostFiles, ...named.filter((entry) => typeof entry === "string").filter(isHostPath)];
      state = { ...state, spec: mergeDeep(state.spec, layered), values, hostFiles };
    }
    return state;
  }

  async #readValues(entries: readonly Json[], state: State, handler: string | undefined): Promise<JsonObject> {
    let values: JsonObject = {};
    for (const entry of entries) {
      if (isObject(entry)) values = mergeDeep(values, entry);
      for (const file of isObject(entry) || isHostPath(String(entry))
        ? []
        : findNamedFiles(String(entry), state.file, this.#context.tree, handler)) {
        this.filesRead.add(file);
        const soFar = { ...state, values: mergeDeep(state.values, values) };
        values = mergeDeep(values, await this.#read(await readYamlText(file), file, soFar, "values", false));
      }
    }
    return values;
  }

  async #read(
    text: string,
    file: TreeFile,
    state: State,
    holds: "state" | "values",
    isLegacy: boolean,
  ): Promise<JsonObject> {
    // The choice of Helm is never followed, and its template often needs values that only the deploy host has.
    const needed = holds === "state" ? text.replace(/^helmBinary: *(['"]).*\1 *$/m, "") : text;
    const plain =
      isLegacy || file.path.endsWith(".gotmpl")
        ? await evaluateTemplate(needed, buildTemplateData(state), file, this.#context)
        : text;
    // Base and head, and often several environments, give the same text.
    return this.#context.parseCache.getOrParse(plain, `helmfile ${holds}`, () => parseState(plain, file, holds));
  }

  #include(entry: string, from: TreeFile): TreeFile[] {
    const files = findNamedFiles(entry, from, this.#context.tree);
    for (const file of files) this.filesRead.add(file);
    this.#includedCount += files.length;
    if (this.#includedCount <= MAX_FILES) return files;
    throw uncheckableError(`${describeFile(from)} includes itself, or over ${MAX_FILES} files.`, {
      file: getEditablePath(from),
    });
  }
}

export function buildTemplateData({ environment, spec, values }: State): JsonObject {
  const KubeContext = getString(spec, "environments", environment, "kubeContext") ?? "";
  const Environment = { Name: environment, Values: values, KubeContext };
  return { Environment, Values: values, StateValues: values, Namespace: getString(spec, "namespace") ?? "" };
}

/** Merges a state file over its base. Lists are concatenated, at any depth. */
export function mergeOverBase(base: JsonObject, over: JsonObject): JsonObject {
  const entries = Object.entries(over).map(([key, value]) => {
    if (Array.isArray(value)) return [key, [...getList(base, key), ...value]];
    return [key, isObject(value) ? mergeOverBase(getObject(base, key), value) : value];
  });
  return { ...base, ...Object.fromEntries(entries) };
}
