import { z } from "zod";
import { timestamp } from "../payload.ts";
import { gitlabUser } from "./client.ts";

export const BUTTON_EMOJI = "rocket";

/** The API and webhooks say alike what kind a note is. */
export const noteKind = z.object({ system: z.boolean(), type: z.string().nullish(), internal: z.boolean().nullish() });

export const note = noteKind.extend({
  id: z.number(),
  body: z.string(),
  author: gitlabUser,
  created_at: timestamp,
  updated_at: timestamp,
});

export const award = z.object({ id: z.number(), name: z.string(), user: gitlabUser, created_at: timestamp });

export function isInline({ type }: z.output<typeof noteKind>): boolean {
  return type === "DiffNote" || type === "LegacyDiffNote";
}

/** A plain note turns into a `DiscussionNote` when someone replies to it, and still counts. An internal one does not: the answer would be public. */
export function isInMainThread(kind: z.output<typeof noteKind>): boolean {
  return !kind.system && !kind.internal && !isInline(kind);
}
