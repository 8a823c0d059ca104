import { splitWords } from "./text.ts";

const toWordSet = (words: string): ReadonlySet<string> => new Set(words.trim().split(/\s+/));

const CREDENTIAL_WORDS = toWordSet(`
  password passwd passphrase passcode pass pwd pw token secret credential credentials creds authorization htpasswd
  apikey accesskey secretkey privatekey masterkey licensekey requirepass masterauth bindpw psk salt pepper`);
/** Compounds that are written as one word, such as `PGPASSWORD`. */
const COMPOUND =
  /^(?:([a-z]+)(password|passwd)|(api|auth|access|bot|client|jwt|app|db|admin|root)(token|secret|pass))$/;
const COLLECTIONS = toWordSet("passwords tokens secrets secret credentials creds keys");
/** Before `key`, these make it a credential. */
const KEY_QUALIFIERS = toWordSet(`
  api secret access private encryption encrypt signing master license licence app application auth account admin client
  session cookie jwt hmac shared ssh deploy fernet crypto cipher unseal gossip integration write tls`);
/** Before `key`, these make it a name. */
const NAME_QUALIFIERS = toWordSet("public pub host topology label cache partition sort primary object annotation ref");
/** Before a credential word, these make the key name a Secret or mean something else. */
const OTHER_MEANINGS: Readonly<Record<string, ReadonlySet<string>>> = {
  secret: toWordSet(
    "pull tls ssl cert certs certificate ca from external sealed password token credential credentials",
  ),
  pass: toWordSet("proxy fastcgi uwsgi grpc scgi first second single multi by"),
};
/** After a credential word, these say that the value describes the credential. */
const DESCRIPTORS = toWordSet(`
  name names namespace ref refs reference selector file files filename path paths dir directory folder mount volume
  location url uri endpoint host port server address id ids arn ttl timeout expiry expiration expires lifetime lifespan
  duration interval age period validity seconds minutes hours days length size count limit min max type kind mode method
  format encoding algorithm policy provider backend store engine source manager class header field property param prefix
  suffix label labels annotation annotations env var enabled disabled required user username issuer audience scope role
  version region description command checksum pattern regex rotation`);
/** Words of which the keys of Secrets are made. */
const KEY_NAME_WORDS = toWordSet(`
  key access api private client admin root user db database postgres postgresql mysql redis aws tls ssh auth id`);

/** Every key that may hold a credential, or else its parent, has one of these. Most keys are ruled out by it. */
export const CREDENTIAL_SIGN: RegExp = /pass|pw|secret|token|key|cred|auth|salt|pepper|psk|pat|cookie/i;

/** `DB_PASSWORD`, `dbPassword` and `db-password2` are all `db` and `password`. */
export function splitKeyWords(key: string): string[] {
  return splitWords(key).flatMap((word) => COMPOUND.exec(word)?.slice(1).filter(Boolean) ?? [word]);
}

/** Wider than `isCredential`, for places where hiding too much costs little. */
export function looksSensitive(key: string): boolean {
  if (!CREDENTIAL_SIGN.test(key) && !/dsn/i.test(key)) return false;
  const words = splitKeyWords(key);
  return words.some((word) => CREDENTIAL_WORDS.has(word)) || ["key", "dsn"].includes(words.at(-1) ?? "");
}

export function isCredentialWord(word: string): boolean {
  return CREDENTIAL_WORDS.has(word.toLowerCase());
}

/** Whether the value under this key is a credential. `parent` is the key of the map that holds it. */
export function isCredential(key: string, value: string, parent = ""): boolean {
  const certainty = classifyCredentialKey(key, parent);
  if (!certainty || isPlaceholder(value)) return false;
  if (certainty === "possible") return looksRandom(value);
  const last = splitKeyWords(key).at(-1);
  if (last === "key" && isKeyName(value)) return false;
  // Controllers' annotations, such as `nginx.ingress.kubernetes.io/auth-secret`, name Secrets.
  if (last === "secret" && /\/(.*-)?(auth|tls|ssl)-secret$|\/secret$/.test(key) && /^[a-z\d/.-]+$/.test(value))
    return false;
  if (last === "authorization" && /^(Bearer|Basic|Token) /i.test(value))
    return !isPlaceholder(value.replace(/^\S+ +/, ""));
  return !(last === "token" && /^(\d+(ms|[smhd]))+$/.test(value));
}

