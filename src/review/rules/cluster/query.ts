import type { Target } from "../../../model/target.ts";
import { GENERATED_SUFFIX } from "../../diff/generated-names.ts";
import type { RevisionView, TargetSearch } from "../context.ts";

/** Which objects of a cluster a rule is looking for. */
export interface ObjectQuery {
  kinds: readonly string[];
  /** Undefined for any namespace, and for a cluster-scoped kind. */
  namespace?: string | undefined;
  name?: string | undefined;
  /** A name that the wanted objects refer to. It only spares renders; the caller still checks the reference. */
  referringTo?: string | undefined;
  /** The namespace of `referringTo`, where the wanted objects may be in any. It too only spares renders. */
  referringInto?: string | undefined;
  /** A namespace that the wanted objects' target deploys to, or has anywhere in its text. It too only spares renders. */
  mentioning?: string;
  /** Teams write these objects themselves, as they do an AppProject, so no downloaded chart is searched for them. */
  skipsDownloads?: boolean;
}

/** Kustomize and Flux can give an object a name that is written nowhere. */
const COMPUTES_NAMES = /^(namePrefix|nameSuffix|replacements|helmCharts|transformers|vars) *:|name: *\S*\$\{/m;

/** Whether a target may render a matching object, judged by its text alone. When in doubt, it may. */
export async function mayHoldObject(target: Target, query: ObjectQuery, view: RevisionView): Promise<boolean> {
  const { kinds, namespace } = query;
  const named = namespace ?? query.referringInto;
  if (named !== undefined && !(await mayWriteToNamespace(target, named, view))) return false;
  // Searching every downloaded chart of a cluster would cost minutes, so only those of one namespace are searched.
  if (namespace !== undefined && !query.skipsDownloads && (await view.hasUnreadParts(target))) return true;
  if (!(await view.mayRender(target, kinds))) return false;
  const { mentioning } = query;
  if (mentioning && target.namespace !== mentioning && !(await view.mentions(target, mentioning))) return false;
  const name = query.name ?? query.referringTo;
  return name === undefined || mayProduceName(target, name, view);
}

/** Fits every target for which `mayHoldObject` can be true. */
export function toTargetSearch({
  kinds,
  namespace,
  referringInto,
  mentioning,
  skipsDownloads,
}: ObjectQuery): TargetSearch {
  const includesDownloads = namespace !== undefined && !skipsDownloads;
  return { kinds, includesDownloads, mentioning: namespace ?? referringInto ?? mentioning };
}

async function mayWriteToNamespace(target: Target, namespace: string, view: RevisionView): Promise<boolean> {
  if (target.namespace === namespace) return true;
  const literal = namespace.replace(/[^\w-]/g, ".");
  return view.mentions(target, new RegExp(`namespace\\w*["']?\\s*[:=]\\s*["']?(${literal}(?![\\w-])|\\$\\{)`, "i"));
}

async function mayProduceName(target: Target, name: string, view: RevisionView): Promise<boolean> {
  const isPlain = target.sources.every(({ type }) => type === "directory" || type === "kustomize");
  if (!isPlain) return true;
  // A generated ConfigMap or Secret has a hash after the name that git holds.
  const written = name.replace(GENERATED_SUFFIX, "");
  return (await view.mentions(target, written)) || view.mentions(target, COMPUTES_NAMES);
}
