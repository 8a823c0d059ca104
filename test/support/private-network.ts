import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer, request as send } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { type AddressInfo, connect } from "node:net";
import { join } from "node:path";

/** An authority of our own, and its certificate for `localhost`. */
export function privateAuthority(folder: string) {
  const issue = (name, ...more) =>
    execFileSync(
      "openssl",
      [
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-days",
        "2",
        "-subj",
        `/CN=${name}`,
        "-keyout",
        `${name}.key`,
        "-out",
        `${name}.pem`,
        ...more,
      ],
      { cwd: folder, stdio: "pipe" },
    );
  issue("authority");
  issue(
    "localhost",
    "-CA",
    "authority.pem",
    "-CAkey",
    "authority.key",
    "-addext",
    "subjectAltName=DNS:localhost",
    "-addext",
    "basicConstraints=CA:FALSE",
  );
  const [key, cert] = ["key", "pem"].map((ending) => readFileSync(join(folder, `localhost.${ending}`)));
  return { file: join(folder, "authority.pem"), key, cert };
}

/** A TLS front at `localhost` for a plain server, whose path `strip` is taken off. `target` is asked on each request. */
export async function tlsFront({ key, cert }, target: () => string, strip = "") {
  const server = createTlsServer({ key, cert }, (request, response) =>
    forward(`${target()}${request.url.slice(strip.length)}`, request, response),
  );
  const { port, stop } = await listening(server);
  return { url: `https://localhost:${port}`, stop };
}

/** A forward proxy that asks for a login. Whatever host is named, it connects only to that port of 127.0.0.1. */
export async function startProxy() {
  const asked: string[] = [];
  const isKnown = ({ headers }) => headers["proxy-authorization"] === `Basic ${btoa("bot:p@ss")}`;
  const server = createServer((request, response) => {
    if (!isKnown(request)) return response.writeHead(407, { "proxy-authenticate": 'Basic realm="proxy"' }).end();
    const { host, port, pathname, search } = new URL(request.url);
    asked.push(`${request.method} ${host}`);
    forward(`http://127.0.0.1:${port}${pathname}${search}`, request, response);
  });
  server.on("connect", (request, socket) => {
    socket.on("error", () => {});
    if (!isKnown(request))
      return socket.end('HTTP/1.1 407 Login\r\nProxy-Authenticate: Basic realm="proxy"\r\nConnection: close\r\n\r\n');
    asked.push(`CONNECT ${request.url}`);
    const onward = connect(Number(request.url.split(":").at(-1)), "127.0.0.1", () => {
      socket.write("HTTP/1.1 200 Connected\r\n\r\n");
      socket.pipe(onward).pipe(socket);
    });
    onward.on("error", () => socket.destroy());
  });
  const { port, stop } = await listening(server);
  return { url: `http://bot:p%40ss@127.0.0.1:${port}`, asked, stop };
}

function forward(url: string, request, response) {
  const onward = send(url, { method: request.method, headers: request.headers, agent: false }, (answer) =>
    answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
  );
  request.pipe(onward.on("error", () => response.destroy()));
}

async function listening(server) {
  const sockets = [];
  server.on("connection", (socket) => sockets.push(socket));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return {
    port: (server.address() as AddressInfo).port,
    stop() {
      for (const socket of sockets) socket.destroy();
      return new Promise<void>((resolve) => server.close(() => resolve()));
    },
  };
}
