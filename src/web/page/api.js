// Calls the JSON API with the secret. docs/page.md describes it.

import { formatQueryString } from "./router.js";

/**
 * @typedef {{id: number, path: string, score: number, taken_at: string | null, reasons?: string[],
 *   stack_size?: number, duration_seconds?: number, video_offset_seconds?: number}} Hit
 * @typedef {{name: string, query: string}} SavedSearch
 * @typedef {{expert: string, weight: number, score: number}} ExpertScore
 * @typedef {{concept: string, confidence: number, source: string, experts: ExpertScore[], blocks: number[],
 *   marked: boolean, ancestors: string[], implied: boolean, video_offset_seconds: number | null}} Annotation
 * @typedef {{id: number, path: string, width: number, height: number, taken_at: string | null, camera: string | null,
 *   latitude: number | null, longitude: number | null, title: string | null, caption: string | null, online: boolean,
 *   city: string | null, admin_region: string | null, country: string | null, stack_id: number | null,
 *   is_unstacked: boolean, annotations: Annotation[], rejected: string[], faces: Face[], duration_seconds: number | null,
 *   frame_offsets: number[], live_video_path: string | null}} Photo
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 * @typedef {Box & {text: string, is_hit: boolean}} TextLine
 * @typedef {Box & {id: number, photo: number, aspect_ratio: number, person_id: number | null, name: string | null,
 *   source: string | null, suggested_name: string | null, video_offset_seconds: number | null}} Face
 * @typedef {{id: number, name: string | null, photo_count: number, is_hidden: boolean, has_unlike_faces: boolean,
 *   cover: Face | null}} Person
 * @typedef {{assign: [string, number]} | {reject: [string, number]} | {split: number} | {ignore: number}
 *   | {rename: [string, string]} | {merge: [string, string]} | {hide: [string, boolean]}} PeopleChange
 * @typedef {{name: string, annotated: number, positives: number, negatives: number, iap: number | null, state: string,
 *   reason: string | null, built_in: boolean, parent: string | null, propagation: Propagation,
 *   cover: number | null, cover_offset_seconds: number | null}} Concept
 * @typedef {"auto" | "on" | "off"} Propagation
 * @typedef {{add: string} | {remove: string} | {rename: [string, string]} | {undo: string}
 *   | {propagation: [string, string]}} ConceptChange
 * @typedef {{name: string, merged_into: string | null}} UndoableChange
 * @typedef {{concept: string, photo: number, present: boolean | null, blocks?: number[]}} Label
 * @typedef {{concept: string, yes: number[], no: number[]}} ConceptLabels
 * @typedef {{annotated: number, reason: string | null, propagation: Propagation}} Coverage
 * @typedef {{path: string, reason: string}} Problem
 * @typedef {{database: string, photos: number, pending: number, skipped: number, problems: number,
 *   learned_at: string | null, learning_due: boolean, report_at: string | null,
 *   folders: {path: string, photos: number, online: boolean, polled: string | null}[],
 *   plugins: {name: string, source: string, trouble: string | null}[]}} Status
 * @typedef {import("./router.js").QueryParameters} QueryParameters
 */

/** Local storage, unlike a cookie, is not shared with other ports of the same host. */
export const getSecret = () => localStorage.getItem("secret") ?? "";

/** Moves the secret from the URL to local storage, and returns whether the URL had one. */
export function storeSecretFromUrl() {
  const secret = location.hash.match(/^#secret=(\w+)/)?.[1];
  if (secret) {
    localStorage.setItem("secret", secret);
    history.replaceState(null, "", "#/photos");
  }
  return Boolean(secret);
}

/** A 4xx response. Retrying the request cannot succeed. */
export class ClientError extends Error {}

/** @param {string} path @param {RequestInit} options */
async function sendRequest(path, options = {}) {
  const response = await fetch(`/api/${path}`, {
    ...options,
    headers: { Authorization: `Bearer ${getSecret()}` },
  }).catch(() => Promise.reject(new Error("photogloss does not answer. Is `photogloss run` still running?")));
  if (response.status === 401) dispatchEvent(new Event("unauthorized"));
  if (!response.ok) throw new (response.status < 500 ? ClientError : Error)((await response.json()).error);
  return response;
}

/** @param {string} path @param {QueryParameters} parameters */
const getJson = async (path, parameters = {}) => (await sendRequest(path + formatQueryString(parameters))).json();
/** @param {string} path @param {unknown} body */
const postJson = async (path, body) => (await sendRequest(path, { method: "POST", body: JSON.stringify(body) })).json();

/** @type {(parameters: QueryParameters) => Promise<{total: number, hits: Hit[], query?: string,
 *   interpretation?: string}>} */
export const searchPhotos = (parameters) => getJson("search", parameters);
/** @type {() => Promise<SavedSearch[]>} */
export const listSavedSearches = () => getJson("searches");
/** @type {(change: {save: SavedSearch} | {remove: string}) => Promise<SavedSearch[]>} */
export const changeSavedSearch = (change) => postJson("searches", change);
/** @type {(photo: number, isUnstacked: boolean) => Promise<Photo>} */
export const setUnstacked = (photo, isUnstacked) => postJson("stacks", { photo, is_unstacked: isUnstacked });
/** @type {(id: number) => Promise<Photo>} */
export const getPhoto = (id) => getJson(`photos/${id}`);
/** @type {(id: number, size: "small" | "large", offset?: number, signal?: AbortSignal) => Promise<Blob>} */
export const getJpeg = async (id, size, offset, signal) =>
  (await sendRequest(`photos/${id}/jpeg${formatQueryString({ size, offset })}`, { signal })).blob();
/** @type {(id: number) => Promise<{url: string}>} */
export const getVideoLink = (id) => getJson(`photos/${id}/video-link`);
/** @type {(id: number, query: string | undefined) => Promise<TextLine[]>} */
export const listTextLines = (id, query) => getJson(`photos/${id}/text`, { query });
/** @type {() => Promise<string[]>} */
export const listDirectories = () => getJson("folders");
/** @type {() => Promise<Concept[]>} */
export const listConcepts = () => getJson("concepts");
/** @type {() => Promise<UndoableChange[]>} */
export const listUndoableChanges = () => getJson("concepts/undoable");
/** @type {(change: ConceptChange) => Promise<{name: string, undo: string | null}>} */
export const changeConcept = (change) => postJson("concepts", change);
/** @type {(concept: string) => Promise<ConceptLabels>} */
export const listLabels = (concept) => getJson("labels", { concept });
/** @type {(concept: string) => Promise<Coverage>} */
export const getCoverage = (concept) => getJson("reach", { concept });
/** @type {(labels: Label[]) => Promise<{undo: Label[]}>} */
export const storeLabels = (labels) => postJson("labels", labels);
/** @type {() => Promise<Person[]>} */
export const listPeople = () => getJson("people");
/** @type {() => Promise<Face[]>} */
export const listFaceQuestions = () => getJson("people/questions");
/** @type {(change: PeopleChange) => Promise<{warning: string | null}>} */
export const changePeople = (change) => postJson("people", change);
/** @type {() => Promise<Status>} */
export const getStatus = () => getJson("status");
/** @type {() => Promise<Problem[]>} */
export const listProblems = () => getJson("problems");

/** Serializes `task`: any number of calls during a run cause one more run.
 * @param {() => Promise<unknown>} task */
export function coalesceCalls(task) {
  let isRunning = false;
  let isRequested = false;
  return async () => {
    isRequested = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isRequested) {
        isRequested = false;
        await task();
      }
    } finally {
      isRunning = false;
    }
  };
}
