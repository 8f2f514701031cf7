// Test fixture: a library of synthetic photos and its daemon. The toy plugin replaces the neural network.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const PROJECT_DIRECTORY = path.resolve(import.meta.dirname, "../..");
const EXECUTABLE = path.resolve(process.env.PHOTOGLOSS ?? path.join(PROJECT_DIRECTORY, "target/release/photogloss"));
const DISABLED_PLUGINS = [
  "siglip",
  "faces",
  "ocr",
  "aesthetics",
  "capture",
  "mpeg7",
  "palette",
  "shape",
  "sift",
  "text",
];

/** The toy plugin maps these words to these colours. The last is not in the vocabulary. */
const COLOURS = { tomato: [220, 40, 40], crocodile: [40, 180, 40], whale: [40, 60, 220], amethyst: [150, 40, 190] };
export const PHOTOS_PER_COLOUR = 16;
export const GREY_PHOTO_COUNT = 540;
export const XSS_FILE_NAME = `<img src=x onerror="document.title='run'">&amp;'#?.bmp`;
export const XSS_MARKUP = "<script>document.title='run'</script><b>bold</b>";

/** A single-colour BMP, with noise so that each `seed` gives a distinct picture.
 * @param {number[]} colour @param {number} seed @param {number[]} [face] The colour of the bottom left cell. */
function createBitmap(colour, seed, face) {
  const [width, height, pixelOffset] = [64, 48, 54];
  const file = Buffer.alloc(pixelOffset + 3 * width * height);
  file.write("BM");
  const fields = { 2: file.length, 10: pixelOffset, 14: 40, 18: width, 22: height, 26: (24 << 16) | 1 };
  for (const [offset, value] of Object.entries(fields)) file.writeUInt32LE(value, Number(offset));
  const generateNoise = () => ((seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) >>> 28) - 8;
  for (let index = 0; index < 3 * width * height; index++) {
    const isFace = face && index < (3 * width * height) / 4 && index % (3 * width) < (3 * width) / 4;
    file[pixelOffset + index] = isFace ? face[2 - (index % 3)] : colour[2 - (index % 3)] + generateNoise();
  }
  return file;
}

/** @param {string} day @param {string} text A keyword and the caption. */
function createSidecar(day, text = "") {
  const item = text && `<rdf:li xml:lang="x-default">${text.replaceAll("<", "&lt;")}</rdf:li>`;
  return `<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
    <rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:exif="http://ns.adobe.com/exif/1.0/"
      exif:DateTimeOriginal="${day}T12:00:00">
    <dc:subject><rdf:Bag>${item}</rdf:Bag></dc:subject><dc:description><rdf:Alt>${item}</rdf:Alt></dc:description>
    </rdf:Description></rdf:RDF></x:xmpmeta>`;
}

/** Retries `assertion` until it passes, and rethrows its error after a timeout.
 * @template T @param {() => T | Promise<T>} assertion */
