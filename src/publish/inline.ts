import type { InlineComment } from "../forges/forge.ts";
import { groupBy } from "../model/collections.ts";
import type { Finding } from "../model/review.ts";
import { EVERYTHING, Omissions } from "../report/detail.ts";
import { withoutControls } from "../report/escape.ts";
import { findingGroups, subjectOf } from "../report/findings-view.ts";
import type { FileHunks } from "../sources/hunks.ts";
import { digest } from "../system/digest.ts";
import type { Conversation } from "./conversation.ts";
import { hasMarker, marked } from "./markers.ts";

/** Forges ration new comments, and the summary has every finding anyway. */
const MAX_INLINE_COMMENTS = 20;

/** Puts each error and warning on its line, unless an earlier push got that comment already. */
export async function addInlineComments(
  conversation: Conversation,
  findings: readonly Finding[],
  head: string,
  hunksOf: (path: string) => Promise<FileHunks>,
): Promise<void> {
  const placed = findings.filter(
    ({ severity, file, line }) => severity !== "note" && file !== undefined && line !== undefined,
  );
  if (placed.length === 0) return;
  const existing = await conversation.thread.ownInlineComments();
  const comments: InlineComment[] = [];
  for (const [key, group] of [...groupBy(placed, keyOf)].slice(0, MAX_INLINE_COMMENTS)) {
    if (existing.some((body) => hasMarker(body, "inline", key))) continue;
    const { file: path = "", line: wanted = 1 } = group[0];
    const { oldPath, lines, texts } = await hunksOf(path);
    const [line] = [...lines.keys()].sort((a, b) => Math.abs(a - wanted) - Math.abs(b - wanted));
    if (line !== undefined)
      comments.push({
        path,
        oldPath,
        line,
        oldLine: lines.get(line),
        body: marked("inline", key, bodyOf(group, line === wanted ? texts.get(line) : undefined, conversation)),
      });
  }
  if (comments.length > 0) await conversation.thread.addInlineComments(head, comments);
}

/** Without the line, which moves with every push. One file can fail to render in several ways, so there the cause counts. */
function keyOf(finding: Finding): string {
  return digest(finding.rule, finding.file, subjectOf(finding) ?? finding.message.replace(/\d+/g, "")).slice(0, 16);
}

/** `ownLine` is the text of the line commented on, if that is the line of the findings. */
function bodyOf(findings: readonly Finding[], ownLine: string | undefined, conversation: Conversation): string {
  const brief = { ...EVERYTHING, targetNames: 8, findingDetails: 0, findingGroups: 3, findingsPerGroup: 3 };
  return conversation.redact(
    conversation.templates.render("inline.md", {
      groups: findingGroups(findings, brief, new Omissions()),
      suggestion: suggestionView(findings, ownLine, conversation),
    }),
  );
}

function suggestionView(
  findings: readonly Finding[],
  ownLine: string | undefined,
  conversation: Conversation,
): { language: string; text: string } | null {
  const here = findings.filter(({ line }) => line === findings[0]?.line);
  const suggestion = here[0]?.suggestion;
  // A line that feeds several targets may need another edit for each.
  if (!suggestion || here.some((finding) => finding.suggestion?.after !== suggestion.after)) return null;
  const { before, after } = suggestion;
  const { suggestionFence } = conversation.forge;
  // Findings count the lines of the merge result, and the branch may have another line under that number.
  const isOnItsLine = ownLine?.replace(/\r$/, "") === before;
  // A click commits the block as it is shown, so escaping must leave it alone.
  const survives = conversation.redact(withoutControls(after)) === after && !/^\/|```/m.test(after);
  if (suggestionFence && isOnItsLine && survives) return { language: suggestionFence, text: after };
  return { language: "diff", text: `-${before}\n${after.replace(/^/gm, "+")}` };
}
