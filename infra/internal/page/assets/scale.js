// Maps time to a place on the chart. A long rest is folded, or a day's wait would squeeze all the work into a line.

/** @import { Mark } from "./marks.js" */

/** A rest longer than this is folded. */
const longRest = 15_000;
const shortestChart = 20;
const steps = [5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 15e3, 3e4, 6e4, 12e4, 3e5, 6e5, 18e5, 36e5, 108e5, 216e5, 864e5];

/** @typedef {{start: number, end: number}} Stretch */

/**
 * @param {Mark[]} marks at least one
 * @param {number} room how many labels fit along the axis
 */
export function scaleOf(marks, room) {
  const work = stretchesOfWork(marks);
  const rests = work.slice(1).map((next, i) => ({ start: work[i]?.end ?? next.start, end: next.start }));
  const worked = Math.max(shortestChart, work.reduce((sum, s) => sum + s.end - s.start, 0));
  const restWidth = worked * Math.min(0.2, 0.6 / rests.length);
  const width = worked + restWidth * rests.length;
  const origin = work[0]?.start ?? 0;

  /**
   * Returns a share of the chart's width.
   * @param {number} at
   */
  const place = (at) => {
    const cut = (/** @type {Stretch} */ r) => Math.max(0, Math.min(at, r.end) - r.start) * (1 - restWidth / (r.end - r.start));
    return rests.reduce((left, rest) => left - cut(rest), at - origin) / width;
  };

  const step = steps.find((s) => s >= width / room) ?? width;
  /** @type {number[]} */
  const ticks = [];
  for (const { start, end } of work) {
    for (let at = start; at <= end; at += step) {
      if (ticks.length === 0 || place(at) - place(ticks.at(-1) ?? origin) >= 0.99 / room) ticks.push(at);
    }
  }
  const labelFits = (/** @type {number} */ at) => place(at) <= 1 - 1 / room;
  return { place, rests, ticks: ticks.filter(labelFits), origin };
}

/** @param {Mark[]} marks */
function stretchesOfWork(marks) {
  const moments = marks.flatMap(({ kind, start, end }) =>
    ["slice", "model", "tool"].includes(kind) ? [{ start, end }] : [{ start, end: start }, { start: end, end }],
  );
  /** @type {Stretch[]} */
  const stretches = [];
  for (const next of moments.sort((a, b) => a.start - b.start)) {
    const last = stretches.at(-1);
    if (last && next.start - last.end <= longRest) last.end = Math.max(last.end, next.end);
    else stretches.push(next);
  }
  return stretches;
}
