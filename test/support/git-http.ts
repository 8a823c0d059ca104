import { execFile } from "node:child_process";

/** Answers git's smart HTTP for the bare repositories under `root`, through the real `git http-backend`. */
export function answerGit(root, request, response, body) {
  const url = new URL(request.url, "http://localhost");
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: root,
    GIT_HTTP_EXPORT_ALL: "1",
    PATH_INFO: url.pathname,
    QUERY_STRING: url.search.slice(1),
    REQUEST_METHOD: request.method,
    CONTENT_TYPE: request.headers["content-type"] ?? "",
    HTTP_CONTENT_ENCODING: request.headers["content-encoding"] ?? "",
    GIT_PROTOCOL: request.headers["git-protocol"] ?? "",
  };
  return new Promise<void>((resolve) => {
    const child = execFile(
      "git",
      ["http-backend"],
      { env, encoding: "buffer", maxBuffer: 2 ** 28 },
      (_error, output) => {
        const split = output.indexOf("\r\n\r\n");
        const lines = output.subarray(0, split).toString().split("\r\n");
        const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
        response.writeHead(Number.parseInt(Status, 10), headers).end(output.subarray(split + 4));
        resolve();
      },
    );
    child.stdin?.on("error", () => {}).end(body);
  });
}
