// The HTTP server's guards, limits and lifecycle.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { text } from "node:stream/consumers";
import { after, before, test } from "node:test";
import { Library, PHOTOS_PER_COLOUR, waitUntil } from "./library.js";

const library = new Library().addPhotos(20);
before(() => library.startDaemon());
after(() => library.remove());

/** Bypasses the validation in `fetch`, and returns the status code.
 * @param {string} requestLine @param {string[]} headers */
async function sendRawRequest(requestLine, ...headers) {
  const socket = net.connect(Number(library.link.port), library.link.hostname);
  socket.write([`${requestLine} HTTP/1.1`, ...headers, "Connection: close", "", ""].join("\r\n"));
  return Number((await text(socket)).split(" ")[1]);
}
const getHostHeader = () => `Host: ${library.link.host}`;
const getAuthorizationHeader = () => `Authorization: Bearer ${library.secret}`;

test("every API route requires the secret", async () => {
  const getPaths = [
    "search",
    "searches",
    "photos/1",
    "photos/1/jpeg",
    "folders",
    "concepts",
    "labels",
    "reach",
    "status",
    "people",
    "people/questions",
    "photos/1/text",
    "photos/1/video",
    "photos/1/video-link",
    "problems",
    "report",
  ];
  for (const requestLine of [
    ...getPaths.map((name) => `GET /api/${name}`),
    ...["labels", "concepts", "people", "searches", "stacks"].map((name) => `POST /api/${name}`),
  ]) {
    assert.equal(await sendRawRequest(requestLine, getHostHeader()), 401, requestLine);
    assert.equal(
      await sendRawRequest(requestLine, getHostHeader(), getAuthorizationHeader().slice(0, -1)),
      401,
      requestLine,
    );
  }
  assert.equal(await sendRawRequest("GET /api/status", getHostHeader(), "Authorization: Bearer "), 401);
  assert.equal(await sendRawRequest("GET /api/status", getHostHeader(), getAuthorizationHeader()), 200);
});

test("the link file has mode 0600, and the secret is in neither the log nor the page", async () => {
  assert.equal(library.link.hostname, "127.0.0.1");
  assert.match(library.secret, /^[0-9a-f]{40}$/);
  assert.equal(fs.statSync(`${library.databasePath}.page-link`).mode & 0o777, 0o600);
  assert(!library.log.includes(library.secret));
  assert(!(await (await library.sendRequest("/")).text()).includes(library.secret));
});

test("foreign hosts and origins are rejected, even with the secret", async () => {
  const { port, origin } = library.link;
  for (const name of [`other.example:${port}`, "localhost.other.example", `localhost:${port}.other.example`, ""]) {
    assert.equal(await sendRawRequest("GET /api/status", `Host: ${name}`, getAuthorizationHeader()), 403, name);
    assert.equal(await sendRawRequest("GET /", `Host: ${name}`), 403, name);
  }
  assert.equal(await sendRawRequest("GET /api/status", getAuthorizationHeader()), 403);
  for (const foreignOrigin of ["http://other.example", "null", "http://127.0.0.1:1", `${origin}.other.example`]) {
    assert.equal(
      await sendRawRequest("GET /api/status", getHostHeader(), getAuthorizationHeader(), `Origin: ${foreignOrigin}`),
      403,
      foreignOrigin,
    );
  }
  assert.equal(
    await sendRawRequest("GET /api/status", getHostHeader(), getAuthorizationHeader(), `Origin: ${origin}`),
    200,
  );
  assert.equal(await sendRawRequest("GET /api/status", `Host: localhost:${port}`, getAuthorizationHeader()), 200);
});

test("photos are served by id only", async () => {
  const jpeg = await library.sendRequest(`/api/photos/${library.getPhotoId("whale0.bmp")}/jpeg`);
  assert.deepEqual([...new Uint8Array(await jpeg.arrayBuffer()).slice(0, 2)], [0xff, 0xd8]);
  const encodedPath = encodeURIComponent(path.join(library.photoDirectory, "whale/whale0.bmp"));
  for (const target of [
    "/../config.toml",
    "/api/photos/../../config.toml",
    `/api/photos/${encodedPath}/jpeg`,
    "/api/photos/999999",
  ]) {
    assert.equal(await sendRawRequest(`GET ${target}`, getHostHeader(), getAuthorizationHeader()), 404, target);
  }
});

