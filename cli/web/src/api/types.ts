// Generated from cli/src/serve/api by `UPDATE_DOCS=1 cargo test api_types`. Do not edit.

export type Abilities = { replay: boolean, check: boolean, fork: boolean,
/**
 * Whether a fork can do without the live site.
 */
offline: boolean, };

export type ActionKind = "screenshot" | "click" | "move" | "drag" | "scroll" | "type" | "key" | "wait" | "navigate";

export type AgentChoice = { provider: string, model: string, };

export type Answer = { id: number, approved: boolean, };

export type Approval = { id: number, code: string, message: string, };

/**
 * `text` is absent for binary data, and is cut at 200,000 bytes.
 */
export type Body = { bytes: number, text: string | null, truncated: boolean, };

/**
 * What a check or a live fork of a run will do, to show before it starts.
 */
export type CheckPlan = { origins: Array<string>,
/**
 * The names to give values for.
 */
secrets: Array<string>,
/**
 * The safety checks that were approved in the recording.
 */
confirmations: Array<string>, };

/**
 * A recording is the left side of a comparison with its own replay or check, whichever was named first.
 */
export type Comparison = { left: RunRow, right: RunRow, verdict: Verdict,
/**
 * What was excused throughout, and likely causes.
 */
notes: Array<string>, steps: Array<StepComparison>,
/**
 * For runs that each decided for themselves: their steps, paired by what they did.
 */
pairs: Array<Pair>,
/**
 * For such runs: a heading row, then rows such as cost.
 */
totals: Array<Array<string>>,
/**
 * The first step at which they decided differently.
 */
partedAt: number | null,
/**
 * The right run is a check that can become the baseline.
 */
acceptable: boolean, };

export type ConsoleLine = { level: string, text: string, };

/**
 * A line of `details` that starts with "- " is only in the left run, and one with "+ " only in the right.
 */
export type Difference = { summary: string, details: Array<string>, };

export type Exchange = { id: number, method: string, url: string, kind: string, status: number | null, failure: string | null, bytes: number,
/**
 * `live`, `agent`, or how a replay matched it: `exact`, `normalised`, `scored` or `missing`.
 */
source: string, };

export type ExchangeDetail = { requestHeaders: Array<[string, string]>, requestBody: Body | null, responseHeaders: Array<[string, string]>, responseBody: Body | null, };

export type ExportFormat = "log" | "har" | "playwright" | "atif" | "jsonl" | "gif";

export type Finding = { rule: string, warning: boolean, step: number, text: string, };

export type Info = { version: string,
/**
 * Whether the visitor came through the link with the token.
 */
operator: boolean,
/**
 * What this visitor's new tab can be.
 */
kinds: Array<SandboxKind>,
/**
 * Those that have a key, the default first. With none, sandboxes are driven by hand.
 */
agents: Array<AgentChoice>,
/**
 * Why there is no agent, and how to get one.
 */
noAgentReason: string | null,
/**
 * Where a new browser starts unless told otherwise.
 */
startUrl: string, limits: Limits, };

export type Job = { id: string, kind: JobKind, runId: string, state: JobState,
/**
 * Steps done, of `total`.
 */
done: number, total: number, error: string | null,
/**
 * Of a replay or a check.
 */
verdict: Verdict | null,
/**
 * The replay or check, to compare with `runId`; or the new baseline.
 */
resultId: string | null, downloadUrl: string | null, };

export type JobKind = "replay" | "check" | "accept" | "export";

export type JobReply = { job: Job, };

export type JobState = "queued" | "running" | "done" | "failed" | "cancelled";

export type Limits = { sandboxesPerVisitor: number, sandboxes: number, messageChars: number, textChars: number, idleSeconds: number, };

/**
 * An action by hand has the role `user`, and an agent's has `assistant`.
 */
export type Message = {
/**
 * The event's place in the run, so it is unique and ordered within a session.
 */
id: number, sessionId: string, role: Role, kind: MessageKind, content: string,
/**
 * The step that an action or its failure belongs to.
 */
step: number | null,
/**
 * It goes on with the typing or scrolling of the message before it, and tells of both.
 */
continues: boolean, createdAt: number, };

export type MessageKind = "text" | "reasoning" | "action" | "status" | "error";

export type MessageList = { messages: Array<Message>, };

/**
 * Images in the request are replaced by a short note.
 */
export type ModelCall = { url: string, attempt: number, request: string, status: number | null, response: string | null, error: string | null, };

export type ModelCallList = { calls: Array<ModelCall>, };

export type MouseButton = "left" | "middle" | "right";

export type NewFork = { step: number, live?: boolean, provider?: string, secrets?: { [key in string]: string }, };

export type NewJob = { "kind": "replay" } | { "kind": "check", baseUrl?: string, secrets?: { [key in string]: string },
/**
 * Approves `CheckPlan.confirmations`.
 */
confirm?: boolean, } | { "kind": "accept" } | { "kind": "export", format: ExportFormat, };

export type NewMessage = { content: string, };

export type NewName = { name: string, };

export type NewSession = { kind?: SandboxKind, url?: string,
/**
 * One of `Info.agents`.
 */
provider?: string,
/**
 * Operator only. Closing the tab makes the run the baseline of this name.
 */
name?: string,
/**
 * Operator only: take the name from the baseline that has it.
 */
replace?: boolean, };

export type Page = { url: string, title: string,
/**
 * An action is being performed.
 */
busy: boolean, dialog: PageDialog | null, };

/**
 * It is not in the frame, and holds the page until Enter or Escape.
 */
export type PageDialog = { question: string,
/**
 * Whether text that is typed before Enter is the answer.
 */
takesText: boolean, };

