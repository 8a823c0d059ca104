import { giteaDriver } from "../support/gitea-driver.ts";
import { describeBot } from "./scenarios.ts";

describeBot(giteaDriver);
