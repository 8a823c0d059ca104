import { flatMapAsync } from "../../model/collections.ts";
import { code } from "../../model/words.ts";
import type { Rule } from "../rule.ts";
import { isFor } from "./readers.ts";

const FIX =
  "Merge it once the environment is unfrozen, unless it is a rollback or the fix that the freeze is waiting for.";

export const environmentFrozen: Rule = {
  id: "environment-frozen",
  severity: "warning",
  needsBase: true,
  explanation:
    "The change edits a versions file of an environment that is frozen, and stays so. A freeze stops promotions, and cannot stop a " +
    "merge: not even that of a promotion whose merge request was opened before it.",
  fix: FIX,
  check: (comparison, context) =>
    flatMapAsync(comparison.head ? comparison.changedFiles : [], async (path) => {
      const stage = context.versionsFiles("head").get(path);
      if (!stage || !isFor(stage, comparison, context)) return [];
      const freeze = await context.freezeOf(stage.environment);
      const headline = `${code(stage.environment)} is frozen`;
      return freeze
        ? [
            {
              file: path,
              headline,
              fix: FIX,
              message: `${freeze} Merging this changes ${code(stage.service)} there all the same.`,
            },
          ]
        : [];
    }),
};
