import type { z } from "zod";

/** An answer other than success. */
export class Refusal extends Error {
  readonly status: number;
  readonly errors: unknown[] | undefined;
  readonly headers: Record<string, string>;

  constructor(status: number, message: string, { errors = undefined, headers = {} } = {}) {
    super(message);
    this.status = status;
    this.errors = errors;
    this.headers = headers;
  }
}

/** GitHub keeps whole seconds. */
export const now = () => new Date().toISOString().replace(/\.\d+/, "");

export function found<Item>(item: Item | undefined): Item {
  if (item === undefined) throw new Refusal(404, "Not Found");
  return item;
}

export function valid<Input>(schema: z.ZodType<Input>, input: unknown): Input {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const errors = result.error.issues.map(({ path, message }) => ({ field: path.join("."), message }));
  throw new Refusal(422, "Validation Failed", { errors });
}

/** One page of a list, with the link to the next. */
export function paged(url: URL, items: unknown[], wrap = (page: unknown[]): unknown => page) {
  const size = Math.min(Number(url.searchParams.get("per_page") ?? 30), 100);
  const page = Number(url.searchParams.get("page") ?? 1);
  const next = new URL(url);
  next.searchParams.set("page", String(page + 1));
  return {
    json: wrap(items.slice((page - 1) * size, page * size)),
    headers: page * size < items.length ? { link: `<${next}>; rel="next"` } : {},
  };
}
