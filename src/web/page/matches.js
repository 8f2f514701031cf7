// The parts of the Photos view that belong to a query: how it was read, its order, saving it, and "nothing found".

import * as api from "./api.js";
import { createElement, createIcon, createNotice, formatError, setChildren } from "./dom.js";
import { amendRoute, formatRoute, navigate } from "./router.js";

const SORT_ORDERS = { relevance: "Best first", newest: "Newest first", oldest: "Oldest first" };

/** @param {string | undefined} sort */
export function renderSortSelect(sort) {
  const options = Object.entries(SORT_ORDERS).map(([value, label]) =>
    createElement("option", { value, selected: value === sort }, label),
  );
  /** @type {() => void} */
  const change = () => navigate(amendRoute({ sort: select.value }));
  const select = createElement("select", { "aria-label": "Order", "data-key": "sort", change }, ...options);
  return select;
}

/** A button that turns into a field for the name. @param {string} query */
export function renderSaveForm(query) {
  const input = createElement("input", { placeholder: "Name", "aria-label": "Name of the search", required: true });
  input.addEventListener("input", () => input.setCustomValidity(""));
  /** @param {Event} event */
  const submit = async (event) => {
    event.preventDefault();
    try {
      await api.changeSavedSearch({ save: { name: input.value, query } });
      setChildren(form, createElement("p", { role: "status" }, `Saved as “${input.value}”`));
    } catch (error) {
      input.setCustomValidity(formatError(error));
      input.reportValidity();
    }
  };
  const click = () => {
    setChildren(form, input, createElement("button", {}, "Save"));
    input.focus();
  };
  const button = createElement("button", { type: "button", click }, createIcon("plus"), "Save search");
  const form = createElement("form", { class: "save", submit }, button);
  return form;
}

/** Links to the saved searches, which fill in when they are loaded. */
export function renderSavedSearches() {
  const list = createElement("nav", { class: "saved", "aria-label": "Saved searches" });
  /** @param {api.SavedSearch} search */
  const renderLink = ({ name, query }) =>
    createElement("a", { class: "button", href: formatRoute("photos", { text: query }), title: query }, name);
  api.listSavedSearches().then(
    (searches) => setChildren(list, ...searches.map(renderLink)),
    () => {},
  );
  return list;
}

export function renderNoMatchNotice() {
  const href = amendRoute({ threshold: "false", sort: undefined });
  return createNotice("search", "Nothing found", createElement("a", { href }, "Show the nearest photos"), " instead.");
}
