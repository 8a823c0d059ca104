import { afterAll, beforeAll, expect, test } from "vitest";
import { type Gitea, startGitea } from "../../../demo/gitea.ts";
import { giteaForge } from "../../../src/forges/gitea/forge.ts";
import { testPrograms } from "../../support/programs.ts";

const TEAMS = {
  developers: { "repo.code": "write", "repo.pulls": "write" },
  triagers: { "repo.code": "read", "repo.pulls": "write" },
};

let gitea: Gitea;
const tokens = {};
const people = {};
let repository: { id: number };

beforeAll(async () => {
  gitea = await startGitea(testPrograms());
  for (const bot of ["owner", "outsider"]) tokens[bot] = await gitea.addUser(bot);
  await gitea.api("POST", "/orgs", { username: "acme" });
  const [owners] = await gitea.api("GET", "/orgs/acme/teams");
  await gitea.api("PUT", `/teams/${owners.id}/members/owner`);
  repository = await gitea.api("POST", "/orgs/acme/repos", { name: "gitops", private: true });
  await gitea.api("PUT", "/repos/acme/gitops/collaborators/outsider", { permission: "admin" });
  for (const [name, units_map] of Object.entries(TEAMS)) {
    const login = `of-${name}`;
    const account = { username: login, email: `${login}@example.com`, password: gitea.password };
    people[name] = { id: String((await gitea.api("POST", "/admin/users", account)).id), login };
    const team = await gitea.api("POST", "/orgs/acme/teams", { name, units_map, includes_all_repositories: true });
    await gitea.api("PUT", `/teams/${team.id}/members/${login}`);
  }
});
afterAll(() => gitea?.stop());

const seenBy = (bot, { id } = repository) =>
  giteaForge({ url: gitea.url, token: tokens[bot] }).open({ forge: "gitea", id: String(id), path: "" });

test("a team that may write code makes its members writers, and no other team does", async () => {
  const project = await seenBy("owner");
  expect(await project.roleOf(people.developers)).toBe("write");
  expect(await project.roleOf(people.triagers)).toBe("read");
  expect(await project.roleOf({ ...people.developers, id: people.triagers.id })).toBe("none");
});

test("a bot that cannot see into teams says how to mend that", async () => {
  const project = await seenBy("outsider");
  await expect(project.roleOf(people.developers)).rejects.toThrow("organisation's Owners");
  await expect(project.isMember(people.developers, "acme/developers")).rejects.toThrow("organisation's Owners");
});

test("a person's repository has no teams", async () => {
  const own = await gitea.api("POST", "/user/repos", { name: "own", private: true }, "outsider");
  expect(await (await seenBy("outsider", own)).roleOf(people.developers)).toBe("none");
});
