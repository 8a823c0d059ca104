import type { Environment } from "../lib/process/run.ts";
import { SANDBOX_POLICIES } from "../lib/process/sandbox.ts";
import {
  enabledFlag,
  flag,
  folder,
  getEnvText,
  oneOf,
  plainText,
  readSecretText,
  requiredWebAddress,
  secret,
  type VariableType,
  webAddress,
  wholeNumber,
  withDefault,
} from "./variable-types.ts";

/** One of the operator's environment variables. The parser, the typo hints and the reference page all use this table. */
export interface Variable<Value = unknown> extends VariableType<Value> {
  /** Markdown, with links relative to docs/reference. */
  meaning: string;
}

export const MAX_CONCURRENCY = 100;

/** `defaultText` describes a default that is worked out where the variable is used. */
function define<Value>(type: VariableType<Value>, meaning: string, defaultText = type.defaultText): Variable<Value> {
  return { ...type, meaning, defaultText };
}

/** Read by every command. */
export const COMMON_VARIABLES = {
  LEADLINE_CACHE_DIR: define(
    folder,
    "Mirrors, charts and renders. Safe to delete while no job runs; as confidential as the repositories",
    "`~/.cache/leadline`",
  ),
  LEADLINE_DATA_DIR: define(folder, "The built-in queue", "`~/.local/share/leadline`"),
  LEADLINE_PROGRAMS_DIR: define(
    folder,
    "Fetched programs, and leadline's compiled code",
    "`programs` in the data folder",
  ),
  LEADLINE_CONDA_MIRROR: define(plainText, "The address of a mirror of the conda-forge channel, for fetching programs"),
  LEADLINE_TEMPLATES_DIR: define(folder, "Your own copies of [templates](templates.md)"),
  LEADLINE_HELM: define(plainText, "The Helm to use"),
  LEADLINE_HELM3: define(plainText, "The Helm for repositories with `helmVersion: 3`"),
  LEADLINE_KUSTOMIZE: define(plainText, "The Kustomize to use"),
  LEADLINE_KUBE_APISERVER: define(plainText, "The kube-apiserver 1.34 that runs [CEL rules](../guides/admission.md)"),
  LEADLINE_ETCD: define(plainText, "The etcd for it, 3.4.16 or later"),
  LEADLINE_REDIS_SERVER: define(plainText, "The Valkey or Redis server that runs the built-in queue"),
  LEADLINE_HELMFILE_TEMPLATES: define(
    flag,
    "Have the real helmfile evaluate the [templates](helmfile.md#templates) that leadline refuses. Needs the sandbox",
  ),
  LEADLINE_KYVERNO: define(plainText, "The `kyverno` that runs [policies](../guides/admission.md#kyverno), 1.17"),
  LEADLINE_CONFTEST: define(plainText, "The `conftest` that runs [Rego](../guides/admission.md#rego), 0.60 or later"),
  LEADLINE_JSONNET: define(plainText, "The Jsonnet to use, 0.17 or later. By default the one on PATH"),
  LEADLINE_HELMFILE: define(plainText, "The helmfile for `LEADLINE_HELMFILE_TEMPLATES`, 1.5 or later"),
  LEADLINE_SANDBOX: define(
    oneOf(SANDBOX_POLICIES),
    "Run renderers in [bubblewrap](../operate/security.md#the-sandbox). `auto` does so where it works",
    "`auto`; `require` with `LEADLINE_FORKS`",
  ),
  LEADLINE_BWRAP: define(plainText, "The bubblewrap to use", "`bwrap` on `PATH`"),
  LEADLINE_RENDERS: define(
    wholeNumber([1, 256]),
    "Renderers that one review runs at once; see [memory](limits.md#memory)",
    "the number of cores, plus one",
  ),
  LEADLINE_RENDER_TIMEOUT: define(
    withDefault(wholeNumber([1, 3600]), 90),
    "Seconds for one run of Helm, Kustomize or the API server",
  ),
  LEADLINE_MAX_RENDER_MEMORY_MIB: define(
    withDefault(wholeNumber([128, 1_000_000]), 2048),
    "The memory of one such run, on Linux",
  ),
  LEADLINE_MAX_RENDER_OUTPUT_MIB: define(withDefault(wholeNumber([1, 256]), 64), "The output of one such run"),
  LEADLINE_REVIEW_TIMEOUT: define(
    withDefault(wholeNumber([1, 86_400]), 3600),
    "Seconds after which a review starts no more renders",
  ),
  LEADLINE_MAX_TARGETS: define(withDefault(wholeNumber([1, 1_000_000]), 50_000), "Targets in one repository"),
  LEADLINE_MAX_REPOSITORY_MIB: define(
    withDefault(wholeNumber([1, 1_000_000]), 4096),
    "The size of one git fetch by the bot, on Linux. The first fetch brings the whole history",
  ),
  LEADLINE_MAX_ARCHIVE_MIB: define(withDefault(wholeNumber([1, 1024]), 100), "The size of one chart archive, unpacked"),
  LEADLINE_DOWNLOAD_TIMEOUT: define(
    withDefault(wholeNumber([1, 3600]), 60),
    "Seconds for one download of an index, a chart or a file",
  ),
  LEADLINE_CHART_CREDENTIALS: define(secret, "Logins for [private charts](charts.md#private-charts)"),
  LEADLINE_REPORT_URL: define(webAddress, "Where `leadline deployed` [reports](../guides/reports.md#pipelines)"),
  LEADLINE_REPORT_TOKEN: define(secret, "The token for that address"),
};

