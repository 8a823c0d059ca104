const USUAL_STAGES: readonly (readonly string[])[] = [
  ["dev", "development"],
  ["test", "qa", "integration"],
  ["staging", "uat", "preprod"],
  ["prod", "production"],
];

export const USUAL_ENVIRONMENTS: readonly string[] = USUAL_STAGES.flat();

/** The place of a usual environment name in the usual order of promotion. */
export function getUsualEnvironmentRank(environment: string): number | undefined {
  const rank = USUAL_ENVIRONMENTS.indexOf(environment.toLowerCase());
  return rank < 0 ? undefined : rank;
}

export function isProduction(environment: string | undefined): boolean {
  return /(^|[-_])prod(uction)?($|[-_])/i.test(environment ?? "");
}

/** What follows an environment's name to tell its regions apart, as in `prod-eu-1`. */
export const REGION_SUFFIX = /(-(eu|us|uk|ap|ca|de|sa|asia|(north|south|east|west|central)\w*|\d+))+$/i;

/** A target in `clusters/production` and a file `versions/prod.yaml` mean one environment. */
export function isOtherSpelling(a: string, b: string): boolean {
  return a.toLowerCase().startsWith(b.toLowerCase()) || b.toLowerCase().startsWith(a.toLowerCase());
}

/** `orders-prod-eu` and `prod-orders` both give `orders`. Empty where the name says nothing but the environment. */
export function stripEnvironment(name: string, environment: string): string {
  const usual = USUAL_STAGES[USUAL_STAGES.findIndex((stage) => stage.includes(environment.toLowerCase()))] ?? [];
  const region = REGION_SUFFIX.source.replace(/\+\$$/, "*");
  for (const word of [environment, environment.replace(REGION_SUFFIX, ""), ...usual]) {
    // Building a pattern takes long, and most names lack the word.
    if (/^\w+$/.test(word) && !name.toLowerCase().includes(word.toLowerCase())) continue;
    const pattern = new RegExp(`(^|[-_.])${word.replace(/\W/g, ".")}${region}($|[-_.])`, "i");
    if (pattern.test(name)) return name.replace(pattern, (_all, before, ...rest) => before && rest.at(-3));
  }
  return name;
}
