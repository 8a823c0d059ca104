import { getList, getObject, getString } from "../../../lib/json.ts";
import { isSameCluster } from "../../../model/cluster.ts";
import type { Target } from "../../../model/target.ts";
import type { RuleContext, TargetResource } from "../rule.ts";
import type { Claim } from "./ingress-claims.ts";
import { renderTargets } from "./lookups.ts";

const CONTROLLER_KINDS: readonly string[] = ["IngressClass", "ValidatingWebhookConfiguration"];

export interface IngressController {
  isIngressNginx: boolean;
  /** Git shows ingress-nginx's admission webhook, which refuses a second claim. */
  hasWebhook: boolean;
}

/** What serves the claim's class. Where git lacks the IngressClass, its name and the Ingress's annotations decide. */
export async function findController(
  { target, resource, className }: Claim,
  context: RuleContext,
): Promise<IngressController> {
  const objects = (await context.once(findControllerObjects)).filter((object) =>
    isSameCluster(object.target.cluster, target.cluster),
  );
  const ingressClass = objects.find(({ resource: { kind, name, body } }) => {
    const isDefault =
      getString(body, "metadata", "annotations", "ingressclass.kubernetes.io/is-default-class") === "true";
    return kind === "IngressClass" && (className ? name === className : isDefault);
  });
  const annotations = Object.keys(getObject(resource.body, "metadata", "annotations"));
  const isAnnotatedFor = (domain: string): boolean => annotations.some((name) => name.startsWith(`${domain}/`));
  const looksLikeIt = className ? className.includes("nginx") : isAnnotatedFor("nginx.ingress.kubernetes.io");
  const isIngressNginx = ingressClass
    ? /^k8s\.io\/.*ingress-nginx/.test(getString(ingressClass.resource.body, "spec", "controller") ?? "")
    : looksLikeIt && !isAnnotatedFor("nginx.org");
  // Each installation has its own webhook, which checks only its own class.
  const hasWebhook = objects.some(
    (object) => isWebhook(object) && (!ingressClass || object.target === ingressClass.target),
  );
  return { isIngressNginx, hasWebhook: isIngressNginx && hasWebhook };
}

function isWebhook({ resource }: TargetResource): boolean {
  return getList(resource.body, "webhooks").some(
    (webhook) => getString(webhook, "name") === "validate.nginx.ingress.kubernetes.io",
  );
}

async function findControllerObjects(context: RuleContext): Promise<TargetResource[]> {
  const objects = await renderTargets(
    context,
    { mentioning: new RegExp(["nginx", ...CONTROLLER_KINDS].join("|")) },
    async (target) => hasNginxChart(target) || context.head.mayRender(target, CONTROLLER_KINDS),
  );
  return objects.filter(({ resource }) => CONTROLLER_KINDS.includes(resource.kind));
}

function hasNginxChart({ name, sources }: Target): boolean {
  const charts = sources.flatMap((source) =>
    source.type === "helm" && "name" in source.chart ? source.chart.name : [],
  );
  return [name, ...charts].some((text) => /ingress-nginx|nginx-ingress/.test(text));
}
