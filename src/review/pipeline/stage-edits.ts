import type { Config } from "../../config/schema.ts";
import { listPromotedServices } from "../../git/commit-message.ts";
import { flatMapAsync } from "../../lib/collections.ts";
import { basename } from "../../lib/paths.ts";
import type { PinnedService } from "../../model/pin.ts";
import { listServices } from "../../versions/all-services.ts";
import { findEditedStages, findStage } from "../../versions/services.ts";
import type { ParseMemory } from "../render/parse-cache.ts";
import type { EditedStage } from "../rules/rule.ts";
import type { DiscoveryInput } from "./workspace.ts";

/**
 * The stages whose versions the change edits. A versions file shows that its team promotes. Any other service counts only
 * if the settings have rules for promotion, or leadline has promoted it lately.
 */
export async function findStageEdits(
  { base, head, config, git, commits }: DiscoveryInput,
  promoted: ReadonlySet<string> | undefined,
  findPinned: () => Promise<PinnedService[]>,
): Promise<EditedStage[]> {
  if (!commits) return [];
  const pinned = promoted?.size === 0 ? [] : (await findPinned()).filter(({ name }) => promoted?.has(name) ?? true);
  const repository = basename(git.ownAddress ?? "");
  const atBase = new Map(listServices(base, config, repository, pinned).map((service) => [service.name, service]));
  return flatMapAsync(listServices(head, config, repository, pinned), async (service) => {
    const old = atBase.get(service.name);
    return (await findEditedStages(service, old)).map((stage) => ({
      service: service.name,
      head: { stage, previous: findStage(service, stage.previous) },
      base: { stage: findStage(old, stage.environment), previous: findStage(old, stage.previous) },
    }));
  });
}

/** The services that leadline has promoted lately. Undefined where every service counts. */
export async function findPromotedServices(
  { base, config, commits }: DiscoveryInput,
  { promotedServices }: ParseMemory,
): Promise<ReadonlySet<string> | undefined> {
  if (!commits || hasPromotionRules(config)) return undefined;
  const promoted = promotedServices.get(base.revision) ?? (await listPromotedServices(commits.git, base.revision));
  promotedServices.set(base.revision, promoted);
  return promoted;
}

function hasPromotionRules({ environments }: Config): boolean {
  return environments.some(
    ({ from, group, soak, approval, promoters, role, mode, auto, healthy }) =>
      auto || healthy || from || group || soak > 0 || approval || promoters.length > 0 || role || mode,
  );
}
