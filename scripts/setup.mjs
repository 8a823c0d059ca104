// Installs and builds, so that `npm test` and `npm run demo` work on a fresh clone.
import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";

const modifiedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const npm = (...args) => execFileSync("npm", args, { stdio: ["ignore", process.stderr, process.stderr] });

if (modifiedAt("node_modules/.package-lock.json") < modifiedAt("package-lock.json")) {
  npm("ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund");
}
npm("run", "--silent", "build");
