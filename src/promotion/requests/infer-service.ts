import { listChangedFiles } from "../../git/changed-files.ts";
import { flatMapAsync, unique } from "../../lib/collections.ts";
import { UserError } from "../../lib/errors.ts";
import { code, formatList } from "../../lib/text.ts";
import { findEditedStages } from "../../versions/services.ts";
import { createCatalog, type ServiceCatalog } from "../catalog.ts";
import { formatCommand, type PromotionCommand } from "./command.ts";
import type { CommandContext } from "./context.ts";
import { parseSelection, resolveService, type Selection, searchForWords } from "./parse-request.ts";

/** What a command asks for, with the service filled in where it was left out. `isOfRequest` is set if the service was inferred from the open merge request. */
export async function resolveSelection(
  { name, words, dryRun }: PromotionCommand,
  context: CommandContext,
): Promise<Selection & { isOfRequest?: boolean }> {
  const formatSuggestion = (corrected: readonly string[]): string =>
    formatCommand(context.prefix, [name, ...corrected, ...(dryRun ? ["--dry-run"] : [])]);
  const catalog = await searchForWords(
    await context.loadCatalog(),
    context.service ? [context.service, ...words] : words,
  );
  const sides =
    name === "promote" && context.thread?.request.state === "open" ? await context.thread.sides() : undefined;
  // A service that the merge request brings can be named before it is merged.
  const coming = sides
    ? (await searchForWords(createCatalog(sides.head, catalog, context.committer), words)).services
    : [];
  const known = {
    ...catalog,
    services: [...catalog.services, ...coming.filter((added) => !catalog.byName.has(added.name))],
  };
  const selection = parseSelection(words, known, formatSuggestion);
  if (selection.services.length > 0) return selection;
  const edited = context.service ? [] : await findEditedServices(catalog, context);
  if (edited.length > 0) return { ...selection, services: edited, isOfRequest: sides !== undefined };
  const all = catalog.services.length > 0 ? catalog : await catalog.search({});
  const implied = context.service ? [resolveService(context.service, all).name] : findOnlyService(all, context);
  if (implied.length > 0) return { ...selection, services: implied };
  const names = all.services.map((service) => service.name);
  const choices = names.length > 1 ? ` The services are ${formatList(names.map(code), 10)}.` : "";
  throw new UserError(
    `Name the service, as in ${formatSuggestion([names[0] ?? "orders", selection.environment, ...selection.version])}.${choices}`,
  );
}

async function findEditedServices(catalog: ServiceCatalog, { thread, committer }: CommandContext): Promise<string[]> {
  const sides = await thread?.sides();
  if (!sides) return [];
  const listEdited = (after: ServiceCatalog): Promise<string[]> => {
    const before = createCatalog(sides.base, after, committer).byName;
    return flatMapAsync(after.services, async (service) =>
      (await findEditedStages(service, before.get(service.name))).length > 0 ? [service.name] : [],
    );
  };
  const head = createCatalog(sides.head, catalog, committer);
  const paths = listChangedFiles(sides.base, sides.head).map(({ path }) => path);
  const versionsFiles = new Set(head.services.flatMap(({ stages }) => stages.map(({ path }) => path)));
  return listEdited(paths.every((path) => versionsFiles.has(path)) ? head : await head.search({ paths }));
}

/** The one service that the thread's buttons are about, or else the repository's only service. */
function findOnlyService({ services }: ServiceCatalog, { thread }: CommandContext): string[] {
  if (!thread) return [];
  const offered = unique(thread.offers.flatMap((offer) => offer.services));
  return [offered, services.map(({ name }) => name)].find((names) => names.length === 1) ?? [];
}
