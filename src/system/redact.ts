export const MASK = "(hidden)";

/** Makes a function that hides the secrets, plain or in base64, and any password inside a URL. */
export function redactor(secrets: readonly string[]): (text: string) => string {
  const forms = secrets
    .filter((secret) => secret !== "")
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1), Buffer.from(secret).toString("base64")])
    .sort((a, b) => b.length - a.length);
  return (text) => withoutUrlPasswords(forms.reduce((rest, form) => rest.replaceAll(form, MASK), text));
}

export function withoutUrlPasswords(text: string): string {
  return text.replace(/(:\/\/[^\s/:@"']*:)[^\s/"']+@/g, `$1${MASK}@`);
}

/** Whether a key's name suggests that its value is a credential. */
export function looksSensitive(key: string): boolean {
  return /pass(word|wd|phrase)?$|secret$|token|key$|credential|dsn$/i.test(key);
}
