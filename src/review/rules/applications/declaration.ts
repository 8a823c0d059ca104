import type { Position } from "../../../lib/errors.ts";
import type { PathSegment } from "../../../lib/json.ts";
import { getApiGroup, getIdentity, type Resource } from "../../../model/resource.ts";
import type { Target } from "../../../model/target.ts";
import { getPositionOrCause } from "../position.ts";
import type { Comparison, RevisionView, RuleContext } from "../rule.ts";
import { addSuggestion, type LineEdit } from "../suggestion.ts";

export function isArgoKind(kind: string, resource: Resource | undefined): boolean {
  return resource?.kind === kind && getApiGroup(resource.apiVersion) === "argoproj.io";
}

/** The targets that Argo CD Applications declare. */
export async function listApplications(side: RevisionView): Promise<Target[]> {
  const targets = await side.listTargets({ isNear: ({ deployer }) => deployer === "argocd" });
  return targets.filter(({ application }) => application);
}

/** The target that an object declares, when `parent` renders that object. */
export function findDeclaredTarget(
  declaration: Resource,
  parent: Target | undefined,
  side: RevisionView,
): Target | undefined {
  return side.listedTargets.find(
    (target) =>
      target.declaration?.name === declaration.name &&
      target.parent?.id === parent?.id &&
      getIdentity(target.declaration) === getIdentity(declaration),
  );
}

/** The line of a field in the object that declares the target. */
export async function locateInDeclaration(
  comparison: Comparison,
  context: RuleContext,
  at: readonly PathSegment[],
  edit?: LineEdit,
): Promise<Position> {
  const { parent, declaration } = comparison.target;
  const position = parent && declaration ? await context.locate(parent, declaration, at) : {};
  return getPositionOrCause(await addSuggestion(position, context, edit), comparison, context);
}
