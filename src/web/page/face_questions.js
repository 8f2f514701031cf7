// The queue of doubtful faces: "Is this Tom?", one at a time.

import * as api from "./api.js";
import { createElement, createIcon, createKeyHandler, createKeyHint, createNotice, setChildren } from "./dom.js";
import { createFaceCrop, renderFaceBox } from "./faces.js";
import { submitPeopleChange } from "./label_queue.js";
import { createThumbnail } from "./thumbnails.js";

/** An answer within this time of a new question was meant for the previous one. */
const MIN_DISPLAY_MS = 250;

/** @type {import("./main.js").View} */
export async function renderFaceQuestions(_, { signal, show }) {
  const section = createElement("section", { class: "face-question" });
  const skippedIds = new Set();
  let questions = await api.listFaceQuestions();
  /** Undefined while an answer is being stored. @type {{face: api.Face, shownAt: number} | undefined} */
  let current;

  /** @param {(name: string, id: number) => api.PeopleChange | null} createChange Returns null to skip the face. */
  const answerQuestion = async (createChange) => {
    if (!current || performance.now() - current.shownAt < MIN_DISPLAY_MS) return;
    const { id, suggested_name } = current.face;
    const change = createChange(suggested_name ?? "", id);
    current = undefined;
    // An answer can settle other questions, so they are fetched again.
    if (!change || (await submitPeopleChange(change))) skippedIds.add(id);
    questions = await api.listFaceQuestions().catch(() => questions);
    render();
  };
  const actions = {
    y: () => answerQuestion((name, id) => ({ assign: [name, id] })),
    n: () => answerQuestion((name, id) => ({ reject: [name, id] })),
    s: () => answerQuestion(() => null),
  };
  const render = () => {
    const face = questions.find(({ id }) => !skippedIds.has(id));
    if (!face) return setChildren(section, createNotice("yes", "No more questions", "Doubtful faces appear here."));
    current = { face, shownAt: performance.now() };
    const figure = createElement("figure", {}, createThumbnail(face.photo, "", "large"), renderFaceBox(face));
    figure.style.setProperty("--ratio", String(face.aspect_ratio));
    setChildren(
      section,
      createElement("h1", {}, `Is this ${face.suggested_name}?`),
      createElement("div", {}, createFaceCrop(face), figure),
      createElement(
        "footer",
        { class: "actions" },
        createElement("button", { class: "yes", click: actions.y }, createIcon("yes"), "Yes", createKeyHint("Y")),
        createElement("button", { class: "no", click: actions.n }, createIcon("no"), "No", createKeyHint("N")),
        createElement("button", { class: "quiet", click: actions.s }, "Skip", createKeyHint("S")),
      ),
    );
  };
  render();
  addEventListener("keydown", createKeyHandler(actions), { signal });
  show("People", section);
  return undefined;
}
