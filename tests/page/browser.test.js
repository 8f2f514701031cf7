// End-to-end tests in headless Chromium. CHROMIUM is the path of a browser that is not on the PATH.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { after, before, test } from "node:test";
import { chromium } from "playwright-core";
import { GREY_PHOTO_COUNT, Library, PHOTOS_PER_COLOUR, XSS_FILE_NAME, XSS_MARKUP, waitUntil } from "./library.js";

/** @typedef {import("playwright-core").Page} Page */

const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-quic", "--disable-gpu"] });
const library = new Library().addPhotos();
const family = new Library().addPortraits().addVideos();
before(() => Promise.all([library.startDaemon(), family.startDaemon()]));
after(() => Promise.all([browser.close(), library.remove(), family.remove()]));

/** A test that also fails on a script error, a Content Security Policy violation, or a cross-origin request.
 * @param {string} name @param {(page: Page) => Promise<void>} runTest */
function testInBrowser(name, runTest, { getUrl = () => library.link, viewport = { width: 1280, height: 800 } } = {}) {
  test(name, async (context) => {
    const page = await browser.newPage({ viewport, locale: "en-GB" });
    context.after(() => page.close());
    /** @type {string[]} */
    const errors = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on(
      "console",
      (message) => /Content Security Policy|Trusted/.test(message.text()) && errors.push(message.text()),
    );
    page.on("request", (request) => new URL(request.url()).origin === getUrl().origin || errors.push(request.url()));
    await page.goto(getUrl().href);
    await runTest(page);
    assert.deepEqual(errors, []);
  });
}

/** @param {Page} page */
const getTiles = (page) => page.getByRole("listbox").getByRole("option");
/** @param {Page} page */
const getTileNames = (page) => getTiles(page).evaluateAll((tiles) => tiles.map((tile) => tile.ariaLabel ?? ""));
/** @param {Page} page @param {string} word */
const waitForTopResults = (page, word) =>
  waitUntil(async () =>
    assert.equal(
      (await getTileNames(page)).slice(0, PHOTOS_PER_COLOUR).filter((item) => item.startsWith(word)).length,
      PHOTOS_PER_COLOUR,
    ),
  );
/** @param {Page} page @param {string[]} keys */
async function pressKeys(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}
/** @param {Page} page @param {string} text */
async function searchFor(page, text) {
  await page.getByRole("searchbox", { name: "Search your photos" }).fill(text);
  await pressKeys(page, "Enter");
  await page.getByRole("heading", { name: text }).waitFor();
}
/** @param {Page} page @param {string} name */
const waitForHeading = (page, name) => page.getByRole("heading", { name }).waitFor();
/** @param {string} sql @param {string[]} expected */
const waitForRows = (sql, expected) => waitUntil(() => assert.deepEqual(library.queryRows(sql), expected));

testInBrowser("searches by text and by similarity, and Back restores each search", async (page) => {
  await searchFor(page, "a whale");
  await waitForTopResults(page, "whale");
  assert.equal(new URL(page.url()).hash, "#/photos?text=a+whale");
  await waitUntil(async () =>
    assert.equal(
      await page
        .locator(".tile img")
        .first()
        .evaluate((image) => /** @type {any} */ (image).naturalWidth),
      64,
    ),
  );
  await searchFor(page, "tomato");
  await pressKeys(page, "Enter");
  await page.getByRole("link", { name: "Similar photos" }).click();
  await waitForHeading(page, "Similar photos");
  await waitForTopResults(page, "tomato");
  await page.goBack();
  await page.getByRole("button", { name: "No to tomato" }).waitFor();
  await page.goBack();
  await page.goBack();
  await waitForTopResults(page, "whale");
  await page.reload();
  await waitForTopResults(page, "whale");
});

testInBrowser("says how a query was read, saves it, and offers the nearest photos if nothing matches", async (page) => {
  await searchFor(page, "whale 24 January 2022");
  await page.getByText("1 photo · read as description “whale” AND date 2022-01-24").waitFor();
  await page.getByRole("button", { name: "Save search" }).click();
  await page.getByLabel("Name of the search").fill("<b>Moby");
  await pressKeys(page, "Enter");
  await page.getByText("Saved as “<b>Moby”").waitFor();
  await page.getByRole("link", { name: "Photos", exact: true }).click();
  await page.getByRole("link", { name: "<b>Moby" }).click();
  await page.getByRole("option", { name: "whale14.bmp" }).click();
  await page.getByText(/Matched by .*date 2022-01-24/).waitFor();
  await pressKeys(page, "Escape");
  await library.requestJson("/api/searches", { remove: "<b>Moby" });

  await searchFor(page, "banana");
  await page.getByRole("link", { name: "Show the nearest photos" }).click();
  await page.getByText("The closest first").waitFor();
  await getTiles(page).first().waitFor();
});

