//! Finds the capture time in a file name such as `IMG-20190714-WA0003` or `Screenshot_2021-03-04-10-11-12`.

use jiff::Timestamp;
use jiff::tz::Offset;

use super::parse::apply_meridiem;
use super::{CaptureTime, DATE_FIELD_COUNT, Zone};

/// Eight digits without separators that give an earlier year are more probably a counter or a resolution.
const MIN_COMPACT_YEAR: i16 = 1970;

/// A run of digits, and the text between it and the next run.
struct DigitRun<'n> {
    digits: &'n str,
    suffix: &'n str,
}

/// Returns the first valid date in `stem` that is not in the future, with the time that follows it.
pub fn parse_file_name(stem: &str) -> Option<CaptureTime> {
    let runs = split_digit_runs(stem);
    let time = (0..runs.len()).find_map(|start| {
        // A letter between digits is part of a hash or a resolution.
        let follows_letter = start > 0 && runs[start - 1].suffix.chars().all(char::is_alphabetic);
        parse_runs(&runs[start..]).filter(|_| !follows_letter)
    })?;
    // Pixel phones name their files in UTC.
    Some(if stem.starts_with("PXL_") { time.with_zone(Zone::AlwaysUtc) } else { time })
}

fn split_digit_runs(text: &str) -> Vec<DigitRun<'_>> {
    let mut runs = Vec::new();
    let mut rest = text.trim_start_matches(|character: char| !character.is_ascii_digit());
    while !rest.is_empty() {
        let (digits, tail) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        let suffix;
        (suffix, rest) = tail.split_at(tail.bytes().take_while(|byte| !byte.is_ascii_digit()).count());
        runs.push(DigitRun { digits, suffix });
    }
    runs
}

fn parse_runs(runs: &[DigitRun]) -> Option<CaptureTime> {
    let has_separator = |run: &DigitRun| matches!(run.suffix, "-" | "_" | "." | " " | ":");
    let join_runs = |runs: &[DigitRun]| runs.iter().map(|run| format!("{:0>2}", run.digits)).collect::<String>();
    let lengths: Vec<_> = runs.iter().take(6).map(|run| run.digits.len()).collect();
    let date_run_count = match lengths[..] {
        [8 | 14 | 17, ..] => 1,
        [4, 2, 2, ..] if runs[..2].iter().all(has_separator) => 3,
        _ => return None,
    };
    let (last_date_run, time_runs) = (&runs[date_run_count - 1], &runs[date_run_count..]);
    let time_run_count = match lengths[date_run_count..] {
        _ if lengths[0] > 8 || !(has_separator(last_date_run) || matches!(last_date_run.suffix, "T" | " at ")) => 0,
        [6 | 9, ..] => 1,
        [1 | 2, 2, 2, ..] if time_runs[..2].iter().all(has_separator) => 3,
        _ => 0,
    };
    let runs = &runs[..date_run_count + time_run_count];
    let digits = join_runs(runs);
    let ranges = [0..4, 4..6, 6..8, 8..10, 10..12, 12..14];
    let mut fields: Vec<i16> = ranges.into_iter().filter_map(|range| digits.get(range)?.parse().ok()).collect();
    apply_meridiem(&mut fields, runs.last()?.suffix);

    let date = CaptureTime::from_fields(&fields[..DATE_FIELD_COUNT], Zone::Unknown)?;
    let is_plausible = date.field_count == DATE_FIELD_COUNT
        && (date_run_count > 1 || fields[0] >= MIN_COMPACT_YEAR)
        && date.clock <= Offset::MAX.to_datetime(Timestamp::now());
    // Invalid time digits in a separate run are a counter. In the date's own run, they make all of it a counter.
    let time = CaptureTime::from_fields(&fields, Zone::Unknown).or((lengths[0] <= 8).then_some(date));
    time.filter(|_| is_plausible)
}
