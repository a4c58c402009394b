// Draws slices, steps, waits and takeovers over time. The list of events says the same in words.

import { el, setText, sync } from "./dom.js";
import { duration } from "./format.js";
import { scaleOf } from "./scale.js";

/** @import { Mark } from "./marks.js" */
/** @typedef {ReturnType<typeof scaleOf>} Scale */

const lanes = [
  { name: "Mail", kinds: ["mail"] },
  { name: "Workers", kinds: ["slice", "gap"] },
  { name: "Model", kinds: ["model"] },
  { name: "Tools", kinds: ["tool"] },
  { name: "Waits", kinds: ["wait"] },
  { name: "Posts", kinds: ["post"] },
];
/** In pixels. */
const tickRoom = 72;
/** How many rows a lane may have for things that overlap. */
const maxRows = 6;

/** @param {(key: string) => void} pick is told of a click on a bar */
export function newChart(pick) {
  const grid = el("div", "grid");
  const tracks = lanes.map((lane) => ({ ...lane, track: el("div", "track") }));
  const element = el("div", "chart", grid, ...tracks.flatMap(({ name, track }) => [el("span", "lane", name), track]));
  element.role = "img";
  element.ariaLabel = "A chart of the events below, over time";

  /** @param {Mark[]} marks at least one */
  function draw(marks) {
    const scale = scaleOf(marks, Math.max(3, grid.clientWidth / tickRoom));
    drawGrid(grid, marks, scale);
    for (const { kinds, track } of tracks) drawTrack(track, marks.filter((m) => kinds.includes(m.kind)), scale, pick);
  }
  return { element, draw };
}

/**
 * @param {HTMLElement} element
 * @param {Scale} scale
 * @param {number} start
 * @param {number} end
 */
function put(element, scale, start, end) {
  element.style.left = `${scale.place(start) * 100}%`;
  element.style.width = `${(scale.place(end) - scale.place(start)) * 100}%`;
}

/**
 * @param {HTMLElement} grid
 * @param {Mark[]} marks
 * @param {Scale} scale
 */
function drawGrid(grid, marks, scale) {
  /** @type {(kind: string, start: number, end: number, label: string) => import("./dom.js").Item} */
  const line = (kind, start, end, label) => ({
    key: `${kind} ${start}`,
    from: null,
    draw: () => el("div", kind),
    update(element) {
      put(element, scale, start, end);
      setText(element, label);
    },
  });
  sync(grid, [
    ...scale.rests.map((rest) => line("rest", rest.start, rest.end, scale.rests.length > 4 ? "" : duration(rest.end - rest.start))),
    ...scale.ticks.map((at) => line("tick", at, at, at === scale.origin ? "0" : duration(at - scale.origin))),
    ...marks.filter((m) => m.kind === "gap").map((m) => line("outage", m.start, m.end, "")),
  ]);
}

/**
 * @param {HTMLElement} track
 * @param {Mark[]} marks
 * @param {Scale} scale
 * @param {(key: string) => void} pick
 */
function drawTrack(track, marks, scale, pick) {
  /** @type {number[]} When each row is free again. */
  const free = [];
  const items = marks.map((m) => {
    const found = free.findIndex((at) => at <= m.start);
    const row = Math.min(found < 0 ? free.length : found, maxRows - 1);
    free[row] = m.kind === "post" ? m.start : m.end; // Posts queue up, and are sent one at a time.
    const label = m.bad && m.kind === "model" ? m.outcome : m.label;
    return {
      key: m.key,
      from: [m.kind, label, m.bad, m.open],
      draw() {
        const bar = el("div", `bar ${m.kind}${m.bad ? " bad" : ""}${m.open ? " open" : ""}`, el("span", "", label));
        bar.addEventListener("click", () => pick(m.key));
        return bar;
      },
      /** @param {HTMLElement} bar */
      update(bar) {
        put(bar, scale, m.start, m.end);
        bar.style.setProperty("--row", String(row));
        bar.title = [m.title, m.outcome, m.end > m.start && duration(m.end - m.start)].filter(Boolean).join(" · ");
      },
    };
  });
  track.style.setProperty("--rows", String(Math.max(1, free.length)));
  sync(track, items);
}
