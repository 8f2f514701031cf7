// The Photos view: the whole library, or search results.

import * as api from "./api.js";
import { createElement, createIcon, createNotice, formatCount, getFileName, setChildren } from "./dom.js";
import { Grid } from "./grid.js";
import { renderNoMatchNotice, renderSaveForm, renderSavedSearches, renderSortSelect } from "./matches.js";
import { createStaticResults, fetchPagedResults } from "./results.js";
import { amendRoute, formatRoute, navigate } from "./router.js";
import { onStatus } from "./status_poller.js";
import { createThumbnail } from "./thumbnails.js";

/** A ranking contains every photo, but only the top ones are relevant. */
const MAX_RANKED_RESULTS = 240;

/** @type {import("./main.js").View} */
export async function renderPhotosView(query, { signal, show, refresh }) {
  const { text, threshold, sort, like, concept, from, to: toDate, folder } = query;
  const filter = { from, to: toDate, folder };
  const isFiltered = Boolean(from || toDate || folder);
  const isRanked = Boolean((text && threshold === "false") || like);
  const results = isRanked
    ? createStaticResults(
        (await api.searchPhotos({ text, threshold, like, ...filter, limit: MAX_RANKED_RESULTS })).hits,
      )
    : await fetchPagedResults({ text, sort, concept, show: concept && "annotated", ...filter });

  const monthLabel = createElement("p", { class: "month", "aria-hidden": true });
  /** @param {number} firstIndex */
  const onRender = (firstIndex) => {
    const takenAt = !isRanked && !concept && !text && firstIndex > 0 && results.items[firstIndex]?.taken_at;
    setChildren(
      monthLabel,
      takenAt && new Date(takenAt).toLocaleDateString(undefined, { month: "long", year: "numeric" }),
    );
  };
  const grid = new Grid(results, signal, { onRender });
  const title = text ? `“${text}”` : like ? "Similar photos" : (concept ?? "Photos");
  const isMatched = Boolean(text) && !isRanked;
  const summary = createElement(
    "p",
    {},
    isRanked ? "The closest first" : formatCount(results.total, "photo"),
    results.interpretation && ` · read as ${results.interpretation}`,
  );
  const toggle = createElement(
    "button",
    { class: "toggle", "aria-expanded": isFiltered },
    createIcon("filter"),
    "Filter",
  );
  toggle.addEventListener("click", () => (toggle.ariaExpanded = String(toggle.ariaExpanded !== "true")));
  const filterForm = renderFilterForm(filter, isFiltered, toggle);
  const teachUrl = (text || concept) && formatRoute("teach", concept ? { concept } : { name: text });
  show(
    title,
    createElement(
      "header",
      { class: "heading" },
      like && createThumbnail(Number(like)),
      createElement("div", {}, createElement("h1", {}, title), summary),
      teachUrl && createElement("a", { class: "button", href: teachUrl }, createIcon("teach"), "Teach"),
      isMatched && renderSaveForm(results.query ?? ""),
      isMatched && renderSortSelect(sort),
      toggle,
      filterForm,
    ),
    !text && !like && !concept && renderSavedSearches(),
    monthLabel,
    results.total > 0 ? grid.element : isMatched ? renderNoMatchNotice() : renderEmptyNotice(isFiltered, concept),
  );

  /** @type {number | undefined} */
  let initialPhotoCount;
  const refreshButton = createElement("button", { class: "link", click: refresh }, "The library has changed: refresh");
  onStatus(({ photos }) => {
    initialPhotoCount ??= results.total > 0 || isFiltered || concept || text ? photos : 0;
    if (photos === initialPhotoCount || isRanked) return;
    if (initialPhotoCount === 0) refresh();
    else summary.append(refreshButton);
  }, signal);
  return grid;
}

/** @param {{from?: string, to?: string, folder?: string}} filter @param {boolean} isFiltered
 * @param {HTMLElement} toggle Shows the form on a narrow screen. */
function renderFilterForm({ from, to, folder }, isFiltered, toggle) {
  const renderOption = (/** @type {string} */ value, name = value) =>
    createElement("option", { value, selected: value === folder }, name);
  const select = createElement(
    "select",
    { name: "folder", "aria-label": "Folder", "data-key": "folder" },
    renderOption("", "All folders"),
  );
  if (folder) select.append(renderOption(folder, getFileName(folder)));
  const loadDirectoryOptions = async () => {
    const paths = await api.listDirectories();
    const directories = new Set(folder ? [...paths, folder] : paths);
    const getParentPath = (/** @type {string} */ path) => path.slice(0, path.lastIndexOf("/"));
    /** The path components from the library root. @type {(path: string) => string} */
    const formatBreadcrumbs = (path) =>
      (path.includes("/") && directories.has(getParentPath(path))
        ? `${formatBreadcrumbs(getParentPath(path))} / `
        : "") + getFileName(path);
    setChildren(
      select,
      renderOption("", "All folders"),
      ...[...directories].map((path) => renderOption(path, formatBreadcrumbs(path))),
    );
  };
  // A large library has many folders, so they are fetched on first interaction.
  /** @type {Promise<unknown> | undefined} */
  let pendingLoad;
  const ensureOptionsLoaded = () => (pendingLoad ??= loadDirectoryOptions().catch(() => (pendingLoad = undefined)));
  toggle.addEventListener("click", ensureOptionsLoaded);
  for (const type of ["pointerenter", "focus"]) select.addEventListener(type, ensureOptionsLoaded);
  if (folder) ensureOptionsLoaded();
  /** @param {string} name @param {string} label @param {string | undefined} value */
  const renderDateInput = (name, label, value) => {
    const format = {
      pattern: "\\d{4}(-\\d\\d){0,2}",
      title: "As in 2019, 2019-07 or 2019-07-14",
      placeholder: "yyyy-mm",
    };
    return createElement(
      "label",
      { class: "date" },
      label,
      createElement("input", { name, value, "data-key": name, autocomplete: "off", ...format }),
    );
  };
  const unfilteredUrl = amendRoute({ from: undefined, to: undefined, folder: undefined });
  const form = createElement(
    "form",
    { class: "filters" },
    select,
    renderDateInput("from", "From", from),
    renderDateInput("to", "To", to),
    isFiltered && createElement("a", { class: "button quiet", href: unfilteredUrl }, "Clear"),
  );
  form.addEventListener("change", () => {
    const values = [...new FormData(form)].map(([name, value]) => [name, String(value)]);
    if (form.reportValidity()) navigate(amendRoute(Object.fromEntries(values)));
  });
  return form;
}

/** @param {boolean} isFiltered @param {string | undefined} concept */
function renderEmptyNotice(isFiltered, concept) {
  if (isFiltered) return createNotice("filter", "No photos here", "Try another folder, or a wider range of dates.");
  if (concept) {
    const teachUrl = createElement("a", { href: formatRoute("teach", { concept }) }, "Show photogloss a few examples");
    return createNotice("teach", "No photo has this concept yet", teachUrl, ", and it will look for more.");
  }
  const command = createElement("code", {}, "photogloss index ~/Pictures");
  return createNotice(
    "photos",
    "No photos yet",
    "They appear here as they are read. To add a folder, run ",
    command,
    ".",
  );
}
