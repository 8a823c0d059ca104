import { stringify } from "yaml";
import type { Json } from "../model/json.ts";

/** YAML that Kubernetes reads back as `value`: strings such as `yes` or `0755` are quoted. */
export function yamlText(value: Json): string {
  return stringify(value, { compat: "yaml-1.1", lineWidth: 0, aliasDuplicateObjects: false });
}
