import { code, nearest, shortened } from "../model/words.ts";

export type Command =
  | { name: "diff" }
  | { name: "help" }
  | { name: "promote"; service: string; environment: string }
  /** Addressed to us, but not understood. */
  | { name: "mistake"; message: string };

const NAMES: readonly string[] = ["diff", "promote", "help"];

/** The line that starts with `/leadline`, outside quotes and code blocks. Undefined if there is none. */
export function parseCommand(body: string): Command | undefined {
  const [line, another] = ownLines(body).filter((text) => /^`?\/leadline(`?$|\s)/i.test(text));
  if (line === undefined) return undefined;
  if (another !== undefined) return mistake("Nothing was done: give each command a comment of its own.");
  const [, typed = "help", ...args] = line
    .replaceAll("`", "")
    .trim()
    .split(/\s+/)
    .map((word) => shortened(word, 200));
  const name = typed.toLowerCase();
  if (name === "help" || name === "--help") return { name: "help" };
  if (name === "diff") return args.length === 0 ? { name } : mistake("`/leadline diff` takes nothing after it.");
  if (name === "promote") {
    const [service, environment, extra] =
      args.length === 3 && args[1]?.toLowerCase() === "to" ? [args[0], args[2]] : args;
    if (service && environment && extra === undefined) return { name, service, environment };
    return mistake("Name a service and an environment, as in `/leadline promote orders staging`.");
  }
  const meant = nearest(name, NAMES);
  return mistake(
    `There is no command ${code(typed)}. ${meant ? `Did you mean \`/leadline ${meant}\`?` : "`/leadline help` lists them."}`,
  );
}

function mistake(message: string): Command {
  return { name: "mistake", message };
}

/** What the author says themselves, and visibly: no code blocks or HTML comments. A quoted line starts with `>` anyway. */
function ownLines(body: string): string[] {
  let fence: string | undefined;
  return body
    .replace(/<!--.*?(-->|$)/gs, "")
    .split("\n")
    .filter((line) => {
      const delimiter = /^\s*(`{3,}(?=[^`]*$)|~{3,}|>>>(?=\s*$))/.exec(line)?.[1];
      if (fence === undefined) fence = delimiter;
      else if (delimiter?.startsWith(fence) && line.trim() === delimiter) fence = undefined;
      return fence === undefined && !/^( {4}|\t)/.test(line);
    })
    .map((line) => line.trim());
}
