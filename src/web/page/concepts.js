// The Concepts view: a card for each concept.

import * as api from "./api.js";
import { undoConceptChange } from "./concept_forms.js";
import { createBar, createElement, createIcon, createNotice, formatCount, setChildren } from "./dom.js";
import { formatRoute } from "./router.js";
import { createThumbnail } from "./thumbnails.js";

const QUALITY_TOOLTIP = "Interpolated average precision on held-out labels, from 0 to 1";
/** How many built-in concepts are shown at first, and added by each press of the button. */
const CARDS_PER_PAGE = 60;

/** @param {api.Concept} concept */
const isUserConcept = (concept) =>
  !concept.built_in || concept.positives + concept.negatives > 0 || concept.propagation !== "auto";

/** @param {api.UndoableChange[]} changes */
function renderUndoSection(changes) {
  const rows = changes.map(({ name, merged_into }) =>
    createElement(
      "li",
      {},
      createElement("button", { "aria-label": `Undo ${name}`, click: () => undoConceptChange(name) }, "Undo"),
      createElement("strong", {}, name),
      createElement("small", {}, merged_into === null ? "removed" : `merged into ${merged_into}`),
    ),
  );
  const list = createElement("ul", { class: "undoable" }, ...rows);
  return rows.length > 0 && createElement("section", {}, createElement("h2", {}, "Merged and removed"), list);
}

/** @type {import("./main.js").View} */
export async function renderConceptsView(_, { signal, show }) {
  const [concepts, undoableChanges] = await Promise.all([api.listConcepts(), api.listUndoableChanges()]);
  const parents = new Map(concepts.map(({ name, parent }) => [name, parent]));
  /** @param {string | null | undefined} name @param {string} text @returns {boolean} */
  const isBelow = (name, text) => {
    const parent = name && parents.get(name);
    return Boolean(parent) && (parent?.toLowerCase() === text || isBelow(parent, text));
  };
  const sections = createElement("div");
  const coverObserver = new IntersectionObserver(
    (entries) => {
      for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
        coverObserver.unobserve(target);
        const [photo, offset] = ["data-cover", "data-offset"].map((name) => Number(target.getAttribute(name)));
        target.append(createThumbnail(photo, "", "small", offset || undefined));
      }
    },
    { rootMargin: "400px" },
  );
  signal.addEventListener("abort", () => coverObserver.disconnect());

  /** @param {api.Concept} concept */
  const renderCard = (concept) => {
    const { name, annotated, positives, negatives, iap, reason, cover, parent, propagation } = concept;
    const container = createElement(
      "span",
      { class: "cover", "data-cover": cover ?? undefined, "data-offset": concept.cover_offset_seconds ?? undefined },
      cover === null && createIcon("concepts"),
    );
    if (cover !== null) coverObserver.observe(container);
    const labelCounts = positives + negatives > 0 && ` · ${positives} yes${negatives ? `, ${negatives} no` : ""}`;
    return createElement(
      "a",
      { class: "card", href: formatRoute(annotated > 0 ? "photos" : "teach", { concept: name }) },
      container,
      createElement("strong", {}, name),
      createElement("small", {}, parent && `${parent} · `, formatCount(annotated, "photo"), labelCounts),
      iap !== null &&
        createElement(
          "small",
          { class: "quality", title: QUALITY_TOOLTIP },
          createBar(iap),
          `quality ${iap.toFixed(2)}`,
        ),
      propagation === "off"
        ? createElement("small", {}, "Never spread to others")
        : reason && createElement("small", { class: "warning", title: reason }, "Not spread to others yet"),
    );
  };
  /** @param {string} title @param {HTMLElement[]} cards */
  const renderSection = (title, cards) =>
    cards.length > 0 &&
    createElement("section", {}, createElement("h2", {}, title), createElement("div", { class: "cards" }, ...cards));

  const render = (filterText = "", cardCount = CARDS_PER_PAGE) => {
    const foldedText = filterText.toLowerCase();
    const isMatch = (/** @type {{name: string}} */ { name }) => name.toLowerCase().includes(foldedText);
    const matches = concepts.filter((concept) => isMatch(concept) || isBelow(concept.name, foldedText));
    const container = createElement("span", { class: "cover" }, createIcon("plus"));
    const addCard = createElement(
      "a",
      { class: "card new", href: formatRoute("teach", { name: filterText }) },
      container,
      createElement("strong", {}, "Teach a concept"),
    );
    addCard.append(createElement("small", {}, "A pet, a place, a style"));
    const builtIn = matches.filter((concept) => !isUserConcept(concept) && (filterText || concept.annotated > 0));
    const emptyNotice =
      !filterText && createNotice("concepts", "Nothing recognised yet", "Concepts appear here as photos are indexed.");
    setChildren(
      sections,
      renderSection("Yours", [addCard, ...matches.filter(isUserConcept).map(renderCard)]),
      renderSection("Recognised without teaching", builtIn.slice(0, cardCount).map(renderCard)) || emptyNotice,
      builtIn.length > cardCount &&
        createElement(
          "button",
          { class: "more", "data-key": "more", click: () => render(filterText, cardCount + CARDS_PER_PAGE) },
          `Show more (${(builtIn.length - cardCount).toLocaleString()} left)`,
        ),
      renderUndoSection(undoableChanges.filter(isMatch)),
    );
  };
  const filterInput = createElement("input", {
    type: "search",
    placeholder: "Find a concept",
    "aria-label": "Find a concept",
  });
  filterInput.addEventListener("input", () => render(filterInput.value.trim()));
  const foundCount = concepts.filter((concept) => concept.annotated > 0).length;
  const summary = `${formatCount(foundCount, "concept")} in your photos`;
  render();
  show(
    "Concepts",
    createElement(
      "header",
      { class: "heading" },
      createElement("div", {}, createElement("h1", {}, "Concepts"), createElement("p", {}, summary)),
      filterInput,
    ),
    sections,
  );
  return undefined;
}
