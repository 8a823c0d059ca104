// npm runs this before it packs, and when it installs from a git address.
import { execSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";

if (!existsSync("node_modules/typescript")) {
  console.error(
    "leadline is built with its development dependencies, which npm leaves out under --omit=dev, and of a global " +
      'install from git. Pack it first: npm install --global "$(npm pack --silent GIT_ADDRESS)"',
  );
  process.exit(1);
}
// The compiler leaves the output of deleted sources behind.
rmSync("dist", { recursive: true, force: true });
execSync("tsc", { stdio: ["ignore", process.stderr, process.stderr] });
