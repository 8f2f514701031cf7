// Sends label changes in order, and keeps the undo stack.

import * as api from "./api.js";
import { createElement, createIcon, createKeyHint, formatCount, formatError, setChildren } from "./dom.js";

const TOAST_DURATION_MS = 5000;

/** Each stored change, with the labels that undo it. @type {{labels: api.Label[], undo: api.Label[]}[]} */
const undoStack = [];
let queue = Promise.resolve();
let pendingCount = 0;
/** The photos whose labels were undone since the listeners were last notified. @type {number[]} */
let undonePhotos = [];
/** @type {Set<(undonePhotos: number[]) => void>} */
const listeners = new Set();

/** Calls `listener` whenever the queue becomes empty.
 * @param {(undonePhotos: number[]) => void} listener @param {AbortSignal} signal */
export function onLabelsSettled(listener, signal) {
  listeners.add(listener);
  signal.addEventListener("abort", () => listeners.delete(listener));
}

export const isQueueEmpty = () => pendingCount === 0;

/** @param {() => Promise<void>} send */
function enqueue(send) {
  pendingCount += 1;
  queue = queue
    .then(send)
    .catch((error) => showToast(createIcon("alert"), `Not saved. ${formatError(error)}`))
    .then(() => {
      if (--pendingCount > 0) return;
      listeners.forEach((listener) => listener(undonePhotos));
      undonePhotos = [];
    });
}

/** @param {api.Label[]} labels All have the same `concept` and `present`. */
export function submitLabels(labels, { silent = false } = {}) {
  if (labels.length === 0) return;
  enqueue(async () => {
    undoStack.push({ labels, undo: (await api.storeLabels(labels)).undo });
    if (!silent)
      showToast(formatSummary(labels), createElement("button", { click: undoLastChange }, "Undo", createKeyHint("U")));
  });
}

/** Resolves to whether `change` was stored. @param {api.PeopleChange} change @returns {Promise<boolean>} */
export const submitPeopleChange = (change) =>
  new Promise((resolve) =>
    enqueue(async () => {
      const response = api.changePeople(change);
      response.then(
        () => resolve(true),
        () => resolve(false),
      );
      const { warning } = await response;
      if (warning) showToast(createIcon("alert"), warning);
    }),
  );

export function undoLastChange() {
  enqueue(async () => {
    const lastChange = undoStack.at(-1);
    if (!lastChange) return showToast("Nothing to undo");
    await api.storeLabels(lastChange.undo).catch((error) => {
      // A permanent failure, such as a deleted photo, must not block the earlier entries of the stack.
      if (error instanceof api.ClientError) undoStack.pop();
      throw error;
    });
    undoStack.pop();
    undonePhotos.push(...lastChange.labels.map((label) => label.photo));
    showToast(`Undone: ${formatSummary(lastChange.labels)}`);
  });
}

/** @param {api.Label[]} labels */
function formatSummary(labels) {
  const [{ concept, present, blocks }] = labels;
  const target = blocks?.length ? formatCount(blocks.length, "block") : formatCount(labels.length, "photo");
  return present === null
    ? `“${concept}” cleared on ${target}`
    : `${present ? "Yes" : "No"} to “${concept}” on ${target}`;
}

const toastElement = createElement("div", { class: "toast", role: "status" });
let hideTimer = 0;

/** Shows `content` for `TOAST_DURATION_MS`. @param {import("./dom.js").Child[]} content */
export function showToast(...content) {
  // An open dialog covers everything that is outside it.
  (document.querySelector("dialog[open]") ?? document.body).append(toastElement);
  setChildren(toastElement, ...content);
  clearTimeout(hideTimer);
  hideTimer = window.setTimeout(() => toastElement.remove(), TOAST_DURATION_MS);
}
