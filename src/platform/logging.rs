//! The logger, which writes to standard error.

use std::collections::BTreeMap;
use std::sync::Mutex;

use log::{Level, LevelFilter, Log, Metadata, Record};

use super::progress::write_line;

/// Bounds the memory of a daemon that is never idle.
const MAX_WARNING_KEYS: usize = 1000;

pub fn install_logger() {
    static LOGGER: Logger = Logger { repeat_counts: Mutex::new(BTreeMap::new()) };
    log::set_logger(&LOGGER).ok();
    log::set_max_level(LevelFilter::Info);
}

/// Deduplicates warnings by their explicit `target`, or else by their text. `flush` logs the repeat counts.
struct Logger {
    repeat_counts: Mutex<BTreeMap<String, usize>>,
}

impl Log for Logger {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    fn log(&self, record: &Record) {
        let Some(module) = record.module_path().filter(|module| module.starts_with("photogloss")) else { return };
        let text = record.args().to_string();
        if record.level() > Level::Warn {
            return write_line(&text);
        }
        let key = if record.target() == module { text.clone() } else { record.target().into() };
        if self.repeat_counts.lock().expect("the mutex is not poisoned").len() >= MAX_WARNING_KEYS {
            self.flush();
        }
        let mut repeat_counts = self.repeat_counts.lock().expect("the mutex is not poisoned");
        if *repeat_counts.entry(key).and_modify(|count| *count += 1).or_default() == 0 {
            write_line(&format!("warning: {text}"));
        }
    }

    fn flush(&self) {
        let repeat_counts = std::mem::take(&mut *self.repeat_counts.lock().expect("the mutex is not poisoned"));
        for (key, count) in repeat_counts.into_iter().filter(|(_, count)| *count > 0) {
            write_line(&format!("warning: {count} more times: {key}"));
        }
    }
}
