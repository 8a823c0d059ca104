import { flatMapAsync } from "../../../lib/collections.ts";
import type { PathSegment } from "../../../lib/json.ts";
import { formatResource, getIdentity, type Resource } from "../../../model/resource.ts";
import type { Check, Comparison, FindingDraft, RuleContext, TargetResource } from "../rule.ts";
import { addSuggestion, type LineEdit } from "../suggestion.ts";
import { type Controller, holdsSettings, readControllerSettings, type Setting } from "./controller.ts";
import { listMachineGroups, MACHINE_KINDS } from "./machines.ts";

export interface MachineFault extends Pick<FindingDraft, "headline" | "message" | "fix" | "severity"> {
  /** Equal at base and head for the same fault. */
  id: string;
  at: PathSegment[];
  /** The controller setting that the fault depends on. */
  setting?: Setting<unknown>;
  edit?: LineEdit;
}

/** Looking the controller up may render other targets, so it is asked for only where it decides something. */
export type FaultFinder = (resource: Resource, controller: () => Promise<Controller>) => Promise<MachineFault[]>;

/** Reports the faults that are new in edited machines, and in all machines if the controller's settings are edited. */
export function createMachineCheck(findFaults: FaultFinder): Check {
  return async (comparison, context) => {
    const settingsChange = context.once(findSettingsChange);
    const edited = new Set(comparison.changes.map(({ resource }) => getIdentity(resource)));
    const own = listMachines(comparison).filter(({ head }) => settingsChange || edited.has(getIdentity(head.resource)));
    const others = comparison === settingsChange ? await listUnaffectedMachines(context) : [];
    return flatMapAsync([...own, ...others], async ({ base, head }) => {
      const findFaultsOnSide = ({ target, resource }: TargetResource, side: "base" | "head"): Promise<MachineFault[]> =>
        findFaults(resource, () => readControllerSettings(target, context, side));
      const faults = await findFaultsOnSide(head, "head");
      const known = base && faults.length > 0 ? (await findFaultsOnSide(base, "base")).map(({ id }) => id) : [];
      const isEdited = head.target === comparison.target && edited.has(getIdentity(head.resource));
      return Promise.all(
        faults
          .filter(({ id }) => !known.includes(id))
          .map(async ({ id: _id, at, setting, edit, ...draft }) => {
            // If the machine is not edited, the edit to the controller's setting caused the fault.
            const holder = isEdited ? undefined : setting?.holder;
            const { target, resource, at: field } = holder ?? { ...head, at };
            const position = await addSuggestion(await context.locate(target, resource, field), context, edit);
            return { ...draft, ...position, resource: formatResource(head.resource) };
          }),
      );
    });
  };
}

function findSettingsChange({ affected }: RuleContext): Comparison | undefined {
  return affected.find(({ changes }) => changes.some(({ resource }) => holdsSettings(resource)));
}

interface MachinePair {
  base: TargetResource | undefined;
  head: TargetResource;
}

function listMachines({ base, head, target }: Comparison): MachinePair[] {
  return (head?.resources ?? [])
    .filter((resource) => listMachineGroups(resource).length > 0)
    .map((resource) => {
      const old = base?.resources.find((other) => getIdentity(other) === getIdentity(resource));
      return { base: base && old && { target: base.target, resource: old }, head: { target, resource } };
    });
}

async function listUnaffectedMachines({ affected, head }: RuleContext): Promise<MachinePair[]> {
  const targets = await head.listTargets({ kinds: MACHINE_KINDS });
  const untouched = targets.filter((target) => !affected.some((comparison) => comparison.target === target));
  const found = await flatMapAsync(MACHINE_KINDS, (kind) => head.findObjectsByKind(kind, untouched));
  return found.map((placed) => ({ base: placed, head: placed }));
}
