import type { FakeProject } from "./project.ts";
import { ApiError, found, required } from "./protocol.ts";

export interface Pipeline {
  id: number;
  project_id: number;
  sha: string;
  ref: string;
  source: "push" | "merge_request_event" | "external";
}

const UNFINISHED = ["pending", "running"];
const STATES = [...UNFINISHED, "success", "failed", "canceled", "skipped"];

/** A project's pipelines, and the commit statuses that are jobs in them. */
export class Pipelines {
  readonly all: Pipeline[] = [];
  readonly statuses: { pipeline: Pipeline; name: string; state: string; description?: string; url?: string }[] = [];
  readonly #project: FakeProject;

  constructor(project: FakeProject) {
    this.#project = project;
  }

  start(sha: string, ref: string, source: Pipeline["source"]) {
    const pipeline = { id: this.#project.gitlab.nextId(), project_id: this.#project.id, sha, ref, source };
    this.all.push(pipeline);
    return pipeline;
  }

  setStatus(revision: string, params) {
    const { state, name = "default", ref, pipeline_id, description, target_url } = required(params, "state");
    if (!STATES.includes(state)) throw new ApiError(400, "state does not have a valid value", "error");
    if ([description, target_url].some((text) => text?.length > 255))
      throw new ApiError(400, "is too long (maximum is 255 characters)");
    const sha = found(this.#project.repository.resolve(revision), "Commit");
    const matching = this.all.findLast(
      (pipeline) =>
        pipeline.sha === sha && (ref ?? pipeline.ref) === pipeline.ref && (pipeline_id ?? pipeline.id) === pipeline.id,
    );
    const pipeline = pipeline_id
      ? found(matching, "Pipeline for pipeline_id, sha and ref")
      : (matching ?? this.start(sha, found(ref, "References for commit"), "external"));

    const status = { pipeline, name, state, description, url: target_url };
    const open = this.statuses.find(
      (old) => old.pipeline === pipeline && old.name === name && UNFINISHED.includes(old.state),
    );
    if (open && (state === "pending" || state === open.state))
      throw new ApiError(
        400,
        `Cannot transition status via :${state === "pending" ? "enqueue" : "run"} from :${open.state}`,
      );
    if (open) Object.assign(open, status);
    else this.statuses.push(status);
    return { sha, ref: pipeline.ref, name, status: state, pipeline_id: pipeline.id };
  }
}