testInBrowser("filters by folder and date, and browses by concept", async (page) => {
  await page.getByLabel("Folder").focus();
  await page.getByLabel("Folder").selectOption({ label: "photos / whale" });
  await page.getByText(`${PHOTOS_PER_COLOUR} photos`, { exact: true }).waitFor();
  await page.getByLabel("From").fill("2022-01-24");
  await pressKeys(page, "Enter");
  await waitUntil(async () => assert.deepEqual(await getTileNames(page), ["whale15.bmp", "whale14.bmp"]));
  await page.getByRole("link", { name: "Concepts" }).click();
  await page.getByRole("link", { name: /^crocodile/ }).click();
  await waitForHeading(page, "crocodile");
  await waitForTopResults(page, "crocodile");
});

testInBrowser("scrolls to the oldest photo, with few tiles in the DOM", async (page) => {
  await page.getByText(`${GREY_PHOTO_COUNT + 4 * PHOTOS_PER_COLOUR + 1} photos`).waitFor();
  await pressKeys(page, "End");
  await page.getByRole("option", { name: XSS_FILE_NAME }).waitFor();
  assert((await getTiles(page).count()) < 100);
});

testInBrowser("scrolls through a million photos, and keeps DOM order equal to display order", async (page) => {
  const total = 1_000_000;
  await page.route("**/api/search?*", (route) => {
    const { offset = 0, limit } = Object.fromEntries(new URL(route.request().url()).searchParams);
    const createHit = (/** @type {number} */ index) => ({ id: index + 1, path: `/${index}.jpg`, taken_at: null });
    const hits = Array.from({ length: Number(limit) }, (_, index) => createHit(Number(offset) + index));
    return route.fulfill({ json: { total, hits } });
  });
  await page.reload();
  await page.getByText("1,000,000 photos").waitFor();
  const waitUntilInViewport = (/** @type {string} */ selector) =>
    waitUntil(async () => {
      const box = await page.locator(selector).boundingBox();
      assert(box && box.y >= 0 && box.y + box.height <= 800, JSON.stringify(box));
    });
  await pressKeys(page, "End");
  await waitUntilInViewport(`.cursor[aria-label="${total - 1}.jpg"]`);
  await pressKeys(page, "Home");
  await waitUntilInViewport('.cursor[aria-label="0.jpg"]');
  await page.evaluate(() => scrollTo(0, document.documentElement.scrollHeight));
  await waitUntilInViewport(`[aria-label="${total - 1}.jpg"]`);

  await page.getByRole("listbox").evaluate((grid) => {
    const { top, height } = grid.getBoundingClientRect();
    scrollBy(0, top + height / 2 - 100);
  });
  await waitUntilInViewport(`[aria-label="${total / 2}.jpg"]`);
  await page.getByRole("option", { name: `${total / 2}.jpg` }).click();
  await page.getByRole("dialog").waitFor();
  await pressKeys(page, "Escape");
  await page.getByRole("dialog").waitFor({ state: "hidden" });
  await page.getByRole("listbox").focus();
  for (const key of [...Array(5).fill("ArrowUp"), "PageDown", "PageDown", "PageUp", "PageUp"]) {
    await pressKeys(page, key);
    await waitUntilInViewport(".cursor");
  }
  await pressKeys(page, ...Array(5).fill("ArrowDown"));
  await waitUntilInViewport(`.cursor[aria-label="${total / 2}.jpg"]`);
  const positions = await getTiles(page).evaluateAll((tiles) => tiles.map((tile) => Number(tile.ariaPosInSet)));
  assert.deepEqual(
    positions,
    positions.toSorted((left, right) => left - right),
  );
});

