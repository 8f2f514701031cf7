//! Control characters in the output.

// The options of `script` are util-linux's.
#![cfg(target_os = "linux")]

use std::process::Stdio;

use crate::support::Library;
use crate::support::photo::*;

/// Has C0 characters, DEL and a C1 character.
const NAME: &str = "a\u{1b}]0;\u{7}\t\u{7f}\u{9b}z.png";

/// Returns the command's output on a pseudoterminal.
fn run_in_terminal(library: &Library, arguments: &[&str]) -> String {
    let script = r#"SHELL=/bin/sh exec script -qc "$(printf '"%s" ' "$0" "$@")" /dev/null"#;
    let output =
        library.wrap_command("sh", &["-c", script], arguments).stdin(Stdio::null()).env("NO_COLOR", "1").output();
    String::from_utf8(output.unwrap().stdout).unwrap()
}

#[test]
fn control_characters_are_escaped_for_terminal_but_not_pipe() {
    let library = Library::new();
    let path = library.add_photo(NAME, &draw_plain(RED, 1)).display().to_string();
    library.index_photos();
    library.run_command(&["label", "mine", NAME]);
    let (query, missing_name) = ("SELECT path FROM photos", format!("missing-{NAME}"));
    for arguments in [
        &["sql", query][..],
        &["sql", query, "--csv"],
        &["sql", query, "--json"],
        &["show", NAME],
        &["show", NAME, "--json"],
        &["show", &missing_name],
        &["status", NAME],
        &["search", "--concept", "tomato"],
    ] {
        let output = run_in_terminal(&library, arguments);
        assert!(
            output.contains("z.png") && !output.replace("\r\n", "").contains(char::is_control),
            "{arguments:?}: {output:?}"
        );
    }
    assert_eq!(library.run_command(&["sql", query, "--csv"]), format!("path\n{path}\n"));
    assert_eq!(library.run_json_command(&["sql", query])[0]["path"], path);
}
