// Plays a video or a Live Photo in the viewer. A video that the browser cannot decode is shown by its frames.

import * as api from "./api.js";
import { createElement, createIcon, formatError, formatVideoTime, getFileName, setChildren } from "./dom.js";
import { createThumbnail } from "./thumbnails.js";

export class Player {
  video = createElement("video", { controls: true, playsinline: true, preload: "metadata" });
  /** Covers the photo while it has children. */
  stage = createElement("div", { class: "player" });
  section = createElement("section", { class: "frames" });
  #notice = createElement("p", { class: "warning", role: "status" });
  #isPlayable = true;

  /** @param {api.Photo} photo @param {number | undefined} offset Where a video starts to play.
   * @param {AbortSignal} signal Ends the download. */
  constructor(photo, offset, signal) {
    this.photo = photo;
    this.offset = offset;
    const { video } = this;
    const isLive = photo.live_video_path !== null;
    const showFrames = () =>
      this.#showFallback("This browser cannot play the video. Download it, or look at its frames.");
    video.addEventListener("error", showFrames, { signal });
    // A browser that can decode only the sound reports no error.
    video.addEventListener("loadedmetadata", () => video.videoWidth === 0 && showFrames());
    video.addEventListener("ended", () => isLive && video.remove());
    signal.addEventListener("abort", () => this.#unload());

    const download = createElement("a", { download: getFileName(photo.live_video_path ?? photo.path) }, "Download");
    const playButton = createElement("button", { click: () => this.#play() }, createIcon("play"), "Play");
    const heading = createElement("h3", {}, isLive ? "Live Photo" : "Frames", download);
    const frames = photo.frame_offsets.map((offset) => this.#renderFrame(offset));
    setChildren(this.section, heading, this.#notice, isLive ? playButton : createElement("div", {}, ...frames));
    api.getVideoLink(photo.id).then(
      ({ url }) => {
        if (signal.aborted) return;
        download.href = video.src = url;
        video.currentTime = this.offset ?? 0;
        if (!isLive) this.#play();
      },
      (error) => this.#showFallback(formatError(error)),
    );
  }

  /** @param {number} offset In seconds. */
  seekTo(offset) {
    this.offset = this.video.currentTime = offset;
    if (!this.#isPlayable) setChildren(this.stage, createThumbnail(this.photo.id, "", "large", offset));
  }

  #play() {
    if (!this.#isPlayable) return;
    setChildren(this.stage, this.video);
    // If the browser forbids playing without a click, the controls are there.
    this.video.play().catch(() => {});
  }

  #unload() {
    this.video.removeAttribute("src");
    this.video.load();
  }

  /** @param {string} message */
  #showFallback(message) {
    this.#isPlayable = false;
    this.#unload();
    setChildren(this.#notice, message);
    this.seekTo(this.offset ?? 0);
  }

  /** @param {number} offset */
  #renderFrame(offset) {
    return createElement(
      "button",
      { "aria-label": `Go to ${formatVideoTime(offset)}`, click: () => this.seekTo(offset) },
      createThumbnail(this.photo.id, "", "small", offset),
      createElement("span", { class: "duration" }, formatVideoTime(offset)),
    );
  }
}
