// The viewer dialog: one photo, with its annotations and their blocks.

import { listMostSpecific, renderAnnotationList } from "./annotations.js";
import * as api from "./api.js";
import { createElement, createErrorNotice, createIcon, createKeyHandler, createSpinner, setChildren } from "./dom.js";
import { renderFaceBox, renderFaceRow } from "./faces.js";
import { onLabelsSettled, submitLabels, undoLastChange } from "./label_queue.js";
import { renderMetadata } from "./metadata.js";
import { Player } from "./player.js";
import { amendRoute, closePhoto, formatRoute, navigate } from "./router.js";
import { renderTextLines } from "./text_lines.js";
import { createThumbnail } from "./thumbnails.js";

const GRID_SIDE = 4;

const dialog = createElement("dialog", { class: "viewer", "aria-label": "Photo", tabindex: -1 });
dialog.addEventListener("cancel", (event) => {
  event.preventDefault();
  closePhoto();
});
document.body.append(dialog);
let abortController = new AbortController();

export function hidePhoto() {
  abortController.abort();
  dialog.close();
  setChildren(dialog);
}

/** @param {number} id @param {string | undefined} concept The initially selected concept.
 * @param {import("./grid.js").Grid | undefined} grid Provides the previous and next photos. */
export function showPhoto(id, concept, grid) {
  abortController.abort();
  abortController = new AbortController();
  const index = grid?.results.items.findIndex((item) => item?.id === id) ?? -1;
  const viewer = new Viewer(id, concept, abortController.signal, grid?.results.items[index]);
  if (index >= 0) grid?.moveTo(index);
  const hasNeighbour = (/** @type {number} */ delta) =>
    grid && index >= 0 && index + delta >= 0 && index + delta < grid.results.total;
  /** @param {number} delta */
  const showNeighbour = async (delta) => {
    if (!hasNeighbour(delta)) return;
    await grid?.results.ensureLoaded(index + delta);
    navigate(amendRoute({ photo: grid?.results.items[index + delta]?.id }), { replace: true });
  };
  /** @param {import("./dom.js").Icon} iconName @param {string} label @param {() => unknown} click */
  const renderRoundButton = (iconName, label, click) =>
    createElement(
      "button",
      { class: `round at-${iconName}`, "aria-label": label, "data-key": label, click },
      createIcon(iconName),
    );
  const controls = [
    renderRoundButton("no", "Close", closePhoto),
    hasNeighbour(-1) && renderRoundButton("left", "Previous", () => showNeighbour(-1)),
    hasNeighbour(1) && renderRoundButton("right", "Next", () => showNeighbour(1)),
  ];
  setChildren(dialog, createElement("div", { class: "stage" }, viewer.figure, ...controls), viewer.panel);
  const handleKey = createKeyHandler({
    arrowleft: () => (viewer.isMarking ? viewer.moveBlockFocus(-1) : showNeighbour(-1)),
    arrowright: () => (viewer.isMarking ? viewer.moveBlockFocus(1) : showNeighbour(1)),
    arrowup: () => (viewer.isMarking ? viewer.moveBlockFocus(-GRID_SIDE) : viewer.moveSelection(-1)),
    arrowdown: () => (viewer.isMarking ? viewer.moveBlockFocus(GRID_SIDE) : viewer.moveSelection(1)),
    y: () => viewer.setLabel(viewer.chosen, true),
    n: () => viewer.setLabel(viewer.chosen, false),
    b: () => viewer.toggleMarking(),
    s: () => navigate(formatRoute("photos", { like: id })),
    u: undoLastChange,
    "ctrl+z": undoLastChange,
    escape: () => viewer.isMarking && viewer.toggleMarking(),
  });
  addEventListener("keydown", handleKey, { signal: abortController.signal, capture: true });
  if (!dialog.open) {
    dialog.showModal();
    dialog.focus();
  }
}

export class Viewer {
  /** @type {api.Photo | undefined} */
  photo;
  /** @type {Player | undefined} */
  player;
  isMarking = false;
  /** Every concept listed so far, so that labelling does not reorder the rows. @type {Set<string>} */
  concepts = new Set();
  overlay = createElement("div", { class: "blocks", role: "group", "aria-label": "Blocks" });
  faceBoxes = createElement("div", { class: "face-boxes" });
  faceSection = createElement("section", { class: "faces", "aria-label": "People" });
  figure = createElement("figure");
  list = createElement("ul", { class: "annotations" });
  panel = createElement("aside", {}, createSpinner());

  /** @param {number} id @param {string | undefined} selectedConcept @param {AbortSignal} signal
   * @param {import("./results.js").Item} [hit] Why and when the photo matches the current query. */
  constructor(id, selectedConcept, signal, hit) {
    this.hit = hit;
    this.signal = signal;
    this.id = id;
    this.textLines = renderTextLines(id);
    this.chosen = selectedConcept;
    if (selectedConcept) this.concepts.add(selectedConcept);
    const loadPhoto = api.coalesceCalls(() =>
      api.getPhoto(id).then(
        (photo) => this.setPhoto(photo),
        (error) => setChildren(this.panel, createErrorNotice(error)),
      ),
    );
    loadPhoto();
    onLabelsSettled(loadPhoto, signal);
    const largeImage = createElement("img", { alt: "" });
    const offset = hit?.video_offset_seconds;
    setChildren(
      this.figure,
      createThumbnail(id, "", "small", offset),
      this.faceBoxes,
      this.textLines.boxes,
      this.overlay,
    );
    api.getJpeg(id, "large", offset, signal).then(
      (jpeg) => {
        largeImage.src = URL.createObjectURL(jpeg);
        signal.addEventListener("abort", () => URL.revokeObjectURL(largeImage.src));
        this.faceBoxes.before(largeImage);
      },
      () => {},
    );
  }

