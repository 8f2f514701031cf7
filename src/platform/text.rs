//! Escaping and formatting of text for a terminal, a message or markup.

use std::borrow::Cow;
use std::io::{IsTerminal, stdout};
use std::sync::LazyLock;

/// Escapes control characters (C0, DEL and C1), which a terminal would interpret.
pub fn escape_control_characters(text: &str) -> String {
    escape_controls(text, |character| character.escape_default().to_string())
}

/// Applies [`escape_control_characters`] only if standard output is a terminal, for a value that a pipe or file must
/// get unchanged.
pub fn escape_if_terminal(text: &str) -> Cow<'_, str> {
    static IS_TERMINAL: LazyLock<bool> = LazyLock::new(|| stdout().is_terminal());
    if *IS_TERMINAL { escape_control_characters(text).into() } else { text.into() }
}

/// Escapes DEL and C1 in compact `json`, which `serde_json` leaves raw. The parsed value is unchanged.
pub fn escape_json_controls(json: &str) -> String {
    escape_controls(json, |character| format!("\\u{:04x}", u32::from(character)))
}

fn escape_controls(text: &str, escape: impl Fn(char) -> String) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() { escaped.push_str(&escape(character)) } else { escaped.push(character) }
    }
    escaped
}

/// "1 photo", "2 photos".
pub fn format_count<N: std::fmt::Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    format!("{count} {noun}{}", if count == N::from(1) { "" } else { "s" })
}

/// "0:07", "12:05", "1:02:03".
pub fn format_video_time(seconds: f64) -> String {
    match [3600, 60, 1].map(|unit| seconds as u64 / unit) {
        [0, minutes, seconds] => format!("{minutes}:{:02}", seconds % 60),
        [hours, minutes, seconds] => format!("{hours}:{:02}:{:02}", minutes % 60, seconds % 60),
    }
}