testInBrowser("fetches directories lazily, and retries a failed undo", async (page) => {
  let requestCount = 0;
  page.on("request", (request) => (requestCount += Number(request.url().endsWith("/api/folders"))));
  const labelQuery = "SELECT present FROM labels WHERE concept = 'crocodile'";
  await searchFor(page, "crocodile");
  await page.getByRole("option", { name: "crocodile3.bmp" }).click();
  await page.getByRole("button", { name: "No to crocodile" }).click();
  await waitForRows(labelQuery, ["0"]);
  assert.equal(requestCount, 0);

  await page.route("**/api/labels", (route) => route.abort(), { times: 1 });
  await pressKeys(page, "u");
  await page.getByText("Not saved").waitFor();
  await pressKeys(page, "u");
  await waitForRows(labelQuery, []);
});

testInBrowser("folds ancestors, sets propagation, and undoes a merge and a removal", async (page) => {
  await page.goto(new URL(`#/photos?photo=${library.getPhotoId("crocodile2.bmp")}`, library.link).href);
  await page.getByRole("button", { name: "Yes to crocodile" }).waitFor();
  assert.equal(await page.getByRole("button", { name: "Yes to animal" }).count(), 0);
  await page.getByRole("group", { name: "Ancestors" }).getByRole("button", { name: "animal" }).click();
  await page.getByRole("button", { name: "Yes to animal" }).waitFor();

  const conceptQuery = "SELECT propagation FROM concepts WHERE name = 'zebra'";
  await page.goto(new URL("#/teach?concept=zebra&tab=pick", library.link).href);
  await page.getByRole("button", { name: "Edit" }).click();
  await page.getByLabel("Annotate other photos").selectOption("off");
  await waitForRows(conceptQuery, ["off"]);
  await page.getByRole("textbox", { name: "Name" }).fill("horse");
  await page.getByRole("button", { name: "Rename" }).click();
  await waitForRows(conceptQuery, []);
  await page.getByRole("status").getByRole("button", { name: "Undo" }).click();
  await page.getByRole("heading", { name: "zebra", exact: true }).waitFor();
  await page.getByRole("button", { name: "Edit" }).click();
  await page.getByRole("button", { name: "Remove" }).click();
  await waitForRows(conceptQuery, []);
  await page.getByRole("button", { name: "Undo zebra" }).click();
  await waitForRows(conceptQuery, ["off"]);
});

testInBrowser("teaches a concept from the keyboard, with undo", async (page) => {
  const labelCountQuery = "SELECT present, count(*) FROM labels WHERE concept = 'Gem' GROUP BY 1";
  await page.getByRole("link", { name: "Teach" }).click();
  await page.getByRole("textbox", { name: "Name" }).fill("Gem");
  await pressKeys(page, "Enter");
  await page.getByRole("searchbox", { name: "Look for examples" }).fill("amethyst");
  await pressKeys(page, "Enter");
  await waitForTopResults(page, "amethyst");
  await pressKeys(page, "Space", "Shift+ArrowRight", "Shift+ArrowRight", "y");
  await waitForRows(labelCountQuery, ["1|3"]);
  const getPreviewNames = () =>
    page.locator(".preview img").evaluateAll((images) => images.map((item) => item.getAttribute("alt")));
  await waitUntil(async () =>
    assert.equal((await getPreviewNames()).filter((name) => name?.startsWith("amethyst")).length, 8),
  );

  await pressKeys(page, "c");
  await waitForHeading(page, "Which of these show");
  await waitUntil(async () => assert.equal((await getTileNames(page)).length, 12));
  const questionNames = await getTileNames(page);
  await pressKeys(page, "r");
  await waitForRows(labelCountQuery, ["0|12", "1|3"]);
  await waitUntil(async () =>
    assert((await getTileNames(page)).every((name) => !questionNames.includes(name.split(" ")[0]))),
  );
  await pressKeys(page, "u");
  await waitForRows(labelCountQuery, ["1|3"]);
  await waitUntil(async () => assert.deepEqual(await getTileNames(page), questionNames));

  await pressKeys(page, ...questionNames.map((name) => (name.startsWith("amethyst") ? "y" : "n")));
  await waitForRows("SELECT count(*) FROM labels WHERE concept = 'Gem' AND present = (path LIKE '%amethyst%')", ["15"]);
  await waitUntil(() => assert(!library.runJsonCommand("status")[0].learning_due));
  const ranked = library.runJsonCommand("search", "--concept", "Gem", "--limit", `${PHOTOS_PER_COLOUR}`);
  assert.equal(ranked.filter((hit) => hit.path.includes("amethyst")).length, PHOTOS_PER_COLOUR);
});

