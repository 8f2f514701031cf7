//! Behaviour that depends on the contracts of notify and libloading.

use std::fs;
use std::process::Command;

use crate::support::photo::*;
use crate::support::{Library, assert_success, compile_shared_library};

/// When preloaded, copies the file `SOURCE` over the file `TARGET` through a shared mapping.
const MMAP_COPY: &str = r#"
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
__attribute__((constructor)) static void copy_file(void) {
    int source = open(getenv("SOURCE"), O_RDONLY), target = open(getenv("TARGET"), O_RDWR);
    off_t length = lseek(target, 0, SEEK_END);
    _exit(read(source, mmap(0, length, PROT_WRITE, MAP_SHARED, target, 0), length) != length);
}"#;

const FAILING_INOTIFY: &str = "
#include <errno.h>
int inotify_add_watch(int descriptor, const char *path, unsigned mask) { errno = ENOMEM; return -1; }";

#[test]
fn edit_through_mmap_is_indexed() {
    let library = Library::new();
    let (target, source) =
        (library.add_photo("a.bmp", &draw_plain(RED, 1)), library.add_photo("../blue.bmp", &draw_plain(BLUE, 2)));
    let preload = library.home.join("mmap.so");
    fs::write(&preload, compile_shared_library(MMAP_COPY, &[])).unwrap();
    let _daemon = library.start_daemon();
    library.wait_for_rows("SELECT path FROM annotations WHERE concept = 'tomato'", &["a.bmp"]);
    assert_success(Command::new("true").env("LD_PRELOAD", preload).env("SOURCE", source).env("TARGET", target));
    library.wait_for_rows("SELECT path FROM annotations WHERE concept = 'whale'", &["a.bmp"]);
}

#[test]
fn unwatchable_directory_is_polled() {
    let library = Library::new();
    library.write_config(&[], "library.poll_period = '1s'");
    library.add_photo("a.png", &draw_plain(RED, 1));
    let preload = library.home.join("inotify.so");
    fs::write(&preload, compile_shared_library(FAILING_INOTIFY, &[])).unwrap();
    let _daemon = library.spawn_daemon(library.build_command(&["run", "."]).env("LD_PRELOAD", preload));
    library.wait_for_photos(&["a.png"]);
    library.add_photo("b.png", &draw_plain(RED, 2));
    library.wait_for_photos(&["a.png", "b.png"]);
    assert!(library.read_log().contains("refused to watch"), "{}", library.read_log());
}

#[test]
fn plugin_load_error_names_undefined_symbol() {
    let library = Library::new();
    let source = "void *missing_function(void); void *photogloss_plugin(void) { return missing_function(); }";
    library.install_plugin("broken.so", &compile_shared_library(source, &["-Wl,-z,lazy"]));
    library.add_photo("a.png", &draw_plain(RED, 1));
    library.index_photos();
    let plugins = library.run_command(&["plugins"]);
    assert!(plugins.contains("does not load") && plugins.contains("undefined symbol: missing_function"), "{plugins}");
    assert_eq!(library.list_annotated_photos("tomato"), ["a.png"]);
}
