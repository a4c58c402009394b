// Builds the page from elements and text nodes. Nothing here or elsewhere parses a string as HTML.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {Child[]} children
 */
export function el(tag, classes, ...children) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  element.append(...children.flatMap((child) => (child ? [child] : [])));
  return element;
}

/**
 * @param {string} classes
 * @param {() => void} press
 * @param {Child[]} children
 */
export function button(classes, press, ...children) {
  const element = el("button", classes, ...children);
  element.type = "button";
  element.addEventListener("click", press);
  return element;
}

/**
 * Finds a part of index.html.
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function part(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no ${type.name} #${id}`);
  return element;
}

/**
 * Leaves equal text alone, or a screen reader would say it again.
 * @param {HTMLElement} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * A child of a list. It is drawn again only when `from` changes.
 * `update` is for what changes all the time.
 * @typedef {{key: string, from: unknown, draw: () => HTMLElement, update?: (element: HTMLElement) => void}} Item
 */

/** @type {WeakMap<Element, {key: string, look: string}>} */
const drawn = new WeakMap();

/**
 * Makes a parent's children match the items, so that a refresh costs no focus, selection or click.
 * @param {HTMLElement} parent
 * @param {Item[]} items
 */
export function sync(parent, items) {
  const focused = document.activeElement;
  const old = new Map([...parent.children].map((child) => [drawn.get(child)?.key, child]));
  const wanted = items.map(({ key, from, draw, update }) => {
    const look = JSON.stringify(from);
    const kept = old.get(key);
    const element = kept instanceof HTMLElement && drawn.get(kept)?.look === look ? kept : draw();
    drawn.set(element, { key, look });
    update?.(element);
    return element;
  });
  /** @type {Set<Element>} */
  const stay = new Set(wanted);
  const holder = [...parent.children].find((child) => child.contains(focused));
  for (const child of [...parent.children]) if (!stay.has(child)) child.remove();
  wanted.forEach((child, i) => {
    if (parent.children[i] !== child) parent.insertBefore(child, parent.children[i] ?? null);
  });
  if (holder && focused && document.activeElement !== focused) {
    refocus(focused, wanted.find((child) => drawn.get(child)?.key === drawn.get(holder)?.key) ?? parent);
  }
}

/**
 * Gives the focus to the control that replaced the one that had it, or else to their pane.
 * @param {Element} lost
 * @param {Element} within
 */
function refocus(lost, within) {
  const twins = [within, ...within.querySelectorAll(lost.tagName)].filter((e) => e.tagName === lost.tagName);
  const same = twins.find((twin) => twin.textContent === lost.textContent);
  // Never another button, or a second Enter would press it.
  const next = same ?? (lost instanceof HTMLButtonElement ? undefined : twins[0]) ?? within.closest("[tabindex]");
  if (next instanceof HTMLElement) next.focus({ preventScroll: true });
}