export type Pair = { left: number | null, right: number | null, action: string, pageDiffers: boolean, };

/**
 * Points are whole pixels of the frame. Keys and modifiers are `KeyboardEvent.key` values.
 */
export type PersonInput = { "type": "pointer_move", x: number, y: number, } | { "type": "click", x: number, y: number, button?: MouseButton, count?: number, modifiers?: Array<string>, } | { "type": "drag", path: Array<Point>, modifiers?: Array<string>, } | { "type": "scroll", x: number, y: number, dx: number, dy: number, } | { "type": "text", text: string, } | { "type": "key_press", keys: Array<string>, } | { "type": "goto", url: string, } | { "type": "back" } | { "type": "forward" } | { "type": "reload" };

export type Point = { x: number, y: number, };

export type Rect = { x: number, y: number, width: number, height: number, };

/**
 * The body of every response with a status of 400 or more. The message is written for people.
 */
export type Refusal = { message: string, };

export type Remark = { kind: RemarkKind, text: string, };

export type RemarkKind = "system_prompt" | "task" | "prompt" | "reasoning" | "message" | "tool_call" | "task_end";

export type Role = "system" | "user" | "assistant";

export type RunDetail = { run: RunRow, operator: string, durationMs: number, screen: Size | null, settings: { [key in string]: string }, meta: { [key in string]: string },
/**
 * Why the run failed.
 */
error: string | null, spending: Spending, findings: Array<Finding>, steps: Array<StepRow>,
/**
 * What was said after the last step, such as the final answer.
 */
closing: Array<Remark>,
/**
 * Its replays, checks and forks, newest first.
 */
children: Array<RunRow>, can: Abilities, };

export type RunKind = "recording" | "replay" | "check" | "fork";

export type RunList = { runs: Array<RunRow>, total: number, };

export type RunRow = { id: string, name: string, kind: RunKind, status: RunStatus, parent: string | null, startedAt: number, steps: number, model: string | null,
/**
 * Its name stands for this run.
 */
baseline: boolean, };

export type RunStatus = "running" | "interrupted" | "finished" | "failed";

export type SandboxKind = "browser" | "local_desktop" | "tensorlake_desktop";

/**
 * The text messages of the screen socket. Its binary messages are PNG frames.
 */
export type ScreenNotice = { "type": "page" } & Page | { "type": "refused", message: string, };

/**
 * Each is sent as a named event, whose name is its `type`.
 */
export type ServerEvent = { "type": "hello", sessions: Array<Session>, jobs: Array<Job>, } | { "type": "session.upsert", session: Session, } | { "type": "session.terminated", sessionId: string, } | { "type": "session.deleted", sessionId: string, } | { "type": "run.state", sessionId: string, state: SessionState, } | { "type": "screenshot.updated", sessionId: string, url: string, } | { "type": "message.created", message: Message, } | { "type": "job.upsert", job: Job, };

/**
 * A tab. Its id is that of its run.
 */
export type Session = { id: string,
/**
 * The run's name, which `reenact replay` and `check` take.
 */
name: string,
/**
 * The start of the first task, or else the name.
 */
title: string, kind: SandboxKind, state: SessionState,
/**
 * Its sandbox is gone, and it can be deleted. True in the states `terminated` and `error`.
 */
archived: boolean, error: string | null,
/**
 * Absent if it can only be driven by hand.
 */
agent: AgentChoice | null, createdAt: number,
/**
 * Of the page, as of the last step.
 */
url: string, screen: Size, steps: number,
/**
 * Changes with every step.
 */
screenshotUrl: string | null,
/**
 * A safety check that waits for an answer.
 */
approval: Approval | null,
/**
 * The run that it was forked from.
 */
parent: string | null, };

export type SessionList = { sessions: Array<Session>, };

export type SessionReply = { session: Session, };

export type SessionState = "pending" | "ready" | "running" | "stopping" | "terminated" | "error";

export type Size = { width: number, height: number, };

export type Spending = { modelCalls: number, latencyMs: number, inputTokens: number, cachedTokens: number, outputTokens: number, costUsd: number | null, };

export type StepComparison = { index: number, action: string, verdict: Verdict,
/**
 * For /frames/ of the left run.
 */
leftFrame: string | null, rightFrame: string | null, differences: Array<Difference>,
/**
 * Where pixels differ.
 */
regions: Array<Rect>, notes: Array<string>, };

export type StepDetail = { index: number, url: string, title: string, remarks: Array<Remark>, spending: Spending, requests: Array<Exchange>,
/**
 * Uncaught errors, console errors, and requests that failed or were blocked.
 */
errors: Array<string>, console: Array<ConsoleLine>,
/**
 * Dialogs, downloads, tabs and the like.
 */
notices: Array<string>, text: string, controls: string, };

/**
 * The action was chosen on the frame of the step before, so that is where `path` and `target` belong.
 */
export type StepRow = { index: number, action: string, kind: ActionKind,
/**
 * One point for a click, a move or a scroll, and more for a drag.
 */
path: Array<Point>, scroll: Point | null, target: Rect | null,
/**
 * The screen after the action, for /frames/ and /thumbnails/.
 */
frame: string | null, url: string, title: string,
/**
 * Since the run began.
 */
atMs: number, durationMs: number,
/**
 * Absent if no model was asked, or it has no price.
 */
costUsd: number | null, failure: string | null,
/**
 * The task that starts here.
 */
task: string | null, requests: number,
/**
 * How many lines `StepDetail.errors` has.
 */
errors: number, };

export type Verdict = "identical" | "equivalent" | "changed" | "failed" | "skipped";
