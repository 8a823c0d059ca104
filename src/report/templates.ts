import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Liquid, type Template } from "liquidjs";
import { once } from "../lib/collections.ts";
import { getPackagePath } from "../lib/disk.ts";
import { getErrorMessage, UserError } from "../lib/errors.ts";
import { paintText } from "./colour.ts";
import {
  escapeLinkTarget,
  escapeProse,
  escapeProseCell,
  escapeText,
  formatCodeBlock,
  formatCodeCell,
  formatCodeSpan,
  stripControlCharacters,
} from "./escape.ts";

const SUFFIX = ".liquid";

/**
 * Renders the Liquid templates. In a `.md` template every output is escaped, unless one of leadline's filters wrote it.
 */
export class Templates {
  readonly #parsed = new Map<string, { engine: Liquid; parse(): Template[] }>();
  readonly #overrides: string | undefined;

  /** A file in `overrides` replaces the built-in one of its name. Throws a `UserError` for one that does not parse. */
  constructor(overrides: string | undefined) {
    this.#overrides = overrides;
    const names = readdirSync(getPackagePath("templates")).filter((name) => name.endsWith(SUFFIX));
    if (overrides && !existsSync(overrides))
      throw new UserError(`LEADLINE_TEMPLATES_DIR names ${overrides}, which does not exist.`);
    const unknownName =
      overrides && readdirSync(overrides).find((name) => name.endsWith(SUFFIX) && !names.includes(name));
    if (unknownName)
      throw new UserError(
        `${unknownName} in LEADLINE_TEMPLATES_DIR replaces no template. Use one of: ${names.join(", ")}.`,
      );

    const sources = Object.fromEntries(
      names.map((name) => [name.slice(0, -SUFFIX.length), collapseTagLines(this.readAsset(name))]),
    );
    const markdown = createMarkdownEngine(sources);
    const plain = createPlainEngine(sources);
    for (const [name, source] of Object.entries(sources)) {
      const engine = name.endsWith(".md") ? markdown : plain;
      const parse = once(() => withTemplateErrors(name, () => engine.parse(source)));
      // An operator's mistake should show at the start. A command needs only a few of the built-in templates.
      if (overrides) parse();
      this.#parsed.set(name, { engine, parse });
    }
  }

  /** The text of a file among the templates. */
  readAsset(name: string): string {
    const own = this.#overrides && join(this.#overrides, name);
    const path = own && existsSync(own) ? own : join(getPackagePath("templates"), name);
    return new TextDecoder().decode(readFileSync(path)).replaceAll("\r\n", "\n");
  }

  /** `name` is the file's name less `.liquid`. Without `colour`, the `paint` filter adds none. */
  render(name: string, variables: object, colour = false): string {
    const found = this.#parsed.get(name);
    if (!found) throw new Error(`There is no template ${name}.`);
    const text: string = withTemplateErrors(name, () =>
      found.engine.renderSync(found.parse(), variables, { globals: { colour } }),
    );
    return `${text.trim()}\n`;
  }
}

function withTemplateErrors<Result>(name: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw new UserError(`The template ${name}${SUFFIX} is faulty: ${getErrorMessage(error)}`);
  }
}

/** Giving `templates` keeps the `render` tag away from the disk. */
function createEngine(templates: Record<string, string>, escapeOutput: (text: string) => string): Liquid {
  return new Liquid({
    templates,
    strictVariables: true,
    strictFilters: true,
    lenientIf: true,
    jsTruthy: true,
    cache: true,
    // Detecting the machine's locale takes longer than a small review.
    locale: "en",
    outputEscape: (value: unknown) => escapeOutput(String(value ?? "")),
  });
}

/** A tag alone on its line leaves no line behind. */
function collapseTagLines(source: string): string {
  return source.replace(/^[ \t]*(\{%(?:(?!%\}).)*%\})[ \t]*\n/gm, "$1");
}

function createMarkdownEngine(sources: Record<string, string>): Liquid {
  const liquid = createEngine(sources, escapeText);
  const filters = {
    prose: escapeProse,
    proseCell: escapeProseCell,
    code: formatCodeSpan,
    cell: formatCodeCell,
    fence: formatCodeBlock,
    link: escapeLinkTarget,
  };
  for (const [name, write] of Object.entries(filters)) {
    liquid.registerFilter(name, {
      raw: true,
      handler: (value: unknown, argument = "") => write(String(value), argument),
    });
  }
  return liquid;
}

function createPlainEngine(sources: Record<string, string>): Liquid {
  const liquid = createEngine(sources, stripControlCharacters);
  liquid.registerFilter("indent", (value: unknown, width: number) =>
    String(value).replace(/^(?=.)/gm, " ".repeat(width)),
  );
  liquid.registerFilter("paint", {
    raw: true,
    handler(value: unknown, role: string) {
      return paintText(String(value), role, this.context.getSync(["colour"]) === true);
    },
  });
  return liquid;
}
