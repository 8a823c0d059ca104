/** Paths that no deployer reads unless it is told to, each with what it holds. */
const NOT_DEPLOYED: readonly [RegExp, string][] = [
  [/^\.leadline(\.ya?ml$|\/)/, "leadline's own settings"],
  [/(^|\/)(examples|samples)\//i, "documentation"],
  [/(^|\/)\.(github|gitlab|gitea|forgejo|circleci|buildkite|woodpecker|tekton|ci)\//, "CI"],
  // A folder named `test` is as often an environment.
  [
    /(^|\/)(tests|__tests__|__snapshot__|test[-_]?data|\.?fixtures|\.chainsaw-tests?|\.kyverno-test|test\/(e2e|unit|data|kuttl))\//i,
    "a test",
  ],
  [/(^|\/)(node_modules|hack|_?scaffold(s|ing)?|skeleton|cookiecutter\w*)\/|\{\{|\.(j2|jinja2?)$/i, "scaffolding"],
  [/(^|\/)\.(vscode|idea|devcontainer|renovate|taskfiles)\//, "a tool's settings"],
];

/** Paths that are seldom deployed, but whose names an application or a manifest may have too. */
const SELDOM_DEPLOYED: readonly [RegExp, string][] = [
  [
    /\.(md|mdx|rst|adoc|png|jpe?g|gif|svg|pdf|drawio)$|(^|\/)(LICEN[CS]E|NOTICE|CODEOWNERS|OWNERS\w*)$/i,
    "documentation",
  ],
  [/(^|\/)(docs?|documentation|example|sample)\//i, "documentation"],
  [/(^|\/)(Jenkinsfile|(azure-pipelines|bitbucket-pipelines|cloudbuild|buildspec)[^/]*\.ya?ml)$/i, "CI"],
  // Below a folder of environments, `e2e` is one of them.
  [/(?<!(^|\/)(envs?|environments|overlays|clusters)\/.*)(^|\/)e2e\/|(_test|\.test)\.ya?ml$/i, "a test"],
  [/(^|\/)\.(?!argocd-source|helmignore|sourceignore|env)[^/]+$/, "a tool's settings"],
  [
    /(^|\/)(mkdocs|Taskfile|(docker-)?compose[^/]*|renovate|codecov|pnpm-[a-z]+|catalog-info|ct|cr)\.ya?ml$/i,
    "a tool's settings",
  ],
];

/** In a folder of applications or environments, `docs` or `e2e` is the name of one of them. */
const NAMED_DEPLOYMENT =
  /(?<=(?:^|\/)(?:apps|applications|charts|services|namespaces|overlays|envs?|environments|clusters)\/(?:(?:dev|staging|prod|production)\/)?)(?:docs?|documentation|examples?|samples?|tests|e2e|hack|skeleton|scaffold)(?=\/)/gi;
/** The values of an environment named `test`. */
const TEST_VALUES = /(?<=\bvalues)[._]test(?=\.ya?ml$)/i;

/** Matches at least what `NOT_DEPLOYED` does, in one search. */
const MAYBE_NOT_DEPLOYED = new RegExp(NOT_DEPLOYED.map(([{ source }]) => source).join("|"), "i");

function findDescription(patterns: readonly [RegExp, string][], path: string): string | undefined {
  const plain = path.replace(NAMED_DEPLOYMENT, "name").replace(TEST_VALUES, "");
  return patterns.find(([pattern]) => pattern.test(plain))?.[1];
}

/** What a file is, if its path suggests that it is not deployed. A target that reads the file outranks this. */
export function describeNotDeployed(path: string): string | undefined {
  return findDescription(NOT_DEPLOYED, path) ?? findDescription(SELDOM_DEPLOYED, path);
}

/** Whether the path is so plainly a fixture, an example or scaffolding that no target is guessed there. */
export function isFixturePath(path: string): boolean {
  return MAYBE_NOT_DEPLOYED.test(path) && findDescription(NOT_DEPLOYED, path) !== undefined;
}

/** Whether the path is in a folder of documentation or tests. A file's own name, such as `cr.yaml`, says too little. */
export function isSeldomDeployedFolder(folder: string): boolean {
  return findDescription(SELDOM_DEPLOYED, `${folder}/`) !== undefined;
}
