// The JSON API, without a browser.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, before, test } from "node:test";
import { Library, PHOTOS_PER_COLOUR, waitUntil } from "./library.js";

const library = new Library().addPhotos(20);
before(() => library.startDaemon());
after(() => library.remove());

test("an invalid request gets a specific error message", async () => {
  const photo = library.getPhotoId("whale0.bmp");
  /** @type {[string, unknown, RegExp][]} */
  const invalidRequests = [
    ["search?from=2020-13", undefined, /invalid date “2020-13”/],
    ["search?limit=0", undefined, /`limit` is 0; it must be from 1/],
    ["search?txet=whale", undefined, /unknown field `txet`/],
    ["search?text=whale&like=1", undefined, /at most one/],
    ["search?concept=nothing+such", undefined, /no concept/],
    ["labels", [{ concept: "x", photo }], /missing field `present`/],
    ["labels", [{ concept: "x", photo, present: true, blocks: [16] }], /0 to 15/],
    [
      "labels",
      [
        { concept: "x", photo, present: true },
        { concept: " ", photo, present: true },
      ],
      /needs a name/,
    ],
  ];
  for (const [url, body, expectedMessage] of invalidRequests) {
    const response = await library.sendRequest(`/api/${url}`, body);
    assert([400, 404].includes(response.status), url);
    assert.match((await response.json()).error, expectedMessage);
  }
  assert.deepEqual(library.queryRows("SELECT path FROM labels WHERE concept = 'x'"), []);
});

test("search results equal those of the command line", async () => {
  const whale = path.join(library.photoDirectory, "whale/whale3.bmp");
  /** @type {[string, string[]][]} */
  const pairs = [
    ["text=tomato", ["tomato"]],
    ["text=tomato&threshold=false", ["tomato", "--no-threshold"]],
    ["text=tomato+OR+whale&sort=oldest", ["tomato OR whale", "--sort", "oldest"]],
    [`like=${library.getPhotoId("whale3.bmp")}`, ["--like", whale]],
    ["concept=crocodile", ["--concept", "crocodile"]],
    ["text=tomato&from=2021&to=2022-01-12", ["tomato", "--from", "2021", "--to", "2022-01-12"]],
  ];
  for (const [query, cliArguments] of pairs) {
    assert.deepEqual(
      (await library.requestJson(`/api/search?${query}&limit=20`)).hits,
      library.runJsonCommand("search", ...cliArguments),
      query,
    );
  }
  assert.equal((await library.requestJson("/api/search?from=2021&to=2022-01-12")).total, PHOTOS_PER_COLOUR + 3);
  assert.deepEqual(
    (await library.requestJson("/api/search?offset=5&limit=3")).hits,
    (await library.requestJson("/api/search")).hits.slice(5, 8),
  );
});

test("a cached search reflects added and removed photos", async () => {
  const searchFileNames = async () =>
    (await library.requestJson("/api/search?text=whale&limit=100")).hits.map((/** @type {any} */ hit) =>
      path.basename(hit.path),
    );
  assert(!(await searchFileNames()).includes("added.bmp"));
  const addedPath = path.join(library.photoDirectory, "added.bmp");
  fs.writeFileSync(addedPath, fs.readFileSync(path.join(library.photoDirectory, "whale/whale0.bmp")).fill(100, 54, 60));
  await waitUntil(async () => assert((await searchFileNames()).slice(0, PHOTOS_PER_COLOUR + 1).includes("added.bmp")));
  fs.rmSync(addedPath);
  await waitUntil(async () => assert(!(await searchFileNames()).includes("added.bmp")));
});

test("undo restores photo labels and block labels", async () => {
  const target = { concept: "Spot", photo: library.getPhotoId("plain0.bmp") };
  const queryLabels = () =>
    library.queryRows("SELECT present, block FROM labels WHERE concept = 'Spot' ORDER BY block");
  await library.requestJson("/api/labels", [
    { ...target, present: true },
    { ...target, present: true, blocks: [1, 2] },
    { ...target, present: false, blocks: [9] },
  ]);
  const originalLabels = queryLabels();
  assert.deepEqual(originalLabels, ["1|null", "1|1", "1|2", "0|9"]);
  for (const change of [
    { present: false },
    { present: null },
    { present: false, blocks: [2, 3] },
    { present: null, blocks: [1] },
  ]) {
    const { undo } = await library.requestJson("/api/labels", [{ ...target, ...change }]);
    assert.notDeepEqual(queryLabels(), originalLabels);
    await library.requestJson("/api/labels", undo);
    assert.deepEqual(queryLabels(), originalLabels);
  }
});