/** Read by `serve` and `worker`. */
export const BOT_VARIABLES = {
  LEADLINE_REPOSITORIES: define(
    plainText,
    "The [repositories served](../operate/security.md#who-is-served), as globs: `acme/gitops, acme/team-*`",
    "required",
  ),
  LEADLINE_FORKS: define(flag, "Render merge requests from forks"),
  LEADLINE_MAX_WEBHOOK_MIB: define(withDefault(wholeNumber([1, 256]), 25), "The size of one webhook"),
  LEADLINE_MAX_COMMANDS_PER_MINUTE: define(
    withDefault(wholeNumber([1, 1_000_000]), 300),
    "Commands and button presses of one person",
  ),
  LEADLINE_HOST: define(withDefault(plainText, "127.0.0.1"), "The address on which `serve` listens"),
  LEADLINE_PORT: define(withDefault(wholeNumber([0, 65_535]), 3000), "The port on which `serve` listens"),
  LEADLINE_METRICS_PORT: define(
    wholeNumber([0, 65_535]),
    "One more port, on `LEADLINE_HOST`, at which `serve` or `worker` answers `/healthz`, `/readyz` and `/metrics`",
  ),
  LEADLINE_PUBLIC_URL: define(
    webAddress,
    "Where people reach `serve`, for [links to full reports](../guides/reading-a-review.md#long-reviews). Nothing sets it for you, since those links need no login",
  ),
  LEADLINE_REDIS_URL: define(secret, "`redis://` or `rediss://`", "the built-in queue"),
  LEADLINE_REDIS_WAIT: define(
    withDefault(wholeNumber([0, 3600]), 0),
    "Seconds for which the bot waits at start-up until that Redis answers",
  ),
  LEADLINE_DEPLOYER_SECRET: define(
    secret,
    "32 or more random characters, from which the tokens for [deployers' reports](../guides/reports.md) are derived. Workers need it too",
  ),
  LEADLINE_DEPLOYER_PREVIOUS_SECRET: define(
    secret,
    "The one before, whose tokens still work while you [replace them](../guides/reports.md#replace-the-tokens)",
  ),
  LEADLINE_CONCURRENCY: define(
    withDefault(wholeNumber([0, MAX_CONCURRENCY]), 4),
    "Reviews at once in one process, and as many commands. With `0`, `serve` only takes webhooks, and workers do the rest",
  ),
  LEADLINE_SWEEP_INTERVAL: define(
    withDefault(wholeNumber([0, 3600]), 300),
    "Seconds between [sweeps](../operate/monitoring.md#the-sweep) for what lost webhooks missed; `0` for none",
  ),
  LEADLINE_SHUTDOWN_TIMEOUT: define(
    withDefault(wholeNumber([0, 3600]), 20),
    "Seconds that running jobs get after SIGTERM, before they are handed back",
  ),
  LEADLINE_LEASE: define(
    withDefault(wholeNumber([1, 600]), 15),
    "Seconds for which a silent worker keeps a lock; it keeps a job twice as long. The same on every worker",
  ),
  LEADLINE_RETRY_DELAY_MS: define(
    withDefault(wholeNumber([10, 60_000]), 2000),
    "The wait before a job's second attempt. It doubles up to the eighth",
  ),
  LEADLINE_MAX_CACHE_MIB: define(
    withDefault(wholeNumber([1, 2 ** 24]), 4096),
    "The size to which the bot, and `review --post`, [trim](limits.md#retention) the cache folder",
  ),
  LEADLINE_READABLE_SOURCES: define(
    plainText,
    "The [other repositories](#other-repositories) that a review may read",
    "none",
  ),
  LEADLINE_PUBLIC_SOURCES: define(
    enabledFlag,
    "Read the [public sources](../operate/security.md#public-sources) that a default branch names, with no credential",
  ),
  LEADLINE_KUBECONFIGS: define(
    plainText,
    "[Live clusters](../guides/clusters.md#a-live-cluster) to check against",
    "none",
  ),
  LEADLINE_LOG_LEVEL: define(
    withDefault(oneOf(["debug", "info", "warn", "error", "silent"]), "info"),
    "The lowest level that is logged",
  ),
};

