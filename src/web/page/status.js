// The Status view: progress, folders, problems, plugins, and the report of `photogloss eval`.

import * as api from "./api.js";
import { createBar, createElement, formatCount, formatDateTime, formatError, getFileName, setChildren } from "./dom.js";
import { formatRoute } from "./router.js";
import { formatRemainingTime, onStatus, pollStatus } from "./status_poller.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./status_poller.js").Status} Status */

/** @type {import("./main.js").View} */
export async function renderStatusView(_, { signal, show }) {
  await pollStatus();
  /** The panel is rendered again only when the result of `selectInputs` changes.
   * @param {string} name
   * @param {(status: Status) => unknown} selectInputs @param {(status: Status) => Child[]} render */
  const createPanel = (name, selectInputs, render) => {
    const element = createElement("section", { class: `panel ${name}` });
    let renderedKey = "";
    onStatus((status) => {
      const key = JSON.stringify([selectInputs(status)]);
      if (key !== renderedKey) setChildren(element, ...render(status));
      renderedKey = key;
    }, signal);
    return element;
  };
  const panels = createElement(
    "div",
    { class: "panels" },
    createPanel("progress", (status) => status, renderProgress),
    createElement(
      "div",
      {},
      createPanel("folders", (status) => status.folders, renderDirectories),
      createPanel("problems", (status) => status.problems, renderProblems),
    ),
    createPanel("plugins", (status) => status.plugins, renderPlugins),
    createPanel("report", (status) => status.report_at, renderReport),
  );
  show(
    "Status",
    createElement("header", { class: "heading" }, createElement("div", {}, createElement("h1", {}, "Status"))),
    panels,
  );
  return undefined;
}

/** @param {Status} status */
function renderProgress({ photos, pending, skipped, remainingSeconds, learned_at, learning_due, database }) {
  const remainingText =
    remainingSeconds === undefined ? "working out the time left" : formatRemainingTime(remainingSeconds);
  const trainingText = learned_at ? `Last learned on ${formatDateTime(learned_at)}.` : "Nothing has been learned yet.";
  /** @param {number} count @param {string} label */
  const renderStatistic = (count, label) =>
    createElement("div", {}, createElement("dd", {}, count.toLocaleString()), createElement("dt", {}, label));
  const isBusy = pending > 0 || learning_due;
  return [
    createElement(
      "div",
      {},
      createElement(
        "h2",
        {},
        createElement("span", { class: isBusy ? "dot busy" : "dot" }),
        pending > 0 ? "Indexing" : isBusy ? "Learning" : "Up to date",
      ),
      createElement("p", {}, pending > 0 ? `${formatCount(pending, "file")} to go, ${remainingText}.` : trainingText),
      pending > 0 && createBar(photos / (photos + pending)),
      createElement("p", {}, database),
    ),
    createElement(
      "dl",
      {},
      renderStatistic(photos, "photos"),
      renderStatistic(pending, "waiting"),
      renderStatistic(skipped, "other files"),
    ),
  ];
}

/** @param {Child} name @param {Child} detail @param {Child} [badge] */
const renderEntry = (name, detail, badge) =>
  createElement(
    "li",
    {},
    createElement("div", {}, createElement("strong", {}, name), createElement("small", {}, detail)),
    badge,
  );
/** @param {string} text @param {boolean} isHealthy */
const renderBadge = (text, isHealthy) => createElement("span", { class: isHealthy ? "badge" : "badge bad" }, text);

/** @param {Status} status */
function renderDirectories({ folders }) {
  const entries = folders.map(({ path, photos, online, polled }) => {
    const note = !online ? "Its photos and your answers are kept" : polled && `Rescanned: ${polled}`;
    const detail = [formatCount(photos, "photo"), path, note].filter(Boolean).join(" · ");
    return renderEntry(
      createElement("a", { href: formatRoute("photos", { folder: path }) }, getFileName(path)),
      detail,
      renderBadge(online ? "online" : "offline", online),
    );
  });
  const emptyMessage = createElement(
    "p",
    {},
    "None yet. ",
    createElement("code", {}, "photogloss index FOLDER"),
    " adds one.",
  );
  return [createElement("h2", {}, "Folders"), entries.length > 0 ? createElement("ul", {}, ...entries) : emptyMessage];
}

/** @param {Status} status */
function renderProblems({ problems }) {
  if (problems === 0)
    return [createElement("h2", {}, "Problems"), createElement("p", {}, "None. Every photo could be read.")];
  const list = createElement("ul", { tabindex: 0, "aria-label": "Problems" });
  api.listProblems().then(
    (entries) =>
      setChildren(
        list,
        ...entries.map((problem) => renderEntry(problem.path, problem.reason)),
        entries.length < problems && renderEntry("And more", "The `problems` view has them all."),
      ),
    (error) => setChildren(list, renderEntry("They could not be listed", formatError(error))),
  );
  return [
    createElement("h2", {}, "Problems", createElement("span", { class: "count" }, problems.toLocaleString())),
    list,
  ];
}

/** @param {Status} status */
function renderPlugins({ plugins }) {
  const entries = plugins.map(({ name, source, trouble }) =>
    renderEntry(name, trouble ?? source, renderBadge(trouble ? "not in use" : "in use", !trouble)),
  );
  return [createElement("h2", {}, "Plugins"), createElement("ul", {}, ...entries)];
}

/** @param {Status} status */
function renderReport({ report_at }) {
  const command = createElement("code", {}, "photogloss eval");
  return [
    createElement("h2", {}, "Evaluation"),
    report_at
      ? createElement("p", {}, `Measured on ${formatDateTime(report_at)}. `, command, " measures again.")
      : createElement(
          "p",
          {},
          "Once you have taught a concept or two, run ",
          command,
          ". It measures each method on answers that it was not shown, and its plots appear here.",
        ),
    report_at &&
      createElement("iframe", {
        src: `/api/report?secret=${api.getSecret()}`,
        sandbox: "",
        title: "Evaluation report",
      }),
  ];
}
