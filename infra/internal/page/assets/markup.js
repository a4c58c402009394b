// Draws formatted text from the tree that the server made of it.

import { el } from "./dom.js";
import { dateAndTime } from "./format.js";

/** @type {Record<string, [keyof HTMLElementTagNameMap, string?]>} */
const elements = {
  paragraph: ["p"],
  heading: ["p", "heading"],
  literal: ["p", "literal"],
  quote: ["blockquote"],
  bullets: ["ul"],
  numbers: ["ol"],
  item: ["li"],
  rule: ["hr"],
  table: ["table"],
  headRow: ["tr", "head"],
  row: ["tr"],
  cell: ["td"],
  codeBlock: ["code", "block"],
  code: ["code"],
  strong: ["strong"],
  emphasis: ["em"],
  struck: ["s"],
  link: ["a"],
  mention: ["span", "mention"],
};

/**
 * @param {import("./types.js").Markup} node
 * @returns {Node | string}
 */
export function drawMarkup(node) {
  if (node.kind === "date") return dateAndTime((node.number ?? 0) * 1000);
  const [tag, classes = ""] = elements[node.kind ?? ""] ?? [];
  if (!tag) return node.text ?? "";
  const element = el(tag, classes, node.text, ...(node.children ?? []).map(drawMarkup));
  if (element instanceof HTMLOListElement) element.start = node.number ?? 0;
  if (element instanceof HTMLAnchorElement && node.url) {
    Object.assign(element, { href: node.url, title: node.url, target: "_blank", rel: "noopener noreferrer" });
  }
  return element;
}
