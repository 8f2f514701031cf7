//! A set of days, and its text.

use std::fmt;
use std::ops::Range;

use jiff::civil::{Date, Time};
use jiff::{SignedDuration, ToSpan};

#[derive(Clone, Debug, PartialEq)]
pub enum DateFilter {
    /// An open end is `Date::MIN` or `Date::MAX`.
    Days(Range<Date>),
    /// That month of any year, from 1.
    Month(i8),
}

impl DateFilter {
    /// Returns a test for times in seconds of local time since 1970.
    pub fn create_predicate(&self) -> impl Fn(i64) -> bool + use<> {
        const EPOCH: Date = Date::constant(1970, 1, 1);
        let (month, [start, end]) = match self {
            Self::Days(days) => (None, [days.start, days.end]),
            Self::Month(month) => (Some(*month), [Date::MIN, Date::MAX]),
        };
        let times = start.duration_since(EPOCH).as_secs()..end.duration_since(EPOCH).as_secs();
        let get_month = |time| EPOCH.to_datetime(Time::MIN).saturating_add(SignedDuration::from_secs(time)).month();
        move |time| times.contains(&time) && month.is_none_or(|month| month == get_month(time))
    }
}

impl fmt::Display for DateFilter {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (first, end) = match self {
            Self::Month(month) => {
                return write!(formatter, "{} of any year", Date::constant(1, *month, 1).strftime("%B"));
            }
            Self::Days(days) => (days.start, days.end),
        };
        match end.saturating_sub(1.day()) {
            _ if end == Date::MAX => write!(formatter, "from {first}"),
            last if first == Date::MIN => write!(formatter, "until {last}"),
            last if first == last => write!(formatter, "{first}"),
            last if (first, last) == (first.first_of_month(), first.last_of_month()) => {
                write!(formatter, "{}", first.strftime("%Y-%m"))
            }
            last if (first, last) == (first.first_of_year(), first.last_of_year()) => {
                write!(formatter, "{}", first.year())
            }
            last => write!(formatter, "{first} to {last}"),
        }
    }
}
