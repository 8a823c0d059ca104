import type { Config } from "../config/schema.ts";
import { basename } from "../lib/paths.ts";
import { isSameName } from "../lib/text.ts";
import { getUsualEnvironmentRank, isOtherSpelling, REGION_SUFFIX, USUAL_ENVIRONMENTS } from "../model/environment.ts";
import type { Deployment } from "../model/review.ts";
import { type LooseStage, orderStages, type Service } from "./services.ts";

/** Adds the environments in which the service has a target but no versions file, so that no promotion passes them by. */
export function addDeployedStages(service: Service, deployments: readonly Deployment[], config: Config): Service {
  const stages: LooseStage[] = [...service.stages];
  const short = basename(service.name).toLowerCase();
  const [prefix = ""] = service.pathFor?.("\0").split("\0") ?? [];
  const mayDeploy = ({ name, valuesFiles }: Deployment): boolean =>
    name.toLowerCase().includes(short) ||
    valuesFiles.some((path) => path.startsWith(prefix) || path.startsWith(service.home));
  for (const stage of deployments.filter(mayDeploy).flatMap((deployment) => findDeployedStages(service, deployment))) {
    if (!stages.some(({ environment }) => isSameName(environment, stage.environment))) stages.push(stage);
  }
  return stages.length === service.stages.length ? service : { ...service, ...orderStages(stages, config) };
}

/** The stages of a service with versions files that a target deploys. */
export function findDeployedStages(service: Service, { name, environment, valuesFiles }: Deployment): LooseStage[] {
  const { pathFor } = service;
  if (!pathFor) return [];
  const [prefix = "", suffix = ""] = pathFor("\0")
    .replace(/\.yaml$/, "")
    .split("\0");
  const named = valuesFiles.flatMap((path): LooseStage[] => {
    const stem = path.replace(/\.ya?ml$/i, "");
    const middle = stem.slice(prefix.length, stem.length - suffix.length);
    const isVersionsFile = stem === `${prefix}${middle}${suffix}` && /^\w[\w.-]*$/.test(middle);
    return isVersionsFile ? [{ environment: middle, path, file: undefined }] : [];
  });
  if (named.length > 0) return named;

  // It names no versions file yet, so only a usual environment is certain enough to stand in a promotion's way.
  const short = basename(service.name);
  const byName = USUAL_ENVIRONMENTS.find((usual) =>
    [`${short}-${usual}`, `${usual}-${short}`].some((candidate) =>
      isSameName(candidate, name.replace(REGION_SUFFIX, "")),
    ),
  );
  const isOfService = isSameName(name, short) || valuesFiles.some((path) => path.startsWith(`${service.home}/`));
  const found =
    byName ?? (isOfService && getUsualEnvironmentRank(environment ?? "") !== undefined ? environment : undefined);
  if (!found) return [];
  const known = service.stages.find((stage) => isOtherSpelling(stage.environment, found));
  return [known ?? { environment: found, path: pathFor(found), file: undefined }];
}
