//! Progress reporting: bars on a terminal, log lines otherwise.

use std::io::{IsTerminal, Write, stderr};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressStyle};

use super::text::escape_control_characters;

/// A task that ends sooner than this is never shown.
const DISPLAY_DELAY: Duration = Duration::from_millis(500);
const LOG_INTERVAL: Duration = Duration::from_secs(10);

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Writes a line to standard error while the progress bars are suspended.
pub fn write_line(text: &str) {
    BARS.suspend(|| writeln!(stderr(), "{}", escape_control_characters(text)).ok());
}

/// Reports the progress of one long-running task.
pub struct ProgressReporter {
    name: String,
    started_at: Instant,
    next_log_at: Instant,
    bar: Option<ProgressBar>,
}

impl ProgressReporter {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            started_at: Instant::now(),
            next_log_at: Instant::now() + 4 * DISPLAY_DELAY,
            bar: None,
        }
    }

    /// Returns a plugin progress callback, which starts a new reporter whenever the task name changes.
    pub fn create_callback() -> impl FnMut(&str, u64, u64) {
        let mut reporter = Self::new("");
        move |name, done, total| {
            if reporter.name != name {
                reporter = Self::new(name);
            }
            reporter.report(done, total);
        }
    }

    pub fn report(&mut self, done: u64, total: u64) {
        let elapsed = self.started_at.elapsed();
        if elapsed < DISPLAY_DELAY {
            return;
        }
        let rate = done as f64 / elapsed.as_secs_f64();
        let remaining = Duration::try_from_secs_f64(total.saturating_sub(done) as f64 / rate);
        let remaining = remaining.map_or(String::new(), |duration| format!(", {} left", HumanDuration(duration)));
        // Only byte counts exceed ten million.
        let (unit, unit_size) = if total > 10_000_000 { (" MB", 1_000_000) } else { ("", 1) };
        let message = format!(
            "{} of {}{unit}, {:.1}{unit} a second{remaining}",
            done / unit_size,
            total / unit_size,
            rate / unit_size as f64
        );
        if stderr().is_terminal() {
            let bar = self.bar.get_or_insert_with(|| {
                let style = ProgressStyle::with_template("{prefix} {wide_bar} {msg}").expect("a valid template");
                BARS.add(ProgressBar::new(total).with_style(style).with_prefix(self.name.clone()))
            });
            bar.set_length(total);
            bar.set_position(done);
            bar.set_message(message);
        } else if Instant::now() >= self.next_log_at {
            self.next_log_at = Instant::now() + LOG_INTERVAL;
            log::info!("{}: {message}", self.name);
        }
    }
}

impl Drop for ProgressReporter {
    fn drop(&mut self) {
        if let Some(bar) = &self.bar {
            bar.finish_and_clear();
            BARS.remove(bar);
        }
    }
}
