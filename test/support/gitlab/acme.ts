import { ROLES } from "./people.ts";
import { FakeGitLab } from "./server.ts";

export const BOT_TOKEN = "glpat-token-of-the-bot";

/** A GitLab with the group `acme`. `writer` may push by inheritance, and `releaser` by a role in each project. */
export async function startAcme() {
  const gitlab = await FakeGitLab.start();
  const [bot, owner, writer, releaser, reader, admin] = [
    "leadline-bot",
    "owner",
    "writer",
    "releaser",
    "reader",
    "admin",
  ].map((name) => gitlab.addAccount(name));
  gitlab.tokens.set(BOT_TOKEN, bot);
  const acme = gitlab.addGroup("acme");
  acme.direct.set(bot, { access_level: ROLES.developer });
  acme.direct.set(owner, { access_level: ROLES.maintainer });
  acme.direct.set(admin, { access_level: ROLES.owner });
  acme.direct.set(writer, { access_level: ROLES.developer });
  acme.direct.set(reader, { access_level: ROLES.reporter });
  gitlab.addGroup("acme/sre").direct.set(releaser, { access_level: ROLES.guest });
  return {
    gitlab,
    people: { bot, owner, writer, releaser, reader, admin },
    addProject(name: string) {
      const project = gitlab.addProject(`acme/${name}`);
      project.members.direct.set(releaser, { access_level: ROLES.maintainer });
      return project;
    },
  };
}
