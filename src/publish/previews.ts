import type { Button } from "../model/answer.ts";
import type { Review } from "../model/review.ts";
import { previewMarkdown } from "../report/answer.ts";
import type { Conversation } from "./conversation.ts";

const END = "<!-- leadline:preview-end -->";
const MAX_BYTES = 12_000;

export interface Preview {
  button: Button;
  review(): Promise<Review>;
}

/** A hidden line that keeps the place of a preview until it is ready. */
export function previewSlot(key: string): string {
  return `<!-- leadline:preview v1 ${key} -->`;
}

/** `body`, with the preview that `earlier` has for the same slot. */
export function keepingPreview(earlier: string, body: string): string {
  return body.replace(/^<!-- leadline:preview v1 \S+ -->$/m, (slot) => {
    const [start, end] = [earlier.indexOf(slot), earlier.lastIndexOf(END)];
    return start >= 0 && end > start ? earlier.slice(start, end + END.length) : slot;
  });
}

/** Reviews what each button would commit, and puts that into the slot, if it is still there and empty. */
export async function fillPreview(
  conversation: Conversation,
  key: string,
  previews: readonly Preview[],
): Promise<void> {
  const { thread, templates, forge } = conversation;
  const slot = previewSlot(key);
  const isOpen = ({ own, body }: { own: boolean; body: string }): boolean =>
    own && body.includes(slot) && !body.includes(END);
  if (previews.length === 0 || !(await thread.comments()).some(isOpen)) return;
  const reviewed: { button: Button; review: Review }[] = [];
  for (const { button, review } of previews) reviewed.push({ button, review: await review() });
  await conversation.editing(async (comments) => {
    const comment = comments.find(isOpen);
    if (!comment) return;
    const room = Math.min(MAX_BYTES, forge.maxCommentBytes - Buffer.byteLength(comment.body) - END.length - 10);
    const text = conversation.redact(previewMarkdown(reviewed, templates, room));
    if (Buffer.byteLength(text) <= room)
      await thread.editComment(
        comment.id,
        comment.body.replace(slot, () => `${slot}\n\n${text}\n${END}`),
      );
  });
}
