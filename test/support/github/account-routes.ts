import { found, paged } from "./answers.ts";

const installation = ({ app, url }) => ({
  ...app.accepted(),
  html_url: `${url}/organizations/acme/settings/installations/${app.installation}`,
});

export const accountRoutes = {
  "GET /app": ["jwt", ({ github: { app } }) => ({ json: { id: app.id, slug: app.slug } })],
  "POST /app/installations/:id/access_tokens": [
    "jwt",
    ({ github: { app }, id }) => ({ json: found(Number(id) === app.installation ? app : undefined).newToken() }),
  ],
  "GET /app/installations": ["jwt", ({ github, url }) => paged(url, [installation(github)])],
  "GET /repos/acme/:repo/installation": ["jwt", ({ github }) => ({ json: installation(github) })],
  "GET /installation/repositories": [
    "metadata=read",
    ({ github: { repositories: all }, url }) =>
      paged(
        url,
        all.map(({ json }) => json),
        (repositories) => ({ total_count: all.length, repositories }),
      ),
  ],
  "GET /repos/acme/:repo": ["metadata=read", ({ repository }) => ({ json: repository.json })],
  "GET /users/:login": ["metadata=read", ({ github, login }) => ({ json: found(github.user(login)) })],
  "GET /repositories/:id": [
    "metadata=read",
    ({ github, id }) => ({ json: found(github.repositories.find((repository) => repository.id === Number(id))).json }),
  ],
  "GET /repos/acme/:repo/collaborators/:login/permission": [
    "metadata=read",
    ({ github, repository, login }) => {
      const role_name = repository.rights[login] ?? "none";
      const permission = { maintain: "write", triage: "read" }[role_name] ?? role_name;
      return { json: { user: found(github.user(login)), permission, role_name } };
    },
  ],
  "GET /orgs/acme/teams/:team/memberships/:login": [
    "members=read",
    ({ github, team, login }) => ({ json: { role: "member", state: found(github.teams[team]?.[login]) } }),
  ],
};
