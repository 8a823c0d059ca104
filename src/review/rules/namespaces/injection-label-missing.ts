import { flatMapAsync } from "../../../lib/collections.ts";
import { getObject, getString, type JsonObject, type PathSegment } from "../../../lib/json.ts";
import { code } from "../../../lib/text.ts";
import { formatResource, type Resource } from "../../../model/resource.ts";
import type { Target } from "../../../model/target.ts";
import type { Rendering, Rule, RuleContext, TargetResource } from "../rule.ts";
import { addSuggestion, createValueEdit, type LineEdit } from "../suggestion.ts";
import { findNamespaceCreators, isNamespace, isUsedByOthers } from "./creators.ts";
import {
  disablesInjection,
  enablesInjection,
  findMisspeltLabel,
  INJECTION,
  inheritsInjection,
  isWorkload,
} from "./istio.ts";

/** One place where a target gives a namespace its labels: a Namespace object, or its own declaration. */
interface NamespaceLabels extends TargetResource {
  namespace: string;
  labels: JsonObject;
  at: PathSegment[];
}

interface InjectionFault {
  where: NamespaceLabels;
  at?: PathSegment[];
  /** The namespace whose pods get no sidecar. */
  namespace: string;
  /** A namespace that looks unused. There is no fault if another target deploys into it. */
  unused?: string;
  message: string;
  fix: string;
  edit?: LineEdit;
}

const ENABLED = code(`${INJECTION}: enabled`);

export const injectionLabelMissing: Rule = {
  id: "injection-label-missing",
  severity: "warning",
  explanation:
    "Istio's injection label is removed from a namespace, is misspelt, is written as an annotation, sits in a " +
    "`managedNamespaceMetadata` that Argo CD ignores, or is on another namespace than the one that the workloads land in. " +
    "Running pods keep their sidecars, and new ones start without.",
  fix: `Label the workloads' namespace ${ENABLED} or \`istio.io/rev: REVISION\`. To leave the mesh on purpose, write \`istio-injection: disabled\`.`,
  async check({ base, head, target }, context) {
    if (!head) return [];
    const known = new Set((base ? await findFaults(base, context) : []).map(({ message }) => message));
    const faults = await findFaults(head, context);
    const lost = (base ? findRemovedLabels(base, head) : []).filter(
      ({ namespace }) => !faults.some((fault) => fault.namespace === namespace),
    );
    return flatMapAsync(
      [...faults, ...lost],
      async ({ where, at = where.at, namespace, unused, message, fix, edit }) => {
        if (known.has(message)) return [];
        if (unused && (await isUsedByOthers(unused, target, context.head))) return [];
        const creators = await findNamespaceCreators(namespace, target, context, "head");
        if (creators.some((other) => other.target !== target && enablesInjection(other.labels))) return [];
        const position = await addSuggestion(await context.locate(where.target, where.resource, at), context, edit);
        const headline = "New pods will start without an Istio sidecar";
        return [{ ...position, resource: formatResource(where.resource), headline, message, fix }];
      },
    );
  },
};

function listRenderedLabels({ target, resources }: Rendering): NamespaceLabels[] {
  const at = ["metadata", "labels"];
  return resources
    .filter(isNamespace)
    .map((resource) => ({ target, resource, namespace: resource.name, labels: getObject(resource.body, ...at), at }));
}

function getManagedLabels({ parent, declaration, namespace, namespaceSetup }: Target): NamespaceLabels | undefined {
  const given = namespaceSetup?.labels;
  if (!parent || !declaration || !namespace || !given) return undefined;
  return { target: parent, resource: declaration, namespace, labels: given.values, at: given.at };
}

/** A rendered Namespace overrides `managedNamespaceMetadata`, which also needs `CreateNamespace=true`. */
function listEffectiveLabels(rendering: Rendering): NamespaceLabels[] {
  const rendered = listRenderedLabels(rendering);
  const managed = rendering.target.namespaceSetup?.creates ? getManagedLabels(rendering.target) : undefined;
  return managed && !rendered.some(({ namespace }) => namespace === managed.namespace)
    ? [...rendered, managed]
    : rendered;
}

async function findFaults(rendering: Rendering, context: RuleContext): Promise<InjectionFault[]> {
  const effective = listEffectiveLabels(rendering);
  return [
    ...effective.flatMap(findMiswrittenLabel),
    ...findIgnoredLabel(rendering, effective),
    ...(await findMisplacedLabel(rendering, context)),
  ];
}

