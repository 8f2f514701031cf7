//! Capture times, and the choice among those that a photo's sources give.

mod file_name;
mod parse;
#[cfg(test)]
mod tests;

use jiff::civil::{DateTime, datetime};
use jiff::tz::{Offset, TimeZone};

pub use file_name::parse_file_name;
pub use parse::{parse_offset, parse_png_time, parse_time};

/// The fields of a time, from year to second.
type Fields = [i16; FIELD_COUNT];
const FIELD_COUNT: usize = 6;
const DATE_FIELD_COUNT: usize = 3;

const FIRST_PHOTOGRAPH_YEAR: i16 = 1826;
/// The epochs of QuickTime and Unix, and the constant that Android's camera driver writes.
const PLACEHOLDERS: [DateTime; 3] =
    [datetime(1904, 1, 1, 0, 0, 0, 0), datetime(1970, 1, 1, 0, 0, 0, 0), datetime(2002, 12, 8, 12, 0, 0, 0)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CaptureTime {
    clock: DateTime,
    /// How many fields of `clock` the source gave: 1 for a year, 3 for a date and 6 with seconds.
    field_count: usize,
    zone: Zone,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Zone {
    /// A local time without an offset.
    Unknown,
    Offset(Offset),
    /// The source can store only UTC, so it says nothing about the local time.
    AlwaysUtc,
}

impl CaptureTime {
    /// `fields` run from the year, and may stop at any field. Returns `None` for an invalid time or a placeholder.
    pub fn from_fields(fields: &[i16], zone: Zone) -> Option<Self> {
        let mut all_fields: Fields = [0; 6];
        all_fields.get_mut(..fields.len())?.copy_from_slice(fields);
        let [month, day, hour, minute, second] = [1, 2, 3, 4, 5].map(|index| all_fields[index].min(99) as i8);
        // Some phones write the first hour of the day as 24.
        let hour = if hour == 24 { 0 } else { hour };
        let clock = DateTime::new(all_fields[0], month.max(1), day.max(1), hour, minute, second, 0).ok()?;
        // IPTC writes an unknown month or day as zero, and editors write an unknown time as midnight.
        let field_count = match all_fields {
            [_, 0, ..] => 1,
            [_, _, 0, ..] => 2,
            [.., 0, 0, 0] if zone != Zone::AlwaysUtc => DATE_FIELD_COUNT,
            _ => fields.len(),
        };
        let is_valid = clock.year() >= FIRST_PHOTOGRAPH_YEAR && !PLACEHOLDERS.contains(&clock);
        is_valid.then_some(Self { clock, field_count, zone })
    }

    pub fn from_clock(clock: DateTime, zone: Zone) -> Option<Self> {
        Self::from_fields(&get_fields(clock), zone)
    }

    pub fn with_zone(self, zone: Zone) -> Self {
        Self { zone, ..self }
    }

    /// For a container's time, whose `Z` says nothing about the local time.
    pub fn with_implied_utc(self) -> Self {
        if self.is_utc() { Self { zone: Zone::AlwaysUtc, field_count: FIELD_COUNT, ..self } } else { self }
    }

    pub fn convert_from_utc(self, zone: Zone) -> Option<Self> {
        let Zone::Offset(offset) = zone else { return None };
        Some(Self { clock: offset.to_datetime(Offset::UTC.to_timestamp(self.clock).ok()?), zone, ..self })
    }

    pub fn get_clock(self) -> DateTime {
        self.clock
    }

    /// A time that is only known in UTC is converted to the system's zone.
    pub fn get_local_time(self) -> Option<DateTime> {
        if !self.is_always_utc() || !self.has_time_of_day() {
            return Some(self.clock);
        }
        Some(TimeZone::system().to_datetime(Offset::UTC.to_timestamp(self.clock).ok()?))
    }

    /// Returns the offset in seconds that the source gave, or else the one to `gps_time`.
    pub fn find_utc_offset(self, gps_time: Option<Self>) -> Option<i32> {
        const ZONE_STEP: f64 = 15.0 * 60.0;
        const MAX_GPS_LAG: f64 = 120.0;
        match self.zone {
            Zone::Offset(offset) => Some(offset.seconds()),
            Zone::AlwaysUtc => None,
            Zone::Unknown => {
                let difference = self.clock.duration_since(gps_time?.clock).as_secs_f64();
                let offset = (difference / ZONE_STEP).round() * ZONE_STEP;
                ((difference - offset).abs() <= MAX_GPS_LAG && offset.abs() <= 14.0 * 3600.0).then_some(offset as i32)
            }
        }
    }

    pub fn is_always_utc(self) -> bool {
        self.zone == Zone::AlwaysUtc
    }

    pub fn has_time_of_day(self) -> bool {
        self.field_count > DATE_FIELD_COUNT
    }

    fn is_utc(self) -> bool {
        self.zone == Zone::AlwaysUtc || self.zone == Zone::Offset(Offset::UTC)
    }

    /// Whether `self` is the same moment as `other`, with more fields or on the camera's clock.
    fn is_refinement_of(self, other: Self) -> bool {
        let count = other.field_count;
        let is_more_precise = self.field_count > count
            && self.zone != Zone::AlwaysUtc
            && get_fields(self.clock)[..count] == get_fields(other.clock)[..count];
        if is_more_precise || !self.has_time_of_day() || !other.has_time_of_day() {
            return is_more_precise;
        }
        let difference = self.clock.duration_since(other.clock).as_secs();
        match (self.zone, other.zone) {
            (Zone::AlwaysUtc, _) | (_, Zone::Unknown) => false,
            // Google guesses the zone of a local time, and a GPS fix lags, so the offset need not be exact.
            (_, Zone::AlwaysUtc) => difference.abs() < 24 * 3600,
            (Zone::Offset(own), Zone::Offset(others)) => {
                difference == i64::from(own.seconds() - others.seconds()) && !self.is_utc()
            }
            (Zone::Unknown, Zone::Offset(_)) => {
                other.is_utc() && difference % (15 * 60) == 0 && (-12 * 3600..=14 * 3600).contains(&difference)
            }
        }
    }
}

/// Returns the first of `candidates`, or a later one that refines it.
pub fn select_time(candidates: &[CaptureTime]) -> Option<CaptureTime> {
    candidates.iter().copied().reduce(|best, candidate| if candidate.is_refinement_of(best) { candidate } else { best })
}

fn get_fields(clock: DateTime) -> Fields {
    let [month, day, hour, minute, second] =
        [clock.month(), clock.day(), clock.hour(), clock.minute(), clock.second()].map(i16::from);
    [clock.year(), month, day, hour, minute, second]
}
