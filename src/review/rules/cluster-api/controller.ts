import { filterAsync } from "../../../lib/collections.ts";
import {
  getList,
  getObject,
  getString,
  getValue,
  type Json,
  type JsonObject,
  mergeDeep,
  type PathSegment,
} from "../../../lib/json.ts";
import { code } from "../../../lib/text.ts";
import { isSameCluster } from "../../../model/cluster.ts";
import { formatResource, type Resource } from "../../../model/resource.ts";
import type { Target } from "../../../model/target.ts";
import type { RuleContext, TargetResource } from "../rule.ts";

export const TAINT_GATE = "MachineTaintPropagation";
const SERVICE_PATCH = "ShturvalServicePatch";
const PATCH_VALUES = ["spec", "customvalues", "capiControllerManager"];
/** A controller is recognised by how its Deployment's name, or its image's name, ends. */
const CORE = ["capi-controller-manager", "/cluster-api-controller"];
const CONTROL_PLANE = ["capi-kubeadm-control-plane-controller-manager", "/kubeadm-control-plane-controller"];

export type MetadataMap = "labels" | "annotations";

/** What is known of one setting, and where it is changed. */
export interface Setting<Value> {
  value: Value;
  /** The object in git that sets the value, or in which it should be set. */
  holder?: TargetResource & { at: PathSegment[] };
}

/** The settings of Cluster API's controllers, as far as git shows them. */
export interface Controller {
  getSyncPatterns(map: MetadataMap): Setting<string[]>;
  /** The value is undefined where neither git nor the settings give one. */
  getTaintGate(isControlPlane: boolean): Setting<boolean | undefined>;
}

export function formatSyncFlag(map: MetadataMap): string {
  return `--additional-sync-machine-${map}`;
}

export function isServicePatch({ kind, body }: Resource): boolean {
  return kind === SERVICE_PATCH && getString(body, "spec", "shturvalServiceConfigName") === "shturval-capi";
}

export function holdsSettings(resource: Resource): boolean {
  return isServicePatch(resource) || runsController(resource, [...CORE, ...CONTROL_PLANE]);
}

function listContainers({ body }: Resource): Json[] {
  return getList(body, "spec", "template", "spec", "containers");
}

function runsController(resource: Resource, suffixes: readonly string[]): boolean {
  if (resource.kind !== "Deployment") return false;
  const images = listContainers(resource).map((container) => getString(container, "image")?.replace(/[:@][^/]*$/, ""));
  return suffixes.some((suffix) => [resource.name, ...images].some((name) => name?.endsWith(suffix)));
}

/** The values of a flag that takes a comma-separated list and may be repeated, or undefined if it is not given. */
export function parseFlagValues(args: readonly Json[], flag: string): string[] | undefined {
  const given = args.map(String).flatMap((arg, index) => {
    if (arg === flag) return String(args[index + 1] ?? "");
    return arg.startsWith(`${flag}=`) ? arg.slice(flag.length + 1) : [];
  });
  if (given.length === 0) return undefined;
  return given
    .flatMap((list) => list.split(","))
    .map((item) => item.replace(/^"|"$/g, ""))
    .filter(Boolean);
}

/** Undefined if the gate is not set, or is a variable that `clusterctl` or Flux has yet to fill in. */
function readTaintGate(args: readonly Json[]): boolean | undefined {
  const entry = parseFlagValues(args, "--feature-gates")?.findLast((gate) => gate.trim().startsWith(`${TAINT_GATE}=`));
  return entry === undefined || entry.includes("$") ? undefined : /=\s*(true|t|1)\s*$/i.test(entry);
}

/** One source of settings. */
interface SettingsLayer {
  args: Json[];
  gate: boolean | undefined;
  getHolder(key: "extraArgs" | "featureGates"): Setting<unknown>["holder"];
}

function readDeploymentSettings(placed: TargetResource): SettingsLayer {
  const args = listContainers(placed.resource).flatMap((one) => [...getList(one, "command"), ...getList(one, "args")]);
  const at = ["spec", "template", "spec", "containers", 0, "args"];
  return { args, gate: readTaintGate(args), getHolder: () => ({ ...placed, at }) };
}

