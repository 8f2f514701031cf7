//! The tags of the bundled `palette` plugin.

use crate::support::Library;
use crate::support::photo::{BLUE, RED, draw_striped};

#[test]
fn main_colours_are_annotations_until_the_plugin_is_disabled() {
    let library = Library::new();
    library.write_config(&["palette"], "");
    library.add_photo("a.png", &draw_striped(RED, 1));
    library.add_photo("b.png", &draw_striped(BLUE, 2));
    library.index_photos();
    let sql = "SELECT path, concept FROM annotations WHERE source = 'plugin' ORDER BY path";
    assert_eq!(library.query_rows(sql), ["a.png|red color", "b.png|blue color"]);

    library.write_config(&[], "");
    library.index_photos();
    assert!(library.query_rows(sql).is_empty());
}
