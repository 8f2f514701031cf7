//! A photo library in a temporary directory, driven through the photogloss binary.

// Each test program uses a different subset of this module.
#![allow(dead_code)]

mod command;
mod daemon;
mod database;
pub mod photo;
mod plugin;
pub mod scene;
pub mod video;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use image::RgbImage;
use tempfile::TempDir;

pub use command::assert_success;
#[allow(unused_imports)]
pub use plugin::{compile_shared_library, compile_toy};

/// Plugins that are disabled unless a test enables them: `siglip`, `faces` and `ocr` need a model, `palette` annotates the
/// plain fixtures, and the others are slow.
const OPTIONAL_PLUGINS: [&str; 10] =
    ["siglip", "faces", "ocr", "aesthetics", "capture", "mpeg7", "palette", "shape", "sift", "text"];

static TOY_PLUGIN: LazyLock<Vec<u8>> = LazyLock::new(|| compile_toy(&[]));

/// The toy plugin's vectors of the vocabulary. Computing them would take half the time of a short test.
static TEXT_CACHE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let library = Library::with_empty_cache();
    library.add_photo("photo.png", &photo::draw_plain(photo::GREY, 0));
    library.index_photos();
    fs::read(library.home.join("cache/texts.db")).unwrap()
});

pub struct Library {
    _directory: TempDir,
    /// Holds the config, the database, `plugins/` and `photos/`.
    pub home: PathBuf,
    pub photos: PathBuf,
    pub database: PathBuf,
}

impl Library {
    /// Creates an empty library that uses the toy plugin instead of a neural network.
    pub fn new() -> Self {
        let library = Self::with_empty_cache();
        // The service tests also cover how the cache is created.
        if env!("CARGO_CRATE_NAME") == "cli" {
            fs::create_dir(library.home.join("cache")).unwrap();
            fs::write(library.home.join("cache/texts.db"), &*TEXT_CACHE).unwrap();
        }
        library
    }

    fn with_empty_cache() -> Self {
        let directory = TempDir::new().unwrap();
        let home = directory.path().canonicalize().unwrap();
        let library =
            Self { photos: home.join("photos"), database: home.join("photogloss.db"), home, _directory: directory };
        fs::create_dir(&library.photos).unwrap();
        library.write_config(&[], "");
        library.install_plugin("toy.so", &TOY_PLUGIN);
        library
    }

    /// Writes `config.toml`. `plugins` lists the optional plugins to enable; `settings` has one dotted key per line.
    pub fn write_config(&self, plugins: &[&str], settings: &str) {
        let disabled: Vec<_> = OPTIONAL_PLUGINS.iter().filter(|name| !plugins.contains(name)).collect();
        let port = if settings.contains("page.port") { "" } else { "page.port = 0" };
        let base = format!("database = 'photogloss.db'\ncache_dir = 'cache'\ndisabled_plugins = {disabled:?}\n{port}");
        fs::write(self.home.join("config.toml"), format!("{base}\n{settings}\n")).unwrap();
    }

    pub fn install_plugin(&self, name: &str, library: &[u8]) {
        use std::os::unix::fs::PermissionsExt;
        if name == "toy.so" && !self.database.exists() {
            // Another build of the toy plugin may give other text vectors.
            fs::remove_file(self.home.join("cache/texts.db")).ok();
        }
        let (directory, temporary_path) = (self.home.join("plugins"), self.home.join("plugin.tmp"));
        fs::create_dir_all(&directory).unwrap();
        fs::write(&temporary_path, library).unwrap();
        [&directory, &temporary_path]
            .iter()
            .for_each(|path| fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap());
        fs::rename(temporary_path, directory.join(name)).unwrap();
    }

    pub fn resolve_path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.photos.join(name)
    }

    /// Saves `image` in the format given by the extension of `name`.
    pub fn add_photo(&self, name: impl AsRef<Path>, image: &RgbImage) -> PathBuf {
        let path = self.resolve_path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        image.save(&path).unwrap();
        path
    }

    /// Adds `count` photos named `{prefix}{index}.png`. Each `prefix` gives distinct images.
    pub fn add_photos(&self, prefix: &str, count: u64, draw_image: impl Fn(u64) -> RgbImage) -> Vec<String> {
        let seed = prefix.bytes().fold(0, |seed: u64, byte| seed.wrapping_mul(131).wrapping_add(byte.into())) << 16;
        let names: Vec<String> = (0..count).map(|index| format!("{prefix}{index}.png")).collect();
        names
            .iter()
            .zip(0..)
            .for_each(|(name, index)| drop(self.add_photo(name, &draw_image(seed.wrapping_add(index)))));
        names
    }

    pub fn write_sidecar(&self, name: &str, keywords: &[&str], date: Option<&str>) {
        fs::write(self.resolve_path(format!("{name}.xmp")), photo::build_xmp(keywords, date, "")).unwrap();
    }

    /// Writes a sidecar with the XMP properties `attributes`.
    pub fn write_attribute_sidecar(&self, name: &str, attributes: &str) {
        fs::write(self.resolve_path(format!("{name}.xmp")), photo::build_attribute_xmp(attributes)).unwrap();
    }

    fn strip_photos_directory(&self, text: &str) -> String {
        text.strip_prefix(&format!("{}/", self.photos.display())).unwrap_or(text).into()
    }

    /// The files of the database, its backups and the cache that contain `text`.
    pub fn find_stored_text(&self, text: &str) -> Vec<String> {
        let mut grep = Command::new("grep");
        grep.args(["--recursive", "--files-with-matches", "--fixed-strings", "--text", text, "."]);
        grep.args(["--exclude-dir=photos", "--exclude=config.toml", "--exclude=daemon.log"]).current_dir(&self.home);
        String::from_utf8(grep.output().unwrap().stdout).unwrap().lines().map(String::from).collect()
    }
}

/// The settings that name the test copies of the later stages' models.
pub fn format_model_settings() -> String {
    let [faces, ocr] = ["PHOTOGLOSS_FACE_MODELS", "PHOTOGLOSS_OCR_MODELS"].map(|name| std::env::var(name).expect(name));
    format!("plugins.faces.model_dir = '{faces}'\nplugins.ocr.model_dir = '{ocr}'")
}

/// Polls `condition` until it holds. The timeout only ends a failed test; it does not measure speed.
pub fn wait_until(description: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !condition() {
        assert!(Instant::now() < deadline, "timed out waiting until {description}");
        std::thread::sleep(Duration::from_millis(40));
    }
}

/// Concatenates `lists` and sorts the result as `ORDER BY path` does.
pub fn concat_sorted(lists: &[&[String]]) -> Vec<String> {
    let mut names = lists.concat();
    names.sort();
    names
}
