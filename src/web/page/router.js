// Hash routing. The URL fragment contains the view and its query, as in #/photos?text=dog&photo=12.

/** @typedef {Record<string, string | number | undefined>} QueryParameters */

/** Marks a history entry that `openPhoto` pushed, which `closePhoto` can pop. */
const PHOTO_OPENED_STATE = "photo opened";

export function parseRoute() {
  const [, view = "photos", query = ""] = location.hash.match(/^#\/(\w+)\??(.*)/) ?? [];
  return { view, /** @type {Partial<Record<string, string>>} */ query: Object.fromEntries(new URLSearchParams(query)) };
}

/** Omits empty parameters, and includes the leading `?`. @param {QueryParameters} parameters */
export function formatQueryString(parameters) {
  const entries = Object.entries(parameters).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return entries.length ? `?${new URLSearchParams(entries)}` : "";
}

/** @param {string} view @param {QueryParameters} parameters */
export const formatRoute = (view, parameters = {}) => `#/${view}${formatQueryString(parameters)}`;

/** The current route with `changes` applied. @param {QueryParameters} changes */
export const amendRoute = (changes) => formatRoute(parseRoute().view, { ...parseRoute().query, ...changes });

/** With `replace`, adds no history entry. @param {string} url */
export function navigate(url, { replace = false } = {}) {
  if (replace) history.replaceState(history.state, "", url);
  else if (url !== location.hash) history.pushState(null, "", url);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** @param {number} photo */
export function openPhoto(photo) {
  navigate(amendRoute({ photo }));
  history.replaceState(PHOTO_OPENED_STATE, "");
}

export function closePhoto() {
  if (history.state === PHOTO_OPENED_STATE) history.back();
  else navigate(amendRoute({ photo: undefined }), { replace: true });
}