test("oversized and malformed requests are rejected, and the next request is served", async () => {
  assert.equal(
    await sendRawRequest(
      "POST /api/labels",
      getHostHeader(),
      getAuthorizationHeader(),
      "Content-Length: 99999999999999",
    ),
    413,
  );
  assert.equal(
    await sendRawRequest("POST /api/labels", getHostHeader(), getAuthorizationHeader(), "Content-Length: -1"),
    400,
  );
  assert.equal(
    await sendRawRequest("POST /api/labels", getHostHeader(), getAuthorizationHeader(), "Transfer-Encoding: chunked"),
    411,
  );
  assert.equal(await sendRawRequest(`GET /${"a".repeat(100000)}`, getHostHeader()), 431);
  assert.equal(await sendRawRequest("\0 nonsense", getHostHeader()), 400);
  assert.equal((await library.sendRequest("/api/labels", ["a".repeat(2 << 20)])).status, 413);
  assert.equal((await library.sendRequest("/api/status")).status, 200);
});

test("responses have security headers, and errors have a JSON body", async () => {
  const responses = [
    await library.sendRequest("/"),
    await library.sendRequest("/api/status"),
    await fetch(new URL("/api/unknown", library.link)),
    await library.sendRequest("/api/unknown"),
    await library.sendRequest("/api/status", {}),
    await library.sendRequest("/main.js", {}),
    await library.sendRequest("/api/photos/first"),
    await library.sendRequest("/api/photos/1/jpeg?size=huge"),
  ];
  assert.deepEqual(
    responses.map(({ status }) => status),
    [200, 200, 401, 404, 404, 404, 404, 400],
  );
  assert.equal(responses[2].headers.get("WWW-Authenticate"), "Bearer");
  for (const response of responses) {
    assert.match(response.headers.get("Content-Security-Policy") ?? "", /^default-src 'none'; script-src 'self'/);
    assert.equal(response.headers.get("Cache-Control"), "no-store");
    assert.equal(response.headers.get("X-Content-Type-Options"), "nosniff");
    assert.equal(response.headers.get("Referrer-Policy"), "no-referrer");
    assert.equal(response.headers.get("Cross-Origin-Resource-Policy"), "same-origin");
    assert.equal(response.headers.get("Cross-Origin-Opener-Policy"), "same-origin");
    if (!response.ok) assert.equal(typeof (await response.json()).error, "string");
  }
  assert.equal(await sendRawRequest("HEAD /", getHostHeader()), 200);
});

test("only the report accepts the secret as a query parameter", async () => {
  assert.equal(await sendRawRequest(`GET /api/status?secret=${library.secret}`, getHostHeader()), 401);
  fs.writeFileSync(`${library.databasePath}.report.html`, "<h1>Report</h1>");
  const report = await fetch(new URL(`/api/report?secret=${library.secret}`, library.link));
  assert.equal(await report.text(), "<h1>Report</h1>");
  assert.match(report.headers.get("Content-Security-Policy") ?? "", /^sandbox;/);
});

test("a reload rebinds the port, closes idle connections and completes a request in progress", async () => {
  const port = Number(library.link.port);
  const [idleSocket, activeSocket] = [0, 1].map(() => net.connect(port, library.link.hostname));
  const headers = [getHostHeader(), getAuthorizationHeader(), "Content-Length: 2", "Expect: 100-continue"];
  activeSocket.write(["POST /api/labels HTTP/1.1", ...headers, "", ""].join("\r\n"));
  assert.match(String(await once(activeSocket, "data")), /^HTTP\/1.1 100/);

  library.writeConfig({ port });
  library.log = "";
  library.daemon?.kill("SIGHUP");
  assert.equal(await text(idleSocket), "");
  await waitUntil(() => assert.match(library.log, new RegExp(`the page is on port ${port}`)));
  activeSocket.write("[]");
  assert.match(await text(activeSocket), /^HTTP\/1.1 200/);
  assert.equal(await sendRawRequest("GET /api/status", getHostHeader(), getAuthorizationHeader()), 200);
  library.writeConfig();
});

test("the secret persists across a restart, unless its file was readable by others", async () => {
  const originalSecret = library.secret;
  await library.stopDaemon();
  assert.doesNotMatch(library.runCommand("status"), /http:/);
  assert.equal((await library.startDaemon()).secret, originalSecret);
  await library.stopDaemon();
  fs.chmodSync(`${library.databasePath}.page-link`, 0o644);
  assert.notEqual((await library.startDaemon()).secret, originalSecret);
});

test("a port conflict logs a warning, and indexing continues", async (context) => {
  const [otherLibrary, otherServer] = [new Library().addPhotos(0), net.createServer().listen(0, "127.0.0.1")];
  context.after(() => Promise.all([otherLibrary.remove(), otherServer.close()]));
  await once(otherServer, "listening");
  const { port } = /** @type {net.AddressInfo} */ (otherServer.address());
  otherLibrary.writeConfig({ port });
  await otherLibrary.startDaemon();
  assert.match(otherLibrary.log, new RegExp(`port ${port} is in use`));
  await waitUntil(() => assert.equal(otherLibrary.runJsonCommand("status")[0].photos, 4 * PHOTOS_PER_COLOUR + 1));
});
