import type { Refusal } from "../../../kubernetes/immutability/edit.ts";
import { findUpdateRefusals } from "../../../kubernetes/immutability/refusals.ts";
import { flatMapAsync, unique } from "../../../lib/collections.ts";
import { formatJson, formatPath, getString, type JsonObject } from "../../../lib/json.ts";
import { code, quoteForShell, shorten } from "../../../lib/text.ts";
import { isSameCluster } from "../../../model/cluster.ts";
import { readText } from "../../../model/files.ts";
import { getObjectPolicy } from "../../../model/policy.ts";
import { formatResource, type Resource } from "../../../model/resource.ts";
import type { Target } from "../../../model/target.ts";
import { diffResources, type ObjectChange } from "../../diff/compare.ts";
import type { Difference } from "../../diff/fields.ts";
import { describeAssumedDeployer } from "../assumptions.ts";
import { locateFieldOrCause } from "../position.ts";
import type { Comparison, FindingDraft, Rule, RuleContext } from "../rule.ts";
import { reportTransitionFaults } from "../throwaway/crd-findings.ts";
import { appliesServerSide, awaitsSubstitution, isEncrypted, isUpdatedInPlace } from "./applied.ts";

const KINDS_WITH_DATA: readonly string[] = ["PersistentVolumeClaim", "PersistentVolume"];

const COST_OF_DELETING: ReadonlyMap<string, string> = new Map([
  ["Deployment", " Its pods stop until the deploy."],
  ["DaemonSet", " Its pods stop until the deploy."],
  ["StatefulSet", " Its pods stop until the deploy, and claims that exist are not resized."],
  ["Service", " It is unreachable until the deploy, and may get another address."],
  ["Job", " It will run again."],
]);

export const immutableField: Rule = {
  id: "immutable-field",
  severity: "error",
  explanation:
    "The change edits a field that cannot change once the object exists, such as a workload's selector, a StatefulSet's claim templates, " +
    "a Job's pod template or a binding's `roleRef`. The deploy fails with the other objects already applied. Values are compared as the " +
    "server stores them, so `1Gi` to `1024Mi`, or writing out a default, is no edit. Hooks, objects that the deployer deletes and " +
    "recreates, and Jobs named after the release's revision are exempt. It is a note where only the cluster knows the outcome, as when " +
    "a claim grows and its StorageClass is not in git. For a custom resource, a [real API server](../guides/admission.md) runs the rules " +
    "of its CRD that use `oldSelf`.",
  fix: "Undo the edit, give the object a new name, or `kubectl delete` it just before the deploy. `helm upgrade --force` does not help. Never delete a volume claim for this: make a new one and copy the data.",
  check: (comparison, context) =>
    flatMapAsync(comparison.changes, (change) => checkChange(change, comparison, context)),
  checkCluster: reportTransitionFaults,
};

async function checkChange(
  change: ObjectChange,
  comparison: Comparison,
  context: RuleContext,
): Promise<FindingDraft[]> {
  const { before, after } = change;
  const { target } = comparison;
  if (!before || !after || !isUpdatedInPlace(before, after, target)) return [];
  if (isEncrypted(before) || isEncrypted(after)) return [];
  const serverSide = appliesServerSide(getObjectPolicy(target.policy, after.body), context.config.helmVersion);
  const storageClass = await findStorageClass(change, comparison, context);
  const listRefusals = (assumed: boolean): Refusal[] =>
    findUpdateRefusals({ before: before.body, after: after.body }, { serverSide: assumed, storageClass });
  // With no known Helm version, both kinds of apply are tried. A refusal that only server-side apply gets is conditional.
  const alwaysRefused = listRefusals(serverSide ?? false).map(({ at }) => formatPath(at));
  const refusals = listRefusals(serverSide ?? true)
    .filter(({ at }) => ![before, after].some(({ body }) => awaitsSubstitution(body, at)))
    .filter((refusal) => !isUnstable(refusal, diffResources(before, after), change.fields))
    .map((refusal) =>
      alwaysRefused.includes(formatPath(refusal.at)) ? refusal : { ...refusal, unless: "Helm 3 deploys it" },
    );
  // A certain refusal leads the finding.
  const [first, ...others] = refusals.sort((a, b) => Number(Boolean(a.unless)) - Number(Boolean(b.unless)));
  if (!first || (await isNamedByRevision(after, target, context))) return [];
  const remedy = describeFix(first, after, target);
  const severityIfUnsure = first.patch ? "warning" : "note";
  return [
    {
      ...(await locateFieldOrCause(after, first.at, comparison, context)),
      ...remedy,
      severity: first.unless ? severityIfUnsure : "error",
      resource: formatResource(after),
      headline: `${code(formatResource(after))} ${first.unless ? "may not" : "cannot"} be updated in place`,
      message: `${describeRefusal(first)} The API server will refuse the update${first.unless ? `, unless ${first.unless}` : ""}.`,
      details: others.map(describeRefusal),
      fix: `${remedy.fix}${describeAssumedDeployer(target)}`,
    },
  ];
}

