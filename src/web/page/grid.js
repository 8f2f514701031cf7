// A virtualized photo grid: only the rows near the viewport are in the DOM.

import { createElement, createIcon, createKeyHandler, formatVideoTime, getFileName } from "./dom.js";
import { openPhoto } from "./router.js";
import { createThumbnail } from "./thumbnails.js";

const OVERSCAN_ROWS = 2;
/** The delay between the last scroll event and fetching another page of results. */
const FETCH_DEBOUNCE_MS = 60;
/** Browsers limit an element's height to 17.9 to 33.5 million pixels, or less at a high device pixel ratio. */
const MAX_ELEMENT_HEIGHT = 8_000_000;
/** Content taller than `MAX_ELEMENT_HEIGHT` scrolls faster than the page, except within this distance of either end. */
const UNSCALED_MARGIN = 100_000;

/** The position of `offset` between the unscaled margins of `height`, from 0 to 1.
 * @param {number} offset @param {number} height */
const computeScrollFraction = (offset, height) =>
  Math.max(0, Math.min(1, (offset - UNSCALED_MARGIN) / (height - 2 * UNSCALED_MARGIN)));

export class Grid {
  /** The ids of the selected photos. @type {Set<number>} */
  selected = new Set();
  cursor = 0;
  /** @type {Map<number, HTMLElement>} */
  #tiles = new Map();
  #columnCount = 1;
  #pitch = 0;
  /** The content height minus the element's height. */
  #excessHeight = 0;
  #fetchTimer = 0;

  /**
   * With `getLabel`, tiles show their labels, and a click selects a photo instead of opening it.
   * @param {import("./results.js").Results} results
   * @param {AbortSignal} signal Removes the grid's listeners.
   * @param {{getLabel?: (id: number) => boolean | undefined, onRender?: (firstIndex: number) => void,
   *   batchSize?: number}} options The column count is a divisor of `batchSize`.
   */
  constructor(results, signal, { getLabel, onRender, batchSize = 0 } = {}) {
    this.results = results;
    this.getLabel = getLabel;
    this.onRender = onRender;
    this.batchSize = batchSize;
    this.element = createElement("div", {
      class: getLabel ? "grid selectable" : "grid",
      role: "listbox",
      "aria-label": "Photos",
      "aria-multiselectable": Boolean(getLabel),
      tabindex: 0,
      keydown: this.#createKeyHandler(),
    });
    const observer = new ResizeObserver(() => requestAnimationFrame(() => this.render()));
    observer.observe(this.element);
    signal.addEventListener("abort", () => observer.disconnect());
    for (const type of ["scroll", "resize"]) addEventListener(type, () => this.render(), { signal, passive: true });
  }

  /** The photos that a label applies to: the selection, or else the photo under the cursor. */
  get targetIds() {
    const item = this.results.items[this.cursor];
    return this.selected.size || !item ? [...this.selected] : [item.id];
  }

