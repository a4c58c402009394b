// The list of conversations.

import { get, refresh, sentence, toast, watch } from "./api.js";
import { el, part, setText, sync } from "./dom.js";
import { ago, capital } from "./format.js";
import { addressOf, select, selected, showView } from "./selection.js";

/** @import { Row, Setup } from "./types.js" */

/** @type {Record<string, string>} */
const kinds = { slack: "Thread", api: "API chat", child: "Sub-agent", schedule: "Schedule", home: "App Home" };

const stage = part("stage", HTMLSelectElement);

/** @type {Row[]} */
let rows = [];
/** @type {Row | undefined} */
let fresher;

/** @param {Setup} setup */
export function startList(setup) {
  stage.append(...setup.stages.map((name) => new Option(capital(name), name)));
  stage.addEventListener("change", refresh);
  part("find", HTMLFormElement).addEventListener("submit", find);
  watch(async () => {
    const asked = stage.value;
    const found = await get("conversations", { stage: asked });
    if (asked !== stage.value) return 0;
    rows = found.rows;
    const empty = asked ? `No conversation is ${asked}.` : "No conversations yet.";
    setText(part("list-note", HTMLElement), found.more ? `These are the ${rows.length} newest.` : rows.length ? "" : empty);
    draw();
    return setup.local ? 1000 : 15_000;
  });
}

/**
 * Shows the stage that the log has, since the index lags behind it.
 * @param {Row} conversation
 */
export function correctRow(conversation) {
  fresher = conversation;
  draw();
}

/** @param {Event} event */
async function find(event) {
  event.preventDefault();
  const wanted = part("wanted", HTMLInputElement);
  try {
    select((await get("timeline", { id: wanted.value })).id);
    showView("timeline");
    wanted.value = "";
  } catch (error) {
    toast(sentence(error));
  }
}

function draw() {
  const items = rows.map((row) => {
    const chosen = row.id === selected();
    const shown = { ...row, stage: chosen && fresher?.id === row.id ? fresher.stage : row.stage };
    const when = row.activeAt ? ago(Date.parse(row.activeAt)) : "";
    return { key: row.id, from: [shown.stage, row.title, when, chosen], draw: () => drawRow(shown, when, chosen) };
  });
  sync(part("conversations", HTMLElement), items);
}

/**
 * @param {Row} row
 * @param {string} when
 * @param {boolean} chosen
 */
function drawRow(row, when, chosen) {
  const [kind = "", ...rest] = row.id.split(":");
  const link = el(
    "a",
    "",
    el("span", "title", row.title || (kinds[kind] ?? kind), !row.title && el("code", "muted", rest.join(":"))),
    el("span", `state ${row.stage}`, el("span", "dot"), capital(row.stage)),
    el("span", "muted agent", row.agent),
    el("span", "muted", when),
  );
  Object.assign(link, { href: addressOf(row.id), title: row.id, ariaCurrent: chosen ? "true" : null });
  link.addEventListener("click", () => showView("timeline"));
  return el("li", "", link);
}
