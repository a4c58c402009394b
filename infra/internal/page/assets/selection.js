// The chosen conversation lives in the address, so that Back, reloading and links all work.

import { part } from "./dom.js";

export const selected = () => new URLSearchParams(location.hash.slice(1)).get("id") ?? "";

/** @param {string} id */
export const addressOf = (id) => (id ? `#id=${encodeURIComponent(id).replaceAll("%3A", ":")}` : "#");

/** @param {string} id */
export function select(id) {
  location.hash = addressOf(id);
}

export const views = /** @type {const} */ (["chat", "list", "timeline"]);

/**
 * Chooses the one pane that a narrow screen shows.
 * @param {(typeof views)[number]} view
 */
export function showView(view) {
  document.body.dataset.view = view;
  for (const name of views) part(`view-${name}`, HTMLElement).ariaPressed = String(name === view);
}
