import { filterAsync, getOrCreate, groupBy, once } from "../../../../lib/collections.ts";
import { digest } from "../../../../lib/digest.ts";
import { getProblem, ignoreProblem, type Problem } from "../../../../lib/errors.ts";
import {
  formatCanonical,
  getList,
  getObject,
  getString,
  getValue,
  type Json,
  type JsonObject,
} from "../../../../lib/json.ts";
import { basename } from "../../../../lib/paths.ts";
import { code, shorten } from "../../../../lib/text.ts";
import { getEditablePath, type TreeFile } from "../../../../model/files.ts";
import { getApiGroup, type Resource } from "../../../../model/resource.ts";
import type { ComputedSource, Source } from "../../../../model/target.ts";
import { KUSTOMIZATION_FILES } from "../../../render/kustomize/closure.ts";
import { USUAL_POLICY } from "../../apply-policy.ts";
import type { DeclarationContext, Deployer } from "../../deployer.ts";
import { createApplications } from "./applications.ts";
import { generate, listGeneratorKinds } from "./generators.ts";
import { createGoEngine } from "./go-engine.ts";
import { findKnownClusters } from "./known-clusters.ts";
import { checkSetCount } from "./parameters.ts";
import { findPossibleInputs, type PossibleInputs } from "./reach.ts";
import { flatEngine } from "./templating.ts";

const OBJECT_NAME = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

/**
 * Turns each ApplicationSet into a target that renders to the generated Applications. Those then become targets like
 * any others.
 */
export const applicationSets: Deployer = {
  kinds: ["ApplicationSet"],
  declares: ({ apiVersion, kind }) => kind === "ApplicationSet" && getApiGroup(apiVersion) === "argoproj.io",
  async declare(set, context) {
    const sync = getString(set.body, "spec", "syncPolicy", "applicationsSync");
    return {
      name: set.name,
      deployer: "argocd",
      cluster: context.parent.cluster,
      namespace: set.namespace,
      policy: {
        ...USUAL_POLICY.argocd,
        prunes: sync !== "create-only" && sync !== "create-update",
        syncsOnMerge: true,
        selfHeals: sync !== "create-only",
        // An ApplicationSet owns its Applications, so Kubernetes deletes them with it.
        cascades: true,
        appliesWithoutAnnotation: true,
        exceptions: [],
      },
      sources: await expandGenerators(set, context),
    };
  },
};

/**
 * One source with the generated Applications, then an unrenderable source for each generator that was not fully
 * expanded.
 */
async function expandGenerators(set: Resource, context: DeclarationContext): Promise<Source[]> {
  const { generators, ...spec } = getObject(set.body, "spec");
  /** Stands for the generator at `index`, or else for all of them. */
  const createUnrenderable = async (problem: Problem, index?: number): Promise<Source> => {
    const digests = context.parseCache.getOrDerive(set.body, digestParts);
    const select = <Item>(all: readonly Item[]): readonly Item[] =>
      index === undefined ? all : all.slice(index, index + 1);
    const key = digest(select(digests.generators), digests.rest);
    // Overlays repeat a set, and a set is declared again in each round.
    const { folders, files } = await getOrCreate(context.once(createInputsCache), key, () =>
      findPossibleInputs(select(listGenerators(set.body)), getObject(spec, "template"), context),
    );
    const settings = digest(
      key,
      folders,
      files.map(({ path }) => path),
    );
    return { type: "unrenderable", problem, settings, files };
  };
  if (!Array.isArray(generators) || getValue(spec, "template", "spec") === undefined) {
    const message = "An ApplicationSet needs a list under `spec.generators`, and `spec.template.spec`.";
    const problem: Problem = { kind: "broken", message, fix: "Check their indentation.", declaredAt: ["spec"] };
    return [await createUnrenderable(problem)];
  }
  const goTemplate = spec.goTemplate === true;
  const missingKey = getList(spec, "goTemplateOptions").findLast((option) => String(option).startsWith("missingkey="));
  const engine = goTemplate ? createGoEngine(context, missingKey === "missingkey=error") : flatEngine;
  const findClusters = once(() => findKnownClusters(context, set.namespace));
  const applications: JsonObject[] = [];
  const files = new Set<TreeFile>();
  const unseen: Source[] = [];
  for (const [index, entry] of generators.entries()) {
    const unexpanded: Problem[] = [];
    let declaredAt = ["spec", "generators", index];
    try {
      for (const kind of listGeneratorKinds(entry)) {
        const [sets = []] = await generate(kind, [entry], {
          context,
          spec: getObject(set.body, "spec"),
          findClusters,
          goTemplate,
          engine,
          files,
          unexpanded,
        });
        checkSetCount(applications.length + sets.length);
        declaredAt = ["spec", "template"];
        applications.push(...(await createApplications(set, getObject(entry, kind, "template"), sets, engine)));
      }
    } catch (error) {
      const problem = { declaredAt, ...getProblem(error) };
      // The controller changes no Application while any generator fails.
      if (problem.kind === "broken") return [await createUnrenderable(problem)];
      unexpanded.unshift(problem);
    }
    const [reason] = unexpanded;
    if (reason) {
      const key = digest(context.parseCache.getOrDerive(set.body, digestParts).generators[index], reason.message);
      unseen.push(await createUnrenderable({ ...reason, scope: { unseen: "any-object", key } }, index));
    }
  }
  const claimed = await filterAsync([...files], (file) => onlyLooksLikeManifest(file, context));
  return [{ ...createGeneratedSource(applications, set.file, claimed), parameterFiles: [...files] }, ...unseen];
}

