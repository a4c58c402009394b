// The chat with the Slack stand-in. It shows the thread of the chosen conversation.

import { Refusal, get, refresh, send, watch } from "./api.js";
import { button, el, part, setText, sync } from "./dom.js";
import { clock, count } from "./format.js";
import { drawMarkup } from "./markup.js";
import { select, selected } from "./selection.js";
import { starters } from "./starters.js";

/** @import { Message, Place, Thread } from "./types.js" */

const pause = 300;
/** How close to the end, in pixels, counts as following the thread. */
const followWithin = 80;
/** @type {Record<string, string>} */
const emoji = { eyes: "👀", white_check_mark: "✅" };
/** @type {Record<string, string>} */
const statuses = { processing: "Baton is working", suspended: "Baton is waiting" };

const text = part("text", HTMLTextAreaElement);
const user = part("user", HTMLSelectElement);
const scroll = part("chat-scroll", HTMLElement);

let where = { channel: "", thread: "" };
/** @returns {Place} */
const place = () => ({ ...where, user: user.value });

export function startChat() {
  part("chat", HTMLElement).hidden = part("view-chat", HTMLElement).hidden = false;
  part("starters", HTMLElement).append(
    ...starters.map((s) => button(`starter ${s.kind}`, () => say(s.text, true), el("strong", "", s.title), el("span", "", s.hint))),
  );
  const composer = part("composer", HTMLFormElement);
  composer.addEventListener("submit", async (event) => {
    event.preventDefault();
    const typed = text.value;
    if (!typed.trim()) return;
    text.value = "";
    if (!(await say(typed, part("mention", HTMLInputElement).checked))) text.value ||= typed;
  });
  text.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    composer.requestSubmit();
  });
  user.addEventListener("change", refresh);
  part("chat-stop", HTMLElement).addEventListener("click", () => send("stop", place()));
  part("new-thread", HTMLElement).addEventListener("click", () => select(""));
  watch(look);
}

let saying = Promise.resolve(true);

/**
 * Waits for the message before it, which may be the one that begins the thread.
 * @param {string} words
 * @param {boolean} mention
 */
function say(words, mention) {
  saying = saying.then(async () => {
    const said = await send("say", { ...place(), text: words, mention, direct: part("direct", HTMLInputElement).checked });
    if (!said) return false;
    where = { channel: said.channel, thread: said.thread };
    select(`slack:${said.channel}:${said.thread}`);
    scroll.scrollTop = scroll.scrollHeight;
    return true;
  });
  return saying;
}

async function look() {
  const id = selected();
  const [kind, channel = "", thread = ""] = id.split(":");
  if (kind === "slack" || id === "") where = { channel, thread }; // A sub-agent has no thread, so the last one stays.
  const asked = JSON.stringify(place());
  const found = where.thread ? await get("thread", place()).catch(unlessMissing) : undefined;
  if (asked !== JSON.stringify(place()) || id !== selected()) return 0;
  if (!found) where = { channel: "", thread: "" };
  draw(found);
  return pause;
}

/** @param {unknown} error */
function unlessMissing(error) {
  if (error instanceof Refusal && error.status === 404) return undefined;
  throw error;
}

/** @param {Thread | undefined} thread */
function draw(thread) {
  const following = scroll.scrollHeight - scroll.scrollTop - scroll.clientHeight < followWithin;
  const height = scroll.scrollHeight - scroll.clientHeight;
  const welcome = part("welcome", HTMLElement);
  if (thread && welcome.contains(document.activeElement)) scroll.focus();
  welcome.hidden = part("direct-label", HTMLElement).hidden = Boolean(thread);
  const channel = where.channel.startsWith("D") ? "Direct message" : `#${where.channel.replace(/^C0/, "").toLowerCase()}`;
  setText(part("chat-place", HTMLElement), thread ? channel : "");
  setText(part("earlier", HTMLElement), thread?.earlier ? `${count(thread.earlier, "earlier message")} not shown` : "");
  const messages = thread?.messages ?? [];
  sync(part("messages", HTMLElement), messages.map((m) => ({ key: m.ts, from: m, draw: () => drawMessage(m) })));

  const status = part("chat-status", HTMLElement);
  const activity = thread?.activity || statuses[thread?.status ?? ""] || "";
  const waiting = thread?.status === "suspended";
  status.hidden = !activity;
  status.classList.toggle("live", !waiting);
  part("chat-stop", HTMLElement).hidden = waiting;
  setText(part("chat-activity", HTMLElement), activity);
  if (thread && following && height !== scroll.scrollHeight - scroll.clientHeight) scroll.scrollTop = scroll.scrollHeight;
}

/** @param {Message} m */
function drawMessage(m) {
  const body = el("div", `body${m.streaming ? " streaming" : ""}`, ...(m.body ?? []).map(drawMarkup));
  if (m.quiet) return el("div", "message quiet", body);
  const buttons = (m.buttons ?? []).map(({ label, action, value }) =>
    button(action.endsWith(":approve") ? "primary" : "", () => send("click", { ...place(), ts: m.ts, action, value }), label),
  );
  if (buttons.length > 0) body.append(el("div", "buttons", ...buttons));
  body.classList.toggle("card", m.card);
  return el(
    "article",
    `message${m.private ? " private" : ""}`,
    el("span", `avatar ${m.bot ? "bot" : m.name === "Developer" ? "you" : ""}`, !m.bot && m.name.charAt(0)),
    el(
      "div",
      "byline",
      el("strong", "", m.name),
      el("time", "muted", clock(Number(m.ts) * 1000)),
      m.private && el("span", "only", "Only visible to you"),
    ),
    body,
    m.reactions && el("div", "reactions", ...m.reactions.map(drawReaction)),
  );
}

/** @param {string} name */
function drawReaction(name) {
  const label = `Baton reacted with :${name}:`;
  return Object.assign(el("span", "reaction", emoji[name] ?? `:${name}:`), { role: "img", ariaLabel: label, title: label });
}