test("show=new equals show=best without the labelled photos", async () => {
  const searchIds = async (/** @type {string} */ query) =>
    (await library.requestJson(`/api/search?concept=tomato&${query}`)).hits.map(
      (/** @type {{id: number}} */ hit) => hit.id,
    );
  const labelledIds = await searchIds("show=best&limit=3");
  await library.requestJson(
    "/api/labels",
    labelledIds.map((/** @type {number} */ photo) => ({ concept: "tomato", photo, present: true })),
  );
  await waitUntil(async () => {
    const unlabelledIds = (await searchIds("show=best&limit=20")).filter(
      (/** @type {number} */ id) => !labelledIds.includes(id),
    );
    assert.deepEqual(await searchIds("show=new&offset=1&limit=4"), unlabelledIds.slice(1, 5));
  });
});

test("a photo's and a concept's annotations equal the SQL view's", async () => {
  await library.requestJson("/api/labels", [
    { concept: "whale", photo: library.getPhotoId("whale1.bmp"), present: false },
    { concept: "whale", photo: library.getPhotoId("plain1.bmp"), present: true },
  ]);
  const getSortedPaths = (/** @type {{path: string}[]} */ rows) => rows.map((row) => row.path).sort();
  await waitUntil(async () => {
    const { hits } = await library.requestJson("/api/search?concept=whale&show=annotated");
    assert.deepEqual(
      getSortedPaths(hits),
      getSortedPaths(library.runJsonCommand("sql", "SELECT path FROM annotations WHERE concept = 'whale'")),
    );
    assert.equal((await library.requestJson("/api/reach?concept=whale")).annotated, hits.length);
    for (const id of ["whale1.bmp", "whale2.bmp", "plain1.bmp", "<img%.bmp"].map(library.getPhotoId)) {
      const { annotations } = await library.requestJson(`/api/photos/${id}`);
      assert.deepEqual(
        annotations.map((/** @type {any} */ { concept, source }) => ({ concept, source })),
        library.runJsonCommand(
          "sql",
          `SELECT concept, source FROM annotations WHERE photo_id = ${id} ORDER BY confidence DESC, 1`,
        ),
      );
    }
  });
});

test("searches complete while a text search is blocked in the plugin", { timeout: 120000 }, async (context) => {
  const singleCoreLibrary = new Library().addPhotos(0);
  context.after(() => singleCoreLibrary.remove());
  singleCoreLibrary.writeConfig({ threads: 1 });
  await singleCoreLibrary.startDaemon();
  const search = (/** @type {string} */ query) => singleCoreLibrary.requestJson(`/api/search?${query}&limit=1`);
  const fifoPath = path.join(singleCoreLibrary.directory, "fifo");
  execFileSync("mkfifo", [fifoPath]);

  let isBlocked = true;
  const blockedSearch = search(`threshold=false&text=${encodeURIComponent(`block:${fifoPath}`)}`).finally(
    () => (isBlocked = false),
  );
  // A non-blocking open for writing fails until the plugin has opened the FIFO for reading.
  const fifo = await waitUntil(() => fs.openSync(fifoPath, fs.constants.O_WRONLY | fs.constants.O_NONBLOCK));
  try {
    const queries = ["from=2021&to=2021", `like=${singleCoreLibrary.getPhotoId("whale0.bmp")}`, "text=tomato"];
    const results = await Promise.all(queries.map(search));
    const topDirectories = results.map(({ hits }) => path.basename(path.dirname(hits[0].path)));
    assert.deepEqual(topDirectories, ["crocodile", "whale", "tomato"]);
    assert(isBlocked);
  } finally {
    fs.closeSync(fifo);
  }
  assert.equal((await blockedSearch).hits.length, 1);
});
