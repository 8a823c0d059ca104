/** How long an answer asks us to wait: by `Retry-After`, else until its rate limit is reset. */
export function retryAfterMs(status: number, headers: Readonly<Record<string, unknown>>): number | undefined {
  const header = (name: string): string => String(headers[name] ?? "").trim();
  // By the forge's own clock, which ours may differ from.
  const now = Date.parse(header("date")) || Date.now();
  const asked = header("retry-after");
  if (/^\d+$/.test(asked)) return Number(asked) * 1000;
  if (asked.endsWith("GMT") && Date.parse(asked)) return Math.max(0, Date.parse(asked) - now);

  // GitHub's and GitLab's spellings. They come on every answer, and count only once the limit is spent.
  for (const prefix of ["x-ratelimit", "ratelimit"]) {
    const remaining = header(`${prefix}-remaining`);
    const reset = header(`${prefix}-reset`);
    const isSpent = remaining === "0" ? status === 403 || status === 429 : !remaining && status === 429;
    if (isSpent && /^\d+$/.test(reset)) return Math.max(0, Number(reset) * 1000 - now);
  }
  return undefined;
}
