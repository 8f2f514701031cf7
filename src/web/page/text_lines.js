// The text that was read in the viewer's photo, with the lines that the query matches highlighted.

import * as api from "./api.js";
import { createElement, formatError, setBox, setChildren } from "./dom.js";
import { showToast } from "./label_queue.js";
import { parseRoute } from "./router.js";

/** Both elements stay empty if the photo has no text. @param {number} photo */
export function renderTextLines(photo) {
  const [boxes, section] = [
    createElement("div", { class: "text-hits" }),
    createElement("section", { class: "text-lines" }),
  ];
  /** @param {api.TextLine[]} lines */
  const render = (lines) => {
    if (lines.length === 0) return;
    const copyText = () =>
      navigator.clipboard.writeText(lines.map((line) => line.text).join("\n")).then(
        () => showToast("Copied"),
        (error) => showToast(formatError(error)),
      );
    const rows = lines.map(({ text, is_hit }) =>
      createElement("li", { dir: "auto" }, is_hit ? createElement("mark", {}, text) : text),
    );
    const list = createElement("ol", { "aria-label": "Text in the photo", tabindex: 0 }, ...rows);
    setChildren(boxes, ...lines.map((line) => line.is_hit && setBox(createElement("span"), line)));
    setChildren(
      section,
      createElement("h3", {}, "Text", createElement("button", { class: "link", click: copyText }, "Copy")),
      list,
    );
    new ResizeObserver((_, observer) => {
      list.scrollTop = (list.querySelector("mark")?.offsetTop ?? 0) - list.clientHeight / 2;
      if (list.clientHeight > 0) observer.disconnect();
    }).observe(list);
  };
  const { text, threshold } = parseRoute().query;
  // The panel reports a photo that cannot be loaded.
  api.listTextLines(photo, threshold === "false" ? undefined : text).then(render, () => {});
  return { boxes, section };
}
