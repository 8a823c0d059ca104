import type { Logger } from "pino";
import type { BotSettings } from "../config/bot-settings.ts";
import type { Forge } from "./forge.ts";
import { giteaForge } from "./gitea/forge.ts";

export function configuredForges({ gitea }: BotSettings, _log: Logger): Forge[] {
  return [gitea && giteaForge(gitea)].filter((forge) => forge !== undefined);
}
