import { unique } from "../../lib/collections.ts";
import { appendDecodedLines, decodeEscapes, MAX_QUOTING_DEPTH } from "./escaped-text.ts";
import { dropUndecodable } from "./hints.ts";

/** What the actions of a Go template suggest. A hint may be a false positive, but never a false negative. */
export interface TemplateHints {
  /** The template uses `.Capabilities.APIVersions`. */
  readsApis: boolean;
  /** The APIs that the template asks `.Capabilities` about by name. */
  askedApis: readonly string[];
  /** The template asks `.Capabilities` about an API whose name is written elsewhere. */
  asksIndirectly: boolean;
  /** The template may render differently each time. */
  varies: boolean;
  readsClock: boolean;
  /** The template calls Helm's `lookup`. */
  looksUp: boolean;
  /** The template uses `.Capabilities.KubeVersion` whole, and not one of its fields. */
  printsKubeVersion: boolean;
}

const API =
  /(?<=["'`]|: )(?:[a-z0-9][a-z0-9.-]{0,252}\/v\d+(?:(?:alpha|beta)\d+)?(?:\/[A-Z]\w*)?|v1\/[A-Z]\w*)(?=["'`\s]|$)/g;
const ASKS = /APIVersions/i;
const RANDOM = /(?<![\w/-])(rand[A-Z]\w*|gen[A-Z]\w*|uuidv4|htpasswd|bcrypt|shuffle|encryptAES|keys|values)\b/;
const STRING_OR_FIELD = /"[^"]*"|[.$]\w+/g;
const LITERAL_OR_FIELD = /"[^"]*"|`[^`]*`|'.'|[.$]\w+/g;
const CLOCK = /\b(now|ago)\b/;

export function findTemplateHints(text: string): TemplateHints {
  const actions = listTemplateActions(dropUndecodable(text));
  const asking = actions.filter((action) => ASKS.test(action));
  const unquotedActions = keepFunctionNames(actions);
  const readsClock = CLOCK.test(unquotedActions);
  return {
    readsApis: asking.length > 0,
    askedApis: unique(asking.flatMap((action) => findNamedApis(action))),
    asksIndirectly: asking.some((action) => /\.APIVersions(?!\.Has\s+")/.test(action)),
    varies: readsClock || RANDOM.test(unquotedActions),
    readsClock,
    printsKubeVersion: actions.some((action) => /\.KubeVersion(?!\.(Version|GitVersion|Major|Minor))/.test(action)),
    looksUp: /\blookup\s/.test(unquotedActions),
  };
}

export function combineTemplateHints(all: readonly TemplateHints[]): TemplateHints {
  return {
    readsApis: all.some((hints) => hints.readsApis),
    askedApis: unique(all.flatMap((hints) => hints.askedApis)),
    asksIndirectly: all.some((hints) => hints.asksIndirectly),
    varies: all.some((hints) => hints.varies),
    readsClock: all.some((hints) => hints.readsClock),
    looksUp: all.some((hints) => hints.looksUp),
    printsKubeVersion: all.some((hints) => hints.printsKubeVersion),
  };
}

/** Every string in the text that is shaped like an API. */
export function findNamedApis(text: string): string[] {
  return unique(appendDecodedLines(text).match(API) ?? []);
}

/** An action may start inside a raw string that holds `{{`, or have a quote inside one, so it is read in both ways. */
function keepFunctionNames(actions: readonly string[]): string {
  const readings = actions.flatMap((action) => [
    action.replace(STRING_OR_FIELD, "_"),
    action.replace(/\\[\\"]/g, "").replace(LITERAL_OR_FIELD, "_"),
  ]);
  return readings.join(" ; ");
}

/** The text between each `{{` and its `}}`, without template comments. */
function listTemplateActions(text: string): string[] {
  return text
    .split("{{")
    .slice(1)
    .map((rest) => unquoteAction(rest.split("}}", 1)[0] ?? ""))
    .filter((action) => !/^-?\s*\/\*/.test(action));
}

/** Go allows no backslash outside a literal, so an action that has one is itself in a quoted string, bound for `tpl`. */
function unquoteAction(action: string, depth = 0): string {
  const isQuoted = depth < MAX_QUOTING_DEPTH && /^[^"`'\\]*\\/.test(action);
  return isQuoted ? unquoteAction(decodeEscapes(action), depth + 1) : action;
}
