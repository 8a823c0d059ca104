// Bundles leadline into dist/. Node loads a few large files several times as fast as thousands of small ones, and an
// installed leadline then runs the very libraries that package-lock.json names.
import { hash } from "node:crypto";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "esbuild";

/** Libraries that most commands do not need. They get files of their own, which are read on first use. */
const LARGE_LIBRARY =
  /^(@(gitbeaker|kubernetes|kubernetes-models|octokit|slack)\/|(bullmq|ioredis|pino|probot|prom-client)$)/;
/** Modules that much code imports, and few reviews call. They are loaded when one of their exports is first used. */
const SELDOM_CALLED = /^(node:(https?|tls|zlib|dns\/promises)|tar)$/;
const OUT = "dist/src/cli";

const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const common = {
  bundle: true,
  platform: "node",
  target: "node20.19",
  // What is listed under `dependencies` is installed beside the bundle. Every other library is in it.
  external: Object.keys(dependencies),
  metafile: true,
  logLevel: "warning",
};

rmSync("dist", { recursive: true, force: true });
const largeLibraries = new Set();
const results = [await bundleProgram(), ...(await Promise.all([bundleLargeLibraries(), bundleLauncher()]))];
// esbuild leaves regular expressions unescaped, and one such character makes V8 hold all of the text at twice the size.
const program = readFileSync(`${OUT}/program.cjs`, "utf8").replace(
  /[\u0080-\uffff]/g,
  (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
);
writeFileSync(`${OUT}/program.cjs`, program);
writeFileSync("dist/build-id.txt", hash("sha256", program));

const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
const libraries = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
writeFileSync("dist/licenses.txt", [...libraries].sort().map(describeLibrary).join("\n"));

/** It requires Node's own modules, because importing one evaluates all of its exports. */
function bundleLauncher() {
  return build({
    ...common,
    entryPoints: ["src/cli/main.ts"],
    outdir: OUT,
    format: "cjs",
    define: { "import.meta.url": "launcherUrl" },
    banner: { js: "const require = process.getBuiltinModule, launcherUrl = import.meta.url;" },
  });
}

/** It is CommonJS, because Node 20 can keep compiled code only for a script. */
function bundleProgram() {
  const requireLargeLibraries = (bundler) => {
    bundler.onResolve({ filter: LARGE_LIBRARY }, ({ path }) => ({ path, namespace: "large" }));
    bundler.onResolve({ filter: /./, namespace: "large" }, ({ path }) => ({ path, external: true }));
    bundler.onLoad({ filter: /./, namespace: "large" }, ({ path }) => {
      largeLibraries.add(path);
      return { contents: `module.exports = require("./libraries/${getFileName(path)}.js").library;` };
    });
  };
  return build({
    ...common,
    entryPoints: ["src/cli/program.ts"],
    outfile: `${OUT}/program.cjs`,
    format: "cjs",
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "__filename" },
    // The launcher calls this function. Wrapping the text there would copy all of it.
    banner: { js: "(function (require, __filename) {" },
    footer: { js: "})" },
    // Names stay, for the sake of stack traces.
    minifyWhitespace: !process.env.READABLE_BUNDLE,
    lineLimit: process.env.READABLE_BUNDLE ? 0 : 200,
    legalComments: "none",
    plugins: [
      { name: "large libraries", setup: requireLargeLibraries },
      { name: "seldom called", setup: loadOnFirstUse },
      { name: "English only", setup: dropZodLocales },
    ],
  });
}

function loadOnFirstUse(bundler) {
  bundler.onResolve({ filter: SELDOM_CALLED }, ({ path, importer }) =>
    importer.startsWith(resolve("src")) ? { path, namespace: "lazy" } : undefined,
  );
  bundler.onLoad({ filter: /./, namespace: "lazy" }, async ({ path }) => ({
    contents: `for (const name of ${JSON.stringify(Object.keys(await import(path)))})
      Object.defineProperty(exports, name, { enumerable: true, get: () => require("${path}")[name] });`,
    resolveDir: ".",
  }));
}

function dropZodLocales(bundler) {
  bundler.onLoad({ filter: /zod\/v4\/locales\/index\.js$/ }, () => ({ contents: "export {};" }));
}

function bundleLargeLibraries() {
  const exportWhole = (bundler) => {
    bundler.onResolve({ filter: /^whole:/ }, ({ path }) => ({ path: path.slice("whole:".length), namespace: "whole" }));
    bundler.onLoad({ filter: /./, namespace: "whole" }, ({ path }) => ({
      contents: `export * as library from "${path}";`,
      resolveDir: ".",
    }));
  };
  return build({
    ...common,
    entryPoints: [...largeLibraries].map((name) => ({ in: `whole:${name}`, out: getFileName(name) })),
    outdir: `${OUT}/libraries`,
    splitting: true,
    format: "esm",
    // Some libraries tell their errors apart by the name of the class.
    keepNames: true,
    // This library reads a WebAssembly file from its own folder, which a bundle does not have.
    alias: { "re2-wasm": "./src/kubernetes/packaged-schemas/re2.ts" },
    // CommonJS libraries require Node's own modules.
    banner: {
      js: 'import { createRequire as createBundleRequire } from "node:module"; const require = createBundleRequire(import.meta.url);',
    },
    plugins: [{ name: "whole libraries", setup: exportWhole }],
  });
}

function getFileName(library) {
  return library.replace("@", "").replace(/[/.]/g, "-");
}

function describeLibrary(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  return [`=== ${name} ${version} (${license})`, ...files.map((file) => readFileSync(join(folder, file)))].join("\n\n");
}
