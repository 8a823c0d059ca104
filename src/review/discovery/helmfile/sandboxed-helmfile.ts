import { createMemoryFile } from "../../../git/snapshot.ts";
import { uncheckableError } from "../../../lib/errors.ts";
import { getString, type JsonObject } from "../../../lib/json.ts";
import { dirname } from "../../../lib/paths.ts";
import { code, shorten } from "../../../lib/text.ts";
import { formatYaml } from "../../../lib/yaml/print.ts";
import { describeFile, getEditablePath, readText, type TreeFile } from "../../../model/files.ts";
import { HELMFILE } from "../../render/programs.ts";
import type { FileContext } from "../deployer.ts";

/**
 * Template functions that reach files or the network, and that helmfile cannot disable. `tpl` could call any of them.
 */
const UNSAFE_FUNCTION = /(?<![\w.$-])(fetchSecretValue|expandSecretRefs|getHostByName|isFile|isDir|tpl)\b/;

/**
 * Evaluates one template of `file` with the real helmfile. The text is wrapped in a generated state file, and helmfile
 * never gets the result, so it never sees a hook, a `helmBinary`, a post-renderer or a `ref+` to act on.
 */
export async function evaluateWithHelmfile(
  text: string,
  data: JsonObject,
  file: TreeFile,
  context: FileContext,
): Promise<string> {
  const { toolRunner, helm, scanner, parser } = context;
  const where = { file: getEditablePath(file) };
  const obstacle = await toolRunner.findSandboxObstacle(HELMFILE);
  if (obstacle) {
    throw uncheckableError(
      `${describeFile(file)} holds helmfile templates, which are code and run only in a sandbox.`,
      {
        ...where,
        fix: "Review it by hand, or have the operator set up bubblewrap; `leadline doctor` says what is wrong.",
      },
    );
  }
  const helpers = [...context.tree.listFolderLeniently(dirname(file.path))].filter(([name]) =>
    /^_[^/]*\.tpl$/.test(name),
  );
  const texts = [text, ...(await Promise.all(helpers.map(([, helper]) => readText(helper))))];
  const [refused] = texts.flatMap((one) => UNSAFE_FUNCTION.exec(one.slice(Math.max(0, one.indexOf("{{"))))?.[0] ?? []);
  if (refused) throw uncheckableError(`${describeFile(file)} uses ${code(refused)}, which is never run.`, where);

  const embedText = (plain: string): string => `(b64dec "${Buffer.from(plain).toString("base64")}")`;
  const wrapper = `values:\n- result: {{ tpl ${embedText(text)} (fromYaml ${embedText(formatYaml(data))}) | b64enc | quote }}\n`;
  const origin = { label: "helmfile", fetch: [] };
  // helmfile runs Helm only to ask for its version.
  const helmPath = await toolRunner.findProgramPath(helm);
  const { varies } = await scanner.combineHints([file, ...helpers.map(([, helper]) => helper)]);
  toolRunner.hasChanceOutcome ||= varies;
  const outcome = await toolRunner.run({
    program: HELMFILE,
    inputs: { state: new Map([...helpers, ["helmfile.yaml.gotmpl", createMemoryFile("wrapper", wrapper, origin)]]) },
    args: ({ state }) => [
      `--helm-binary=${helmPath}`,
      `--file=${state}/helmfile.yaml.gotmpl`,
      "print-env",
      "--output=json",
    ],
    starts: [helmPath],
    env: { HELMFILE_DISABLE_INSECURE_FEATURES: "true", HELMFILE_UPGRADE_NOTICE_DISABLED: "true" },
    repeatable: !varies,
  });
  if (!outcome.ok) {
    // The start of the error quotes the wrapper, which holds the values; Go prints whole maps in some errors.
    const cause = outcome.error.replace(/^.*(>: |stringTemplate:\d+: )/s, "").replace(/(map\[|b64dec|\n).*$/s, "");
    throw uncheckableError(`helmfile cannot evaluate ${describeFile(file)} here: ${code(shorten(cause, 200))}.`, {
      ...where,
      fix: "Correct the template. If it needs a variable, a secret, `exec` or `readFile`, review it by hand.",
    });
  }
  return Buffer.from(
    getString(parser.parseDocuments(outcome.output), 0, 0, "values", "result") ?? "",
    "base64",
  ).toString();
}
