import { mapAsync, unique } from "../../lib/collections.ts";
import { formatResource } from "../../model/resource.ts";
import type { Target } from "../../model/target.ts";
import { compareEnvironments, type EnvironmentObjects } from "../diff/environments.ts";
import type { Difference } from "../diff/fields.ts";
import { listTargetSecrets, Masker } from "../diff/mask.ts";
import { isNoise } from "../diff/noise.ts";
import { isUserNoise } from "../diff/user-noise.ts";
import type { RenderTools } from "../render/tools.ts";
import { isSerious } from "../rules/comparison.ts";
import { withDiscoveredTargets } from "./discovered-targets.ts";
import type { InspectInput } from "./inspect.ts";
import { createPinContext } from "./pin-context.ts";
import type { RevisionRenderer } from "./revision-renderer.ts";

/** One service in one environment. */
export interface ComparedSide {
  environment: string;
  targetIds: readonly string[];
}

/** How two environments differ, with credentials masked. */
export interface Drift {
  objects: { resource: string; onlyIn: string | undefined; fields: Difference[] }[];
  /** The targets that were not rendered in full, each with the cause. */
  unrendered: { target: string; cause: string }[];
  /** Of several targets that deploy the same objects to one environment, only the first is compared. */
  skipped: string[];
}

/** Renders a service in two environments, and compares the objects. */
export function findDrift(
  input: InspectInput,
  tools: RenderTools,
  compared: [ComparedSide, ComparedSide],
): Promise<Drift> {
  return withDiscoveredTargets(input, tools, async (discovered) => {
    const { sides } = discovered;
    const { targets: all } = await createPinContext(discovered);
    const renderSide = (side: ComparedSide): ReturnType<typeof renderEnvironment> =>
      renderEnvironment(
        side.environment,
        all.filter(({ id }) => side.targetIds.includes(id)),
        sides.head,
      );
    const [from, to] = await Promise.all([renderSide(compared[0]), renderSide(compared[1])]);
    // Where a chart is out of reach on either side, the declarations still show how the two are set up.
    const isPartial = from.unrendered.length + to.unrendered.length > 0;
    const addDeclarations = ({ names, resources, targets }: typeof from): EnvironmentObjects => ({
      names,
      resources: [...resources, ...(isPartial ? unique(targets.map(({ declaration }) => declaration)) : [])],
    });
    const [before, after] = [addDeclarations(from), addDeclarations(to)];
    const masker = new Masker([...before.resources, ...after.resources], all.flatMap(listTargetSecrets), [
      ...all.map(({ name }) => name),
      ...input.head.listFiles().map(({ path }) => path),
    ]);
    const objects = compareEnvironments(before, after).flatMap((change) => {
      const { action, resource } = change;
      const fields = change.fields
        .filter(({ at }) => !isNoise(resource.kind, at) && !isUserNoise(input.config.noise, resource, at))
        .map((field) => masker.maskField(field, change));
      const onlyIn = action === "changed" ? undefined : compared[Number(action === "added")]?.environment;
      return onlyIn || fields.length > 0
        ? [{ resource: masker.maskName(formatResource(resource)), onlyIn, fields }]
        : [];
    });
    return {
      objects,
      unrendered: [...from.unrendered, ...to.unrendered].map(({ target, cause }) => ({
        target,
        cause: masker.maskText(cause),
      })),
      skipped: [...from.skipped, ...to.skipped],
    };
  });
}

async function renderEnvironment(
  environment: string,
  candidates: readonly Target[],
  revision: RevisionRenderer,
): Promise<EnvironmentObjects & Pick<Drift, "unrendered" | "skipped"> & { targets: Target[] }> {
  const targets = candidates.filter(
    (target) => target === candidates.find(({ declaration }) => declaration?.kind === target.declaration?.kind),
  );
  const renderings = await mapAsync(targets, async (target) => (await revision.renderDefault(target)).rendering);
  const resources = renderings.flatMap((rendering) => rendering.resources);
  const release = targets.flatMap(({ sources }) => sources).find((source) => source.type === "helm")?.release;
  return {
    targets,
    resources,
    names: [release ?? "", environment, resources.find(({ namespace }) => namespace)?.namespace ?? ""],
    unrendered: renderings.flatMap(({ target, problems }) =>
      problems
        .filter(isSerious)
        .slice(0, 1)
        .map(({ message }) => ({ target: target.name, cause: message })),
    ),
    skipped: candidates.filter((target) => !targets.includes(target)).map(({ id }) => id),
  };
}
