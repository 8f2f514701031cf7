// Polls the daemon's status while the page is visible.

import * as api from "./api.js";

const BUSY_POLL_INTERVAL_MS = 1500;
const IDLE_POLL_INTERVAL_MS = 15000;
/** The indexing rate is averaged over this window. */
const RATE_WINDOW_MS = 60000;

/** @typedef {api.Status & {remainingSeconds?: number}} Status */

/** @type {Set<(status: Status) => void>} */
const listeners = new Set();
/** @type {Status | undefined} */
let latestStatus;
/** @type {{time: number, pending: number}[]} */
let samples = [];
let pollTimer = 0;
let isUnauthorized = false;
addEventListener("unauthorized", () => (isUnauthorized = true));

/** Calls `listener` with the latest status, and with each new one.
 * @param {(status: Status) => void} listener @param {AbortSignal} [signal] */
export function onStatus(listener, signal) {
  if (signal?.aborted) return;
  listeners.add(listener);
  signal?.addEventListener("abort", () => listeners.delete(listener));
  if (latestStatus) listener(latestStatus);
}

/** @param {number} pending */
function estimateRemainingSeconds(pending) {
  const time = performance.now();
  // Samples from before the queue grew would distort the rate.
  samples = samples.filter((sample) => time - sample.time < RATE_WINDOW_MS && sample.pending >= pending);
  samples.push({ time, pending });
  const completedCount = samples[0].pending - pending;
  return completedCount > 0 ? (pending * (time - samples[0].time)) / completedCount / 1000 : undefined;
}

/** Fetches the status, and schedules the next poll. */
export async function pollStatus() {
  const banner = /** @type {HTMLElement} */ (document.getElementById("banner"));
  const status = document.hidden ? latestStatus : await api.getStatus().catch(() => undefined);
  if (isUnauthorized) return;
  banner.hidden = Boolean(status) || document.hidden;
  if (status && status !== latestStatus) {
    const current = (latestStatus = { ...status, remainingSeconds: estimateRemainingSeconds(status.pending) });
    listeners.forEach((listener) => listener(current));
  }
  clearTimeout(pollTimer);
  const isIdle = status && status.photos > 0 && status.pending === 0 && !status.learning_due;
  if (!document.hidden)
    pollTimer = window.setTimeout(pollStatus, isIdle ? IDLE_POLL_INTERVAL_MS : BUSY_POLL_INTERVAL_MS);
}

/** @param {number} seconds */
export function formatRemainingTime(seconds) {
  const minutes = Math.round(seconds / 60);
  if (minutes < 1) return "under a minute left";
  return `about ${minutes < 90 ? `${minutes} min` : `${Math.round(minutes / 60)} hours`} left`;
}
