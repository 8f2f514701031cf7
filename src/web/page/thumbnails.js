// Fetches thumbnails with limited concurrency, so that searches and labels never queue behind them.

import * as api from "./api.js";
import { createElement, createIcon, formatError } from "./dom.js";

const MAX_CONCURRENT_REQUESTS = 4;
const CACHE_CAPACITY = 1500;

/** An LRU cache of object URLs by photo, size and offset, most recently used last. @type {Map<string, string>} */
const urlCache = new Map();
/** @type {{key: string, fetchJpeg: () => Promise<Blob>, placeholder: HTMLElement, alt: string}[]} */
let queue = [];
let activeRequestCount = 0;

/** Returns a placeholder, which receives the image if it is still in the DOM when its request is dequeued.
 * @param {number} id @param {string} alt @param {"small" | "large"} size
 * @param {number} [offset] Selects a video's frame. */
export function createThumbnail(id, alt = "", size = "small", offset) {
  const key = [id, size, offset].join();
  const placeholder = createElement("span", { class: "thumbnail" });
  const url = urlCache.get(key);
  if (url) {
    cacheUrl(key, url);
    placeholder.append(createElement("img", { src: url, alt, draggable: "false" }));
  } else {
    queue.push({ key, fetchJpeg: () => api.getJpeg(id, size, offset), placeholder, alt });
    setTimeout(fetchNext);
  }
  return placeholder;
}

/** @param {string} key @param {string} url */
function cacheUrl(key, url) {
  urlCache.delete(key);
  urlCache.set(key, url);
  for (const [oldestKey, oldestUrl] of urlCache) {
    if (urlCache.size <= CACHE_CAPACITY) break;
    urlCache.delete(oldestKey);
    URL.revokeObjectURL(oldestUrl);
  }
}

/** Dequeues the first placeholder in the viewport, or else the nearest to it. */
function dequeueNearest() {
  queue = queue.filter(({ placeholder }) => placeholder.isConnected);
  const distances = queue.map(({ placeholder }) => {
    const { top, bottom } = placeholder.getBoundingClientRect();
    return Math.max(0, -bottom, top - innerHeight);
  });
  return queue.splice(distances.indexOf(Math.min(...distances)), 1).pop();
}

async function fetchNext() {
  const next = activeRequestCount < MAX_CONCURRENT_REQUESTS && dequeueNearest();
  if (!next) return;
  const { key, fetchJpeg, placeholder, alt } = next;
  activeRequestCount += 1;
  try {
    const url = urlCache.get(key) ?? URL.createObjectURL(await fetchJpeg());
    cacheUrl(key, url);
    placeholder.append(createElement("img", { src: url, alt, draggable: "false", class: "fade-in" }));
  } catch (error) {
    placeholder.title = formatError(error);
    placeholder.append(createElement("small", {}, createIcon("alert"), formatError(error)));
  }
  activeRequestCount -= 1;
  fetchNext();
}
