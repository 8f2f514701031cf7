// The Teach view: the user labels examples, then batches of questions, with a live preview of the best matches.

import * as api from "./api.js";
import { renderNewConceptForm } from "./concept_forms.js";
import {
  createElement,
  createErrorNotice,
  createNotice,
  createSpinner,
  formatCount,
  formatError,
  getFileName,
  setChildren,
} from "./dom.js";
import { Grid } from "./grid.js";
import { isQueueEmpty, onLabelsSettled, submitLabels, undoLastChange } from "./label_queue.js";
import { createStaticResults } from "./results.js";
import { amendRoute, formatRoute, navigate, openPhoto } from "./router.js";
import { onStatus, pollStatus } from "./status_poller.js";
import { renderTeachLayout } from "./teach_layout.js";
import { createThumbnail } from "./thumbnails.js";

const QUESTION_COUNT = 12;
const MATCH_COUNT = 120;
const PREVIEW_COUNT = 8;
const TABS = { pick: "Examples", questions: "Questions", best: "Matches", yes: "Yes", no: "No" };

/** @typedef {import("./results.js").Item} Item */

/** @type {import("./main.js").View} */
export async function renderTeachView({ concept, name = "", tab, text }, { signal, show }) {
  if (!concept) return void show("Teach", renderNewConceptForm(name));
  const conceptLabels = await api.listLabels(concept);
  if (signal.aborted) return undefined;
  if (!tab || !Object.hasOwn(TABS, tab) || conceptLabels.concept !== concept) {
    const defaultTab = conceptLabels.yes.length > 0 ? "questions" : "pick";
    return void navigate(amendRoute({ concept: conceptLabels.concept, tab: defaultTab }), { replace: true });
  }
  const session = new LabellingSession(conceptLabels, tab, text ?? concept, signal);
  show(concept, ...renderTeachLayout(session));
  await session.loadNextBatch();
  return session.grid;
}

export class LabellingSession {
  /** @type {Map<number, boolean>} */
  labels = new Map();
  /** The batches shown so far, which undo can return to. @type {Item[][]} */
  batches = [];
  isFetching = false;
  tabs = createElement("nav", { class: "tabs", "aria-label": "Steps" });
  gridContainer = createElement("div", { class: "grid-container" }, createSpinner());
  preview = createElement("div", { class: "preview" });
  selectionCount = createElement("p");
  coverageText = createElement("p", { class: "coverage" });

  /** @param {api.ConceptLabels} conceptLabels @param {string} tab @param {string} text @param {AbortSignal} signal */
  constructor(conceptLabels, tab, text, signal) {
    this.concept = conceptLabels.concept;
    this.tab = tab;
    this.text = text;
    this.signal = signal;
    const onRender = () =>
      setChildren(this.selectionCount, this.grid.selected.size ? `${this.grid.selected.size} selected` : "");
    const batchSize = tab === "questions" ? QUESTION_COUNT : 0;
    this.grid = new Grid(createStaticResults([]), signal, {
      getLabel: (id) => this.labels.get(id),
      onRender,
      batchSize,
    });
    this.setLabels(conceptLabels);
    const refreshPreview = api.coalesceCalls(() => this.loadPreview());
    refreshPreview();
    // The daemon publishes the model asynchronously after each label.
    onStatus(async () => {
      const coverage = await api.getCoverage(this.concept).catch(() => null);
      if (coverage) this.showCoverage(coverage);
    }, signal);
    onLabelsSettled(async (undonePhotos) => {
      const conceptLabels = await api.listLabels(this.concept).catch(() => null);
      if (undonePhotos.length > 0) this.showBatchContaining(undonePhotos[0]);
      if (!conceptLabels || !isQueueEmpty()) return;
      this.setLabels(conceptLabels);
      if (tab === "questions" && undonePhotos.length === 0 && this.listUnlabelled().length === 0) this.loadNextBatch();
      refreshPreview();
      pollStatus();
    }, signal);
  }

  listActions() {
    const { tab } = this;
    /** @type {import("./teach_layout.js").Action[]} */
    const actions = [
      ["Yes", "Y", () => this.applyLabel(true), "yes", "yes"],
      ["No", "N", () => this.applyLabel(false), "no", "no"],
    ];
    if (tab === "questions") {
      actions.unshift(["All", "A", () => this.selectUnlabelled(), "quiet"]);
      actions.push([
        "No to the rest",
        "R",
        () =>
          this.applyLabel(
            false,
            this.listUnlabelled().filter((id) => !this.grid.selected.has(id)),
          ),
        "",
      ]);
      actions.push(["Skip", "S", () => this.loadNextBatch(), "quiet"]);
    }
    if (tab === "yes" || tab === "no") actions.push(["Clear", "X", () => this.applyLabel(null), ""]);
    actions.push(["Undo", "U", undoLastChange, "quiet", "undo"]);
    if (tab === "pick") actions.push(["Continue", "C", () => navigate(amendRoute({ tab: "questions" })), "primary"]);
    return actions;
  }

  /** @param {api.Coverage} coverage */
  showCoverage({ annotated, reason }) {
    setChildren(
      this.coverageText,
      `On ${formatCount(annotated, "photo")}`,
      reason && `. Not spread to others yet: ${reason}.`,
    );
  }

