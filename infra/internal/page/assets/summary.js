// Where a conversation stands and why, what it cost, and what an operator can do about it.

import { send, toast } from "./api.js";
import { button, el } from "./dom.js";
import { capital, dateAndTime, dollars, tokensIn, visible } from "./format.js";

/** @import { Item } from "./dom.js" */
/** @import { Mark } from "./marks.js" */
/** @import { Failure, Order, Span, Timeline, Turn } from "./types.js" */

const maxReason = 250;

/** @param {Order} order */
async function steer(order) {
  if (await send("steer", order)) toast(`Sent: ${order.action}. The timeline shows what a worker makes of it.`);
}

/**
 * @param {Timeline} t
 * @param {Turn | undefined} turn the one that is chosen
 * @param {Mark[]} marks
 * @returns {Item[]}
 */
export function summaryOf(t, turn, marks) {
  const { stage, failure, why } = turn ?? t;
  const killed = t.working && marks.some((m) => m.kind === "gap" && m.open);
  const brief = why.replace(` (${failure?.detail})`, ""); // The failure is shown below.
  const words = killed ? "Its worker was killed. Another takes over when the lease lapses." : localTimes(brief);
  const subject = turn ?? t.turns.find((each) => each.id === t.turn);
  const stoppable = !t.unreadable && t.turns.some((each) => !each.ending && each.stage !== "completing");
  const resumable = subject?.resumable ?? false;
  const approvals = t.spans.filter((s) => !t.unreadable && s.kind === "wait" && s.name === "approval" && !s.end);
  const figures = figuresOf(t, turn, marks);
  const standing = () =>
    el(
      "div",
      "standing",
      el("span", `pill ${stage}`, el("span", "dot"), capital(stage)),
      el("p", "why", ...words.split(/`(baton [^`]+)`/).map((piece, i) => (i % 2 ? el("code", "", piece) : piece))),
      resumable && button("primary", () => steer({ id: t.id, action: "resume", turn: subject?.id ?? 0 }), failure ? "Resume" : "Run again"),
      stoppable && button("", () => steer({ id: t.id, action: "stop" }), "Stop"),
    );
  return [
    { key: "standing", from: [stage, words, stoppable, resumable, subject?.id], draw: standing },
    ...(failure ? [{ key: "failure", from: failure, draw: () => drawFailure(failure) }] : []),
    ...approvals.map((s) => ({ key: `wait ${s.wait}`, from: s, draw: () => drawApproval(t.id, s) })),
    {
      key: "figures",
      from: figures,
      draw: () => el("dl", "figures", ...figures.map(([name, value]) => el("div", "", el("dt", "muted", name), el("dd", "", value)))),
    },
  ];
}

/** @param {string} text */
const localTimes = (text) => text.replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ/g, (stamp) => dateAndTime(Date.parse(stamp)));

/**
 * @param {Timeline} t
 * @param {Turn | undefined} turn
 * @param {Mark[]} marks
 * @returns {[string, string][]}
 */
function figuresOf(t, turn, marks) {
  const { cost } = turn ?? t;
  const counted = (/** @type {(span: Span) => boolean} */ wanted) => marks.filter((m) => wanted(m.span)).length.toLocaleString();
  const price = cost.unpriced ? (cost.dollars ? `over ${dollars(cost.dollars)}` : "No price") : dollars(cost.dollars);
  return [
    ["Steps", counted((s) => s.kind === "model" || s.kind === "tool")],
    ["Slices", counted((s) => s.kind === "slice")],
    ["Takeovers", counted((s) => s.kind === "slice" && s.name === "takeover")],
    ["Tokens", (tokensIn(cost) + cost.outputTokens).toLocaleString()],
    ["Cost", cost.assumed ? `${price} (assumed)` : price],
  ];
}

/** @param {Failure} f */
function drawFailure(f) {
  const names = [f.code, f.model, f.ref && `ref ${f.ref}`].filter(Boolean).join(" · ");
  return el("div", "callout failed", el("strong", "", f.message), f.detail && el("pre", "", f.detail), el("code", "muted", names));
}

/**
 * @param {string} id
 * @param {Span} span
 */
function drawApproval(id, { wait = 0, tool, text = "" }) {
  const reason = Object.assign(el("input", ""), { placeholder: "A reason to deny, for the model", ariaLabel: "Reason to deny", maxLength: maxReason });
  return el(
    "div",
    "callout waiting",
    el("strong", "", `Approve ${tool ?? "this"}, as an operator?`),
    el("pre", "", visible(text)),
    el(
      "div",
      "buttons",
      button("primary", () => steer({ id, action: "approve", wait }), "Approve"),
      button("", () => steer({ id, action: "deny", wait, reason: reason.value }), "Deny"),
      reason,
    ),
  );
}
