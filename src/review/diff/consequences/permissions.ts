import { groupBy, unique } from "../../../lib/collections.ts";
import { getList, getString, getValue, isObject, type Json, type JsonObject } from "../../../lib/json.ts";
import { code, formatList } from "../../../lib/text.ts";

/** What a role, a binding or a pod may do now that it could not before, and what it loses. */
export function describePermissionChanges(kind: string, before: JsonObject | undefined, after: JsonObject): string[] {
  if (kind === "Role" || kind === "ClusterRole") {
    return [
      ...describeGrants("gains", listGrants(after), listGrants(before)),
      ...describeGrants("loses", listGrants(before), listGrants(after)),
    ];
  }
  if (kind === "RoleBinding" || kind === "ClusterRoleBinding") {
    const role = getString(after, "roleRef", "name") ?? "";
    const had = getString(before, "roleRef", "name") === role ? listSubjects(before) : [];
    const gained = listSubjects(after).filter((subject) => !had.includes(subject));
    return gained.length > 0 ? [`grants ${code(role)} to ${formatList(gained.map(code), 3)}`] : [];
  }
  if (kind === "CustomResourceDefinition") return [];
  const has = unique(listPrivileges(after.spec));
  const had = has.length > 0 ? listPrivileges(before?.spec) : [];
  const gained = has.filter((privilege) => !had.includes(privilege));
  return gained.length > 0 ? [`gains ${formatList(gained.map(code), 3)}`] : [];
}

interface Grant {
  verb: string;
  group: string;
  resource: string;
  /** Limited to these objects. */
  names: string[];
}

function listGrants(role: JsonObject | undefined): Grant[] {
  return getList(role, "rules").flatMap((rule) => {
    const readStrings = (key: string): string[] => getList(rule, key).slice(0, 100).map(String);
    const targets = [
      ...readStrings("apiGroups").flatMap((group) => readStrings("resources").map((resource) => ({ group, resource }))),
      ...readStrings("nonResourceURLs").map((resource) => ({ group: "", resource })),
    ];
    return targets.slice(0, 200).flatMap((target) =>
      readStrings("verbs")
        .slice(0, 20)
        .map((verb) => ({ ...target, verb, names: readStrings("resourceNames") })),
    );
  });
}

function describeGrants(word: string, grants: readonly Grant[], others: readonly Grant[]): string[] {
  const byResource = groupBy(others, ({ resource }) => resource);
  const isCovered = (grant: Grant): boolean =>
    [...(byResource.get(grant.resource) ?? []), ...(byResource.get("*") ?? [])].some(
      ({ verb, group, names }) =>
        [grant.verb, "*"].includes(verb) &&
        [grant.group, "*"].includes(group) &&
        (names.length === 0 || (grant.names.length > 0 && grant.names.every((name) => names.includes(name)))),
    );
  const uncovered = grants.filter((grant) => !isCovered(grant));
  const perResource = groupBy(uncovered, ({ resource }) => resource);
  const listVerbs = (group: readonly Grant[]): string[] => unique(group.map(({ verb }) => verb));
  const perVerbSet = groupBy(perResource, ([, group]) => listVerbs(group).sort().join());
  const phrases = [...perVerbSet.values()].map((set) => {
    const verbs = listVerbs(set[0][1]);
    const verbList = verbs.includes("*") ? "every verb" : formatList(verbs.map(code), 4);
    const resources = set.map(([resource]) => code(resource));
    return `${verbList} on ${formatList(resources, 4)}`;
  });
  if (phrases.length === 0) return [];
  return [`${word} ${phrases.slice(0, 3).join("; ")}${phrases.length > 3 ? "; and more" : ""}`];
}

function listSubjects(binding: JsonObject | undefined): string[] {
  return getList(binding, "subjects").map((subject) => {
    const namespace = getString(subject, "namespace");
    return `${getString(subject, "kind")}/${namespace ? `${namespace}/` : ""}${getString(subject, "name")}`;
  });
}

const PRIVILEGE_FLAGS: readonly string[] = ["privileged", "hostNetwork", "hostPID", "hostIPC"];

function listPrivileges(value: Json | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap(listPrivileges);
  if (!isObject(value)) return [];
  const path = getString(value, "hostPath", "path");
  return [
    ...PRIVILEGE_FLAGS.filter((name) => getValue(value, name) === true),
    ...getList(value, "capabilities", "add").map(String),
    ...(path ? [`hostPath ${path}`] : []),
    ...Object.values(value).flatMap(listPrivileges),
  ];
}
