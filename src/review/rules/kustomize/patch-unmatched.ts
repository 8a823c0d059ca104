import { flatMapAsync, getOrCreate, groupBy, unique } from "../../../lib/collections.ts";
import { ignoreProblem, type Position } from "../../../lib/errors.ts";
import { getList, getString, getValue, isObject, isSameValue, type Json, type JsonObject } from "../../../lib/json.ts";
import { code, formatList } from "../../../lib/text.ts";
import { findLineInFile } from "../../../lib/yaml/file.ts";
import type { TreeFile } from "../../../model/files.ts";
import type { Target } from "../../../model/target.ts";
import type { ObjectChange } from "../../diff/compare.ts";
import { locateInDeclaration } from "../applications/declaration.ts";
import { isUnchangedOrMoved } from "../base-files.ts";
import { isSerious } from "../comparison.ts";
import type { Comparison, FindingDraft, RevisionView, Rule, RuleContext } from "../rule.ts";
import { type EditList, listEditLists } from "./edit-lists.ts";
import { type Edit, findMatches, isOverwritten, listEdits } from "./edit-matches.ts";

export const patchUnmatched: Rule = {
  id: "patch-unmatched",
  severity: "warning",
  explanation:
    "An `images` entry, or a patch whose `target` has a name, matches nothing, and is new or matched at base. Kustomize skips it " +
    "without a word, so a pinned version or a setting is lost. This covers kustomizations, and what an Application, a Flux " +
    "Kustomization or a post-renderer adds. An entry does not count if its workload is removed too, or if it is in a component " +
    "or a generated declaration and matches for another target.",
  fix: "Give the entry the name that the image or object has now, or remove it.",
  needsBase: true,
  async check(comparison, context) {
    const { base, head, target } = comparison;
    // What an entry selects may be in the part that was not rendered.
    if (!head || [base, head].some((side) => side?.problems.some(isSerious))) return [];
    const lists = (await listEditLists(target, context.head, context)).filter(({ fields }) => listEdits(fields).length);
    if (lists.length === 0) return [];
    const oldLists = base ? await listEditLists(base.target, context.base, context) : [];
    return flatMapAsync(lists, (list) => {
      const old = oldLists.find(({ id }) => id === list.id);
      return checkList(list, old, comparison, context);
    });
  },
};

async function checkList(
  list: EditList,
  old: EditList | undefined,
  comparison: Comparison,
  context: RuleContext,
): Promise<FindingDraft[]> {
  const known = new Set(
    listEdits(old?.fields ?? (await readFormerFields(list, context))).map(({ selector }) => selector),
  );
  const suspects = listEdits(list.fields).filter(
    (edit) =>
      !isOverwritten(edit, list) && (!known.has(edit.selector) || (old && mayLoseMatch(edit, comparison.changes))),
  );
  if (suspects.length === 0) return [];
  // Kustomize drops such objects from its output, and their markers with them.
  if (await context.head.mentions(comparison.target, "config.kubernetes.io/local-config")) return [];
  const matches = await findMatches(list);
  const unmatched = suspects.filter(({ selector }) => matches?.bySelector.get(selector)?.length === 0);
  if (!matches || unmatched.length === 0) return [];
  const before = old && unmatched.some(({ selector }) => known.has(selector)) ? await findMatches(old) : undefined;
  return flatMapAsync(unmatched, async (edit) => {
    const lost = before?.bySelector.get(edit.selector) ?? [];
    if (known.has(edit.selector) && !lost.some((object) => survives(object, before?.objects ?? [], matches.objects)))
      return [];
    const written = await locateInKustomization(edit, list, context);
    const isShared = list.fields.kind === "Component" || !written;
    if (isShared && (await matchesForAnother(edit, list, comparison.target, context))) return [];
    const position = written ?? (await locateAddedEdit(edit, list, comparison, context));
    return [{ ...position, ...describeUnmatched(edit, lost, matches.objects) }];
  });
}

/** What the kustomization said at base, where the target did not use it. One that only moved is unchanged. */
async function readFormerFields({ layer, fields }: EditList, context: RuleContext): Promise<Json> {
  if (!layer) return null;
  if (isUnchangedOrMoved(layer.file, context)) return fields;
  const file = findWrittenFile({ layer }, context.base);
  return file ? context.readValuesFile(file) : null;
}

/** Spares the build where no image changes its name, and no object its identity. */
function mayLoseMatch({ field, entry }: Edit, changes: readonly ObjectChange[]): boolean {
  const readsMetadata = ["labelSelector", "annotationSelector"].some((key) => getValue(entry, "target", key));
  return changes.some(({ before, after, fields }) => {
    if (field === "images") {
      const kept = listImageNames(after?.body);
      return listImageNames(before?.body).some((name) => !kept.includes(name));
    }
    return (
      !before || !after || fields.some(({ at }) => at[0] === "apiVersion" || (readsMetadata && at[0] === "metadata"))
    );
  });
}

