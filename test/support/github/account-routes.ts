import { found } from "./answers.ts";

export const accountRoutes = {
  "GET /app": ["jwt", ({ github: { app } }) => ({ json: { id: app.id, slug: app.slug } })],
  "POST /app/installations/:id/access_tokens": [
    "jwt",
    ({ github: { app }, id }) => ({ json: found(Number(id) === app.installation ? app : undefined).newToken() }),
  ],
  "GET /users/:login": ["metadata=read", ({ github, login }) => ({ json: found(github.user(login)) })],
  "GET /repositories/:id": [
    "metadata=read",
    ({ github, id }) => ({ json: found(github.repositories.find((repository) => repository.id === Number(id))).json }),
  ],
  "GET /repos/acme/:repo/collaborators/:login/permission": [
    "metadata=read",
    ({ github, repository, login }) => ({
      json: { user: found(github.user(login)), permission: repository.rights[login] ?? "none" },
    }),
  ],
  "GET /orgs/acme/teams/:team/memberships/:login": [
    "members=read",
    ({ github, team, login }) => ({ json: { role: "member", state: found(github.teams[team]?.[login]) } }),
  ],
};