  /** @param {api.Photo} photo */
  setPhoto(photo) {
    if (!this.list.isConnected) {
      this.figure.style.setProperty("--ratio", String(photo.width / photo.height));
      if (photo.duration_seconds !== null || photo.live_video_path !== null) {
        this.player = new Player(photo, this.hit?.video_offset_seconds, this.signal);
        this.figure.classList.toggle("video", photo.duration_seconds !== null);
        this.figure.append(this.player.stage);
      }
      setChildren(
        this.panel,
        renderMetadata(photo, this.hit?.reasons),
        this.player?.section,
        this.faceSection,
        this.textLines.section,
        createElement("h3", {}, "Annotations"),
        this.list,
        this.renderAddConceptForm(),
      );
    }
    if (JSON.stringify(photo.faces) !== JSON.stringify(this.photo?.faces ?? [])) {
      setChildren(this.faceBoxes, ...photo.faces.map(renderFaceBox));
      setChildren(
        this.faceSection,
        createElement("h3", {}, "People"),
        createElement("ul", {}, ...photo.faces.map(renderFaceRow)),
      );
    }
    this.photo = photo;
    listMostSpecific(photo).forEach((name) => this.concepts.add(name));
    this.render();
  }

  render() {
    const annotation = this.photo?.annotations.find(({ concept }) => concept === this.chosen);
    // Predicted blocks are hidden while marking, since they would look like the user's.
    const blocks = this.isMarking && !annotation?.marked ? [] : (annotation?.blocks ?? []);
    const cells = Array.from({ length: GRID_SIDE * GRID_SIDE }, (_, block) => {
      const label = `Row ${Math.floor(block / GRID_SIDE) + 1}, column ${(block % GRID_SIDE) + 1}`;
      const click = () => this.setLabel(this.chosen, blocks.includes(block) ? null : true, [block]);
      return createElement("button", {
        "aria-label": label,
        "aria-pressed": blocks.includes(block),
        "data-key": block,
        disabled: !this.isMarking,
        click,
      });
    });
    this.overlay.classList.toggle("marking", this.isMarking);
    this.overlay.hidden = !this.isMarking && blocks.length === 0;
    setChildren(this.overlay, ...cells);
    setChildren(this.list, ...renderAnnotationList(this));
  }

  /** @param {string | undefined} concept */
  selectConcept(concept) {
    if (concept) this.concepts.add(concept);
    this.chosen = concept;
    this.isMarking = false;
    const offset = this.photo?.annotations.find((annotation) => annotation.concept === concept)?.video_offset_seconds;
    if (typeof offset === "number") this.player?.seekTo(offset);
    this.render();
  }

  /** @param {number} delta */
  moveSelection(delta) {
    const names = [...this.concepts];
    this.selectConcept(names[Math.max(0, Math.min(names.length - 1, names.indexOf(this.chosen ?? "") + delta))]);
    this.list.querySelector(".selected")?.scrollIntoView({ block: "nearest" });
  }

  toggleMarking() {
    this.isMarking = !this.isMarking && Boolean(this.chosen) && this.photo?.duration_seconds === null;
    this.render();
    (this.isMarking ? this.overlay.querySelector("button") : dialog)?.focus();
  }

  /** @param {number} delta */
  moveBlockFocus(delta) {
    const cells = [...this.overlay.querySelectorAll("button")];
    cells[
      Math.max(
        0,
        cells.findIndex((cell) => cell === document.activeElement),
      ) + delta
    ]?.focus();
  }

  /** @param {string | undefined} concept @param {boolean | null} present @param {number[]} [blocks] */
  setLabel(concept, present, blocks) {
    if (concept) submitLabels([{ concept, photo: this.id, present, blocks }], { silent: Boolean(blocks) });
  }

  /** The form that labels the photo with another concept. */
  renderAddConceptForm() {
    const names = createElement("datalist", { id: "concept-names" });
    const loadSuggestions = async () =>
      names.hasChildNodes() ||
      setChildren(
        names,
        ...(await api.listConcepts().catch(() => [])).map(({ name }) => createElement("option", { value: name })),
      );
    const input = createElement("input", {
      placeholder: "Add a concept",
      "aria-label": "Add a concept",
      list: names.id,
      required: true,
      maxlength: 200,
      focus: loadSuggestions,
    });
    /** @param {Event} event */
    const submit = (event) => {
      event.preventDefault();
      this.setLabel(input.value, true);
      input.value = "";
    };
    return createElement("form", { class: "search", submit }, createIcon("plus"), input, names);
  }
}