function listImageNames(value: Json | undefined): string[] {
  if (!isObject(value)) return Array.isArray(value) ? value.flatMap(listImageNames) : [];
  return Object.entries(value).flatMap(([key, item]) =>
    key === "image" && typeof item === "string" ? [stripTag(item)] : listImageNames(item),
  );
}

function stripTag(image: string): string {
  return image.replace(/@.*/s, "").replace(/:[^:/]*$/, "");
}

function formatObject(object: JsonObject): string {
  return `${object.kind}/${getString(object, "metadata", "name")}`;
}

/** Whether the object is still there, perhaps under a new name or as another kind of workload. */
function survives(object: JsonObject, before: readonly JsonObject[], after: readonly JsonObject[]): boolean {
  const old = new Set(before.map(formatObject));
  const name = getString(object, "metadata", "name");
  return after.some((other) =>
    old.has(formatObject(other))
      ? formatObject(other) === formatObject(object)
      : other.kind === object.kind || getString(other, "metadata", "name") === name,
  );
}

/** A component has many users, and an ApplicationSet or a parent's patch gives one entry to many targets. */
function matchesForAnother(edit: Edit, list: EditList, target: Target, context: RuleContext): Promise<boolean> {
  const key = getSharingKey(edit, list, target);
  return getOrCreate(context.once(createVerdictCache), key, async () => {
    for (const user of (await context.once(indexUsers)).get(key) ?? []) {
      // A user that does not build may be the one that it matches for.
      const matches = await findMatches(user.list).catch(ignoreProblem);
      if (matches?.bySelector.get(edit.selector)?.length !== 0) return true;
    }
    return false;
  });
}

function getSharingKey({ selector }: Edit, { id, fields }: EditList, { parent }: Target): string {
  return `${fields.kind === "Component" ? `component ${id}` : `parent ${parent?.id}`} ${selector}`;
}

async function indexUsers(context: RuleContext): Promise<Map<string, { list: EditList }[]>> {
  const users = await flatMapAsync(
    await context.head.listTargets({ mentioning: /components|patches/i }),
    async (target) =>
      (await listEditLists(target, context.head, context))
        .filter(({ fields, declaredAt }) => fields.kind === "Component" || declaredAt)
        .flatMap((list) => listEdits(list.fields).map((edit) => ({ list, key: getSharingKey(edit, list, target) }))),
  );
  return groupBy(users, ({ key }) => key);
}

function findWrittenFile({ layer }: Pick<EditList, "layer">, side: RevisionView): TreeFile | undefined {
  return layer && !layer.folder.tree.origin ? side.tree.getFile(layer.file.path) : undefined;
}

/** Undefined for an entry that the deployer adds, or that lives in another repository. */
async function locateInKustomization(edit: Edit, list: EditList, context: RuleContext): Promise<Position | undefined> {
  const file = findWrittenFile(list, context.head);
  const written =
    file && listEdits(await context.readValuesFile(file)).find(({ selector }) => selector === edit.selector);
  return file && written && { file: file.path, line: await findLineInFile(file, [written.field, written.index]) };
}

function locateAddedEdit(
  { field, name, entry }: Edit,
  { declaredAt }: EditList,
  comparison: Comparison,
  context: RuleContext,
): Promise<Position> {
  const index = getList(comparison.target.declaration?.body, ...(declaredAt ?? []), field).findIndex((item) => {
    if (typeof item === "string") return stripTag(item.split("=", 1)[0] ?? "") === name;
    return field === "images" ? getString(item, "name") === name : isSameValue(getValue(item, "target"), entry.target);
  });
  if (!declaredAt || index < 0) return context.locateCause(comparison);
  return locateInDeclaration(comparison, context, [...declaredAt, field, index]);
}

function describeUnmatched(
  { field, name, entry }: Edit,
  lost: readonly JsonObject[],
  objects: JsonObject[],
): Pick<FindingDraft, "headline" | "message" | "fix"> {
  const formerly =
    lost.length > 0 ? ` It matched ${formatList(unique(lost.map(formatObject)).map(code), 3)} before.` : "";
  const listChoices = (names: string[]): string =>
    names.length > 0 ? ` The build has ${formatList(unique(names).map(code), 5)}.` : "";
  if (field === "images") {
    return {
      headline: "An image override matches nothing",
      message: `No container has the image ${code(name)}, so Kustomize skips its entry in \`images\`.${formerly}`,
      fix: `Correct the image's name in the entry, or remove it.${listChoices(listImageNames(objects))}`,
    };
  }
  const kind = getString(entry, "target", "kind");
  const similar = objects.filter((object) => object.kind === kind || getString(object, "metadata", "name") === name);
  return {
    headline: "A patch matches nothing",
    message: `The patch's target, ${code(kind ? `${kind}/${name}` : name)}, selects no object, so Kustomize skips the patch.${formerly}`,
    fix: `Correct \`target\`, or remove the patch.${listChoices(similar.map(formatObject))}`,
  };
}

function createVerdictCache(): Map<string, Promise<boolean>> {
  return new Map();
}
