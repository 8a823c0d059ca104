/** The commands that answer webhooks, and so must not pause for long. */
const SERVER = /^(serve|worker)$/i;
/** That of Node 24. V8 prints a warning for a flag that it has dropped. */
const NEWEST_TRIED_V8 = 13;

/** How V8 is tuned for a command. Its defaults assume idle cores, which here would be taken from Helm. */
export function listEngineFlags(command: string, v8Version: string): string[] {
  const major = Number.parseInt(v8Version, 10);
  // On a machine with much memory, V8 would let the heap grow to four times what is in use.
  const flags = ["--heap-growing-percent=100"];
  // Most commands end before optimised code pays off.
  if (major === 11) flags.push("--interrupt-budget=1000000");
  if (major > NEWEST_TRIED_V8 || SERVER.test(command)) return flags;
  // Collecting garbage seldom, at one go and on one core takes a seventh less processor time than in small steps.
  return [...flags, "--no-incremental-marking", "--no-parallel-scavenge", "--semi-space-growth-factor=16"];
}
