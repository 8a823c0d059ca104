import { findSecurityFaults } from "../../../kubernetes/pod-admission/pod-security.ts";
import { fingerprintDemands, LIMITING_KINDS } from "../../../kubernetes/pod-admission/resource-limits.ts";
import { findPodTemplate, WORKLOAD_KINDS } from "../../../kubernetes/pod-template.ts";
import { flatMapAsync, groupBy } from "../../../lib/collections.ts";
import {
  formatJson,
  getList,
  getObject,
  getValue,
  isObject,
  isSameValue,
  type JsonObject,
  type PathSegment,
} from "../../../lib/json.ts";
import { isSameCluster } from "../../../model/cluster.ts";
import { listHookEvents } from "../../../model/policy.ts";
import { getIdentity } from "../../../model/resource.ts";
import type { ClusterComparison } from "../cluster/compare-clusters.ts";
import { isNamespace } from "../namespaces/creators.ts";
import type { Comparison, RuleContext, TargetResource } from "../rule.ts";
import { findAtBase } from "../workloads/lookups.ts";
import { type Enforcement, readManagedEnforcement, readRenderedEnforcement } from "./namespace-limits.ts";

/** The two steps of admission: Pod Security, and LimitRanges with quotas. */
const STEPS = ["security", "resources"] as const;

type AdmissionStep = (typeof STEPS)[number];

/** A workload whose pods one step of admission may newly refuse. */
export interface PodSuspect {
  workload: TargetResource;
  namespace: string;
  step: AdmissionStep;
  /** The pod template, and its path in the workload. */
  pod: JsonObject;
  at: PathSegment[];
  /** Undefined where the workload is new, or started no pods at base. */
  oldPod: JsonObject | undefined;
  /** The affected target that edits the workload, or else the namespace. */
  comparison: Comparison;
}

interface NamespaceEdit {
  namespace: string;
  step: AdmissionStep;
  comparison: Comparison;
}

/** Between them, these two minor versions refuse all that any version since 1.19 does. */
const STRICT_MINORS = [24, 34];

/**
 * The workloads that the change edits where admission looks, and all those of a namespace whose level or limits it
 * edits. An image bump gives none, so it renders no neighbour.
 */
export async function findPodSuspects(cluster: ClusterComparison, context: RuleContext): Promise<PodSuspect[]> {
  const readSuspect = (workload: TargetResource, step: AdmissionStep, comparison: Comparison): PodSuspect[] => {
    const { namespace } = workload.resource;
    const started = findStartedPod(workload);
    if (!started || !namespace || namespace.includes("${")) return [];
    const old = findAtBase(workload, cluster, context);
    return [{ workload, namespace, step, ...started, oldPod: old && findStartedPod(old)?.pod, comparison }];
  };
  const edited = cluster.changes.flatMap(({ comparison, change: { after } }) =>
    after
      ? STEPS.flatMap((step) => readSuspect({ target: comparison.target, resource: after }, step, comparison)).filter(
          isEditedForStep,
        )
      : [],
  );
  const governed = await flatMapAsync(listNamespaceEdits(cluster), async ({ namespace, step, comparison }) => {
    const { objects } = await cluster.head.find({ kinds: WORKLOAD_KINDS, namespace });
    return objects.flatMap((workload) => readSuspect(workload, step, comparison));
  });
  const getKey = ({ workload, step }: PodSuspect): string => `${getIdentity(workload.resource)} ${step}`;
  return [...groupBy([...edited, ...governed], getKey).values()].map(([first]) => first);
}

/** Undefined for what starts no pod: another kind, a workload that is scaled to zero or suspended, or a Helm test. */
function findStartedPod({
  target,
  resource: { kind, body },
}: TargetResource): Pick<PodSuspect, "pod" | "at"> | undefined {
  const template = findPodTemplate(kind, body);
  if (!template || getValue(body, "spec", "replicas") === 0 || getValue(body, "spec", "suspend") === true)
    return undefined;
  const events = listHookEvents(target.policy, body);
  const isTest = events.length > 0 && events.every((event) => event.startsWith("test"));
  return isTest ? undefined : { pod: getObject(body, ...template.at), at: template.at };
}

function isEditedForStep({ step, pod, oldPod }: PodSuspect): boolean {
  if (!oldPod) return true;
  if (step !== "security") return fingerprintDemands(pod) !== fingerprintDemands(oldPod);
  const isSame = isSameValue(dropUnjudgedFields(pod), dropUnjudgedFields(oldPod));
  return !isSame && fingerprintPrivileges(pod) !== fingerprintPrivileges(oldPod);
}

/** The pod without the fields that most changes edit, and that no level of Pod Security looks at. */
function dropUnjudgedFields(pod: JsonObject): JsonObject {
  const containers = getList(pod, "spec", "containers").map((container) =>
    isObject(container) ? { ...container, image: null, resources: null, env: null } : container,
  );
  return { ...pod, spec: { ...getObject(pod, "spec"), containers } };
}

/** All that any level could hold against a pod. */
function fingerprintPrivileges(pod: JsonObject): string {
  const strictest = { level: "restricted", pinnedMinor: undefined } as const;
  return formatJson(STRICT_MINORS.map((minor) => findSecurityFaults(pod, strictest, minor)));
}

function listNamespaceEdits({ id, changes, comparisons }: ClusterComparison): NamespaceEdit[] {
  const mayTighten = (old: Enforcement | undefined, current: Enforcement | undefined): boolean =>
    current !== undefined &&
    current.policy.level !== "privileged" &&
    formatJson(current.policy) !== formatJson(old?.policy ?? null);
  const rendered = changes.flatMap(({ comparison, change: { resource, before, after } }): NamespaceEdit[] => {
    if (isNamespace(resource)) {
      const [old, current] = [before, after].map(
        (side) => side && readRenderedEnforcement({ target: comparison.target, resource: side }),
      );
      return mayTighten(old, current) ? [{ namespace: resource.name, step: "security", comparison }] : [];
    }
    const { kind, namespace } = resource;
    const isEdited = LIMITING_KINDS.includes(kind) && !isSameValue(before?.body.spec, after?.body.spec);
    return isEdited && namespace ? [{ namespace, step: "resources", comparison }] : [];
  });
  const managed = comparisons.flatMap((comparison): NamespaceEdit[] => {
    const { base, head, target } = comparison;
    if (!head || !target.namespace || !isSameCluster(target.cluster, id)) return [];
    const old = base?.target.namespace === target.namespace ? readManagedEnforcement(base.target) : undefined;
    return mayTighten(old, readManagedEnforcement(target))
      ? [{ namespace: target.namespace, step: "security", comparison }]
      : [];
  });
  return [...rendered, ...managed];
}
