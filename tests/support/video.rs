//! Synthetic videos, encoded by the system's ffmpeg.

use std::fs;
use std::process::Command;

use image::{Rgb, RgbImage, imageops};

use super::scene::draw_scene;
use super::{Library, assert_success};

/// Returns a scene whose lower three quarters have `colour`. Each `seed` gives a distinct image.
pub fn draw_subject(colour: [u8; 3], seed: u64) -> RgbImage {
    let mut image = imageops::rotate180(&draw_scene(seed));
    imageops::replace(&mut image, &RgbImage::from_pixel(320, 200, Rgb(colour)), 0, 40);
    image
}

impl Library {
    /// Encodes `images`, each for `seconds` at five frames a second, with a key frame every second. `options` are ffmpeg's.
    pub fn add_video(&self, name: &str, images: &[RgbImage], seconds: u32, options: &[&str]) {
        let input = self.home.join("frames.rgb");
        fs::write(&input, Vec::from_iter(images.iter().map(|image| image.as_raw().as_slice())).concat()).unwrap();
        let mut command = Command::new("ffmpeg");
        command.args([
            "-v",
            "error",
            "-y",
            "-f",
            "rawvideo",
            "-pixel_format",
            "rgb24",
            "-framerate",
            &format!("1/{seconds}"),
        ]);
        command.args(["-video_size", &format!("{}x{}", images[0].width(), images[0].height()), "-i"]).arg(input);
        command.args(["-vf", "fps=5", "-g", "5", "-pix_fmt", "yuv420p", "-preset", "ultrafast", "-cpu-used", "8"]);
        assert_success(command.args(options).arg(self.resolve_path(name)));
    }

    /// Copies the streams of `source` into `destination`.
    pub fn remux_video(&self, source: &str, destination: &str, options: &[&str]) {
        let mut command = Command::new("ffmpeg");
        command.args(["-v", "error", "-y", "-i"]).arg(self.resolve_path(source)).args(["-c", "copy"]);
        assert_success(command.args(options).arg(self.resolve_path(destination)));
    }
}