/** The bot needs at least one forge. */
export const FORGE_VARIABLES = {
  LEADLINE_GITHUB_APP_ID: define(
    wholeNumber([1, Number.MAX_SAFE_INTEGER]),
    "The id of the [GitHub App](../guides/github.md)",
  ),
  LEADLINE_GITHUB_PRIVATE_KEY: define(secret, "The App's private key"),
  LEADLINE_GITHUB_WEBHOOK_SECRET: define(secret, "The App's webhook secret"),
  LEADLINE_GITHUB_API_URL: define(withDefault(webAddress, "https://api.github.com"), "For Enterprise Server"),
  LEADLINE_GITHUB_PREVIOUS_PRIVATE_KEY: define(secret, "Keeps buttons that were signed before a rotation working"),
  LEADLINE_GITLAB_TOKEN: define(secret, "The bot's access token on [GitLab](../guides/gitlab.md)"),
  LEADLINE_GITLAB_WEBHOOK_SECRET: define(secret, "The webhook's secret token"),
  LEADLINE_GITLAB_SIGNING_TOKEN: define(secret, "The webhook's signing token, in place of the secret token"),
  LEADLINE_GITLAB_URL: define(withDefault(webAddress, "https://gitlab.com"), "For a self-managed GitLab"),
  LEADLINE_GITLAB_STATUS: define(flag, "Set a commit status"),
  LEADLINE_GITLAB_PREVIOUS_TOKEN: define(secret, "Keeps buttons that were signed before a rotation working"),
  LEADLINE_GITEA_URL: define(requiredWebAddress, "The address of [Gitea](../guides/gitea.md)"),
  LEADLINE_GITEA_TOKEN: define(secret, "The bot's access token"),
  LEADLINE_GITEA_WEBHOOK_SECRET: define(secret, "The webhook's secret"),
  LEADLINE_GITEA_PREVIOUS_TOKEN: define(secret, "Keeps buttons that were signed before a rotation working"),
};

/** Chat is optional. */
export const CHAT_VARIABLES = {
  LEADLINE_SLACK_APP_TOKEN: define(
    secret,
    "An app-level token of the [Slack](../guides/chat.md#slack) app. Turns on Socket Mode",
  ),
  LEADLINE_SLACK_SIGNING_SECRET: define(secret, "The app's signing secret, if Slack calls the bot over HTTP instead"),
  LEADLINE_SLACK_API_URL: define(
    withDefault(webAddress, "https://slack.com/api"),
    "Where Socket Mode connects. GovSlack has another",
  ),
  LEADLINE_SLACK_HOOKS_URL: define(
    withDefault(webAddress, "https://hooks.slack.com"),
    "The only host that Slack's results are posted to. GovSlack has another",
  ),
  LEADLINE_MATTERMOST_URL: define(requiredWebAddress, "The Site URL of [Mattermost](../guides/chat.md#mattermost)"),
  LEADLINE_MATTERMOST_COMMAND_TOKEN: define(secret, "The token of each team's slash command"),
  LEADLINE_MATTERMOST_BOT_TOKEN: define(secret, "The access token of a bot account"),
  LEADLINE_CHAT_USERS: define(secret, "[Chat users' logins](../guides/chat.md#people) on the forge", "nobody"),
  LEADLINE_CHAT_REPOSITORY: define(
    plainText,
    "[The repository](../guides/chat.md#repositories) that chat commands act on",
  ),
  LEADLINE_CHAT_CHANNELS: define(secret, "The channels that act on another repository"),
};

export const VARIABLES = { ...COMMON_VARIABLES, ...BOT_VARIABLES, ...FORGE_VARIABLES, ...CHAT_VARIABLES };

export type VariableName = keyof typeof VARIABLES;
export type VariableValue<Name extends VariableName> = ReturnType<(typeof VARIABLES)[Name]["parse"]>;

/** The variable's parsed value, or its default. Throws a `UserError` if the value is not valid. */
export function readVariable<Name extends VariableName>(env: Environment, name: Name): VariableValue<Name> {
  const variable: Variable = VARIABLES[name];
  const text = variable.isSecret ? readSecretText(env, name) : getEnvText(env, name);
  return variable.parse(name, text) as VariableValue<Name>;
}
