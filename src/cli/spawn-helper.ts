// The process that a `Spawner` starts. It loads next to nothing, since its whole use is to be small.
import { getErrorMessage } from "../lib/errors.ts";
import { run } from "../lib/process/run.ts";
import type { SpawnAnswer, SpawnRequest } from "../lib/process/spawner.ts";

process.on("message", async ({ id, program, args, options }: SpawnRequest) => {
  const answer: SpawnAnswer = await run(program, args, options).then(
    (result) => ({ id, result }),
    (error) => ({ id, failure: getErrorMessage(error) }),
  );
  process.send?.(answer);
});

// Leadline has ended, or needs no more renders. `setpriv` or bubblewrap then ends those that still run.
process.on("disconnect", () => process.exit());
