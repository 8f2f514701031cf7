// Search results, fetched one page at a time on demand.

import * as api from "./api.js";

const PAGE_SIZE = 500;

/** @typedef {{id: number} & Partial<api.Hit>} Item */
/** @typedef {{total: number, items: (Item | undefined)[], ensureLoaded: (index: number) => Promise<void>,
 *   query?: string, interpretation?: string}} Results */

/** @param {Item[]} items @returns {Results} */
export const createStaticResults = (items) => ({ total: items.length, items, ensureLoaded: async () => {} });

/** @param {api.QueryParameters} query @returns {Promise<Results>} */
export async function fetchPagedResults(query) {
  /** @type {Map<number, Promise<void>>} */
  const pages = new Map();
  /** @param {number} offset */
  const loadPage = async (offset) => {
    const { hits, ...summary } = await api.searchPhotos({ ...query, offset, limit: PAGE_SIZE });
    if (offset === 0) Object.assign(results, summary);
    hits.forEach((hit, index) => (results.items[offset + index] = hit));
  };
  /** @type {Results} */
  const results = {
    total: 0,
    items: [],
    ensureLoaded(index) {
      const offset = index - (index % PAGE_SIZE);
      const page = pages.get(offset) ?? loadPage(offset);
      pages.set(offset, page);
      page.catch(() => pages.delete(offset));
      return page;
    },
  };
  await results.ensureLoaded(0);
  return results;
}
