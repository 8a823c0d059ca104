import { matchesPattern } from "../../../kubernetes/validation/pattern.ts";
import { filterAsync } from "../../../lib/collections.ts";
import { getList, getObject, getString, type JsonObject } from "../../../lib/json.ts";
import { getClusterKey } from "../../../model/cluster.ts";
import type { Resource } from "../../../model/resource.ts";
import type { Target } from "../../../model/target.ts";
import type { RuleContext } from "../rule.ts";
import { renderTargets } from "./lookups.ts";

const RELOADER = "reloader.stakater.com";
/** The annotations of Wave, fabric8's controller, and operators that copy Reloader under their own domain. */
const OTHER_RELOADER = /\/update-on-(config-)?change$|reloader[\w.-]*\/(auto|search)$|[/-]reload$/;
/** What Go's `ParseBool` reads as true. */
const TRUE = /^(1|t|true)$/i;
const RELOAD_ALL_VALUE = /^[^#\n]{0,200}autoReloadAll["']?\s*[:=]\s*["']?true/m;
const RELOAD_ALL_FLAG = /^--auto-reload-all(=true)?$/;

/** Whether a controller restarts the workload when that ConfigMap or Secret changes. `reloadsAll` is Reloader's `--auto-reload-all`. */
export function isReloaded(workload: Resource, config: Resource, reloadsAll: boolean): boolean {
  const own = getObject(workload.body, "metadata", "annotations");
  const ofPods = getObject(workload.body, "spec", "template", "metadata", "annotations");
  const hasOtherReloader = Object.entries({ ...ofPods, ...own }).some(
    ([key, value]) => !key.includes(RELOADER) && OTHER_RELOADER.test(key) && String(value) !== "false",
  );
  return hasOtherReloader || isCoveredByReloader(own, ofPods, config, reloadsAll);
}

function isCoveredByReloader(own: JsonObject, ofPods: JsonObject, config: Resource, reloadsAll: boolean): boolean {
  const kind = config.kind.toLowerCase();
  const isMarked = (name: string): boolean =>
    getString(config.body, "metadata", "annotations", `${RELOADER}/${name}`) === "true";
  const splitNames = (list = ""): string[] => list.split(",").map((name) => name.trim());
  if (isMarked("ignore") || splitNames(getString(own, `${kind}s.exclude.${RELOADER}/reload`)).includes(config.name))
    return false;
  const keys = [`${RELOADER}/auto`, `${kind}.${RELOADER}/auto`, `${kind}.${RELOADER}/reload`, `${RELOADER}/search`];
  // Reloader reads the pod template's annotations only if the workload has none of these.
  const annotations = keys.some((key) => Object.hasOwn(own, key)) ? own : ofPods;
  const [auto = "", autoForKind = "", named, search] = keys.map((key) => getString(annotations, key));
  return (
    TRUE.test(auto) ||
    TRUE.test(autoForKind) ||
    (reloadsAll && !auto && !autoForKind) ||
    splitNames(named).some((pattern) => matchesPattern(`^${pattern}$`, config.name)) ||
    (search === "true" && isMarked("match"))
  );
}

/** The keys of the clusters in which Reloader restarts workloads that have no annotation. */
export async function findClustersReloadingAll(context: RuleContext): Promise<Set<string>> {
  const { head } = context;
  // Reloader's chart may be out of reach, so its value is read as well as the flag that the value turns into.
  const byValue = await filterAsync(
    await head.listTargets({ mentioning: "autoReloadAll" }),
    async (target) => hasReloadAllParameter(target) || head.mentions(target, RELOAD_ALL_VALUE),
  );
  const objects = await renderTargets(context, { mentioning: "--auto-reload-all" }, (target) =>
    head.mentions(target, "--auto-reload-all"),
  );
  const byFlag = objects.filter(({ resource }) =>
    getList(resource.body, "spec", "template", "spec", "containers")
      .flatMap((container) => getList(container, "args"))
      .some((argument) => RELOAD_ALL_FLAG.test(String(argument))),
  );
  return new Set([...byValue, ...byFlag.map(({ target }) => target)].map(({ cluster }) => getClusterKey(cluster)));
}

function hasReloadAllParameter({ sources }: Target): boolean {
  return sources
    .flatMap((source) => (source.type === "helm" ? (source.parameters ?? []) : []))
    .some((parameter) => "text" in parameter && RELOAD_ALL_VALUE.test(parameter.text));
}
