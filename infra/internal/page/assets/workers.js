// The Kill the worker button.

import { get, send, toast, watch } from "./api.js";
import { part, setText } from "./dom.js";
import { count } from "./format.js";

const pause = 400;

/** @type {import("./types.js").Kill[]} */
export let kills = [];

export function startWorkers() {
  const kill = part("kill", HTMLElement);
  const busy = part("workers", HTMLElement);
  kill.hidden = busy.hidden = false;
  kill.addEventListener("click", async () => {
    const done = await send("kill", {});
    if (done) toast(`kill -9 ${done.pids.join(" ")}`);
  });
  watch(async () => {
    const workers = await get("workers");
    kills = workers.kills ?? [];
    kill.classList.toggle("unarmed", workers.busy === 0);
    setText(busy, workers.busy ? `${count(workers.busy, "worker")} busy` : "No worker is busy");
    return pause;
  });
}
