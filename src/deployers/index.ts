import { argoCd } from "./argocd/application.ts";
import type { Deployer } from "./deployer.ts";
import { flux } from "./flux/deployer.ts";
import { unsupported } from "./unsupported.ts";

export const DEPLOYERS: readonly Deployer[] = [argoCd, flux, unsupported];

export const DECLARING_KINDS: readonly string[] = DEPLOYERS.flatMap((deployer) => deployer.kinds);