testInBrowser("shows the experts, rejects an annotation, and undoes that", async (page) => {
  const annotationQuery = "SELECT count(*) FROM annotations WHERE concept = 'tomato' AND path LIKE '%/tomato5.bmp'";
  await searchFor(page, "tomato");
  await page.getByRole("option", { name: "tomato5.bmp" }).click();
  await page.getByRole("button", { name: /^tomato\s*\d+%/ }).click();
  await page.getByRole("rowheader", { name: "toy:text" }).waitFor();
  await page.getByRole("button", { name: "No to tomato" }).click();
  await page.getByRole("button", { name: "No to tomato", pressed: true }).waitFor();
  await waitForRows(annotationQuery, ["0"]);
  await page.getByRole("button", { name: "Undo" }).click();
  await waitForRows("SELECT path FROM labels WHERE concept = 'tomato'", []);
  await waitForRows(annotationQuery, ["1"]);
});

testInBrowser("marks blocks by mouse and by keyboard", async (page) => {
  const blockQuery = "SELECT path, block FROM labels WHERE concept = 'Fin' AND block >= 0 ORDER BY block";
  await searchFor(page, "whale");
  await page.getByRole("option", { name: "whale2.bmp" }).click();
  await page.getByLabel("Add a concept").fill("Fin");
  await pressKeys(page, "Enter");
  await page.getByRole("button", { name: /^Fin/ }).click();
  await page.getByRole("button", { name: "Mark blocks" }).click();
  await page.getByRole("button", { name: "Row 2, column 2" }).click();
  await pressKeys(page, "ArrowRight", "ArrowDown", "Space");
  await waitForRows(blockQuery, ["whale2.bmp|5", "whale2.bmp|10"]);
  await page.getByRole("button", { name: "Row 2, column 2", pressed: true }).click();
  await waitForRows(blockQuery, ["whale2.bmp|10"]);
  await page.getByRole("button", { name: "Row 2, column 2", pressed: false }).waitFor();
  await pressKeys(page, "Escape", "Escape");
  await page.getByRole("dialog").waitFor({ state: "hidden" });
});

testInBrowser("markup in names, keywords and captions is rendered as text", async (page) => {
  const countInjectedElements = () => page.locator("body :is(script, b, i, img[src=x])").count();
  await page.getByLabel("Folder").focus();
  await page.getByLabel("Folder").selectOption({ label: "photos / <i>odd" });
  await page.getByRole("option", { name: XSS_FILE_NAME }).click();
  await waitForHeading(page, XSS_FILE_NAME);
  assert.equal(await page.locator(".caption").textContent(), XSS_MARKUP);
  await page.getByRole("button", { name: `${XSS_MARKUP} keyword` }).click();
  assert.equal(await countInjectedElements(), 0);
  await page.getByRole("dialog").getByRole("link", { name: "Teach" }).click();
  await waitForHeading(page, `Which of these show “${XSS_MARKUP}”`);
  for (const [view, text] of [
    ["Concepts", XSS_MARKUP],
    ["Status", "<b>broken.jpg"],
  ]) {
    await page.getByRole("link", { name: view, exact: true }).click();
    await waitForHeading(page, view);
    await page.getByText(text).first().waitFor();
    assert.equal(await countInjectedElements(), 0);
  }
});

testInBrowser("the report is rendered with its styles and without its scripts", async (page) => {
  await page.getByRole("link", { name: "Status" }).click();
  await page.getByText("its plots appear here").waitFor();
  const report = "<style>h1 { width: 77px }</style><h1>Plots</h1><script>document.body.remove()</script>";
  fs.writeFileSync(`${library.databasePath}.report.html`, report);
  await page.reload();
  assert.equal((await page.frameLocator("iframe").getByText("Plots").boundingBox())?.width, 77);
});

testInBrowser(
  "without the secret, shows instructions and no photos",
  async (page) => {
    await waitForHeading(page, "This page is private");
    assert.equal(await getTiles(page).count(), 0);
    await page.goto(library.link.href);
    await getTiles(page).first().waitFor();
    assert(!page.url().includes(library.secret));
  },
  { getUrl: () => new URL("/", library.link) },
);

testInBrowser(
  "no view overflows a 360-pixel viewport",
  async (page) => {
    for (const view of [
      "photos?text=whale",
      "people",
      "concepts",
      "teach",
      "teach?concept=whale&tab=questions",
      "status",
    ]) {
      await page.goto(new URL(`#/${view}`, library.link).href);
      await page.reload();
      await page.getByRole("heading", { level: 1 }).waitFor();
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, view);
    }
  },
  { viewport: { width: 360, height: 740 } },
);