  /** @param {number} index */
  moveTo(index) {
    this.cursor = Math.max(0, Math.min(this.results.total - 1, index));
    const top = Math.floor(this.cursor / this.#columnCount) * this.#pitch;
    if (!this.#tiles.has(this.cursor)) this.#scrollTo(top - innerHeight / 2);
    this.render();
    const [{ offset }, previousScrollY] = [this.#getScrollPosition(), scrollY];
    this.#tiles.get(this.cursor)?.scrollIntoView({ block: "nearest" });
    // The content must move by that distance, and it may scroll faster than the page.
    if (this.#excessHeight > 0 && scrollY !== previousScrollY) this.#scrollTo(offset + scrollY - previousScrollY);
  }

  render() {
    const { element, results } = this;
    if (!element.isConnected) return;
    const style = getComputedStyle(element);
    const [minTileSize, gap] = ["--tile", "--gap"].map((name) => parseFloat(style.getPropertyValue(name)));
    this.#columnCount = Math.max(1, Math.floor((element.clientWidth + gap) / (minTileSize + gap)));
    while (this.batchSize % this.#columnCount !== 0) this.#columnCount -= 1;
    this.#pitch = (element.clientWidth + gap) / this.#columnCount;
    const height = Math.ceil(results.total / this.#columnCount) * this.#pitch;
    this.#excessHeight = Math.max(0, height - MAX_ELEMENT_HEIGHT);
    element.style.height = `${height - this.#excessHeight}px`;
    element.style.setProperty("--side", `${this.#pitch - gap}px`);

    const { offset, shift } = this.#getScrollPosition();
    const rowsAbove = offset / this.#pitch;
    const getRowStartIndex = (/** @type {number} */ row) =>
      Math.max(0, Math.min(results.total, Math.floor(row) * this.#columnCount));
    const [firstIndex, endIndex] = [
      getRowStartIndex(rowsAbove - OVERSCAN_ROWS),
      getRowStartIndex(rowsAbove + innerHeight / this.#pitch + 1 + OVERSCAN_ROWS),
    ];
    for (const [index, tile] of this.#tiles) {
      if (index < firstIndex || index >= endIndex || tile.dataset.id !== results.items[index]?.id.toString()) {
        tile.remove();
        this.#tiles.delete(index);
      }
    }
    for (let index = firstIndex; index < endIndex; index++) this.#layOutTile(index, shift);
    element.setAttribute("aria-activedescendant", `tile-${this.cursor}`);
    this.onRender?.(getRowStartIndex(rowsAbove + 1));

    clearTimeout(this.#fetchTimer);
    this.#fetchTimer = window.setTimeout(async () => {
      for (const index of [firstIndex, endIndex - 1].filter((index) => index >= 0 && !results.items[index])) {
        await results.ensureLoaded(index).catch(() => {});
        if (results.items[index]) this.render();
      }
    }, FETCH_DEBOUNCE_MS);
  }

  /** The content offset of the viewport's top, and the upward shift of the tiles that produces it. */
  #getScrollPosition() {
    const scrolled = -this.element.getBoundingClientRect().top;
    const shift = this.#excessHeight * computeScrollFraction(scrolled, MAX_ELEMENT_HEIGHT);
    return { offset: scrolled + shift, shift };
  }

  /** Scrolls the content offset `offset` to the top of the viewport. @param {number} offset */
  #scrollTo(offset) {
    const shift = this.#excessHeight * computeScrollFraction(offset, MAX_ELEMENT_HEIGHT + this.#excessHeight);
    scrollBy(0, this.element.getBoundingClientRect().top + offset - shift);
  }

  /** @param {number} index @param {number} shift */
  #layOutTile(index, shift) {
    const item = this.results.items[index];
    const tile = this.#tiles.get(index) ?? this.#createTile(index);
    // A screen reader follows DOM order.
    if (!tile.isConnected) {
      const previous = this.#tiles.get(index - 1);
      this.element.insertBefore(tile, previous ? previous.nextSibling : this.element.firstChild);
    }
    this.#tiles.set(index, tile);
    const [row, column] = [Math.floor(index / this.#columnCount), index % this.#columnCount];
    tile.style.left = `${column * this.#pitch}px`;
    tile.style.top = `${row * this.#pitch - shift}px`;
    tile.classList.toggle("cursor", index === this.cursor);
    if (!item) return;
    const label = this.getLabel?.(item.id);
    tile.dataset.label = label === undefined ? "" : label ? "yes" : "no";
    tile.ariaSelected = String(this.selected.has(item.id));
    tile.ariaLabel = [item.path ? getFileName(item.path) : `Photo ${index + 1}`, tile.dataset.label].join(" ").trim();
  }

  /** @param {number} index */
  #createTile(index) {
    const item = this.results.items[index];
    if (!item) return createElement("div", { class: "tile" }, createElement("span", { class: "thumbnail" }));
    /** @param {MouseEvent} event */
    const click = (event) => {
      const shouldOpen = !this.getLabel || (event.target instanceof Element && event.target.closest(".open"));
      if (!shouldOpen) this.#selectRange(event.shiftKey ? this.cursor : index, index, event.shiftKey);
      this.cursor = index;
      this.render();
      if (shouldOpen) openPhoto(item.id);
    };
    const title = item.reasons?.join(", ");
    const positionAttributes = { "aria-posinset": index + 1, "aria-setsize": this.results.total };
    return createElement(
      "div",
      { class: "tile", id: `tile-${index}`, role: "option", "data-id": item.id, title, ...positionAttributes, click },
      createThumbnail(item.id, "", "small", item.video_offset_seconds),
      item.duration_seconds !== undefined &&
        createElement(
          "span",
          { class: "duration" },
          createIcon("play"),
          formatVideoTime(Math.round(item.duration_seconds)),
        ),
      Boolean(item.stack_size) &&
        createElement("span", { class: "stack" }, createIcon("similar"), String(item.stack_size)),
      this.getLabel && createElement("span", { class: "mark" }, createIcon("yes"), createIcon("no")),
      this.getLabel &&
        createElement("span", { class: "open", title: "Look closer, or mark blocks" }, createIcon("expand")),
    );
  }

  /** Toggles the selection of the indices `from` to `to` inclusive, or with `addOnly` selects them.
   * @param {number} from @param {number} to @param {boolean} addOnly */
  #selectRange(from, to, addOnly) {
    for (const item of this.results.items.slice(Math.min(from, to), Math.max(from, to) + 1)) {
      if (item && (addOnly || !this.selected.delete(item.id))) this.selected.add(item.id);
    }
    this.render();
  }

  #createKeyHandler() {
    const getTilesPerScreen = () => this.#columnCount * Math.floor(innerHeight / this.#pitch);
    const createMoveAction = (/** @type {() => number} */ getDelta) => (/** @type {KeyboardEvent} */ event) => {
      const from = this.cursor;
      this.moveTo(from + getDelta());
      if (event.shiftKey && this.getLabel) this.#selectRange(from, this.cursor, true);
    };
    const selectAll = () => Boolean(this.getLabel) && this.#selectRange(0, this.results.total, true);
    return createKeyHandler({
      arrowleft: createMoveAction(() => -1),
      arrowright: createMoveAction(() => 1),
      arrowup: createMoveAction(() => -this.#columnCount),
      arrowdown: createMoveAction(() => this.#columnCount),
      pageup: createMoveAction(() => -getTilesPerScreen()),
      pagedown: createMoveAction(getTilesPerScreen),
      home: createMoveAction(() => -this.results.total),
      end: createMoveAction(() => this.results.total),
      " ": () => Boolean(this.getLabel) && this.#selectRange(this.cursor, this.cursor, false),
      "ctrl+a": selectAll,
      escape: () => {
        this.selected.clear();
        this.render();
      },
      enter: () => {
        const item = this.results.items[this.cursor];
        if (item) openPhoto(item.id);
      },
    });
  }
}
