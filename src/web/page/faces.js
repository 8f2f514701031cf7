// A face's crop, and the faces of the photo in the viewer.

import * as api from "./api.js";
import { createElement, createIcon, setBox, setChildren } from "./dom.js";
import { submitPeopleChange } from "./label_queue.js";
import { formatRoute } from "./router.js";
import { createThumbnail } from "./thumbnails.js";

/** The side of a crop, relative to the face's longer side. */
const CROP_SCALE = 1.5;
/** A crop of a smaller share of the photo's width is cut from the large thumbnail. */
const MIN_SMALL_THUMBNAIL_SHARE = 0.35;

/** A square around the face, cut from the photo's thumbnail, so that no crop is stored. @param {api.Face} face */
export function createFaceCrop({ photo, x, y, width, height, aspect_ratio, video_offset_seconds }) {
  const cropWidth = Math.min(1, 1 / aspect_ratio, CROP_SCALE * Math.max(width, height / aspect_ratio));
  const cropHeight = cropWidth * aspect_ratio;
  /** @param {number} centre @param {number} side */
  const computeOffset = (centre, side) => -Math.max(0, Math.min(1 - side, centre - side / 2)) / side;
  const size = cropWidth < MIN_SMALL_THUMBNAIL_SHARE ? "large" : "small";
  const thumbnail = setBox(createThumbnail(photo, "", size, video_offset_seconds ?? undefined), {
    x: computeOffset(x + width / 2, cropWidth),
    y: computeOffset(y + height / 2, cropHeight),
    width: 1 / cropWidth,
    height: 1 / cropHeight,
  });
  return createElement("span", { class: "face" }, thumbnail);
}

/** @param {number} personId */
export const formatPersonRoute = (personId) => formatRoute("photos", { text: `person:${personId}`, sort: "newest" });

/** A text field that suggests the known names, and submits on Enter.
 * @param {string} value @param {string} placeholder @param {(name: string) => unknown} onSubmit */
export function renderNameField(value, placeholder, onSubmit) {
  const input = createElement("input", {
    value,
    placeholder,
    "aria-label": "Name",
    list: knownNames.id,
    required: true,
    maxlength: 200,
    autocomplete: "off",
    focus: loadKnownNames,
  });
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    onSubmit(input.value.trim());
  };
  return createElement("form", { class: "person-name", submit }, input);
}

const knownNames = createElement("datalist", { id: "person-names" });
document.body.append(knownNames);

const loadKnownNames = api.coalesceCalls(async () => {
  const people = await api.listPeople().catch(() => []);
  setChildren(knownNames, ...people.map(({ name }) => name && createElement("option", { value: name })));
});

/** @param {api.Face} face */
export const renderFaceBox = (face) =>
  setBox(
    createElement(
      "span",
      { class: face.name ? "face-box named" : "face-box" },
      face.name && createElement("span", {}, face.name),
    ),
    face,
  );

/** @param {api.Face} face */
export function renderFaceRow(face) {
  const { id, person_id, name, suggested_name } = face;
  const candidate = name ?? suggested_name;
  /** @param {"yes" | "no"} icon @param {string} label @param {api.PeopleChange} change */
  const renderButton = (icon, label, change) =>
    createElement(
      "button",
      { class: `round ${icon}`, "aria-label": label, title: label, click: () => submitPeopleChange(change) },
      createIcon(icon),
    );
  const crop = createFaceCrop(face);
  return createElement(
    "li",
    { class: "row" },
    person_id === null
      ? crop
      : createElement("a", { href: formatPersonRoute(person_id), "aria-label": "All their photos" }, crop),
    renderNameField(name ?? "", suggested_name ? `${suggested_name}?` : "Who is this?", (name) =>
      submitPeopleChange({ assign: [name, id] }),
    ),
    !name && suggested_name && renderButton("yes", `This is ${suggested_name}`, { assign: [suggested_name, id] }),
    candidate
      ? renderButton("no", `Not ${candidate}`, { reject: [candidate, id] })
      : person_id === null
        ? renderButton("no", "Ignore this stranger", { ignore: id })
        : renderButton("no", "Not the same person as the others", { split: id }),
  );
}
