// The entry point: renders the view of the current route.

import * as api from "./api.js";
import { renderConceptsView } from "./concepts.js";
import {
  createElement,
  createErrorNotice,
  createIcon,
  createKeyHandler,
  createNotice,
  createSpinner,
  setChildren,
} from "./dom.js";
import { undoLastChange } from "./label_queue.js";
import { renderPeopleView } from "./people.js";
import { renderPhotosView } from "./photos.js";
import { formatRoute, navigate, parseRoute } from "./router.js";
import { renderStatusView } from "./status.js";
import { onStatus, pollStatus } from "./status_poller.js";
import { renderTeachView } from "./teach.js";
import { hidePhoto, showPhoto } from "./viewer.js";

/**
 * Loads a view's data, shows it, and returns its grid if it has one.
 * @callback View
 * @param {Partial<Record<string, string>>} query
 * @param {{signal: AbortSignal, show: (title: string, ...content: import("./dom.js").Child[]) => void,
 *   refresh: () => void}} context
 * @returns {Promise<import("./grid.js").Grid | undefined>}
 */

/** @type {Map<import("./dom.js").Icon, View>} */
const VIEWS = new Map([
  ["photos", renderPhotosView],
  ["people", renderPeopleView],
  ["concepts", renderConceptsView],
  ["teach", renderTeachView],
  ["status", renderStatusView],
]);
/** A view that loads within this time replaces the previous one without a spinner. */
const SPINNER_DELAY_MS = 250;

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const nav = /** @type {HTMLElement} */ (document.querySelector("#top nav"));
const searchInput = createElement("input", {
  type: "search",
  placeholder: "Search your photos",
  "aria-label": "Search your photos",
  maxlength: 2000,
});
/** The scroll position of each route, restored on Back. @type {Map<string, number>} */
const scrollPositions = new Map();
let current = {
  url: "",
  abortController: new AbortController(),
  /** @type {ReturnType<View>} */ grid: Promise.resolve(undefined),
};
let isUnauthorized = false;

async function handleRouteChange({ refreshing = false } = {}) {
  if (api.storeSecretFromUrl() && isUnauthorized) return location.reload();
  if (isUnauthorized) return;
  const {
    view,
    query: { photo, ...query },
  } = parseRoute();
  const url = formatRoute(view, query);
  if (url !== current.url || refreshing) {
    hidePhoto();
    scrollPositions.set(current.url, scrollY);
    current.abortController.abort();
    const abortController = new AbortController();
    current = { url, abortController, grid: loadView(view, query, abortController.signal) };
  }
  if (!photo) return hidePhoto();
  const grid = await current.grid;
  if (parseRoute().query.photo === photo && !isUnauthorized) showPhoto(Number(photo), query.concept, grid);
}

/** @param {string} name @param {Partial<Record<string, string>>} query @param {AbortSignal} signal */
async function loadView(name, query, signal) {
  const [viewName, renderView] = [...VIEWS].find(([candidate]) => candidate === name) ?? ["photos", renderPhotosView];
  nav.querySelectorAll("a").forEach((link) => (link.ariaCurrent = link.hash === formatRoute(viewName) ? "page" : null));
  searchInput.value = (viewName === "photos" && query.text) || "";
  const spinnerTimer = setTimeout(() => signal.aborted || setChildren(main, createSpinner()), SPINNER_DELAY_MS);
  /** @type {Parameters<View>[1]["show"]} */
  const show = (title, ...content) => {
    clearTimeout(spinnerTimer);
    if (signal.aborted) return;
    document.title = `${title} – photogloss`;
    setChildren(main, ...content);
  };
  const refresh = () => handleRouteChange({ refreshing: true });
  const grid = await renderView(query, { signal, show, refresh }).catch((error) => {
    const message = createErrorNotice(error);
    message.append(createElement("button", { click: refresh }, "Try again"));
    return void show("Error", message);
  });
  if (signal.aborted) return undefined;
  grid?.render();
  scrollTo(0, scrollPositions.get(current.url) ?? 0);
  const focusTarget =
    main.querySelector("[autofocus]") ?? (main.contains(document.activeElement) ? null : grid?.element);
  if (focusTarget instanceof HTMLElement && (query.text || document.activeElement !== searchInput))
    focusTarget.focus({ preventScroll: true });
  return grid;
}

/** @param {Event} event */
function submitSearch(event) {
  event.preventDefault();
  const { view, query } = parseRoute();
  const filter = view === "photos" ? { from: query.from, to: query.to, folder: query.folder } : {};
  navigate(formatRoute("photos", { text: searchInput.value.trim(), ...filter }));
}

function showUnauthorizedNotice() {
  isUnauthorized = true;
  current.abortController.abort();
  hidePhoto();
  document.body.className = "unauthorized";
  const command = createElement("code", {}, "photogloss status");
  setChildren(
    main,
    createNotice("lock", "This page is private", "Run ", command, " in a terminal, and open the link that it prints."),
  );
}

for (const name of VIEWS.keys())
  nav.append(createElement("a", { href: formatRoute(name) }, createIcon(name), name[0].toUpperCase() + name.slice(1)));
nav.before(
  createElement(
    "form",
    { class: "search", role: "search", submit: submitSearch },
    createIcon("search"),
    searchInput,
    createElement("kbd", { "aria-hidden": true }, "/"),
  ),
);
// A warm-up search loads the model and the vectors while the user types.
searchInput.addEventListener("focus", () => api.searchPhotos({ text: "photo", limit: 1 }).catch(() => {}));
onStatus(({ pending, folders }) => {
  nav.classList.toggle("busy", pending > 0);
  nav.classList.toggle(
    "offline",
    folders.some((folder) => !folder.online),
  );
});

history.scrollRestoration = "manual";
addEventListener("hashchange", () => handleRouteChange());
addEventListener("unauthorized", showUnauthorizedNotice);
addEventListener("keydown", createKeyHandler({ "/": () => searchInput.select(), "ctrl+z": undoLastChange }));
document.addEventListener("visibilitychange", pollStatus);
handleRouteChange();
pollStatus();
