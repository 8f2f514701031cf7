// The static layout of the Teach view: heading, prompt, preview and toolbar.

import { openEditDialog } from "./concept_forms.js";
import { createElement, createIcon, createKeyHandler, createKeyHint } from "./dom.js";
import { amendRoute, formatRoute, navigate } from "./router.js";

/** @typedef {import("./teach.js").LabellingSession} LabellingSession */
/** @typedef {import("./dom.js").Icon} Icon */
/** @typedef {[label: string, key: string, action: () => unknown, className: string, icon?: Icon]} Action */

/** Also binds the actions' keyboard shortcuts, until `session.signal` aborts. @param {LabellingSession} session */
export function renderTeachLayout(session) {
  const { concept, tab, signal } = session;
  const actions = session.listActions();
  const handleKey = createKeyHandler(Object.fromEntries(actions.map(([, key, action]) => [key.toLowerCase(), action])));
  addEventListener("keydown", (event) => document.querySelector("dialog[open]") || handleKey(event), { signal });
  const buttons = actions.map(([label, key, click, className, iconName]) =>
    createElement(
      "button",
      { class: className, click, "aria-keyshortcuts": key, "aria-label": label },
      iconName && createIcon(iconName),
      createElement("span", {}, label),
      createKeyHint(key),
    ),
  );
  const heading = createElement(
    "header",
    { class: "heading" },
    createElement("div", {}, createElement("h1", {}, concept), session.coverageText),
    createElement("button", { class: "quiet", click: () => openEditDialog(concept) }, "Edit"),
    createElement(
      "a",
      { class: "button", href: formatRoute("photos", { concept }) },
      createIcon("photos"),
      "Its photos",
    ),
  );
  const aside = createElement(
    "aside",
    {},
    createElement("h2", {}, "Best new matches"),
    createElement("p", {}, "They follow your answers."),
    session.preview,
  );
  return [
    heading,
    session.tabs,
    createElement(
      "div",
      { class: `labelling ${tab}` },
      createElement("section", {}, renderPrompt(session), session.gridContainer),
      aside,
    ),
    createElement(
      "div",
      { class: "actions", role: "toolbar", "aria-label": "Answer" },
      session.selectionCount,
      ...buttons,
    ),
  ];
}

/** @param {LabellingSession} session */
function renderPrompt({ concept, tab, text }) {
  const quotedName = `“${concept}”`;
  const title = {
    pick: `Pick a few photos that show ${quotedName}`,
    questions: `Which of these show ${quotedName}?`,
    best: `The likeliest to show ${quotedName}`,
    yes: `These show ${quotedName}`,
    no: `These do not show ${quotedName}`,
  }[tab];
  const input = createElement("input", {
    type: "search",
    value: text,
    placeholder: "Describe it, as in “brown dog”",
    "aria-label": "Look for examples",
  });
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    navigate(amendRoute({ text: input.value || " " }));
  };
  const keyHints = createElement("span", { class: "keys" }, " Arrows move, Space selects, Enter opens.");
  return createElement(
    "header",
    { class: "prompt" },
    createElement(
      "div",
      {},
      createElement("h2", {}, title),
      createElement("p", {}, "Select photos, then say yes or no.", keyHints),
    ),
    tab === "pick" && createElement("form", { class: "search", submit }, createIcon("search"), input),
  );
}
