import type { Logger } from "pino";
import type { BotSettings } from "../config/bot-settings.ts";
import type { Forge } from "./forge.ts";
import { giteaForge } from "./gitea/forge.ts";
import { gitlabForge } from "./gitlab/forge.ts";

export function configuredForges({ gitlab, gitea }: BotSettings, _log: Logger): Forge[] {
  return [gitlab && gitlabForge(gitlab), gitea && giteaForge(gitea)].filter((forge) => forge !== undefined);
}
