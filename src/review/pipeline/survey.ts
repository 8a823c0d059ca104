import { flatMapAsync, unique } from "../../lib/collections.ts";
import { isMinor, type Problem } from "../../lib/errors.ts";
import { dirname } from "../../lib/paths.ts";
import { getEditablePath } from "../../model/files.ts";
import type { Target } from "../../model/target.ts";
import { listTargetSecrets, Masker } from "../diff/mask.ts";
import { DECLARING_KINDS } from "../discovery/deployers.ts";
import { findKustomizationFile } from "../render/kustomize/closure.ts";
import type { RenderTools } from "../render/tools.ts";
import { withDiscoveredTargets } from "./discovered-targets.ts";
import type { InspectInput } from "./inspect.ts";
import type { RevisionRenderer } from "./revision-renderer.ts";

/** What discovery alone shows of one revision. */
export interface Survey {
  /** The targets that an object or a helmfile asks for. */
  declared: Target[];
  /** The paths from which the declared targets are reached. */
  roots: string[];
  /** The files that the declared targets and their roots read. */
  reachedFiles: string[];
  /** The guessed targets that declare nothing, and their paths. */
  undeclared: { target: Target; paths: string[] }[];
  /** Why a declared target or a root cannot be seen whole. Credentials are masked. */
  blindSpots: BlindSpot[];
}

export interface BlindSpot {
  target: string;
  message: string;
  fix: string | undefined;
  isBroken: boolean;
  /** Whether whole objects are unseen, which may declare targets or be those of a guessed one. */
  hidesObjects: boolean;
}

/** Surveys a repository for `leadline init`. It renders only what discovery needs. */
export function surveyRepository(input: InspectInput, tools: RenderTools): Promise<Survey> {
  return withDiscoveredTargets(input, tools, async ({ sides, pairs }) => {
    const targets = unique(pairs.map(({ head }) => head));
    const declared = targets.filter(({ parent, guess }) => parent || !guess);
    const roots = unique(declared.map(findRoot));
    const rootIds = new Set(roots.map(({ id }) => id));
    const reached = unique([...roots, ...declared]);
    const files = await flatMapAsync(reached, async (target) => [
      ...(await sides.head.listFiles(target)),
      ...(target.declaredBy ?? []),
    ]);
    const reachedFiles = unique(files.map(getEditablePath));
    return {
      declared,
      roots: unique(roots.flatMap((root) => listOwnPaths(root, input))).sort(),
      reachedFiles,
      undeclared: targets
        .filter((target) => target.guess && !target.parent && !rootIds.has(target.id))
        .map((target) => ({ target, paths: listOwnPaths(target, input) })),
      blindSpots: await flatMapAsync(reached, (target) => listBlindSpots(target, sides.head, reachedFiles)),
    };
  });
}

function findRoot(target: Target): Target {
  return target.parent ? findRoot(target.parent) : target;
}

/** The entries of `roots` that would keep a target which has no parent. */
function listOwnPaths({ guess, sources, entryPoint }: Target, { head: tree }: InspectInput): string[] {
  if (!guess) return unique([entryPoint]);
  return sources.flatMap((source) => {
    if (source.type === "kustomize") return source.folder.path || ".";
    if (source.type === "helm") return "path" in source.chart ? source.chart.path || "." : [];
    // A folder also covers the manifests that are added later, unless a kustomization there decides what it holds.
    const widen = (path: string): string =>
      dirname(path) === "" || findKustomizationFile({ tree, path: dirname(path) }) ? path : dirname(path);
    return unique(unique([...source.files.values()].map(getEditablePath)).map(widen));
  });
}

async function listBlindSpots(target: Target, side: RevisionRenderer, paths: readonly string[]): Promise<BlindSpot[]> {
  const wasRendered = await side.mayRender(target, DECLARING_KINDS);
  const rendering = wasRendered ? (await side.renderDefault(target)).rendering : undefined;
  const problems: readonly Problem[] =
    rendering?.problems ??
    target.sources.flatMap((source) =>
      source.type === "unrenderable" ? source.problem : (source.missingInputs ?? []),
    );
  const serious = problems.filter((problem) => !isMinor(problem));
  if (serious.length === 0) return [];
  const hasFailed =
    rendering?.problems.some(({ fatal }) => fatal) ?? target.sources.some(({ type }) => type === "unrenderable");
  const masker = new Masker(rendering?.resources ?? [], listTargetSecrets(target), [target.name, ...paths]);
  return serious.map(({ kind, scope, message, fix }) => ({
    target: target.name,
    message: masker.maskText(message),
    fix: fix && masker.maskText(fix),
    isBroken: kind === "broken",
    hidesObjects: hasFailed || scope?.unseen === "any-object" || scope?.unseen === "subchart",
  }));
}
