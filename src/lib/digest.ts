import { hash, timingSafeEqual } from "node:crypto";
import { formatCanonical, formatJson, type Json } from "./json.ts";

/** SHA-256, in hex, of any values that JSON can hold. */
export function digest(...parts: unknown[]): string {
  return hash("sha256", formatJson(parts));
}

/** Unlike `digest`, it tells a whole number past 2^53 from the string of its digits. */
export function digestExactly(value: Json): string {
  const json = formatJson(value);
  return hash("sha256", `${json}\n${/"-?\d{16}/.test(json) ? formatCanonical(value) : ""}`);
}

/** Compares in constant time, whatever the lengths. */
export function isSameSecret(given: string, expected: string): boolean {
  return timingSafeEqual(Buffer.from(digest(given)), Buffer.from(digest(expected)));
}
