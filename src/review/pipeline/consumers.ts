import { loadConfig } from "../../config/load.ts";
import { normalizeGitAddress } from "../../git/address.ts";
import { overlayFiles } from "../../git/overlay.ts";
import { unique } from "../../lib/collections.ts";
import { ProblemError, UserError } from "../../lib/errors.ts";
import { code } from "../../lib/text.ts";
import {
  type AccountedFile,
  type Finding,
  type Review,
  sortBySeverity,
  type TargetReview,
} from "../../model/review.ts";
import type { RenderTools } from "../render/tools.ts";
import { readClusters } from "./clusters.ts";
import { reviewTrees } from "./review-trees.ts";
import type { DiscoveryInput } from "./workspace.ts";

/** Adds what the change does to the targets of other repositories that take their charts from this one. */
export async function addConsumerReviews(own: Review, input: DiscoveryInput, tools: RenderTools): Promise<Review> {
  const listFileIds = (side: "base" | "head"): string =>
    String(input[side].listFiles().map(({ path, id }) => `${path} ${id}`));
  if (input.config.consumers.length === 0 || listFileIds("base") === listFileIds("head")) return own;
  const consumerReviews = await Promise.all(input.config.consumers.map((url) => reviewConsumer(url, input, tools)));
  const targets = consumerReviews.flatMap((consumer) => consumer.targets);
  // A chart that a consumer renders with real values need not also be shown with its bare defaults.
  const covered = new Set(
    targets.filter(({ status }) => status !== "not-checked").flatMap(({ changedFiles }) => changedFiles),
  );
  const isCovered = ({ guessed, changedFiles }: TargetReview): boolean =>
    guessed && changedFiles.some((path) => covered.has(path));
  const redundantIds = new Set(own.targets.filter(isCovered).map(({ id }) => id));
  const findings = [
    ...own.findings.filter(({ targetId }) => !redundantIds.has(targetId) && !covered.has(targetId)),
    ...consumerReviews.flatMap((consumer) => consumer.findings),
  ];
  return {
    ...own,
    targets: [...own.targets.filter(({ id }) => !redundantIds.has(id)), ...targets],
    targetCount: consumerReviews.reduce(
      (sum, consumer) => sum + consumer.targetCount,
      own.targetCount - redundantIds.size,
    ),
    findings: sortBySeverity(findings),
    files: own.files?.map((file) => addConsumerTargets(file, targets, redundantIds)),
    switchedOffTemplates: own.switchedOffTemplates?.filter((path) => !covered.has(path)),
    renderedWith: unique([own, ...consumerReviews].flatMap(({ renderedWith }) => renderedWith)),
  };
}

/** A file that a consumer's target renders is accounted for, unless a target of this repository still leaves it unchecked. */
function addConsumerTargets(
  file: AccountedFile,
  consumerTargets: readonly TargetReview[],
  redundantIds: ReadonlySet<string>,
): AccountedFile {
  const readers = consumerTargets.filter(({ changedFiles }) => changedFiles.includes(file.path));
  if (readers.length === 0) return file;
  const ownIds = file.targetIds.filter((id) => !redundantIds.has(id));
  const accounted = { ...file, targetIds: [...ownIds, ...readers.map(({ id }) => id)], isUnclaimed: false };
  if (file.status === "not-checked" && ownIds.length > 0) return accounted;
  const unchecked = readers.find(({ status }) => status === "not-checked");
  if (unchecked) return { ...accounted, status: "not-checked", reason: `${code(unchecked.name)} was not checked.` };
  if (readers.some(({ status }) => status !== "unchanged"))
    return { ...accounted, status: "rendered", reason: undefined };
  return ownIds.length > 0 ? accounted : { ...accounted, status: "no-effect", reason: "No rendered object differs." };
}

type ConsumerReview = Pick<Review, "targets" | "targetCount" | "findings" | "renderedWith">;

async function reviewConsumer(url: string, input: DiscoveryInput, tools: RenderTools): Promise<ConsumerReview> {
  const address = normalizeGitAddress(url);
  try {
    const tree = await input.git.openConsumer(url);
    const { config } = await loadConfig(tree);
    const { facts } = await readClusters(config, tree);
    // The consumer's files are the same on both sides. Two copies are made so that each can stand for one side of
    // this repository.
    const [base, head] = [overlayFiles(tree, new Map()), overlayFiles(tree, new Map())];
    const reviewWith = (pinnedToo: boolean): Promise<Review> => {
      const git = input.git.createConsumerSources(url, {
        pinnedToo,
        ownSide: (side) => (side === head ? input.head : input.base),
      });
      return reviewTrees({ base, head, config, git, assumed: { ...input.assumed, facts } }, tools);
    };
    const now = await reviewWith(false);
    const later = await reviewWith(true);
    const following = new Set(now.targets.map(({ id }) => id));
    const pinned = later.targets.filter(({ id }) => !following.has(id));
    const isPinned = ({ targetId }: Finding): boolean => !following.has(targetId);
    const changed = new Set(later.targets.flatMap(({ changedFiles }) => changedFiles));
    return {
      targets: [...now.targets, ...pinned].map((target) => ({
        ...target,
        id: `${address}:${target.id}`,
        consumer: { repository: address, when: following.has(target.id) ? "now" : "next-bump" },
        valuesFiles: [],
      })),
      findings: [...now.findings, ...later.findings.filter(isPinned).map(deferToNextBump)].map((finding) => ({
        ...finding,
        targetId: `${address}:${finding.targetId}`,
        // Any other file belongs to the consumer, so the merge request has no line to point at.
        ...(!changed.has(finding.file ?? "") && { file: undefined, line: undefined }),
      })),
      targetCount: later.targetCount,
      renderedWith: later.renderedWith,
    };
  } catch (error) {
    if (!(error instanceof ProblemError || error instanceof UserError)) throw error;
    return reportUnreadConsumer(address, error);
  }
}

/** A consumer that pins a revision does not break on merge, so an error becomes a warning. */
function deferToNextBump(finding: Finding): Finding {
  return {
    ...finding,
    severity: finding.severity === "error" ? "warning" : finding.severity,
    headline: `On the next bump: ${finding.headline}`,
    message: `Once it moves to a revision with this change: ${finding.message}`,
  };
}

function reportUnreadConsumer(address: string, error: ProblemError | UserError): ConsumerReview {
  const target = { id: address, name: address, deployer: "kubectl", guessed: true, environment: undefined } as const;
  return {
    targets: [
      { ...target, status: "not-checked", changes: [], possibleChanges: [], changedFiles: [], valuesFiles: [] },
    ],
    targetCount: 1,
    findings: [
      {
        rule: "not-checked",
        severity: "warning",
        target: address,
        targetId: address,
        headline: `The effect on ${code(address)} was not checked`,
        message: `This consumer could not be reviewed. ${error.message}`,
        fix:
          (error instanceof ProblemError && error.problem.fix) ||
          "Fix that, or take it out of `consumers` in `.leadline.yaml`.",
      },
    ],
    renderedWith: [],
  };
}
