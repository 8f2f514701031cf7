// DOM and formatting helpers. Strings become text nodes, so library data is never parsed as markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {string | number | boolean | undefined | ((event: any) => unknown)} Attribute */

/**
 * A function-valued attribute is registered as the listener for the event of that name.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, Attribute>} attributes
 * @param {Child[]} children
 */
export function createElement(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined && (value !== false || name.startsWith("aria-"))) {
      element.setAttribute(name, String(value));
    }
  }
  setChildren(element, ...children);
  return element;
}

/** Replaces an element's children, and keeps the focus on the one with the same `data-key`.
 * @param {Element} element @param {Child[]} children */
export function setChildren(element, ...children) {
  const focusKey = element.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  element.replaceChildren(...children.flatMap((child) => child || []));
  const replacement = focusKey && element.querySelector(`[data-key="${CSS.escape(focusKey)}"]`);
  if (replacement instanceof HTMLElement) replacement.focus({ preventScroll: true });
}

const ICONS = {
  alert: "M12 4 3 19h18zM12 10v4M12 16.5v.1",
  blocks: "M4 4h16v16H4zM4 9.3h16M4 14.7h16M9.3 4v16M14.7 4v16",
  concepts: "M4 4h7.5l9 9-7.5 7.5-9-9zM8.5 8.4v.1",
  expand: "M14 5h5v5M10 19H5v-5M19 5l-5.5 5.5M5 19l5.5-5.5",
  filter: "M4 7h16M7 12h10M10 17h4",
  left: "m14.5 5-7 7 7 7",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  no: "m6 6 12 12M18 6 6 18",
  people: "M8 8a4 4 0 1 0 8 0 4 4 0 0 0-8 0M4.5 20c1-7 14-7 15 0",
  photos: "M4 5h16v14H4zM4 16l5-5 5 5 2-2 4 4M15.5 9v.1",
  play: "M8 5v14l11-7z",
  plus: "M12 5v14M5 12h14",
  right: "m9.5 5 7 7-7 7",
  search: "M4 10.5a6.5 6.5 0 1 0 13 0 6.5 6.5 0 0 0-13 0M15.5 15.5 20 20",
  similar: "M8 8h12v12H8zM4 16V4h12",
  status: "M3 12h4l3-7 4 14 3-7h4",
  teach: "m2 9.5 10-5 10 5-10 5zM6 12v4.5c3 3 9 3 12 0V12",
  undo: "M9 5 4 10l5 5M4 10h10.5a4.5 4.5 0 0 1 0 9H11",
  yes: "m5 12.5 4.5 4.5L19 7",
};
/** @typedef {keyof typeof ICONS} Icon */

/** @param {Icon} name */
export function createIcon(name) {
  const createSvgElement = (/** @type {string} */ tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const [svg, path] = [createSvgElement("svg"), createSvgElement("path")];
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

/** A button's keyboard shortcut. @param {string} name */
export const createKeyHint = (name) => createElement("kbd", { "aria-hidden": true }, name);

/** A placeholder for missing content.
 * @param {Icon} iconName @param {string} title @param {Child[]} text */
export const createNotice = (iconName, title, ...text) =>
  createElement(
    "div",
    { class: "notice" },
    createIcon(iconName),
    createElement("h2", {}, title),
    createElement("p", {}, ...text),
  );

export const createSpinner = () =>
  createElement("div", { class: "loading", role: "progressbar", "aria-label": "Loading" });

/** The error's message, capitalized. @param {unknown} error */
export const formatError = (error) =>
  (error instanceof Error ? error.message : String(error)).replace(/^./, (first) => first.toUpperCase());

/** @param {unknown} error */
export const createErrorNotice = (error) => createNotice("alert", "That did not work", formatError(error));

/** A meter; `fraction` is clamped to the range 0 to 1. @param {number} fraction */
export function createBar(fraction) {
  const indicator = createElement("span");
  indicator.style.width = `${100 * Math.max(0, Math.min(1, fraction))}%`;
  return createElement("span", { class: "bar", "aria-hidden": true }, indicator);
}

/** Positions `element` within its parent. @param {HTMLElement} element
 * @param {import("./api.js").Box} box Fractions of the parent. */
export function setBox(element, { x, y, width, height }) {
  for (const [name, fraction] of Object.entries({ left: x, top: y, width, height }))
    element.style.setProperty(name, `${100 * fraction}%`);
  return element;
}

/** Ignores keys typed into a form field. An action that returns false keeps the key's default behaviour.
 * @param {Record<string, (event: KeyboardEvent) => unknown>} actions Keyed by `event.key` in lower case. */
export const createKeyHandler = (actions) => (/** @type {KeyboardEvent} */ event) => {
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  if (isTyping || event.defaultPrevented || event.altKey) return;
  const action = actions[`${event.ctrlKey || event.metaKey ? "ctrl+" : ""}${event.key.toLowerCase()}`];
  if (action && action(event) !== false) event.preventDefault();
};

/** "1 photo", "2,000 photos". @param {number} count @param {string} noun */
export const formatCount = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} path */
export const getFileName = (path) => path.slice(path.lastIndexOf("/") + 1) || path;

/** @param {string} time ISO 8601 */
export const formatDateTime = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "long", timeStyle: "short" });

/** "0:07", "12:05" or "1:02:03". @param {number} seconds */
export function formatVideoTime(seconds) {
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const pad = (/** @type {number} */ value) => String(value).padStart(2, "0");
  return `${hours ? `${hours}:${pad(minutes)}` : minutes}:${pad(Math.floor(seconds) % 60)}`;
}
