import MarkdownIt from "markdown-it";

const COMMAND =
  /^\/(approve|assign|close|draft|label|lock|merge|promote|ready|rebase|reopen|target_branch|title|unapprove)(?: .*)?\s*$/i;
const markdown = new MarkdownIt({ html: true });

/** As GitLab does on saving a note: takes the commands out of its top-level paragraphs. */
export function extractQuickActions(text: string) {
  const content = text.replaceAll("\r", "");
  const paragraphs = markdown.parse(content, {}).filter(({ type, level }) => type === "paragraph_open" && level === 0);
  const commands: string[] = [];
  const kept = content.split("\n").filter((line, index) => {
    const name = COMMAND.exec(line)?.[1];
    if (!name || !paragraphs.some(({ map: [start, end] }) => start <= index && index < end)) return true;
    commands.push(name.toLowerCase());
    return false;
  });
  return { body: kept.join("\n").trimEnd(), commands };
}
