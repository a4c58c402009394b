// Turns a timeline's spans into what the chart and the list of events show.

import { capital } from "./format.js";

/** @import { Kill, Span, Timeline } from "./types.js" */

/**
 * @typedef {object} Mark
 * @property {string} key
 * @property {Span} span
 * @property {string} kind is the span's, or "gap" for the time from a lost worker to the next
 * @property {string} label is short enough for a bar
 * @property {string} title
 * @property {string} outcome
 * @property {number} start
 * @property {number} end is now, while it is open
 * @property {boolean} open
 * @property {boolean} bad
 */

const badOutcomes = ["lost", "killed", "failed", "error", "unknown", "given up", "backed off", "broken", "expired", "not run"];
const badNotes = ["blocked", "failed", "undeliverable", "unreadable"];

/** @type {Record<string, string>} */
const routes = { turn: "began a turn", steer: "steered the turn", context: "kept as context", skip: "not answered", wait: "ended a wait" };

/**
 * @param {Timeline} timeline
 * @param {Kill[]} kills
 * @param {number} now
 * @returns {Mark[]}
 */
export function marksOf(timeline, kills, now) {
  const marks = timeline.spans.map((span, i) => markOf(span, String(i), now));
  const slices = marks.filter((m) => m.kind === "slice");
  const gaps = slices.flatMap((slice, i) => {
    const next = slices[i + 1];
    const until = next?.start ?? Math.max(now, slice.end);
    if (!slice.open && slice.outcome !== "lost") return [];
    const kill = kills.find((k) => Date.parse(k.at) >= slice.start && Date.parse(k.at) <= until);
    if (!kill && slice.open) return [];
    const death = kill ? Date.parse(kill.at) : slice.end;
    for (const m of marks) {
      const died = m.span.slice === slice.span.slice && ["slice", "model", "tool"].includes(m.kind) && (m.open || m.outcome === "lost");
      if (kill && died) Object.assign(m, { end: death, open: false, bad: true, outcome: m === slice ? "killed" : "lost" });
    }
    const detail = kill
      ? `SIGKILL went to ${kill.pids.join(", ")}. The next worker waits for the lease to lapse, and goes on from the log.`
      : "The worker wrote nothing after this. It died or stalled at some time before the takeover.";
    const span = { kind: "gap", name: "gap", start: "", slice: slice.span.slice, detail };
    const words = kill ? { label: "killed", title: "Worker killed" } : { label: "lost", title: "Worker lost" };
    return [{ key: `${slice.key}-gap`, span, kind: "gap", ...words, outcome: "", start: death, end: until, open: !next, bad: true }];
  });
  for (const gap of gaps) {
    const after = marks.findIndex((m) => m.start > gap.start);
    marks.splice(after < 0 ? marks.length : after, 0, gap);
  }
  return marks;
}

/**
 * @param {Span} span
 * @param {string} key
 * @param {number} now
 * @returns {Mark}
 */
function markOf(span, key, now) {
  const start = Date.parse(span.start);
  const outcome = span.outcome ?? "";
  return {
    key,
    span,
    kind: span.kind,
    ...wordsOf(span),
    outcome: (span.kind === "mail" && routes[outcome]) || outcome,
    start,
    end: Math.max(start, span.end ? Date.parse(span.end) : now), // Workers' clocks may differ from each other's and from ours.
    open: !span.end,
    bad: badOutcomes.includes(outcome) || (span.kind === "note" && badNotes.includes(span.name)),
  };
}

/** @param {Span} span */
function wordsOf({ kind, name, slice, turn, text }) {
  switch (kind) {
    case "slice":
      return { label: name === "takeover" ? "takeover" : `slice ${slice}`, title: `Slice ${slice}${name === "wake" ? "" : `, a ${name}`}` };
    case "model":
      return { label: name, title: `Model ${name}` };
    case "tool":
      return { label: name, title: `Tool ${name}` };
    case "wait":
      if (name === "child") return { label: text?.split("\n")[0] || "sub-agent", title: "Wait for sub-agent" };
      return { label: name, title: `Wait for ${name.replaceAll("_", " ")}` };
    case "note":
      return { label: name, title: turn && name !== "retry" ? `Turn ${turn} ${name}` : capital(name) };
    default:
      return { label: name, title: capital(name) };
  }
}

/**
 * Keeps what belongs to one turn, and the parts of slices that lie within it.
 * @param {Mark[]} marks
 * @param {number} turn
 */
export function within(marks, turn) {
  const own = marks.filter((m) => m.span.turn === turn);
  const start = own.reduce((first, m) => Math.min(first, m.start), Infinity);
  const end = own.reduce((last, m) => Math.max(last, m.end), -Infinity);
  return marks
    .filter((m) => m.span.turn === turn || (!m.span.turn && m.start <= end && m.end >= start))
    .map((m) => ({ ...m, start: Math.max(m.start, start), end: Math.min(m.end, end) }));
}
