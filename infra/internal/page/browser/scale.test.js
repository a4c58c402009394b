// The chart's arithmetic, for spans of time that no test can wait through.

import assert from "node:assert/strict";
import { test } from "node:test";
import { duration } from "../assets/format.js";
import { marksOf } from "../assets/marks.js";
import { scaleOf } from "../assets/scale.js";

const day = 86_400_000;

/** @param {[kind: string, start: number, end: number, outcome?: string][]} spans */
function marks(...spans) {
  const at = (/** @type {number} */ ms) => new Date(ms).toISOString();
  const cost = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0, dollars: 0 };
  const timeline = { id: "", agent: "", stage: "", why: "", cost, working: false, turns: [] };
  return marksOf({ ...timeline, spans: spans.map(([kind, start, end, outcome]) => ({ kind, name: "", start: at(start), end: at(end), outcome })) }, [], 2 * day);
}

test("a day's wait is folded, and the work on each side keeps its proportions", () => {
  const { place, rests } = scaleOf(marks(["slice", 0, 4000], ["wait", 4000, day], ["slice", day, day + 6000]), 8);
  assert.deepEqual(rests, [{ start: 4000, end: day }]);
  assert.deepEqual([0, 4000, day, day + 6000].map((at) => Math.round(place(at) * 120)), [0, 40, 60, 120]);
});

test("a long step is not folded, and one moment alone has a place", () => {
  assert.equal(scaleOf(marks(["slice", 0, 600_000]), 8).place(150_000), 0.25);
  assert.equal(scaleOf(marks(["mail", 5, 5]), 8).place(5), 0);
});

test("a worker that nobody saw die is lost from its last entry until the takeover", () => {
  const found = marks(["slice", 0, 1000, "lost"], ["slice", 11_000, 12_000, "released"]);
  assert.deepEqual(found.map((m) => [m.kind, m.start, m.end]), [["slice", 0, 1000], ["gap", 1000, 11_000], ["slice", 11_000, 12_000]]);
});

test("durations", () => {
  assert.deepEqual([5, 1500, 59_990, 61_000, 3_660_000, day].map(duration), ["5 ms", "1.5 s", "1 min", "1 min 1 s", "1 h 1 min", "1 d"]);
});
