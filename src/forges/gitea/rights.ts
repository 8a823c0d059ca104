import { z } from "zod";
import { code } from "../../model/words.ts";
import { ForgeError, type User, unlessMissing } from "../forge.ts";
import type { GiteaClient } from "./client.ts";
import { giteaUser } from "./webhook.ts";

const team = z.object({ id: z.number(), name: z.string(), units_map: z.record(z.string(), z.string()).nullish() });
type Team = z.output<typeof team>;

const BECOME_ADMINISTRATOR = "Gitea shows rights only to a repository's administrators. Make the bot one.";
const JOIN_OWNERS = "Add the bot to the organisation's Owners.";

/** `repo` is the repository's path in the API. */
export async function canWrite(client: GiteaClient, repo: string, user: User): Promise<boolean> {
  const path = `${repo}/collaborators/${encodeURIComponent(user.login)}/permission`;
  const answer = await unlessMissing(client.get(path, z.object({ permission: z.string(), user: giteaUser }))).catch(
    explaining([403], BECOME_ADMINISTRATOR),
  );
  // A login that was given up can be someone else's by now.
  if (answer?.user.id !== user.id) return false;
  if (["write", "admin", "owner"].includes(answer.permission)) return true;

  // That answer leaves out what an ordinary team grants. A person's repository has no teams, and answers 405.
  const teams = await client.get(`${repo}/teams`, team.array()).catch((error) => {
    if (error instanceof ForgeError && error.status === 405) return [];
    throw error;
  });
  const writers = teams.filter(({ units_map }) => units_map?.["repo.code"] === "write");
  const lookups = await Promise.allSettled(writers.map((writing) => isInTeam(client, user, writing)));
  if (lookups.some((lookup) => lookup.status === "fulfilled" && lookup.value)) return true;
  for (const lookup of lookups) if (lookup.status === "rejected") throw lookup.reason;
  return false;
}

/** `path` is `organisation/team`. */
export async function isMember(client: GiteaClient, user: User, path: string): Promise<boolean> {
  const [organisation = "", name] = path.toLowerCase().split("/");
  const teams = await unlessMissing(client.getAll(`/orgs/${encodeURIComponent(organisation)}/teams`, team)).catch(
    explaining([403], `Gitea hides the teams of ${code(organisation)} from the bot. ${JOIN_OWNERS}`),
  );
  const found = teams?.find((candidate) => candidate.name.toLowerCase() === name);
  return found !== undefined && isInTeam(client, user, found);
}

async function isInTeam(client: GiteaClient, { login }: User, { id, name }: Team): Promise<boolean> {
  // Asked first, because 404 below would mean "no member" and "not your team" alike.
  await client
    .get(`/teams/${id}`, team)
    .catch(explaining([403, 404], `Gitea hides from the bot who is in the team ${code(name)}. ${JOIN_OWNERS}`));
  const member = await unlessMissing(client.get(`/teams/${id}/members/${encodeURIComponent(login)}`, giteaUser));
  return member !== undefined;
}

function explaining(statuses: readonly number[], message: string): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof ForgeError && statuses.includes(error.status ?? 0))) throw error;
    throw new ForgeError("refused", message, error.status);
  };
}