/** The patches are merged as Helm values are, and a higher `patchOrder` is assumed to win. */
function readPatchSettings(patches: readonly TargetResource[]): SettingsLayer {
  const getOrder = ({ resource }: TargetResource): number => Number(getValue(resource.body, "spec", "patchOrder") ?? 0);
  const getValues = ({ resource }: TargetResource): JsonObject => getObject(resource.body, ...PATCH_VALUES);
  const inOrder = patches.toSorted((a, b) => getOrder(a) - getOrder(b));
  const values = inOrder.map(getValues).reduce(mergeDeep, {});
  const args = getList(values, "extraArgs");
  const gate = getValue(values, "featureGates", TAINT_GATE);
  return {
    args,
    gate: gate === undefined ? readTaintGate(args) : String(gate) === "true",
    getHolder(key) {
      const holder = inOrder.findLast((patch) => getValues(patch)[key] !== undefined) ?? inOrder.at(-1);
      return holder && { ...holder, at: [...PATCH_VALUES, key] };
    },
  };
}

/** The settings of the controllers that act on a target's objects: those in its cluster, or else its environment, or else any in git. */
export async function readControllerSettings(
  target: Target,
  context: RuleContext,
  side: "base" | "head",
): Promise<Controller> {
  const view = context[side];
  const mentioning = await filterAsync(await view.listTargets({ mentioning: "controller" }), async (other) =>
    (await Promise.all([...CORE, ...CONTROL_PLANE].map((suffix) => view.mentions(other, suffix)))).includes(true),
  );
  const everywhere = [
    ...(await view.findObjectsByKind(SERVICE_PATCH)),
    ...(await view.findObjectsByKind("Deployment", mentioning)),
    ...context.affected.flatMap(({ [side]: rendering }) =>
      (rendering?.resources ?? []).flatMap((resource) => (rendering ? { target: rendering.target, resource } : [])),
    ),
  ].filter(({ resource }) => holdsSettings(resource));
  const inCluster = everywhere.filter((other) => isSameCluster(other.target.cluster, target.cluster));
  const inEnvironment = everywhere.filter(
    (other) => target.environment && other.target.environment === target.environment,
  );
  const found = [inCluster, inEnvironment].find(({ length }) => length > 0) ?? everywhere;
  const patches = found.filter(({ resource }) => isServicePatch(resource));
  const readDeployments = (suffixes: readonly string[]): SettingsLayer[] =>
    found.filter(({ resource }) => runsController(resource, suffixes)).map(readDeploymentSettings);
  const core = [...(patches.length > 0 ? [readPatchSettings(patches)] : []), ...readDeployments(CORE)];
  const { syncLabels, syncAnnotations, featureGates } = context.config.clusterApi;
  const resolveTaintGate = (layers: SettingsLayer[]): Setting<boolean | undefined> => {
    const layer = layers.find(({ gate }) => gate !== undefined) ?? layers[0];
    return { value: layer?.gate ?? featureGates[TAINT_GATE], holder: layer?.getHolder("featureGates") };
  };
  return {
    getSyncPatterns(map) {
      const layer = core.find(({ args }) => parseFlagValues(args, formatSyncFlag(map))) ?? core[0];
      const value =
        parseFlagValues(layer?.args ?? [], formatSyncFlag(map)) ?? (map === "labels" ? syncLabels : syncAnnotations);
      return { value, holder: layer?.getHolder("extraArgs") };
    },
    getTaintGate(isControlPlane) {
      const own = isControlPlane ? readDeployments(CONTROL_PLANE) : [];
      return own.length > 0 && resolveTaintGate(own).value !== true ? resolveTaintGate(own) : resolveTaintGate(core);
    },
  };
}

/** Such as "`spec.args` of `Deployment/capi`". */
export function describeHolder({ resource, at }: NonNullable<Setting<unknown>["holder"]>): string {
  return `${code(isServicePatch(resource) ? at.join(".") : "args")} of ${code(formatResource(resource))}`;
}
