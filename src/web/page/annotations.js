// The rows of a photo's annotations: confidence, expert scores and label buttons.

import { createBar, createElement, createIcon, createKeyHint } from "./dom.js";
import { formatRoute } from "./router.js";

/** The score that fills an expert's bar, in standard deviations. */
const FULL_SCORE = 6;

/** @type {Partial<Record<string, string>>} */
const SOURCE_DESCRIPTIONS = {
  user: "You said that it shows this.",
  keyword: "One of the file's keywords.",
  learned: "Learned from your examples.",
  "zero-shot": "Recognised by its name alone.",
  plugin: "A plugin's tag.",
  implied: "It follows from a more specific label or keyword.",
};

/** @typedef {import("./viewer.js").Viewer} Viewer */
/** @typedef {import("./api.js").Annotation} Annotation */

/** @param {Annotation | undefined} annotation */
const isUserLabel = (annotation) => annotation?.source === "user" && !annotation.implied;

/** The concepts that get a row: those with no annotated descendant, and then the user's other labels.
 * @param {import("./api.js").Photo} photo */
export function listMostSpecific({ annotations, rejected }) {
  const ancestors = new Set(annotations.flatMap((annotation) => annotation.ancestors));
  const leaves = annotations.filter(({ concept }) => !ancestors.has(concept));
  return [...[...leaves, ...annotations.filter(isUserLabel)].map(({ concept }) => concept), ...rejected];
}

/** @param {Viewer} viewer */
export function renderAnnotationList(viewer) {
  const rows = [...viewer.concepts].map((concept) => renderRow(viewer, concept));
  return rows.length > 0 ? rows : [createElement("li", { class: "none" }, "None yet. Add a concept to teach it.")];
}

/** @param {Viewer} viewer @param {string} concept */
function renderRow(viewer, concept) {
  const annotation = viewer.photo?.annotations.find((candidate) => candidate.concept === concept);
  const userLabel = viewer.photo?.rejected.includes(concept) ? false : isUserLabel(annotation) ? true : null;
  const isSelected = concept === viewer.chosen;
  const isPredicted = annotation && userLabel === null && annotation.source !== "keyword" && !annotation.implied;
  const sourceText = annotation?.implied ? "implied" : "keyword";
  const statusText =
    userLabel === null ? (annotation ? sourceText : "not annotated") : userLabel ? "confirmed" : "rejected";
  const nameButton = createElement(
    "button",
    {
      class: "name",
      "aria-expanded": isSelected,
      "data-key": `name ${concept}`,
      click: () => viewer.selectConcept(isSelected ? undefined : concept),
    },
    createElement("strong", {}, concept),
    isPredicted && createBar(annotation.confidence),
    createElement("small", {}, isPredicted ? `${Math.min(99, Math.round(100 * annotation.confidence))}%` : statusText),
  );
  /** @param {boolean} present */
  const renderLabelButton = (present) => {
    const answer = present ? "yes" : "no";
    const label = `${present ? "Yes" : "No"} to ${concept}`;
    const click = () => viewer.setLabel(concept, userLabel === present ? null : present);
    return createElement(
      "button",
      {
        class: `round ${answer}`,
        "aria-label": label,
        title: label,
        "aria-pressed": userLabel === present,
        "data-key": label,
        click,
      },
      createIcon(answer),
    );
  };
  return createElement(
    "li",
    { class: `${isSelected ? "selected" : ""} ${userLabel === false ? "rejected" : ""}` },
    createElement("div", { class: "row" }, nameButton, renderLabelButton(true), renderLabelButton(false)),
    annotation && annotation.ancestors.length > 0 && renderAncestors(viewer, concept, annotation.ancestors),
    isSelected && renderDetails(viewer, concept, annotation),
  );
}

/** Choosing an ancestor gives it a row. @param {Viewer} viewer @param {string} concept @param {string[]} ancestors */
function renderAncestors(viewer, concept, ancestors) {
  const buttons = ancestors.map((name) =>
    createElement("button", { "data-key": `${concept} in ${name}`, click: () => viewer.selectConcept(name) }, name),
  );
  return createElement("div", { class: "ancestors", role: "group", "aria-label": "Ancestors" }, ...buttons);
}

/** @param {Viewer} viewer @param {string} concept @param {Annotation | undefined} annotation */
function renderDetails(viewer, concept, annotation) {
  const expertRows = (annotation?.experts ?? []).map(({ expert, weight, score }) =>
    createElement(
      "tr",
      {},
      createElement("th", { scope: "row" }, expert),
      createElement("td", {}, weight.toFixed(2)),
      createElement("td", {}, createBar(score / FULL_SCORE), createElement("span", {}, score.toFixed(1))),
    ),
  );
  const scoreHeader = createElement("th", { title: "Standard deviations above an ordinary photo" }, "Score");
  const blocksNote = annotation?.blocks.length
    ? annotation.marked
      ? " You marked the lit blocks."
      : " The lit blocks match best."
    : "";
  const markAttributes = {
    class: viewer.isMarking ? "primary" : "",
    "data-key": "mark",
    disabled: viewer.photo?.duration_seconds !== null,
    click: () => viewer.toggleMarking(),
  };
  return createElement(
    "div",
    { class: "details" },
    createElement(
      "p",
      {},
      viewer.isMarking
        ? "Click the blocks of the photo that show it."
        : (SOURCE_DESCRIPTIONS[annotation?.implied ? "implied" : (annotation?.source ?? "")] ?? "") + blocksNote,
    ),
    expertRows.length > 0 &&
      createElement(
        "table",
        {},
        createElement("tr", {}, createElement("th", {}, "Expert"), createElement("th", {}, "Weight"), scoreHeader),
        ...expertRows,
      ),
    createElement(
      "footer",
      {},
      createElement(
        "button",
        markAttributes,
        createIcon("blocks"),
        viewer.isMarking ? "Done" : "Mark blocks",
        createKeyHint("B"),
      ),
      createElement("a", { href: formatRoute("photos", { concept }) }, "Its photos"),
      createElement("a", { href: formatRoute("teach", { concept }) }, "Teach"),
    ),
  );
}
