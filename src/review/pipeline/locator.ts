import { getOrCreate } from "../../lib/collections.ts";
import { ignoreProblem, type Position } from "../../lib/errors.ts";
import { getString, getValue, type Json, type PathSegment } from "../../lib/json.ts";
import { joinPath } from "../../lib/paths.ts";
import { type LocatableDocument, readLocatableDocuments, readSavedText } from "../../lib/yaml/file.ts";
import { getEditablePath, readText, type TreeFile } from "../../model/files.ts";
import type { Resource } from "../../model/resource.ts";
import type { Target } from "../../model/target.ts";
import { diffResources } from "../diff/compare.ts";
import { findBumpedDependency } from "../render/helm/dependencies.ts";
import type { Scanner } from "../render/scanner.ts";
import type { RenderServices } from "../render/services.ts";
import type { SourceReader } from "../render/source-reader.ts";
import type { Comparison } from "../rules/rule.ts";
import { findEditedValue, type RenderedField } from "./edited-value.ts";
import type { Sides } from "./revision-renderer.ts";

/** Finds the lines, at head, that findings point to. */
export class Locator {
  readonly #sides: Sides;
  readonly #scanner: Scanner;
  readonly #reader: SourceReader;
  readonly #documents = new Map<string, Promise<LocatableDocument[]>>();

  constructor(sides: Sides, { scanner, reader }: Pick<RenderServices, "scanner" | "reader">) {
    this.#reader = reader;
    this.#sides = sides;
    this.#scanner = scanner;
  }

  /** The line that sets a field of a rendered object. */
  async locate(target: Target, resource: Resource, at: readonly PathSegment[]): Promise<Position> {
    const isResource = (document: Json): boolean =>
      getString(document, "kind") === resource.kind && getString(document, "metadata", "name") === resource.name;
    const inValues = await this.#locateInEditedValues(target, resource, { at, value: getValue(resource.body, ...at) });
    if (inValues) return inValues;
    const candidates = resource.file ? [resource.file] : await this.#findFilesWithKind(resource.kind, target);
    for (const file of candidates.filter(getEditablePath)) {
      const documents = await getOrCreate(this.#documents, file.id, () => readLocatableDocuments(file));
      const line = documents.find(({ value }) => isResource(value))?.findLine(at);
      if (line !== undefined) return { file: file.path, line };
    }
    if (!resource.file || !getEditablePath(resource.file)) return {};
    return { file: resource.file.path, line: findLineInTemplate(await readText(resource.file), resource.kind, at) };
  }

  /** Guesses which edited line changed the target, without rendering anything. */
  async guessCause({ target, base, head, changedFiles }: Comparison): Promise<Position> {
    const before = base?.target.declaration;
    const after = head?.target.declaration;
    const differences = before && after ? diffResources(before, after) : [];
    const bump = differences.find(({ at }) => at.at(-1) === "targetRevision" || at.at(-1) === "version");
    const edited = before ? (bump ?? differences[0])?.at : [];
    if (after && edited && target.parent) {
      const position = await this.locate(target.parent, after, edited);
      if (position.file) return position;
    }
    for (const path of changedFiles.filter((name) => /(^|\/)(Chart|requirements)\.yaml$/.test(name))) {
      const position = await findBumpedDependency(
        this.#sides.base.tree.getFile(path),
        this.#sides.head.tree.getFile(path),
        this.#reader,
      );
      if (position) return position;
    }
    // An edit to `Chart.yaml` that leaves the dependencies alone is usually a version bump, so other files come
    // first.
    const path = changedFiles.find((name) => !/(^|\/)Chart\.yaml$/.test(name)) ?? changedFiles[0];
    return path === undefined ? {} : { file: path, line: await this.#findFirstChangedLine(path) };
  }

  /** If the template is unchanged, an edit to a values file must be what set the field. */
  async #locateInEditedValues(
    target: Target,
    { file, fromCrds, sourceIndex }: Resource,
    field: RenderedField,
  ): Promise<Position | undefined> {
    const source = target.sources[sourceIndex];
    const isEdited = (candidate: TreeFile | undefined): candidate is TreeFile =>
      candidate !== undefined &&
      candidate.origin === undefined &&
      this.#sides.base.getFileId(candidate.path) !== candidate.id;
    if (source?.type !== "helm" || fromCrds || isEdited(file)) return undefined;
    const defaults =
      "tree" in source.chart ? source.chart.tree.getFile(joinPath(source.chart.path, "values.yaml")) : undefined;
    const edited = [defaults, ...source.values].filter(isEdited).reverse();
    const { parent, declaration } = target;
    // The values may be inline in an Application that a parent chart generates from the parent's values.
    if (edited.length === 0 && parent && declaration)
      return this.#locateInEditedValues(parent, declaration, { ...field, mustMatch: true });
    return findEditedValue(
      field,
      edited.map((now) => ({ now, before: this.#sides.base.tree.getFile(now.path) })),
    );
  }

  /** Kustomize does not say which file an object came from. */
  async #findFilesWithKind(kind: string, target: Target): Promise<TreeFile[]> {
    return this.#scanner.filter(await this.#sides.head.listFiles(target), ({ kinds }) => kinds.includes(kind));
  }

  async #findFirstChangedLine(path: string): Promise<number | undefined> {
    try {
      const [before = [], after] = await Promise.all(
        [this.#sides.base, this.#sides.head].map(async ({ tree }) => {
          const file = tree.getFile(path);
          return file && (await readSavedText(file)).split("\n");
        }),
      );
      const index = after?.findIndex((line, number) => line !== before[number]) ?? -1;
      return index < 0 ? undefined : index + 1;
    } catch (error) {
      return ignoreProblem(error);
    }
  }
}

/** A template is not YAML, so the keys of the path are looked for in order, starting at the object's kind. */
function findLineInTemplate(text: string, kind: string, at: readonly PathSegment[]): number {
  const lines = text.split("\n").map((line) => line.replace(/^[\s-]+/, ""));
  let index = Math.max(
    0,
    lines.findIndex((line) => line.trimEnd() === `kind: ${kind}`),
  );
  for (const key of at.filter((step) => typeof step === "string")) {
    const found = lines.findIndex((line, number) => number >= index && line.startsWith(`${key}:`));
    if (found >= 0) index = found;
  }
  return index + 1;
}
