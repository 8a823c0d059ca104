import { createHash } from "node:crypto";
import type { Review } from "../../model/review.ts";
import { withoutControls } from "../escape.ts";
import type { Templates } from "../templates.ts";
import { pageData } from "./page-data.ts";

/** The whole review as one page that loads nothing. Its own policy lets only our script and styles run. */
export function htmlReport(review: Review, templates: Templates): string {
  const [script, styles] = [templates.asset("report.js"), templates.asset("report.css")];
  const policy = `default-src 'none'; script-src ${hashSource(script)}; style-src ${hashSource(styles)}; img-src data:; base-uri 'none'; form-action 'none'`;
  return templates.render("report.html", { policy, script, styles, data: inertJson(pageData(review)) });
}

function hashSource(text: string): string {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}

/** With no `<`, nothing can end the element that holds it. */
function inertJson(data: object): string {
  return JSON.stringify(data, (_key, value) => (typeof value === "string" ? withoutControls(value) : value)).replaceAll(
    "<",
    "\\u003c",
  );
}
