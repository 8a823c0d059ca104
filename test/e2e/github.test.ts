import { githubDriver } from "../support/github/driver.ts";
import { describeBot } from "./scenarios.ts";

describeBot(githubDriver, { commands: true });
