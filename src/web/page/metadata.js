// The header of the viewer's panel: when, where and how the photo was taken, and its stack.

import * as api from "./api.js";
import {
  createElement,
  createIcon,
  createKeyHint,
  formatDateTime,
  formatError,
  formatVideoTime,
  getFileName,
} from "./dom.js";
import { formatRoute } from "./router.js";

/** @param {api.Photo} photo @param {string[] | undefined} reasons Why it matches the current query. */
export function renderMetadata(photo, reasons) {
  const { id, path, title, caption, taken_at, camera, width, height, latitude, longitude, online } = photo;
  const directory = path.slice(0, path.lastIndexOf("/")) || "/";
  const duration = photo.duration_seconds !== null && formatVideoTime(Math.round(photo.duration_seconds));
  const label = latitude !== null && longitude !== null && `${latitude.toFixed(4)}, ${longitude.toFixed(4)}`;
  return createElement(
    "header",
    {},
    createElement("h2", {}, title || getFileName(path)),
    caption && createElement("p", { class: "caption" }, caption),
    taken_at &&
      createElement(
        "p",
        {},
        createElement(
          "a",
          { href: formatRoute("photos", { from: taken_at.slice(0, 10), to: taken_at.slice(0, 10) }) },
          formatDateTime(taken_at),
        ),
      ),
    renderLocation(photo),
    createElement("p", {}, [`${width} × ${height}`, duration, camera, label].filter(Boolean).join(" · ")),
    createElement(
      "p",
      {},
      createElement("a", { href: formatRoute("photos", { folder: directory }) }, directory),
      title && `/${getFileName(path)}`,
    ),
    renderStackControls(photo),
    reasons && createElement("p", {}, `Matched by ${reasons.join(", ")}`),
    !online && createElement("p", { class: "warning" }, "Its folder is offline."),
    createElement(
      "a",
      { class: "button", href: formatRoute("photos", { like: id }) },
      createIcon("similar"),
      "Similar photos",
      createKeyHint("S"),
    ),
  );
}

/** Each name links to that location's photos. @param {api.Photo} photo */
function renderLocation({ city, admin_region, country }) {
  const names = [...new Set([city, admin_region, country].flatMap((name) => name ?? []))];
  const links = names.flatMap((name, index) => {
    const href = formatRoute("photos", { text: `location:"${name.replaceAll('"', '""')}"` });
    return [index > 0 && ", ", createElement("a", { href }, name)];
  });
  return names.length > 0 && createElement("p", {}, ...links);
}

/** @param {api.Photo} photo @returns {HTMLElement} */
function renderStackControls({ id, stack_id, is_unstacked }) {
  /** @type {() => Promise<void>} */
  const click = () =>
    api.setUnstacked(id, !is_unstacked).then(
      (photo) => element.replaceWith(renderStackControls(photo)),
      (error) => element.append(` ${formatError(error)}`),
    );
  const link = createElement("a", { href: formatRoute("photos", { text: `stack:${stack_id}` }) }, "In a stack");
  const element = createElement(
    "p",
    { hidden: stack_id === null && !is_unstacked },
    is_unstacked ? "Out of its stack" : link,
    createElement("button", { class: "link", click }, is_unstacked ? "Put it back" : "Take it out"),
  );
  return element;
}
