// Starts the parts that this server has.

import { get, keepKey, refresh, watch } from "./api.js";
import { startChat } from "./chat.js";
import { part } from "./dom.js";
import { startList } from "./list.js";
import { showView, views } from "./selection.js";
import { startTimeline } from "./timeline.js";
import { startWorkers } from "./workers.js";

keepKey();
addEventListener("hashchange", () => {
  keepKey();
  refresh();
});
document.addEventListener("visibilitychange", refresh);
for (const view of views) part(`view-${view}`, HTMLElement).addEventListener("click", () => showView(view));

/** @type {import("./types.js").Setup} */
const setup = await new Promise((resolve) =>
  watch(async () => {
    resolve(await get("setup"));
    return undefined;
  }),
);
document.title = `Baton · ${setup.title}`;
part("stack", HTMLElement).textContent = setup.title;
showView(setup.chat ? "chat" : "list");
if (setup.chat) startChat();
if (setup.local) startWorkers();
startList(setup);
startTimeline(setup);
