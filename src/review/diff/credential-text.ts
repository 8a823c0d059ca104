import { CREDENTIAL_SIGN, classifyCredentialKey, isCredential, isPlaceholder } from "../../lib/credential-keys.ts";

interface Span {
  start: number;
  end: number;
}

/** Gives what is shown in place of a credential. */
export type CredentialReplacer = (credential: string) => string;

/** Only the start of an unquoted value is judged. Otherwise a long line with many keys would take quadratic time. */
const MAX_JUDGED_LENGTH = 128;

/** Credentials that are recognisable by their format alone. The first group is the part to hide. */
const CREDENTIAL_FORMATS: readonly RegExp[] = [
  /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s*(\S[\s\S]*?)(?=(?<!\s)\s*-----END |$)/dg,
  /:\/\/[^\s/:"']{0,200}:((?!\d+\/)[^\s"'`,]{1,500}?|[^\s/"']{1,500})@(?!sha256:)(?![^\s/"',]{0,500}@)/dg,
  /:\/\/([\w-]{20,200})@/dg,
  /(?<![\w.-])[\w.-]{1,100}:([^\s"']{1,200})@(?:tcp|unix)\(/dg,
  /jdbc:oracle:\w+:\w+\/([^\s@]{1,200})@/dg,
  /authorization\\?["']?[ \t:=]{1,20}\\?["']?(?:Bearer|Basic|Token) +([^\s"'`\\]+)(?<!\{\{)/dgi,
  /\bBearer +((?=[\w.~+/=-]*[\d_-])[\w.~+/=-]{8,})/dg,
  /\bcurl\b[^\n]{0,200}? (?:-u|--user)[ =]["']?[^\s:]{1,100}:([^\s"']+)/dg,
  /\b(?:mysql\w*\b[^\n]{0,200}? -p|redis-cli\b[^\n]{0,200}? -a )["']?([^\s"']+)/dg,
  /\b(?:IDENTIFIED BY|PASSWORD) '([^'\n]+)'/dgi,
  /(?:hooks\.slack\.com\/services|discord(?:app)?\.com\/api\/webhooks)\/([\w/-]+)/dg,
  /(?<![\w-])((?:gh[pousr]_|github_pat_|glpat-|xox[abpr]-|sk_live_|AGE-SECRET-KEY-)[\w-]{16,}|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+)/dg,
];

/** Ways to give a key a value. Each match ends where the value starts. */
const ASSIGNMENT = /(?<![\w./-])(?<key>[\w./-]{2,200})(?:\\?["'])?\]?[ \t]{0,40}(?<sign>=>|:=|=(?!=)|:(?!\/\/))[ \t]*/g;
const NAME_THEN_VALUE =
  /\b(?:name|key)\\?["']?[ \t]*[:=][ \t]*\\?["']?(?<key>[\w./-]+)\\?["']?,?(?:[ \t]+#.*)?\s*\\?["']?value\\?["']?[ \t]*(?<sign>[:=])[ \t]*/g;
const FLAG_THEN_VALUE =
  /(?<![\w-])(?<key>--?[a-z][\w.-]{1,100})(?:["']?,[ \t]*(?=["'])|["']?\r?\n[ \t]*- +|[ \t]+)(?![-\s|&;<>\\])/gi;
const DIRECTIVE = /^[ \t]*(?<key>[\w.-]+)[ \t]+(?=(?:"[^"\n]*"|[^\s:=]\S*);?\r?$)/gm;
/** Here the key follows the value, or encloses it. */
const KEYED_FORMS: readonly RegExp[] = [
  /\bvalue["']?:[ \t]*["']?(?<value>[^\n"']{1,500}?)["']?(?:,\s*|\r?\n[ \t]*)["']?name["']?:[ \t]*["']?(?<key>[\w./-]+)/dg,
  /<(?<key>[\w.-]+)>(?<value>[^<\n]+)<\//dg,
];

/**
 * Replaces the credentials in a text of any format, and leaves all else as it is. In `prose`, such as an error
 * message, `password: is required` gives the key no value.
 */
export function replaceCredentialsInText(text: string, replace: CredentialReplacer, prose = false): string {
  if (text.length < 5 || !/[\s:=<_-]|eyJ/.test(text)) return text;
  const spans = [...findByForm(text), ...findByKey(text, prose)].sort((a, b) => a.start - b.start || b.end - a.end);
  let result = "";
  let done = 0;
  for (const { start, end } of spans) {
    if (end <= done) continue;
    result += text.slice(done, start) + replace(text.slice(Math.max(start, done), end));
    done = end;
  }
  return result + text.slice(done);
}

function* findByForm(text: string): Generator<Span> {
  for (const form of CREDENTIAL_FORMATS) {
    // `matchAll` copies its pattern, which takes longer than searching a short text.
    if (text.search(form) < 0) continue;
    for (const { 1: value = "", indices } of text.matchAll(form)) {
      const [start = 0, end = 0] = indices?.[1] ?? [];
      if (!isPlaceholder(value)) yield { start, end };
    }
  }
}

function* findByKey(text: string, prose: boolean): Generator<Span> {
  if (!CREDENTIAL_SIGN.test(text)) return;
  for (const pattern of [ASSIGNMENT, NAME_THEN_VALUE, FLAG_THEN_VALUE, ...(prose ? [] : [DIRECTIVE])]) {
    let done = 0;
    for (const { 0: lead, index, groups: { key = "", sign = "" } = {} } of text.matchAll(pattern)) {
      const start = index + lead.length;
      if (start < done || !classifyCredentialKey(key)) continue;
      // With no space after the colon, it is an image and its tag, a host and its port, or part of an ARN.
      if (lead.endsWith(`${key}:`)) {
        const startsConfigLine = isLineStart(text, index) && /^[\w.]+$/.test(key) && text.includes("\n");
        if (!startsConfigLine) continue;
      }
      const keyAt = pattern === NAME_THEN_VALUE ? index + lead.lastIndexOf("value") : index;
      for (const span of readValue(text, { keyAt, start, sign, prose })) {
        if (!isCredential(key, text.slice(span.start, span.end))) continue;
        const isCut = span.end - span.start >= MAX_JUDGED_LENGTH - 1;
        const remainder = isCut ? /^[^\s"'`\\]*/.exec(text.slice(span.end))?.[0] : undefined;
        done = span.end + (remainder?.length ?? 0);
        yield { start: span.start, end: done };
      }
    }
  }
  for (const form of KEYED_FORMS) {
    for (const { groups: { key = "", value = "" } = {}, indices } of text.matchAll(form)) {
      const [start = 0, end = 0] = indices?.groups?.value ?? [];
      if (isCredential(key, value)) yield { start, end };
    }
  }
}

