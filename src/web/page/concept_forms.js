// The forms that add and change a concept.

import * as api from "./api.js";
import { createElement, createIcon, formatError } from "./dom.js";
import { showToast } from "./label_queue.js";
import { formatRoute, navigate } from "./router.js";

const STEPS = [
  ["Name it", "Anything that you can see, in any language."],
  ["Pick a few examples", "Whole photos, or the blocks where it is."],
  ["Answer yes or no", "photogloss asks what teaches it most."],
];

const PROPAGATION_OPTIONS = [
  ["auto", "When it can be seen"],
  ["on", "Always"],
  ["off", "Never"],
];

/** Offers to undo a merge or a removal. @param {api.ConceptChange} change @param {(name: string) => void} onSuccess */
const submitChange = (change, onSuccess) =>
  api.changeConcept(change).then(
    ({ name, undo }) => {
      onSuccess(name);
      if (undo === null) return;
      const summary = "remove" in change ? `Removed “${name}”` : `Merged “${undo}” into “${name}”`;
      showToast(summary, createElement("button", { click: () => undoConceptChange(undo) }, "Undo"));
    },
    (error) => showToast(createIcon("alert"), formatError(error)),
  );

/** Undoes the merge or removal of `name`, and opens the restored concept. @param {string} name
 * @returns {Promise<void>} */
export const undoConceptChange = (name) =>
  submitChange({ undo: name }, (concept) => {
    navigate(formatRoute("teach", { concept }));
    showToast(`Restored “${concept}”`);
  });

/** @param {string} concept */
function renderPropagationField(concept) {
  const save = () => submitChange({ propagation: [concept, select.value] }, () => showToast("Saved"));
  /** @type {HTMLSelectElement} */
  const select = createElement(
    "select",
    { disabled: true, change: save },
    ...PROPAGATION_OPTIONS.map(([value, text]) => createElement("option", { value }, text)),
  );
  api.getCoverage(concept).then(
    ({ propagation }) => Object.assign(select, { value: propagation, disabled: false }),
    (error) => showToast(createIcon("alert"), formatError(error)),
  );
  return createElement("label", {}, "Annotate other photos", select);
}

/** @param {string} value @param {string} buttonLabel @param {(name: string) => void} onSubmit */
function renderNameForm(value, buttonLabel, onSubmit) {
  const constraints = { required: true, maxlength: 200, autocomplete: "off" };
  const input = createElement("input", {
    value,
    placeholder: "Biscuit, our allotment…",
    "aria-label": "Name",
    autofocus: true,
    ...constraints,
  });
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    onSubmit(input.value);
  };
  return createElement(
    "form",
    { class: "name", submit },
    input,
    createElement("button", { class: "primary" }, buttonLabel),
  );
}

/** The Teach view before a concept is selected. @param {string} name */
export function renderNewConceptForm(name) {
  const add = (/** @type {string} */ add) =>
    submitChange({ add }, (concept) => navigate(formatRoute("teach", { concept })));
  return createElement(
    "section",
    { class: "start" },
    createElement("h1", {}, "What should photogloss learn?"),
    renderNameForm(name, "Start", add),
    createElement(
      "ol",
      {},
      ...STEPS.map(([title, text]) => createElement("li", {}, createElement("strong", {}, title), text)),
    ),
  );
}

/** @param {string} concept */
export function openEditDialog(concept) {
  /** @param {string} url */
  const closeAndNavigate = (url) => {
    dialog.close();
    navigate(url, { replace: true });
  };
  const rename = (/** @type {string} */ name) =>
    submitChange({ rename: [concept, name] }, (concept) => closeAndNavigate(formatRoute("teach", { concept })));
  const remove = () => submitChange({ remove: concept }, () => closeAndNavigate(formatRoute("concepts")));
  /** @type {HTMLDialogElement} */
  const dialog = createElement(
    "dialog",
    { class: "edit", "aria-label": "Edit the concept" },
    createElement("h2", {}, `Edit “${concept}”`),
    renderNameForm(concept, "Rename", rename),
    createElement(
      "p",
      {},
      "Giving it the name of another concept merges the two. You can undo a merge or a removal under Concepts.",
    ),
    renderPropagationField(concept),
    createElement(
      "footer",
      {},
      createElement("button", { class: "no", click: remove }, "Remove"),
      createElement("button", { click: () => dialog.close() }, "Cancel"),
    ),
  );
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}