export async function waitUntil(assertion) {
  for (const deadline = Date.now() + 120000; ; await sleep(50)) {
    try {
      return await assertion();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export class Library {
  directory = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "photogloss-")));
  photoDirectory = path.join(this.directory, "photos");
  databasePath = path.join(this.directory, "photogloss.db");
  /** @type {import("node:child_process").ChildProcess | undefined} */
  daemon;
  log = "";
  link = new URL("http://127.0.0.1");

  constructor() {
    fs.mkdirSync(this.photoDirectory);
    fs.mkdirSync(path.join(this.directory, "plugins"), { mode: 0o755 });
    this.installPlugin("tests/page/blocking_toy.c");
    this.writeConfig();
  }

  /** @param {string} source A C file, relative to the project. */
  installPlugin(source) {
    const plugin = path.join(this.directory, "plugins", `${path.basename(source, ".c")}.so`);
    const flags = ["-shared", "-fPIC", "-O1", "-I", "plugins/sdk/include"];
    execFileSync("cc", [...flags, source, "-o", plugin, "-lm"], { cwd: PROJECT_DIRECTORY });
  }

  /** Adds photos with one face each, in the colours that `toy_faces.c` reads. The first also has text. */
  addPortraits() {
    ["tests/support/toy_faces.c", "examples/c-tagger/notes.c"].forEach((source) => this.installPlugin(source));
    const faces = { tom: [40, 200, 0], anna: [80, 200, 0] };
    const photos = Object.entries(faces).flatMap(([name, face]) =>
      [0, 1, 2].map((index) => ({ name: name + index, face })),
    );
    [...photos, { name: "doubtful", face: [40, 76, 0] }].forEach(({ name, face }, index) => {
      const colour = [90 + 20 * index, 210 - 20 * index, 128];
      fs.writeFileSync(path.join(this.photoDirectory, `${name}.bmp`), createBitmap(colour, index, face));
    });
    fs.writeFileSync(path.join(this.photoDirectory, "tom0.bmp.txt"), `${XSS_MARKUP}\nApothcke am Markt`);
    return this;
  }

  /** Adds videos that are red for ten seconds and then blue. No browser decodes the one named `old`. */
  addVideos() {
    const createSource = (/** @type {string} */ colour) => `testsrc=s=64x48:r=5:d=10,drawbox=y=8:c=${colour}:t=fill`;
    for (const [name, codec] of Object.entries({ "clip.webm": "libvpx", "old.avi": "mjpeg" })) {
      const graph = `${createSource("0xdc2828")}[a];${createSource("0x283cdc")}[b];[a][b]concat`;
      const options = ["-v", "error", "-filter_complex", graph, "-g", "5", "-pix_fmt", "yuv420p", "-strict", "-1"];
      execFileSync("ffmpeg", [...options, "-c:v", codec, path.join(this.photoDirectory, name)]);
    }
    return this;
  }

  writeConfig({ port = 0, threads = 0 } = {}) {
    const settings = [
      'database = "photogloss.db"',
      'cache_dir = "cache"',
      `disabled_plugins = ${JSON.stringify(DISABLED_PLUGINS)}`,
      `threads = ${threads}`,
      `page.port = ${port}`,
    ];
    fs.writeFileSync(path.join(this.directory, "config.toml"), settings.join("\n"));
  }

  /** Adds coloured photos, dated one per day in January of 2020, 2021 and so on, and undated grey ones. */
  addPhotos(greyCount = GREY_PHOTO_COUNT) {
    let seed = 0;
    /** @param {string} name @param {Buffer | string} content */
    const writeFile = (name, content) => {
      fs.mkdirSync(path.dirname(path.join(this.photoDirectory, name)), { recursive: true });
      fs.writeFileSync(path.join(this.photoDirectory, name), content);
    };
    Object.entries(COLOURS).forEach(([word, colour], year) => {
      for (let index = 0; index < PHOTOS_PER_COLOUR; index++) {
        writeFile(`${word}/${word}${index}.bmp`, createBitmap(colour, ++seed));
        writeFile(`${word}/${word}${index}.bmp.xmp`, createSidecar(`${2020 + year}-01-${10 + index}`));
      }
    });
    for (let index = 0; index < greyCount; index++)
      writeFile(`plain/plain${index}.bmp`, createBitmap([128, 128, 128], ++seed));
    writeFile(`<i>odd/${XSS_FILE_NAME}`, createBitmap([60, 60, 60], ++seed));
    writeFile(`<i>odd/${XSS_FILE_NAME}.xmp`, createSidecar("1999-12-31", XSS_MARKUP));
    writeFile("<i>odd/<b>broken.jpg", Buffer.from([0xff, 0xd8, 0xff, 0xe0, ...Array(200).fill(0)]));
    return this;
  }

  /** @param {string[]} command */
  #buildArguments = (command) => ["--config", path.join(this.directory, "config.toml"), ...command];

  /** @param {string[]} command */
  runCommand = (...command) =>
    execFileSync(EXECUTABLE, this.#buildArguments(command), { encoding: "utf8", stdio: "pipe" });

  /** @param {string[]} command @returns {any[]} */
  runJsonCommand = (...command) =>
    (this.runCommand(...command, "--json").match(/.+/g) ?? []).map((line) => JSON.parse(line));

  /** Each row's cells with `|` between them, and paths as file names. @param {string} sql */
  queryRows = (sql) =>
    this.runJsonCommand("sql", sql).map((row) =>
      Object.values(row)
        .map((cell) => path.basename(`${cell}`))
        .join("|"),
    );

  /** @param {string} fileName */
  getPhotoId = (fileName) => Number(this.queryRows(`SELECT id FROM photos WHERE path LIKE '%/${fileName}'`)[0]);

  /** Sends a GET with the secret, or a POST if there is a `body`. @param {string} url @param {unknown} [body] */
  sendRequest = (url, body) =>
    fetch(new URL(url, this.link), {
      method: body ? "POST" : "GET",
      body: JSON.stringify(body),
      headers: { Authorization: `Bearer ${this.secret}` },
    });

  /** @param {string} url @param {unknown} [body] */
  async requestJson(url, body) {
    const response = await this.sendRequest(url, body);
    assert.equal(response.status, 200, await response.clone().text());
    return response.json();
  }

  /** Starts the daemon, and waits until it is idle. */
  async startDaemon() {
    this.daemon = spawn(EXECUTABLE, this.#buildArguments(["run", this.photoDirectory]), {
      stdio: ["ignore", "ignore", "pipe"],
    });
    this.daemon.stderr?.on("data", (text) => (this.log += text));
    await waitUntil(() => {
      const [status] = this.runJsonCommand("status");
      assert(status.daemon && status.learned_at && status.pending === 0 && !status.learning_due, this.log);
      assert.match(this.log, /the page is/);
    });
    this.link = new URL(this.runCommand("status").match(/http:\S+/)?.[0] ?? "about:blank");
    return this;
  }

  async stopDaemon() {
    if (this.daemon?.kill()) await once(this.daemon, "exit");
    this.log = "";
  }

  async remove() {
    await this.stopDaemon();
    fs.rmSync(this.directory, { recursive: true });
  }

  get secret() {
    return this.link.hash.replace("#secret=", "");
  }
}
