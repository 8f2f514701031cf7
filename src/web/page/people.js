// The People view: a card for each person and each unnamed group.

import * as api from "./api.js";
import { createElement, createNotice, formatCount, setChildren } from "./dom.js";
import { renderFaceQuestions } from "./face_questions.js";
import { createFaceCrop, formatPersonRoute, renderNameField } from "./faces.js";
import { onLabelsSettled, submitPeopleChange } from "./label_queue.js";
import { formatRoute } from "./router.js";

/** How many cards a section shows at first, and adds with each press of its button. */
const CARDS_PER_PAGE = 48;

/** @type {[string, (person: api.Person) => boolean][]} */
const SECTIONS = [
  ["Named", ({ name, is_hidden }) => !is_hidden && name !== null],
  ["Not named yet", ({ name, is_hidden }) => !is_hidden && name === null],
  ["Hidden", ({ is_hidden }) => is_hidden],
];

/** Giving a group the name of another person merges the two.
 * @param {api.Person} person @param {string} name @param {api.Person[]} people */
function renamePerson(person, name, people) {
  const namesake = people.find((other) => other.id !== person.id && other.name?.toLowerCase() === name.toLowerCase());
  if (!namesake) submitPeopleChange({ rename: [`#${person.id}`, name] });
  else if (confirm(`${namesake.name} has ${formatCount(namesake.photo_count, "photo")}. Is this the same person?`))
    submitPeopleChange({ merge: [`#${person.id}`, `#${namesake.id}`] });
}

/** @param {api.Person} person @param {api.Person[]} people */
function renderCard(person, people) {
  const { id, name, photo_count, is_hidden, has_unlike_faces, cover } = person;
  const toggleHidden = () => submitPeopleChange({ hide: [`#${id}`, !is_hidden] });
  const nameField = renderNameField(name ?? "", "Add a name", (name) => renamePerson(person, name, people));
  nameField.firstElementChild?.setAttribute("data-key", `person ${id}`);
  return createElement(
    "div",
    { class: "person", role: "group", "aria-label": name ?? `Group ${id}` },
    createElement(
      "a",
      { href: formatPersonRoute(id), "aria-label": "All their photos" },
      cover && createFaceCrop(cover),
    ),
    nameField,
    createElement(
      "small",
      {},
      formatCount(photo_count, "photo"),
      createElement("button", { class: "link", click: toggleHidden }, is_hidden ? "Show" : "Hide"),
    ),
    has_unlike_faces && createElement("small", { class: "warning" }, "Has faces that look different"),
  );
}

/** @type {import("./main.js").View} */
export async function renderPeopleView(query, context) {
  if (query.show === "questions") return renderFaceQuestions(query, context);
  const [header, sections] = [createElement("header", { class: "heading" }), createElement("div")];
  // Hidden people are shown only on request.
  const cardCounts = [CARDS_PER_PAGE, CARDS_PER_PAGE, 0];
  const render = async () => {
    const [people, questions] = await Promise.all([api.listPeople(), api.listFaceQuestions()]);
    const renderSection = (/** @type {(typeof SECTIONS)[0]} */ [title, isMember], /** @type {number} */ index) => {
      const members = people.filter(isMember);
      const cards = members.slice(0, cardCounts[index]).map((person) => renderCard(person, people));
      const showMore = () => {
        cardCounts[index] += CARDS_PER_PAGE;
        reload();
      };
      return (
        members.length > 0 &&
        createElement(
          "section",
          { "aria-label": title },
          createElement("h2", {}, title),
          createElement("div", { class: "cards people" }, ...cards),
          members.length > cards.length &&
            createElement(
              "button",
              { class: "more", click: showMore },
              `Show ${(members.length - cards.length).toLocaleString()} more`,
            ),
        )
      );
    };
    setChildren(
      header,
      createElement("div", {}, createElement("h1", {}, "People")),
      questions.length > 0 &&
        createElement(
          "a",
          { class: "button", href: formatRoute("people", { show: "questions" }) },
          `Check ${formatCount(questions.length, "face")}`,
        ),
    );
    setChildren(
      sections,
      ...SECTIONS.map(renderSection),
      people.length === 0 &&
        createNotice(
          "people",
          "Nobody yet",
          "A face that is in two photos appears here, once the library is annotated.",
        ),
    );
  };
  // The status poller reports a daemon that does not answer.
  const reload = api.coalesceCalls(() => render().catch(() => {}));
  await render();
  onLabelsSettled(reload, context.signal);
  context.show("People", header, sections);
  return undefined;
}