/** How sure the key's name makes a credential. A `possible` key holds one only if its value looks random. */
export function classifyCredentialKey(key: string, parent = ""): "certain" | "possible" | undefined {
  if (!CREDENTIAL_SIGN.test(key) && !CREDENTIAL_SIGN.test(parent) && parent !== "stringData") return undefined;
  // An annotation's domain says whose it is, not what it holds.
  const words = splitKeyWords(key.slice(key.lastIndexOf("/") + 1));
  if (words.includes("existing") || key.startsWith("checksum/") || key === "PWD") return undefined;
  const parentWords = splitKeyWords(parent);
  if (parentWords.at(-1) === "ref" || parentWords.includes("existing") || parent === "secretKeys") return undefined;
  const credentialIndex = words.findLastIndex(
    (word, index) => CREDENTIAL_WORDS.has(word) || (/^keys?$/.test(word) && KEY_QUALIFIERS.has(words[index - 1] ?? "")),
  );
  const word = words[credentialIndex] ?? "";
  const previous = words[credentialIndex - 1] ?? "";
  const last = words.at(-1) ?? "";
  if (credentialIndex < 0) {
    if (DESCRIPTORS.has(last) || (last === "key" && NAME_QUALIFIERS.has(words.at(-2) ?? ""))) return undefined;
    if (last === "passwords") return "certain";
    const isVague = (last === "key" && words.length > 1) || /^(auth|pat|tokens|secrets|cookie)$/.test(last);
    return isVague || COLLECTIONS.has(parentWords.at(-1) ?? "") || parent === "stringData" ? "possible" : undefined;
  }
  if (OTHER_MEANINGS[word]?.has(previous)) return undefined;
  const rest = words.slice(credentialIndex + 1);
  // `passwordKey` names an entry of a Secret.
  if (rest.some((later) => DESCRIPTORS.has(later))) return undefined;
  if (rest.every((later) => /^(value|base|b|hash|plain|text|string|data|pem)$/.test(later))) return "certain";
  return last === "key" && word === "password" ? undefined : "possible";
}

/** Switches, paths, and references to a value that is kept elsewhere. */
export function isPlaceholder(value: string): boolean {
  return (
    /^(|true|false|yes|no|on|off|null|none|nil|~|enabled|disabled|\{\}|\[\]|\(hidden\)|\*+)$/i.test(value.trim()) ||
    /^(\$\([^()]+\)|\$?\$\{[\w.]+\}|\$\{(env|file):[^{}]+\}|\$[A-Z_][A-Z\d_]*|\$[a-z][\w-]*[.:][\w.-]+|%\(\w+\)s)$/.test(
      value,
    ) ||
    /^(\$?\{\{[^{}]*\}\}|\$__\w+\{[^{}]+\}|<path:[^<>]+>|(vault:|ref\+\w+:|op:\/\/|arn:aws:|os\.environ\/)\S+)$/.test(
      value.trim(),
    ) ||
    /^(\/[a-z\d_.-]+){2,}\/?$/.test(value)
  );
}

function isKeyName(value: string): boolean {
  const words = splitKeyWords(value);
  return /^[A-Za-z_.-]+$/.test(value) && words.every((word) => CREDENTIAL_WORDS.has(word) || KEY_NAME_WORDS.has(word));
}

/** Names are in one case and have short parts; generated credentials and passwords are not. */
function looksRandom(value: string): boolean {
  if (value.length < 8 || /\s|:\/\//.test(value) || !/[A-Za-z]/.test(value)) return false;
  const isMixed = /[a-z]/.test(value) && /[A-Z]/.test(value) && /[^A-Za-z_./-]/.test(value);
  return isMixed || value.split(/[^A-Za-z\d]/).some((part) => part.length >= 16 && /\d/.test(part));
}