function listGenerators(body: JsonObject): Json[] {
  return [getValue(body, "spec", "generators") ?? null].flat();
}

function digestParts(body: JsonObject): { generators: string[]; rest: string } {
  const { generators: _, ...rest } = getObject(body, "spec");
  const digestValue = (value: Json): string => digest(formatCanonical(value));
  return { generators: listGenerators(body).map(digestValue), rest: digestValue(rest) };
}

function createInputsCache(): Map<string, Promise<PossibleInputs>> {
  return new Map();
}

function createGeneratedSource(
  applications: readonly JsonObject[],
  file: TreeFile | undefined,
  files: TreeFile[],
): ComputedSource {
  const named = [...groupBy(applications, (body) => String(getValue(body, "metadata", "name") ?? ""))];
  const problems = named.flatMap(([name, { length }]): Problem[] => {
    const fault = findNameFault(name, length);
    const fix = "Give each parameter set a name of its own, in lower-case letters, digits, dashes and dots.";
    const declaredAt = ["spec", "template", "metadata", "name"];
    return fault
      ? [{ kind: "broken", message: fault, fix, declaredAt, scope: { unseen: "any-object", key: fault } }]
      : [];
  });
  const bodies = named.flatMap(([name, [first]]) => (OBJECT_NAME.test(name) ? [first] : []));
  return {
    type: "computed",
    settings: digest(applications.map(formatCanonical).sort()),
    files,
    kinds: ["Application"],
    render: async () => ({
      objects: bodies.map((body) => ({ body, file, fromCrds: false })),
      problems: problems.slice(0, 1),
    }),
  };
}

function findNameFault(name: string, uses: number): string | undefined {
  if (!OBJECT_NAME.test(name)) return `${code(shorten(name, 100))} is not a valid name for an Application.`;
  return uses > 1 ? `${uses} Applications are named ${code(name)}.` : undefined;
}

/**
 * A generator's parameter file with a `kind` key would be taken for a loose manifest, so the ApplicationSet claims it.
 * It must not claim a real object, chart or kustomization: reading one does not deploy it, and a claim would hide it
 * from the review.
 */
async function onlyLooksLikeManifest(file: TreeFile, { scanner, reader }: DeclarationContext): Promise<boolean> {
  if (!getEditablePath(file) || ["Chart.yaml", ...KUSTOMIZATION_FILES].includes(basename(file.path))) return false;
  if (!(await scanner.getHints(file)).manifest) return false;
  const documents = await reader.readDocuments(file).catch(ignoreProblem);
  return (
    documents?.every((document) => !getValue(document, "metadata", "name") && !getValue(document, "items")) ?? false
  );
}