testInBrowser(
  "names a group, confirms a doubtful face, and corrects one in the viewer",
  async (page) => {
    /** @param {string[]} expected */
    const waitForTom = (expected) =>
      waitUntil(() =>
        assert.deepEqual(family.queryRows("SELECT path FROM annotations WHERE concept = 'Tom' ORDER BY 1"), expected),
      );
    const [id] = family.queryRows("SELECT person_id FROM faces WHERE path LIKE '%/tom0.bmp'");
    await page.getByRole("link", { name: "People" }).click();
    await page
      .getByRole("group", { name: `Group ${id}` })
      .getByRole("combobox")
      .fill("Tom");
    await pressKeys(page, "Enter");
    await waitForTom(["tom0.bmp", "tom1.bmp", "tom2.bmp"]);

    await page.getByRole("link", { name: "Check 1 face" }).click();
    await waitForHeading(page, "Is this Tom?");
    await waitUntil(async () => {
      await pressKeys(page, "y");
      assert(await page.getByRole("heading", { name: "No more questions" }).isVisible());
    });
    await page.goto(new URL(`#/photos?photo=${family.getPhotoId("tom1.bmp")}`, family.link).href);
    await page.locator(".face-box", { hasText: "Tom" }).waitFor();
    await page.getByRole("region", { name: "People" }).getByRole("button", { name: "Not Tom" }).click();
    await waitForTom(["doubtful.bmp", "tom0.bmp", "tom2.bmp"]);
    await page.locator(".face-box.named").waitFor({ state: "detached" });
  },
  { getUrl: () => family.link },
);

testInBrowser(
  "highlights the matching line of a photo's text, and copies all lines",
  async (page) => {
    await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await searchFor(page, "text:apotheke");
    await getTiles(page).click();
    await page.getByRole("button", { name: "Copy" }).click();
    await page.getByText("Copied").waitFor();
    assert.deepEqual(await page.locator("mark").allTextContents(), ["Apothcke am Markt"]);
    assert.equal(await page.locator(".text-hits span").count(), 1);
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), `${XSS_MARKUP}\nApothcke am Markt`);
  },
  { getUrl: () => family.link },
);

testInBrowser(
  "plays a video from the matching moment, under a link that opens nothing else",
  async (page) => {
    await searchFor(page, "whale type:webm");
    assert.equal(await getTiles(page).locator(".duration").textContent(), "0:20");
    await getTiles(page).click();
    const video = page.locator("video");
    const readState = () =>
      video.evaluate((/** @type {HTMLVideoElement} */ { currentTime, videoWidth, src }) => ({
        currentTime,
        videoWidth,
        src,
      }));
    await waitUntil(async () => assert.equal((await readState()).videoWidth, 64));
    const { currentTime, src } = await readState();
    assert(currentTime >= 10, `${currentTime}`);

    const response = await fetch(src, { headers: { Range: "bytes=10-19" } });
    const expected = fs.readFileSync(`${family.photoDirectory}/clip.webm`).subarray(10, 20);
    assert.deepEqual([response.status, Buffer.from(await response.arrayBuffer())], [206, expected]);
    for (const url of [src.replace("/video?", "/jpeg?"), src.replace(/photos\/\d+/, "photos/0"), src.split("?")[0]]) {
      assert.equal((await fetch(url)).status, 401, url);
    }
    assert.equal((await family.sendRequest(`/api/photos/${family.getPhotoId("tom0.bmp")}/video`)).status, 404);
  },
  { getUrl: () => family.link },
);

testInBrowser(
  "shows the frames and a download for a video that the browser cannot decode",
  async (page) => {
    await searchFor(page, "whale type:avi");
    await getTiles(page).click();
    await page.getByText("This browser cannot play the video").waitFor();
    await page.locator(".player img").waitFor();
    assert.equal(await page.getByRole("button", { name: /^Go to/ }).count(), 2);
    const download = page.waitForEvent("download");
    await page.getByRole("link", { name: "Download" }).click();
    assert.deepEqual(
      fs.readFileSync(await (await download).path()),
      fs.readFileSync(`${family.photoDirectory}/old.avi`),
    );
  },
  { getUrl: () => family.link },
);
