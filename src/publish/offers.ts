import type { Config } from "../config/schema.ts";
import { unique } from "../model/collections.ts";
import { isProduction } from "../model/environment.ts";
import { UserError } from "../model/errors.ts";
import type { FileTree } from "../model/files.ts";
import { pathText } from "../model/json.ts";
import type { Review } from "../model/review.ts";
import { shortened } from "../model/words.ts";
import { nextStep, type PromotionStep, stepIfAny, versionText } from "../promote/step.ts";
import type { MergeSides } from "../sources/merge.ts";
import { nameOf } from "../system/paths.ts";
import { findServices, type Service, type Stage } from "../versions/services.ts";
import { readVersions, valueText } from "../versions/version-file.ts";
import type { Button } from "./buttons.ts";
import type { Conversation } from "./conversation.ts";

const MAX_SERVICES = 5;
/** A button shows every value that it changes; past this it could not be read, and the command is the way. */
const MAX_LABEL_LENGTH = 2000;

/** The promotion part of a summary comment. */
export interface Offers {
  markdown: string;
  buttons: Button[];
}

export type OfferTrees = MergeSides & { merged: boolean };

/** The versions of each service that the merge request touches, and a button for its next step. */
export async function offersFor(
  review: Review,
  trees: OfferTrees,
  config: Config,
  conversation: Conversation,
): Promise<Offers> {
  const servicesIn = (tree: FileTree): Map<string, Service> =>
    new Map(findServices(tree, config, nameOf(conversation.project.path)).map((service) => [service.name, service]));
  const [before, after, now] = [servicesIn(trees.base), servicesIn(trees.head), servicesIn(trees.tip)];
  const stageBefore = (service: Service, { path }: Stage): Stage | undefined =>
    before.get(service.name)?.stages.find((stage) => stage.path === path);
  const edited = (service: Service): Stage[] =>
    service.stages.filter((stage) => stage.file?.id !== stageBefore(service, stage)?.file?.id);
  const read = new Set(review.targets.flatMap(({ valuesFiles }) => valuesFiles));
  const touched = unique([
    ...[...after.values()].filter((service) => edited(service).length > 0),
    ...[...after.values()].filter(({ stages }) => stages.some(({ path }) => read.has(path))),
  ]);
  if (touched.length === 0) return { markdown: "", buttons: [] };

  const shown = touched.slice(0, MAX_SERVICES);
  const environments = columnsOf(shown);
  const buttons: Button[] = [];
  const services = [];
  for (const service of shown) {
    const current = trees.merged ? now.get(service.name) : service;
    const step = current && (await nextStep(current, config, edited(service)[0]?.environment));
    const today = step && (await stepIfAny(now.get(service.name), step.to.environment, config));
    const button = step && buttonFor(step, today?.digest !== step.digest, conversation);
    if (button) buttons.push(button);
    const cells = environments.map(async (environment) => {
      const stage = service.stages.find((candidate) => candidate.environment === environment);
      const [was, version] = await Promise.all(
        [stage && stageBefore(service, stage), stage].map((item) => cellText(item, config)),
      );
      return { version: version ?? null, before: was !== version ? (was ?? null) : null, changed: was !== version };
    });
    services.push({ name: shortened(service.name, 100), ordered: service.ordered, cells: await Promise.all(cells) });
  }
  const markdown = conversation.templates.render("promotions.md", {
    environments: environments.map((name) => ({ name: shortened(name, 40), production: isProduction(name) })),
    services,
    moreServices: touched.length - shown.length,
    unordered: shown.some(({ ordered }) => !ordered),
    buttons: conversation.forge.button === "checkbox" ? buttons.map((button) => conversation.buttons.draw(button)) : [],
    offered: buttons[0]?.offer ?? null,
    afterMerge: buttons.some(({ offer }) => offer.afterMerge),
    emoji: conversation.forge.button === "emoji",
    branch: conversation.project.defaultBranch,
  });
  return { markdown: markdown.trimEnd(), buttons };
}

/** The longest chain leads, so that an environment that only some services have still lands in its place. */
function columnsOf(services: readonly Service[]): string[] {
  const longestFirst = services.toSorted((a, b) => b.stages.length - a.stages.length);
  return unique(longestFirst.flatMap(({ stages }) => stages.map(({ environment }) => environment))).slice(0, 12);
}

async function cellText(stage: Stage | undefined, config: Config): Promise<string | undefined> {
  try {
    const version = versionText(await readVersions(stage?.file), config);
    return version && shortened(version, 60);
  } catch (error) {
    if (error instanceof UserError) return "unreadable";
    throw error;
  }
}

export function buttonFor(
  step: PromotionStep,
  afterMerge: boolean,
  { key, templates }: Conversation,
): Button | undefined {
  const { service, digest, to } = step;
  const label = templates.render("button.md", stepView(step)).trim().replaceAll("\n", " ");
  const offer = { request: key, service, environment: to.environment, digest, afterMerge };
  return label.length <= MAX_LABEL_LENGTH ? { offer, label } : undefined;
}

export function stepView({ service, version, from, to, changes }: PromotionStep): object {
  return {
    service,
    version: shortened(version, 60),
    from: from.environment,
    to: to.environment,
    file: to.path,
    changes: changes.map(({ at, before, value }) => ({
      key: pathText(at),
      before: before ? valueText(before) : null,
      after: valueText(value),
    })),
  };
}
