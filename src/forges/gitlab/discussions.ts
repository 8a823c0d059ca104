import { ForgeError, type InlineComment } from "../forge.ts";
import { type RequestHandle, showRequest } from "./merge-request.ts";

export async function addDiscussions(
  handle: RequestHandle,
  head: string,
  comments: readonly InlineComment[],
): Promise<void> {
  const { api, projectId, iid } = handle;
  const { base_sha: baseSha, start_sha: startSha, head_sha: headSha } = (await showRequest(handle)).diff_refs ?? {};
  if (!baseSha || !startSha || headSha !== head) {
    throw new ForgeError("transient", `GitLab's diff of !${iid} is not at ${head.slice(0, 7)}.`);
  }
  for (const { path, oldPath, line, oldLine, body } of comments) {
    const lines = { newLine: String(line), ...(oldLine && { oldLine: String(oldLine) }) };
    // Inside `position`, Gitbeaker would cut a path at its first `&`.
    const paths: object = { "position[new_path]": path, "position[old_path]": oldPath };
    try {
      await api.MergeRequestDiscussions.create(projectId, iid, body, {
        ...paths,
        position: { positionType: "text", baseSha, startSha, headSha, ...lines },
      });
    } catch (error) {
      if (!(error instanceof ForgeError && error.status === 400)) throw error;
    }
  }
}
