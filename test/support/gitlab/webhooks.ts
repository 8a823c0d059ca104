import { createHmac, randomUUID } from "node:crypto";

export interface HookSecrets {
  secret?: string;
  signingToken?: string;
}

/** A delivery as GitLab makes it, at a time in seconds. */
export function webhookOf(
  event: string,
  payload: object,
  { secret, signingToken }: HookSecrets,
  at = Date.now() / 1000,
) {
  const body = Buffer.from(JSON.stringify(payload));
  const [id, timestamp] = [randomUUID(), String(Math.floor(at))];
  const headers: Record<string, string> = {
    "content-type": "application/json",
    "x-gitlab-event": event,
    "idempotency-key": id,
    "webhook-id": id,
    "webhook-timestamp": timestamp,
  };
  if (secret) headers["x-gitlab-token"] = secret;
  if (signingToken) {
    const key = Buffer.from(signingToken.slice("whsec_".length), "base64");
    headers["webhook-signature"] =
      `v1,${createHmac("sha256", key).update(`${id}.${timestamp}.${body}`).digest("base64")}`;
  }
  return { headers, body };
}

/** Delivers in the background, in order, and once. */
export class WebhookSender {
  /** GitLab would disable a hook that gathers these. */
  readonly refusals: string[] = [];
  #last = Promise.resolve();

  send(url: string, { headers, body }: ReturnType<typeof webhookOf>) {
    this.#last = this.#last
      .then(async () => {
        const answer = await fetch(url, { method: "POST", headers, body });
        const text = await answer.text();
        if (!answer.ok) this.refusals.push(`${headers["x-gitlab-event"]}: ${answer.status} ${text}`);
      })
      // The bot has stopped.
      .catch(() => {});
  }

  delivered() {
    return this.#last;
  }
}
