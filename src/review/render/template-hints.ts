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
/** A call has a space or a bracket beside it, so a word that touches two quotes is text, such as a dashboard's `"values"`. */
const QUOTED_WORD_OR_QUOTE = /"\w+"|["`]/g;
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
  return actions.flatMap((action) => [action.replace(STRING_OR_FIELD, "_"), dropLiterals(action)]).join(" ; ");
}

/** The text between each `{{` and its `}}`, without template comments. */
function listTemplateActions(text: string): string[] {
  const actions: string[] = [];
  let cutShort = 0;
  for (const rest of text.split("{{").slice(1)) {
    const [action = "", ...following] = rest.split("}}");
    if (/^-?\s*\/\*/.test(action)) continue;
    const unquoted = unquoteAction(action);
    actions.push(unquoted);
    // Braces inside a string cut an action short. Its remainder starts inside that string, so its quotes tell nothing.
    if (following.length === 0 || (cutShort === 0 && hasOpenString(unquoted))) cutShort += 1;
    const remainders = following.slice(0, -1).slice(0, cutShort);
    cutShort -= remainders.length;
    for (const remainder of remainders) actions.push(remainder.replace(QUOTED_WORD_OR_QUOTE, " "));
  }
  return actions;
}

function hasOpenString(action: string): boolean {
  return /["`]/.test(dropLiterals(action));
}

function dropLiterals(action: string): string {
  return action.replace(/\\[\\"]/g, "").replace(LITERAL_OR_FIELD, "_");
}

/** Go allows no backslash outside a literal, so an action that has one is itself in a quoted string, bound for `tpl`. */
function unquoteAction(action: string, depth = 0): string {
  const isQuoted = depth < MAX_QUOTING_DEPTH && /^[^"`'\\]*\\/.test(action);
  return isQuoted ? unquoteAction(decodeEscapes(action), depth + 1) : action;
}
