import { createYamlFile } from "../../../git/snapshot.ts";
import { mapAsync } from "../../../lib/collections.ts";
import { digest } from "../../../lib/digest.ts";
import { getProblem, type Problem, ProblemError, type UncheckedPart } from "../../../lib/errors.ts";
import type { JsonObject } from "../../../lib/json.ts";
import type { KustomizeSource } from "../../../model/target.ts";
import type { RenderServices } from "../services.ts";
import { buildKustomization } from "./build.ts";
import { listEditedLayers, readLayers } from "./layers.ts";
import type { LaidOutFiles, PlacedOmission } from "./layout.ts";
import { findOutwardEdits } from "./outward-edits.ts";

const MISSING_OBJECT =
  /no matches for|failed to find unique target|no resource matches|nothing selected by|cannot be mapped to a field|cannot merge or replace|does not match a config/;
const MISSING_FIELD =
  /unable to find field|field specified in var|is missing for replacement|missing (path|key|value)|operation does not apply|testing value|Unable to remove nonexistent/i;

const CONSEQUENCES = {
  adds: "The rest is built without it.",
  edits: "The rest is built without it, though it may alter any object.",
  validates: "The objects are not validated by it.",
} as const;

/** Builds a kustomization that has parts left out, and reports each of them. Throws a `ProblemError`. */
export async function buildWithOmissions(
  source: KustomizeSource,
  laidOut: LaidOutFiles,
  services: Pick<RenderServices, "reader" | "toolRunner" | "parser">,
): Promise<{ built: JsonObject[]; problems: Problem[] }> {
  const { files } = laidOut;
  const layers = await readLayers(laidOut.entry, files, services.reader);
  const reaching = layers
    .map((layer) => ({ layer, edited: listEditedLayers(layer, layers) }))
    .map((item) => ({
      ...item,
      reached: laidOut.omitted.filter((part) => item.edited.some(({ path }) => path === part.kustomization)),
    }))
    .filter(({ reached }) => reached.length > 0);
  const edits = await mapAsync(reaching, async ({ layer, edited, reached }) => ({
    path: layer.path,
    reached,
    ...(await findOutwardEdits(layer, edited, files, services.reader)),
  }));
  const altersObjects = laidOut.omitted.some(({ effect }) => effect === "edits");
  const mayStemFromOmission = ({ kind, message, file = "" }: Problem): boolean => {
    const isInWholeLayer = layers.some(({ path }) => path === file) && !edits.some(({ path }) => path === file);
    if (kind !== "broken" || isInWholeLayer) return false;
    return MISSING_OBJECT.test(message) || (altersObjects && MISSING_FIELD.test(message));
  };

  let isPruned = false;
  // The edits are first tried as written, since only Kustomize knows for sure which objects they match.
  const built = await buildKustomization(source, laidOut, services)
    .catch((error) => {
      if (!mayStemFromOmission(getProblem(error))) throw error;
      isPruned = true;
      const pruned = new Map(files);
      for (const { path, fields } of edits)
        pruned.set(path, createYamlFile(path, fields, { label: "the build", fetch: [] }));
      return buildKustomization(source, { ...laidOut, files: pruned }, services);
    })
    .catch((error) => {
      const failure = getProblem(error);
      const [first] = laidOut.omitted;
      if (!first || !mayStemFromOmission(failure)) throw error;
      const message = `${first.problem.message} The rest does not build without it. ${failure.message}`;
      throw new ProblemError({ ...first.problem, message });
    });

  const describe = (part: PlacedOmission): UncheckedPart => {
    const { name, key, effect, kinds, problem } = part;
    const message = `${problem.message} ${CONSEQUENCES[effect]}`;
    if (effect === "validates") return { ...problem, message, scope: { unseen: "detail", key } };
    const own = edits.filter(({ reached }) => reached.includes(part));
    // Every object is an input of a part that edits objects.
    const inputs = effect === "edits" ? built : own.flatMap(({ settings }) => settings);
    return {
      ...problem,
      message,
      scope: { unseen: "part", name, key: digest(name, key, inputs), kinds: effect === "adds" ? kinds : [] },
      mayAlter: effect === "edits" || (isPruned && own.some(({ lacksValues }) => lacksValues)) ? "all" : undefined,
    };
  };
  return { built, problems: laidOut.omitted.map(describe) };
}