interface Assignment {
  keyAt: number;
  /** Where the value starts. */
  start: number;
  /** Empty if only a space or a comma separates key and value. */
  sign: string;
  prose: boolean;
}

const QUOTED = /"""([\s\S]*?)"""|'''([\s\S]*?)'''|\\"(.*?)\\"|"((?:[^"\\]|\\[\s\S])*)"|'((?:[^']|'')*)'/dy;
const REFERENCE = String.raw`\$?\{\{[^{}\n]*\}\}|\$\([^()\n]*\)|\$\w*\{[^{}\n]*\}`;
/** A value amid other text ends at a space, a closing quote or the next `key=`. */
const WORD = new RegExp(
  String.raw`["']?(?:${REFERENCE}|(?![;&,][\w ]{1,40}=|\\?["'](?!\w)|;(?:\s|$))[^\s\x60]){1,${MAX_JUDGED_LENGTH}}`,
  "y",
);
const FLOW_VALUE = new RegExp(String.raw`(?:${REFERENCE}|[^\n,}\]"'\x60]){1,${MAX_JUDGED_LENGTH}}(?<!\s)`, "y");

/** Where the value is, without its quotes. A list gives one span for each entry. */
function readValue(text: string, assignment: Assignment): Span[] {
  const { keyAt, sign, prose } = assignment;
  const read = (pattern: RegExp, at: number): RegExpExecArray | null => matchAt(text, pattern, at);
  // A YAML anchor or type is not part of the value. Other tags, such as `!env_var`, point elsewhere.
  if (sign === ":" && read(/!(env\w*|include|secret|file|ref) /iy, assignment.start)) return [];
  const properties = sign === ":" ? read(/((&[\w-]+|![\w!]+) +)+/y, assignment.start)?.[0] : undefined;
  const start = assignment.start + (properties?.length ?? 0);
  const toSpans = (found: RegExpExecArray | null): Span[] => (found ? [{ start, end: start + found[0].length }] : []);

  const quoted = read(QUOTED, start)?.indices?.slice(1).find(Boolean);
  if (quoted) return [{ start: quoted[0], end: quoted[1] }];
  const list = read(/\[[^[\]{}]*\]/y, start);
  if (list) {
    const entries = [...list[0].matchAll(/[^\s[\],"']+/g)];
    return entries.map(({ 0: entry, index }) => ({ start: start + index, end: start + index + entry.length }));
  }
  if (read(/\[\s*[[{]|\{(?!\{)(\s|["'}]|\w+:)/y, start)) return [];

  if (prose || !sign || !isLineStart(text, keyAt)) {
    if (sign !== ":") return toSpans(read(WORD, start));
    const value = read(FLOW_VALUE, start);
    const isInBraces = !prose && /[{,]\s*["']?$/.test(text.slice(Math.max(0, keyAt - 10), keyAt));
    return value && (isInBraces || !/\s/.test(value[0])) ? toSpans(value) : [];
  }
  const line = read(/.*/y, start)?.[0] ?? "";
  const value = line.replace(/(^|[ \t])#( .*)?$/, "").trimEnd();
  if (sign !== ":") {
    // A command or a connection string goes on after the value.
    if (/ -|[ ;&][\w ]{1,40}=|&&| \|/.test(value)) return toSpans(read(WORD, start));
    return toSpans(
      value.endsWith("\\") ? read(/(.*\\\r?\n)*.*/y, start) : read(new RegExp(`.{${value.length}}`, "y"), start),
    );
  }
  return readYamlValue(text, { keyAt, start, line, value });
}

function matchAt(text: string, pattern: RegExp, at: number): RegExpExecArray | null {
  const sticky = new RegExp(pattern);
  sticky.lastIndex = at;
  return sticky.exec(text);
}

/** An unquoted YAML value, which may continue below. `line` is the rest of the key's line, and `value` that without its comment. */
function readYamlValue(
  text: string,
  { keyAt, start, line, value }: { keyAt: number; start: number; line: string; value: string },
): Span[] {
  const indent = keyAt - text.lastIndexOf("\n", keyAt) - 1 - Number(/["']/.test(text[keyAt - 1] ?? ""));
  const belowAt = start + line.length;
  const deeper = String.raw` {${indent + 1},}\S.*${value ? "" : `| {${indent}}- .*`}`;
  const below = matchAt(text, new RegExp(String.raw`(\r?\n(?:[ \t]*\r?\n)*(?:${deeper}))*`, "y"), belowAt)?.[0] ?? "";
  const end = belowAt + below.length;
  if (/^[|>][\d+-]*$/.test(value)) return below ? [{ start: end - below.trimStart().length, end }] : [];
  if (value)
    return [{ start, end: below && !/^\s*#|: |:$/m.test(below) ? end : start + value.replace(/,$/, "").length }];
  // Of a map below the key only `value` is the credential; of a list, every plain entry.
  return [...below.matchAll(/^ *(?:value: +["']?(.*?)|(?:- +)?["']?(?![\s#-])((?:(?!: |:$).)+?))["']?\r?$/dgm)].flatMap(
    ({ indices }) => {
      const [from = 0, to = 0] = indices?.[1] ?? indices?.[2] ?? [];
      return [{ start: belowAt + from, end: belowAt + to }];
    },
  );
}

/** Whether only indentation, a list's dash, a comment sign or `export` comes before `at` on its line. */
function isLineStart(text: string, at: number): boolean {
  const lead = text.slice(Math.max(0, at - 200), at);
  return /^[ \t#;-]*(export +)?["']?$/.test(lead.slice(lead.lastIndexOf("\n") + 1));
}