  /** @param {api.ConceptLabels} conceptLabels */
  setLabels({ yes, no }) {
    this.labels.clear();
    yes.forEach((id) => this.labels.set(id, true));
    no.forEach((id) => this.labels.set(id, false));
    /** @type {Partial<Record<string, number>>} */
    const counts = { yes: yes.length, no: no.length };
    const links = Object.entries(TABS).map(([tab, title]) => {
      const attributes = {
        href: formatRoute("teach", { concept: this.concept, tab }),
        "aria-current": tab === this.tab,
        "data-key": tab,
      };
      return createElement(
        "a",
        attributes,
        title,
        tab in counts && createElement("span", { class: "count" }, counts[tab]?.toLocaleString()),
      );
    });
    setChildren(this.tabs, ...links);
    this.grid.render();
  }

  listUnlabelled() {
    return this.grid.results.items.flatMap((item) => (item && !this.labels.has(item.id) ? [item.id] : []));
  }

  selectUnlabelled() {
    this.grid.selected = new Set(this.listUnlabelled());
    this.grid.render();
  }

  /** @param {boolean | null} present */
  applyLabel(present, photos = this.grid.targetIds) {
    const { grid, concept } = this;
    if (this.isFetching) return;
    submitLabels(
      photos.map((photo) => ({ concept, photo, present })),
      { silent: true },
    );
    photos.forEach((id) => (present === null ? this.labels.delete(id) : this.labels.set(id, present)));
    const unlabelledIndices = grid.results.items.flatMap((item, index) =>
      item && !this.labels.has(item.id) ? [index] : [],
    );
    const shouldRestart = this.tab === "questions" && grid.selected.size > 0;
    const nextIndex = shouldRestart
      ? unlabelledIndices[0]
      : (unlabelledIndices.find((index) => index > grid.cursor) ??
        (this.tab === "questions" ? unlabelledIndices[0] : undefined));
    photos.forEach((id) => grid.selected.delete(id));
    grid.element.focus({ preventScroll: true });
    grid.moveTo(nextIndex ?? grid.cursor + 1);
  }

  /** @returns {Promise<Item[]>} */
  async fetchBatch() {
    const { concept, tab, labels } = this;
    if (tab === "pick")
      return (await api.searchPhotos({ text: this.text.trim(), threshold: "false", limit: MATCH_COUNT })).hits;
    if (tab === "best") return this.fetchUnlabelledMatches(MATCH_COUNT);
    if (tab !== "questions")
      return [...labels].flatMap(([id, present]) => (present === (tab === "yes") ? [{ id }] : []));
    const skipped = new Set(this.batches.flat().flatMap(({ id }) => (labels.has(id) ? [] : [id])));
    const { hits } = await api.searchPhotos({ concept, show: "questions", limit: QUESTION_COUNT + skipped.size });
    return hits.filter(({ id }) => !skipped.has(id)).slice(0, QUESTION_COUNT);
  }

  /** @param {number} count */
  async fetchUnlabelledMatches(count) {
    return (await api.searchPhotos({ concept: this.concept, show: "new", limit: count })).hits;
  }

  async loadNextBatch() {
    if (this.isFetching) return;
    this.isFetching = true;
    this.gridContainer.ariaBusy = "true";
    try {
      this.batches.push(await this.fetchBatch());
      this.showBatch(this.batches[this.batches.length - 1]);
    } catch (error) {
      this.grid.results = createStaticResults([]);
      setChildren(this.gridContainer, createErrorNotice(error));
    }
    this.isFetching = false;
    this.gridContainer.ariaBusy = "false";
  }

  /** @param {Item[]} batch */
  showBatch(batch, cursor = 0) {
    const { grid } = this;
    grid.results = createStaticResults(batch);
    grid.selected.clear();
    grid.cursor = cursor;
    const emptyNotice =
      this.tab === "questions"
        ? createNotice("yes", "No more questions", "You have seen every photo that could help.")
        : createNotice("photos", "No photos here yet");
    if (batch.length === 0 || !grid.element.isConnected)
      setChildren(this.gridContainer, batch.length > 0 ? grid.element : emptyNotice);
    grid.element.focus({ preventScroll: true });
    if (this.batches.length > 1) grid.moveTo(cursor);
    else grid.render();
  }

  /** Moves the cursor to a photo whose label was undone. @param {number} photo */
  showBatchContaining(photo) {
    const batch = this.batches.findLast((batch) => batch.some(({ id }) => id === photo));
    if (!batch) return;
    // Later batches do not count as skipped, so their photos can be shown again.
    this.batches.length = this.batches.indexOf(batch) + 1;
    this.showBatch(
      batch,
      batch.findIndex(({ id }) => id === photo),
    );
  }

  async loadPreview() {
    const renderButton = (/** @type {api.Hit} */ { id, path }) =>
      createElement("button", { "data-key": id, click: () => openPhoto(id) }, createThumbnail(id, getFileName(path)));
    await this.fetchUnlabelledMatches(PREVIEW_COUNT).then(
      (hits) => setChildren(this.preview, ...hits.map(renderButton)),
      (error) => setChildren(this.preview, createElement("p", {}, formatError(error))),
    );
  }
}
