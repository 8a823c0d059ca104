import { WriteStream } from "node:tty";
import type { Settings } from "../config/settings.ts";
import { formatCount } from "../lib/text.ts";
import { createRenderTools, type RenderTools } from "../review/render/tools.ts";

/** A run that ends sooner shows no progress. */
const PROGRESS_EVERY_MS = 1000;

/** Whether to print colours, by Node's own reading of `FORCE_COLOR`, `NO_COLOR` and `TERM`. */
export function wantsColour(stream: { isTTY?: boolean }, env: NodeJS.ProcessEnv): boolean {
  return (stream.isTTY === true || env.FORCE_COLOR !== undefined) && WriteStream.prototype.hasColors(env);
}

/**
 * Shows on a terminal, each second, that `work` is still running. That goes to standard error, so that the result can be
 * piped. `work` is given a function that prints a line above it, and `describe` adds to it.
 */
export async function withProgress<Result>(
  work: (say: (message: string) => void) => Promise<Result>,
  describe: () => string = () => "",
  stream: NodeJS.WriteStream = process.stderr,
): Promise<Result> {
  const showStatus = (text: string): void => {
    if (stream.isTTY) stream.write(`\r\x1b[K${text}`);
  };
  let seconds = 0;
  const timer = setInterval(() => {
    seconds += PROGRESS_EVERY_MS / 1000;
    showStatus([`Working for ${seconds} s`, describe()].filter(Boolean).join(": "));
  }, PROGRESS_EVERY_MS);
  try {
    return await work((message) => {
      showStatus("");
      stream.write(`${message}\n`);
    });
  } finally {
    clearInterval(timer);
    if (seconds > 0) showStatus("");
  }
}

/** Gives `work` the render tools, and counts their renders in the progress line. */
export function withTerminalTools<Result>(
  settings: Settings,
  work: (tools: RenderTools) => Promise<Result>,
  stream: NodeJS.WriteStream = process.stderr,
): Promise<Result> {
  let done = 0;
  let countLeft = (): number => 0;
  const describe = (): string =>
    [
      done > 0 && `${formatCount(done, "render")} done`,
      countLeft() > 0 && `${formatCount(countLeft(), "render")} under way`,
    ]
      .filter(Boolean)
      .join(", ");
  const workWithTools = (say: (message: string) => void): Promise<Result> => {
    const tools = createRenderTools(settings, say);
    countLeft = () => tools.slots.activeCount + tools.slots.pendingCount;
    return work({ ...tools, onRendered: () => done++ });
  };
  return withProgress(workWithTools, describe, stream);
}
