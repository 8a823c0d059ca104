import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { Logger } from "pino";
import { enqueue } from "../commands/events.ts";
import type { Serves } from "../config/served.ts";
import { type Forge, WebhookRefusal } from "../forges/forge.ts";
import { messageOf, UserError } from "../model/errors.ts";
import { REPORTS_PATH, type ReportStore } from "../publish/report-store.ts";
import type { Queues } from "../queue/queues.ts";
import { answer, readBody } from "../system/http.ts";
import { answerReport } from "./reports.ts";

/** GitHub's own limit. */
const MAX_WEBHOOK_MIB = 25;

export interface WebhookServices {
  forges: readonly Forge[];
  queues: Queues;
  reports: ReportStore;
  serves: Serves;
  log: Logger;
}

export async function listenForWebhooks(address: string, port: number, services: WebhookServices): Promise<Server> {
  const server = createServer((request, response) => {
    route(request, response, services).catch((error) => {
      services.log.error({ cause: messageOf(error) }, "webhook not queued");
      answer(response, 503, "The event could not be queued. Deliver it again.");
    });
  });
  await new Promise<void>((resolve, reject) => {
    server.once("error", (error: NodeJS.ErrnoException) =>
      reject(new UserError(`Cannot listen on ${address}:${port} (${error.code}). Set LEADLINE_HOST or LEADLINE_PORT.`)),
    );
    server.listen(port, address, resolve);
  });
  return server;
}

/** By path alone: Gitea sends GitHub's headers too. */
async function route(
  request: IncomingMessage,
  response: ServerResponse,
  { forges, queues, reports, serves, log }: WebhookServices,
): Promise<void> {
  const path = request.url?.replace(/\/?(\?.*)?$/, "");
  if (path === "/healthz") return answer(response, 200, "ok");
  if (path?.startsWith(REPORTS_PATH)) {
    return answerReport(path, request, response, { forges, reports }).catch((error) => {
      log.error({ cause: messageOf(error) }, "report not read");
      answer(response, 503, "The report cannot be read now. Try again in a moment.");
    });
  }
  const forge = forges.find(({ name }) => path === `/hooks/${name}`);
  if (!forge)
    return answer(response, 404, `Webhooks go to ${forges.map(({ name }) => `/hooks/${name}`).join(" or ")}.`);
  if (request.method !== "POST")
    return answer(response.setHeader("allow", "POST"), 405, "Webhooks are sent with POST.");

  const body = await readBody(request, MAX_WEBHOOK_MIB * 2 ** 20);
  if (!body)
    return answer(response.setHeader("connection", "close"), 413, `A webhook may have at most ${MAX_WEBHOOK_MIB} MiB.`);
  try {
    let queued = false;
    for (const event of await forge.receive({ headers: request.headers, body })) {
      if (!serves(event.request.project)) {
        log.warn({ forge: forge.name, repository: event.request.project.path }, "not in LEADLINE_REPOSITORIES");
        return answer(response, 200, "Ignored: this repository is not in LEADLINE_REPOSITORIES.");
      }
      if (!(await enqueue(event, queues))) continue;
      queued = true;
      log.info(
        { forge: forge.name, event: event.type, repository: event.request.project.path, request: event.request.number },
        "queued",
      );
    }
    // GitLab disables a hook that keeps getting anything but success, so what we ignore gets 200.
    answer(response, queued ? 202 : 200, queued ? "Queued." : "Ignored.");
  } catch (error) {
    if (!(error instanceof WebhookRefusal)) throw error;
    log.warn({ forge: forge.name, cause: error.message }, "webhook refused");
    answer(response, error.status, error.message);
  }
}
