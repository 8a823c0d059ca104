import { availableParallelism } from "node:os";
import pLimit from "p-limit";
import { NEWEST_KUBE_MINOR, parseKubeMinor } from "../../kubernetes/builtin-apis.ts";
import { once, unique } from "../../lib/collections.ts";
import { getClusterKey } from "../../model/cluster.ts";
import { type Review, sortBySeverity } from "../../model/review.ts";
import type { Target } from "../../model/target.ts";
import { accountForFiles } from "../account/account.ts";
import { createAccountFindings } from "../account/findings.ts";
import { listTargetSecrets, Masker } from "../diff/mask.ts";
import type { TargetPair } from "../discovery/target-tree.ts";
import type { RenderTools } from "../render/tools.ts";
import { runRules } from "../rules/run.ts";
import { compareTarget } from "./compare-target.ts";
import type { TargetComparison } from "./comparison.ts";
import { listDeployments } from "./deployments.ts";
import { applyIgnoreComments } from "./ignore-comments.ts";
import { listReviewInputs } from "./inputs.ts";
import { listPolicyFiles, readPolicyFolders } from "./policy-folders.ts";
import { reportPolicyMistakes } from "./policy-mistakes.ts";
import { findReviewTargets, type ReviewTargets } from "./review-targets.ts";
import { createRuleContext } from "./rule-context.ts";
import { findChangedServices } from "./services.ts";
import { findPromotedServices } from "./stage-edits.ts";
import { maskFinding, summariseTargets } from "./summarise.ts";
import { findSwitchedOffTemplates } from "./switched-off-templates.ts";
import { type DiscoveryInput, withWorkspace } from "./workspace.ts";

/**
 * Enough to keep every core rendering. With no limit, thousands of cached renders would be parsed without a pause,
 * and block the event loop.
 */
const COMPARED_AT_ONCE = 16 * availableParallelism();

/** Reviews one repository: discovers its targets, compares the affected ones, runs the rules, and masks the result. */
export function reviewTrees(input: DiscoveryInput, tools: RenderTools): Promise<Review> {
  const { config } = input;
  // Git reads the history on another core meanwhile. If that fails, the `await` below throws.
  const findingPromoted = findPromotedServices(input, tools.parseMemory);
  findingPromoted.catch(() => undefined);
  return withWorkspace(input, tools, async (workspace) => {
    const { sides, shared } = workspace;
    const found = await findReviewTargets(workspace);
    const seenPairs = new Set(found.pairs);
    const listPairs: ReviewTargets["listPairs"] = async (search) => {
      const pairs = await found.listPairs(search);
      for (const pair of pairs) seenPairs.add(pair);
      return pairs;
    };
    const affected = await pLimit(COMPARED_AT_ONCE).map(found.affected, (pair) => compareTarget(pair, sides));

    const targets = found.outlines;
    const policies = await readPolicyFolders(config, input.tip ?? input.head, targets);
    const findServices = once(() => findChangedServices(input, workspace, { ...found, listPairs }, affected));
    const context = createRuleContext(input, workspace, { ...found, listPairs }, affected, {
      policyFolders: policies.folders,
      promoted: await findingPromoted,
      findServices,
    });
    const switchedOff = await findSwitchedOffTemplates(affected, sides);
    const files = input.isWholeRepository ? [] : await accountForFiles(context, switchedOff);
    const ruleFindings = await runRules(context);
    const hasChanges = affected.some(({ changes }) => changes.length > 0);
    const policyMistakes = await reportPolicyMistakes(policies.mistakes, input, { targets, hasChanges });
    const allFindings = sortBySeverity([
      ...ruleFindings,
      ...policyMistakes,
      ...createAccountFindings(files, ruleFindings, config),
    ]);
    const { findings, silenced } = await applyIgnoreComments(allFindings, input.head);
    const unchecked = new Set(files.filter(({ status }) => status === "not-checked").map(({ path }) => path));

    const services = (await input.needsServices?.(findings)) ? await findServices() : undefined;
    // A value that a neighbour takes from a Secret must be hidden in this change too.
    const clusters = new Set(affected.map(({ target }) => getClusterKey(target.cluster)));
    await listPairs({ isNear: ({ cluster }) => clusters.has(getClusterKey(cluster)), readsSecrets: true });
    const masker = createMasker(input, affected, [...seenPairs]);
    const kubeMinors = unique(
      affected.map(({ target }) => parseKubeMinor(sides.head.getClusterProfile(target).kubeVersion)),
    ).sort();
    return {
      base: input.base.revision,
      head: input.head.revision,
      targets: await summariseTargets(affected, findings, { masker, noise: config.noise, crds: new Map() }),
      switchedOffTemplates: switchedOff.filter((path) => !unchecked.has(path)),
      files: files.map((file) => ({ ...file, reason: file.reason && masker.maskText(file.reason) })),
      inputs: unique([
        ...(await listReviewInputs(found.affected, sides)),
        ...policies.folders.flatMap(listPolicyFiles),
      ]),
      deployments: [
        ...found.deployments,
        ...listDeployments(listServiceReleases(seenPairs, found, services), input.git),
      ],
      services,
      targetCount: found.count,
      findings: findings.map((finding) => maskFinding(finding, masker)),
      silenced: silenced.map((finding) => ({
        ...maskFinding(finding, masker),
        reason: masker.maskText(finding.reason),
      })),
      notices: kubeMinors
        .filter((minor) => minor > NEWEST_KUBE_MINOR)
        .map((minor) => `Kubernetes 1.${minor} is taken to have the built-in APIs of 1.${NEWEST_KUBE_MINOR}.`)
        .concat([...input.git.fetcher.notices].sort()),
      failOn: config.failOn,
      clustersRead: unique(affected.map(({ target }) => sides.head.getClusterProfile(target).facts?.source)),
      renderedWith: [...shared.toolRunner.listProgramsUsed(), ...kubeMinors.map((minor) => `Kubernetes 1.${minor}`)],
    };
  });
}

/** Of the HelmReleases that the change cannot reach, only those of the changed services count as deployments. */
function listServiceReleases(
  seen: ReadonlySet<TargetPair>,
  { outlines }: ReviewTargets,
  services: Review["services"] = [],
): Target[] {
  const ids = new Set(services.flatMap(({ environments }) => environments.flatMap(({ targetIds }) => targetIds)));
  for (const { id } of outlines) ids.delete(id);
  const releases = unique([...seen].map(({ head }) => head)).filter(({ id }) => ids.has(id));
  return releases.sort((a, b) => (a.id < b.id ? -1 : 1));
}

/** The masker learns the credentials in every render. Paths and target names are public, so it leaves those readable. */
function createMasker(
  { base, head }: DiscoveryInput,
  affected: readonly TargetComparison[],
  pairs: readonly TargetPair[],
): Masker {
  const resources = affected.flatMap((comparison) => [
    ...(comparison.base?.resources ?? []),
    ...(comparison.head?.resources ?? []),
    ...(comparison.inputs ?? []).flatMap(({ values }) => values),
    ...unique(comparison.capabilities.flatMap(({ other }) => [other?.before, other?.after])),
  ]);
  // A finding may quote an unaffected neighbour, so every target's secrets count.
  const secrets = pairs.flatMap((pair) => [...listTargetSecrets(pair.base), ...listTargetSecrets(pair.head)]);
  const paths = [base, head].flatMap((tree) => tree.listFiles().map(({ path }) => path));
  return new Masker(resources, secrets, [...paths, ...affected.map(({ target }) => target.name)]);
}
