// The list of events. Each opens to show what went in and what came out.

import { el, setText, sync } from "./dom.js";
import { clock, dateAndTime, dollars, duration, tokensIn, visible } from "./format.js";
import { addressOf } from "./selection.js";

/** @import { Mark } from "./marks.js" */

export function newEvents() {
  const element = el("div", "events");
  /** @type {Map<string, HTMLDetailsElement>} */
  let rows = new Map();

  /** @param {Mark[]} marks */
  function draw(marks) {
    const before = rows;
    rows = new Map();
    const items = marks.map((m) => ({
      key: m.key,
      from: [m.span, m.title, m.outcome, m.open],
      draw: () => Object.assign(drawEvent(m), { open: before.get(m.key)?.open ?? false }),
      /** @param {HTMLElement} row */
      update(row) {
        const took = row.querySelector(".took");
        if (took instanceof HTMLElement) setText(took, m.end > m.start ? duration(m.end - m.start) : "");
        if (row instanceof HTMLDetailsElement) rows.set(m.key, row);
      },
    }));
    sync(element, items);
  }

  /** @param {string} key */
  function reveal(key) {
    const row = rows.get(key);
    if (!row) return;
    row.open = true;
    row.querySelector("summary")?.focus({ preventScroll: true });
    row.scrollIntoView({ block: "nearest" });
  }
  return { element, draw, reveal };
}

/** @param {Mark} m */
function drawEvent(m) {
  const { span } = m;
  const outcome = m.open ? (m.kind === "wait" || m.kind === "gap" ? "waiting" : "running") : m.outcome;
  /** @type {[string, import("./dom.js").Child][]} */
  const facts = [
    ["Began", `${new Date(m.start).toLocaleDateString([], { dateStyle: "medium" })}, ${clock(m.start)}`],
    ["Turn", span.turn ? String(span.turn) : ""],
    ["By", span.by],
    ["Tool", span.tool],
    ["Sub-agent", span.child && Object.assign(el("a", "", span.child), { href: addressOf(span.child) })],
    ["Deadline", span.deadline && dateAndTime(Date.parse(span.deadline))],
    ["Tokens", span.cost && `${tokensIn(span.cost).toLocaleString()} in, ${span.cost.outputTokens.toLocaleString()} out`],
    ["Cost", span.cost?.dollars ? dollars(span.cost.dollars) : ""],
    ["Text", span.text && el("pre", "", visible(span.text))],
    [["model", "tool", "wait"].includes(m.kind) ? "Result" : "Detail", span.detail && el("pre", "", visible(span.detail))],
  ];
  return el(
    "details",
    `event ${m.kind}${m.bad ? " bad" : ""}`,
    el(
      "summary",
      "",
      el("time", "muted", clock(m.start)),
      el("span", "dot"),
      el("span", "what", el("span", "name", m.title), el("span", "muted", visible(span.text || span.detail || ""))),
      el("span", "outcome", outcome !== "ok" && outcome),
      el("span", "took muted"),
    ),
    el("dl", "facts", ...facts.flatMap(([name, value]) => (value ? [el("dt", "muted", name), el("dd", "", value)] : []))),
  );
}
