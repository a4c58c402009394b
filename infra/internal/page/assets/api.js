// Calls to the server, and the loops that keep the page fresh.

import { part, setText } from "./dom.js";
import { capital } from "./format.js";

const toastTime = 6000;

/** An answer that is an error. */
export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Takes the console's key out of the address, so that a copied link does not carry it. */
export function keepKey() {
  const key = /^#key=(\w+)$/.exec(location.hash)?.[1];
  if (!key) return;
  sessionStorage.setItem("key", key);
  history.replaceState(null, "", "/");
}

/**
 * @param {string} path
 * @param {RequestInit} request
 * @returns {Promise<unknown>}
 */
async function call(path, request) {
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${sessionStorage.getItem("key") ?? ""}` };
  const response = await fetch(`/page/api/${path}`, { ...request, headers }).catch(() => {
    throw new Error("Baton does not answer. The page goes on by itself once it is running again.");
  });
  if (response.ok) return response.json();
  const answer = /** @type {{error?: string}} */ (await response.json().catch(() => ({})));
  throw new Refusal(answer.error ?? `the server answered ${response.status}`, response.status);
}

/**
 * @template {keyof import("./types.js").Queries} Path
 * @param {Path} path
 * @param {Record<string, string>} query
 */
export function get(path, query = {}) {
  return /** @type {Promise<import("./types.js").Queries[Path]>} */ (call(`${path}?${new URLSearchParams(query)}`, {}));
}

/**
 * Sends a command. If it fails, that is shown and the result is undefined.
 * @template {keyof import("./types.js").Commands} Path
 * @param {Path} path
 * @param {import("./types.js").Commands[Path]["body"]} body
 */
export async function send(path, body) {
  try {
    return /** @type {import("./types.js").Commands[Path]["answer"]} */ (await call(path, { method: "POST", body: JSON.stringify(body) }));
  } catch (error) {
    toast(sentence(error));
    return undefined;
  } finally {
    refresh();
  }
}

/** @param {unknown} error */
export function sentence(error) {
  const text = error instanceof Error ? error.message : String(error);
  return capital(text) + (text.endsWith(".") ? "" : ".");
}

let toastTimer = 0;

/** @param {string} text */
export function toast(text) {
  const element = part("toast", HTMLElement);
  element.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => element.replaceChildren(), toastTime);
}

const nudges = new EventTarget();

/** Makes every loop look now. */
export function refresh() {
  nudges.dispatchEvent(new Event("nudge"));
}

/** @type {Map<unknown, string>} */
const troubles = new Map();

/**
 * Looks again and again, one call at a time, and not while the tab is hidden.
 * @param {() => Promise<number | undefined>} look returns the milliseconds until the next, if there is to be one
 */
export async function watch(look) {
  const retryTime = 2000;
  for (;;) {
    const round = new AbortController();
    const nudged = new Promise((resolve) => nudges.addEventListener("nudge", resolve, { signal: round.signal }));
    /** @type {number | undefined} */
    let pause = retryTime;
    try {
      if (!document.hidden) pause = await look();
      troubles.delete(look);
    } catch (error) {
      troubles.set(look, sentence(error));
    }
    setText(part("trouble", HTMLElement), [...troubles.values()][0] ?? "");
    if (pause === undefined) return round.abort();
    await Promise.race([nudged, new Promise((resolve) => setTimeout(resolve, pause))]);
    round.abort();
  }
}