function describeRefusal({ at, problem }: Refusal): string {
  return `${code(shorten(formatPath(at), 200))} ${problem}.`;
}

/** Whether the field differs between any two renders, as a random value does. In a cluster, `lookup` would keep it the same. */
function isUnstable({ at }: Refusal, all: readonly Difference[], stable: readonly Difference[]): boolean {
  const touches = (field: Difference): boolean => at.slice(0, 2).every((step, i) => (field.at[i] ?? step) === step);
  return all.some(touches) && !stable.some(touches);
}

/** Offline the revision is always 1, but each real upgrade makes a new Job. */
async function isNamedByRevision(job: Resource, target: Target, context: RuleContext): Promise<boolean> {
  const source = target.sources[job.sourceIndex];
  if (job.kind !== "Job" || source?.type !== "helm" || source.blindToCluster) return false;
  if (!/(^|\D)0*1(\D|$)/.test(job.name)) return false;
  const helpers = (await context.head.listFiles(target)).filter(({ path }) => path.endsWith(".tpl"));
  const texts = await Promise.all(unique([job.file, ...helpers]).map(readText));
  return texts.some((text) => text.includes(".Release.Revision"));
}

async function findStorageClass(
  { resource: claim }: ObjectChange,
  { target }: Comparison,
  { head }: RuleContext,
): Promise<JsonObject | undefined> {
  const name = getString(claim.body, "spec", "storageClassName");
  if (claim.kind !== "PersistentVolumeClaim" || !name) return undefined;
  const classes = await head.findObjectsByKind("StorageClass", ({ cluster }) => isSameCluster(cluster, target.cluster));
  return classes.find(({ resource }) => resource.name === name)?.resource.body;
}

function describeFix({ patch }: Refusal, resource: Resource, target: Target): Pick<FindingDraft, "fix" | "command"> {
  if (KINDS_WITH_DATA.includes(resource.kind)) {
    return {
      fix: "If it is refused, undo the edit, or add one under a new name and copy the data. Deleting this one can destroy its data.",
    };
  }
  // A guessed namespace in a command that deletes could hit the wrong object.
  const namespace = target.guess && resource.namespace === target.namespace ? undefined : resource.namespace;
  const namespaceFlag = namespace ? `--namespace=${quoteForShell(namespace)} ` : "";
  const object = `${namespaceFlag}-- ${quoteForShell(`${resource.kind.toLowerCase()}/${resource.name}`)}`;
  if (patch) {
    return {
      fix: "Before deploying, switch the live object by hand.",
      command: `kubectl patch --type=merge --patch=${quoteForShell(formatJson(patch))} ${object}`,
    };
  }
  return {
    fix: `Undo the edit, or delete the object just before the deploy.${COST_OF_DELETING.get(resource.kind) ?? ""}`,
    command: `kubectl delete ${object}`,
  };
}
