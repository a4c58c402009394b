// The live timeline of the chosen conversation.

import { Refusal, get, sentence, watch } from "./api.js";
import { newChart } from "./chart.js";
import { el, part, setText, sync } from "./dom.js";
import { newEvents } from "./events.js";
import { correctRow } from "./list.js";
import { marksOf, within } from "./marks.js";
import { selected } from "./selection.js";
import { summaryOf } from "./summary.js";
import { kills } from "./workers.js";

/** @import { Setup, Timeline } from "./types.js" */

/** How many of the newest events are drawn. */
const maxMarks = 500;

const pane = part("timeline", HTMLElement);

/** @type {{id: string, draw: (timeline: Timeline) => void} | undefined} */
let shown;

/** @param {Setup} setup */
export function startTimeline(setup) {
  watch(async () => {
    const id = selected();
    setText(part("timeline-id", HTMLElement), id);
    if (!id) {
      const invitation = setup.chat ? "Say something in the chat, or choose a conversation." : "Choose a conversation, or paste a Slack link.";
      showNothing("Every step is in the log", `${invitation} Its slices, steps, waits and takeovers are drawn here as they happen.`);
      return 60_000;
    }
    if (shown && shown.id !== id) showNothing("Reading the log", id);
    const timeline = await get("timeline", { id }).catch((error) => {
      if (!(error instanceof Refusal) || ![400, 404].includes(error.status)) throw error;
      return sentence(error);
    });
    if (id !== selected()) return 0;
    if (typeof timeline === "string") showNothing("Nothing to show", timeline);
    else {
      shown ??= newView(id);
      shown.draw(timeline);
      correctRow(timeline);
    }
    // Each look reads the log, which costs money on AWS.
    const moving = typeof timeline !== "string" && (timeline.working || timeline.spans.some((s) => s.outcome === "unread"));
    return setup.local ? 400 : moving ? 3000 : 15_000;
  });
}

/**
 * @param {string} title
 * @param {string} words
 */
function showNothing(title, words) {
  shown = undefined;
  const sketch = () => el("div", "sketch", ...["slice", "model", "tool", "wait", "post"].map((kind) => el("span", kind)));
  sync(pane, [{ key: "nothing", from: words, draw: () => el("div", "nothing", sketch(), el("h3", "", title), el("p", "muted", words)) }]);
}

/** @param {string} id */
function newView(id) {
  const summary = el("div", "summary");
  const events = newEvents();
  const chart = newChart(events.reveal);
  const turns = Object.assign(el("select", ""), { ariaLabel: "Turn" });
  const note = el("span", "muted");
  pane.replaceChildren(summary, chart.element, el("div", "events-head", el("h3", "", "Events"), note, turns), events.element);

  /** @param {Timeline} t */
  function draw(t) {
    turns.onchange = () => draw(t);
    const choices = [["", "All turns"], ...t.turns.map((turn) => [String(turn.id), `Turn ${turn.id}: ${turn.request.slice(0, 40)}`])];
    sync(turns, choices.map(([key = "", label]) => ({ key, from: null, draw: () => new Option(label, key) })));
    const turn = t.turns.find((each) => String(each.id) === turns.value);
    const all = marksOf(t, kills, Date.now());
    const marks = turn ? within(all, turn.id) : all;
    const newest = marks.slice(-maxMarks);
    setText(note, marks.length > maxMarks ? `The newest ${maxMarks} of ${marks.length}` : t.partial ? "Older ones are left out" : "");
    sync(summary, summaryOf(t, turn, marks));
    chart.element.hidden = newest.length === 0;
    if (newest.length > 0) chart.draw(newest);
    events.draw(newest);
  }
  return { id, draw };
}
