import { z } from "zod";
import { type ProjectRef, unlessGone } from "../forge.ts";
import { isName } from "../payload.ts";
import type { GiteaClient } from "./client.ts";

export const giteaRepository = z.object({ id: z.number(), full_name: z.string() });

export function projectRef({ id, full_name }: z.output<typeof giteaRepository>): ProjectRef {
  return { forge: "gitea", id: String(id), path: full_name };
}

export async function findProject(client: GiteaClient, path: string): Promise<ProjectRef | undefined> {
  const names = path.split("/");
  if (names.length !== 2 || !names.every(isName)) return undefined;
  const found = await unlessGone(client.get(`/repos/${path}`, giteaRepository));
  return found && projectRef(found);
}

export async function memberProjects(client: GiteaClient): Promise<ProjectRef[]> {
  const all = await client.getAll("/user/repos", giteaRepository.extend({ archived: z.boolean() }));
  return all.filter(({ archived }) => !archived).map(projectRef);
}