function findMiswrittenLabel(where: NamespaceLabels): InjectionFault[] {
  const { namespace, labels, resource } = where;
  const typo = findMisspeltLabel(labels);
  if (typo) {
    const { key, value, meant } = typo;
    const setValue = createValueEdit(key, value, meant[1]);
    return [
      {
        where,
        namespace,
        at: [...where.at, key],
        message: `Istio does not inject for ${code(`${key}: ${value}`)}, so pods in ${code(namespace)} get no sidecar.`,
        fix: `Write ${code(meant.join(": "))}.`,
        edit: (line) => setValue(line)?.replace(key, meant[0]),
      },
    ];
  }
  const at = [...where.at.slice(0, -1), "annotations"];
  if (enablesInjection(labels) || disablesInjection(labels) || !enablesInjection(getObject(resource.body, ...at)))
    return [];
  const message = `Istio reads a namespace's labels and not its annotations, so pods in ${code(namespace)} get no sidecar.`;
  return [{ where, namespace, at, message, fix: "Move it from `annotations` to `labels`." }];
}

function findIgnoredLabel({ target }: Rendering, effective: readonly NamespaceLabels[]): InjectionFault[] {
  const where = getManagedLabels(target);
  if (!where || !enablesInjection(where.labels)) return [];
  const { namespace } = where;
  const winner = effective.find((labelling) => labelling.namespace === namespace);
  if (winner && enablesInjection(winner.labels)) return [];
  const [reason, fix] = winner
    ? ["where the Application renders that Namespace itself", "Put the label on the Namespace object."]
    : ["without `CreateNamespace=true`", `Set ${target.namespaceSetup?.option}.`];
  const message = `Argo CD ignores \`managedNamespaceMetadata\` ${reason}, so ${code(namespace)} is not labelled for Istio.`;
  return [{ where, namespace, message, fix }];
}

/** Finds the label on a namespace that no workload uses. A target with several Namespaces is assumed to create them for other targets. */
async function findMisplacedLabel(rendering: Rendering, context: RuleContext): Promise<InjectionFault[]> {
  const { target, resources } = rendering;
  const [where, second] = listEffectiveLabels(rendering).filter(
    ({ labels, resource }) => isNamespace(resource) || enablesInjection(labels),
  );
  if (!where || second || !enablesInjection(where.labels) || !isNamespace(where.resource)) return [];
  if (resources.some((resource) => isWorkload(resource) && resource.namespace === where.namespace)) return [];
  const hasKnownNamespace = ({ body }: Resource): boolean =>
    !target.guess || Boolean(getString(body, "metadata", "namespace"));
  const namespace = resources.find((resource) => inheritsInjection(resource) && hasKnownNamespace(resource))?.namespace;
  if (!namespace || `${namespace}${where.namespace}`.includes("${")) return [];
  // An edit to a shared chart would also rename the Namespace for the other targets.
  const isShared = (await context.head.listTargets({ kinds: ["Namespace"], includesDownloads: true })).some(
    (other) => other.id !== target.id && !other.guess && other.namespace !== namespace && readsSameChart(other, target),
  );
  return [
    {
      where,
      namespace,
      unused: where.namespace,
      at: ["metadata", "name"],
      message: `The label is on ${code(where.namespace)}, but the workloads land in ${code(namespace)}, so none gets a sidecar.`,
      fix: `Name the Namespace ${code(namespace)}, or deploy the workloads to ${code(where.namespace)}.`,
      edit: isShared ? undefined : createValueEdit("name", where.namespace, namespace),
    },
  ];
}

function readsSameChart(a: Target, b: Target): boolean {
  const listChartFolders = ({ sources }: Target): string[] =>
    sources.flatMap((source) => (source.type === "helm" && "tree" in source.chart ? source.chart.path : []));
  return listChartFolders(a).some((path) => listChartFolders(b).includes(path));
}

function findRemovedLabels(base: Rendering, head: Rendering): InjectionFault[] {
  const labelled = new Set(
    listEffectiveLabels(base).flatMap(({ namespace, labels }) => (enablesInjection(labels) ? namespace : [])),
  );
  return listEffectiveLabels(head).flatMap((where) => {
    const { namespace, labels } = where;
    if (!labelled.has(namespace) || enablesInjection(labels) || disablesInjection(labels)) return [];
    const workloads = head.resources.filter((resource) => isWorkload(resource) && resource.namespace === namespace);
    if (workloads.length > 0 && !workloads.some(inheritsInjection)) return [];
    return {
      where,
      namespace,
      message: `${code(namespace)} loses its injection label. Running pods keep their sidecars, and each one that restarts comes back without.`,
      fix: "Put the label back. To leave the mesh on purpose, write `istio-injection: disabled`.",
    };
  });
}
