//! Parses dates as people type them: `2019-07`, `14 July 2019`, `last summer`, `2018..2020`.

mod filter;
#[cfg(test)]
mod tests;

use std::ops::Range;

use anyhow::{Context, Result};
use jiff::civil::Date;
use jiff::{Span, ToSpan};

pub use self::filter::DateFilter;
use crate::search::tokens::fold_text;

/// In English, German, French, Spanish, Italian, Portuguese and Dutch, folded.
const MONTH_NAMES: [&str; 12] = [
    "january jan januar janner janvier enero gennaio janeiro januari",
    "february feb februar fevrier febrero febbraio fevereiro februari",
    "march mar marz mars marzo marco maart",
    "april apr avril abril aprile",
    "may mai mayo maggio maio mei",
    "june jun juni juin junio giugno junho",
    "july jul juli juillet julio luglio julho",
    "august aug aout agosto augustus",
    "september sep sept septembre septiembre settembre setembro",
    "october oct oktober octobre octubre ottobre outubro",
    "november nov novembre noviembre novembro",
    "december dec dezember decembre diciembre dicembre dezembro",
];
/// From the one that starts in March in the northern hemisphere.
const SEASON_NAMES: [&str; 4] = [
    "spring fruhling printemps primavera lente",
    "summer sommer ete verano estate verao zomer",
    "autumn fall herbst automne otono autunno outono herfst",
    "winter hiver invierno inverno",
];
/// Ordinal suffixes and connectors, as in "14th of July".
const IGNORED_TOKENS: [&str; 10] = ["st", "nd", "rd", "th", "of", "de", "the", "年", "月", "日"];

#[derive(Clone, Copy)]
pub struct Calendar {
    pub today: Date,
    /// The seasons are those of the southern hemisphere.
    pub is_southern: bool,
}

impl Calendar {
    pub fn parse_date(self, text: &str) -> Option<DateFilter> {
        let text = text.trim().to_lowercase();
        let month = find_name(&MONTH_NAMES, &fold_text(&text)).map(|index| DateFilter::Month(index as i8 + 1));
        month.or_else(|| self.parse_range(&text).filter(|days| !days.is_empty()).map(DateFilter::Days))
    }

    fn parse_range(self, text: &str) -> Option<Range<Date>> {
        let parse_after =
            |prefixes: &[&str]| self.parse_period(prefixes.iter().find_map(|prefix| text.strip_prefix(prefix))?);
        let parse_ends = |(start, end): (&str, &str)| {
            let start = start.trim_start_matches("from ").trim_start_matches("between ");
            Some(self.parse_period(start)?.start..self.parse_period(end)?.end)
        };
        let mut splits = ["..", " to ", " until ", " and ", "–", "-"].into_iter().flat_map(|separator| {
            text.match_indices(separator)
                .map(|(offset, separator)| (&text[..offset], &text[offset + separator.len()..]))
        });
        None.or_else(|| Some(parse_after(&["since ", ">="])?.start..Date::MAX))
            .or_else(|| Some(self.parse_period(text.strip_suffix("..")?)?.start..Date::MAX))
            .or_else(|| Some(parse_after(&["after ", ">"])?.end..Date::MAX))
            .or_else(|| Some(Date::MIN..parse_after(&["until ", "<=", ".."])?.end))
            .or_else(|| Some(Date::MIN..parse_after(&["before ", "<"])?.start))
            .or_else(|| splits.find_map(parse_ends))
            .or_else(|| self.parse_period(text))
    }

    /// Parses one year, season, month, week or day, or a decade.
    fn parse_period(self, text: &str) -> Option<Range<Date>> {
        let folded = fold_text(text);
        let mut tokens = Vec::from_iter(folded.split(' '));
        if tokens.first().is_some_and(|token| IGNORED_TOKENS.contains(token)) {
            return None;
        }
        tokens.retain(|token| !IGNORED_TOKENS.contains(token));
        let parse_year = |token: &str| token.parse::<i16>().ok().filter(|_| token.len() == 4);
        let find_month = |token: &str| find_name(&MONTH_NAMES, token).map(|index| index as i8 + 1);
        let parse_month = |token: &str| find_month(token).or(token.parse().ok());
        let create_day =
            |year, month, day: &str| create_period(Date::new(year, month, day.parse().ok()?).ok()?, 1.day());
        // The order of numbers that do not start with the year is known only for dots.
        let is_numeric_order_known = !text.trim().contains([' ', '/', '-']);
        match tokens[..] {
            ["today"] => create_period(self.today, 1.day()),
            ["yesterday"] => create_period(self.today.yesterday().ok()?, 1.day()),
            [relation @ ("this" | "last"), unit] => self.parse_relative(unit, relation == "last", 1),
            [count, unit, "ago"] => {
                self.parse_relative(unit.strip_suffix('s').unwrap_or(unit), true, count.parse().ok()?)
            }
            ["last" | "past", count, unit] => {
                let tomorrow = self.today.tomorrow().ok()?;
                let (_, length) = self.find_unit(unit.strip_suffix('s')?)?;
                Some(tomorrow.checked_sub(length.checked_mul(count.parse().ok()?).ok()?).ok()?..tomorrow)
            }
            [year] => create_period(Date::new(parse_year(year)?, 1, 1).ok()?, 1.year()),
            [year, "s"] if year.ends_with('0') => create_period(Date::new(parse_year(year)?, 1, 1).ok()?, 10.years()),
            [year, month]
                if parse_year(year).is_some() && (find_month(month).is_some() || !text.trim().contains(' ')) =>
            {
                create_period(Date::new(parse_year(year)?, parse_month(month)?, 1).ok()?, 1.month())
            }
            [name, year] => self.create_named_period(name, parse_year(year)?),
            [year, month, day] if parse_year(year).is_some() => create_day(parse_year(year)?, parse_month(month)?, day),
            [month, day, year] if find_month(month).is_some() => create_day(parse_year(year)?, find_month(month)?, day),
            [day, month, year] if find_month(month).is_some() || is_numeric_order_known => {
                create_day(parse_year(year)?, parse_month(month)?, day)
            }
            _ => None,
        }
    }

    /// "last summer" is the latest that has ended, and "this summer" the latest that has begun or that of this year.
    fn parse_relative(self, unit: &str, is_past: bool, count: i64) -> Option<Range<Date>> {
        if let Some((start, length)) = self.find_unit(unit) {
            return create_period(
                start.checked_sub(length.checked_mul(count * i64::from(is_past)).ok()?).ok()?,
                length,
            );
        }
        let year = self.today.year();
        let mut periods = (year - 2..=year + 1).rev().filter_map(|year| self.create_named_period(unit, year));
        match is_past {
            true => periods.find(|period| period.end <= self.today).filter(|_| count == 1),
            false => periods.find(|period| period.start <= self.today || period.end.year() <= year),
        }
    }

    /// Returns the start of the current day, week, month or year, and its length.
    fn find_unit(self, unit: &str) -> Option<(Date, Span)> {
        let today = self.today;
        match unit {
            "day" => Some((today, 1.day())),
            "week" => Some((today.saturating_sub(today.weekday().to_monday_zero_offset().days()), 1.week())),
            "month" => Some((today.first_of_month(), 1.month())),
            "year" => Some((today.first_of_year(), 1.year())),
            _ => None,
        }
    }

    /// A season has three whole months. The one that starts in December belongs to the next year.
    fn create_named_period(self, name: &str, year: i16) -> Option<Range<Date>> {
        if let Some(index) = find_name(&MONTH_NAMES, name) {
            return create_period(Date::new(year, index as i8 + 1, 1).ok()?, 1.month());
        }
        let quarter = (find_name(&SEASON_NAMES, name)? + 2 * usize::from(self.is_southern) + 1) % 4;
        create_period(Date::new(year - 1, 12, 1).ok()?.checked_add((3 * quarter as i64).months()).ok()?, 3.months())
    }
}

fn find_name(table: &[&str], token: &str) -> Option<usize> {
    table.iter().position(|names| names.split(' ').any(|name| name == token))
}

fn create_period(start: Date, length: Span) -> Option<Range<Date>> {
    Some(start..start.saturating_add(length))
}

/// Whether `text` starts as an ISO date does, with a recent year and a month of two digits.
pub fn resembles_iso_date(text: &str) -> bool {
    let shape: String =
        text.chars().map(|character| if character.is_ascii_digit() { '0' } else { character }).collect();
    ["0000-00", "0000-00-00"].contains(&shape.as_str()) && ["19", "20"].iter().any(|century| text.starts_with(century))
}

pub fn format_date_error(text: &str) -> String {
    format!(
        "`{text}` is not a date; write date:2019, date:2019-07, date:2019-07-14, date:2018..2020 or date:\"last summer\""
    )
}

/// Validates a year, a month or a day, as in `2019`, `2019-07` or `2019-07-14`.
pub fn parse_date_prefix(text: &str) -> Result<String> {
    let suffix = "-01-01".get(text.len().saturating_sub(4)..).filter(|_| [4, 7, 10].contains(&text.len()));
    let day = suffix.and_then(|suffix| Date::strptime("%Y-%m-%d", format!("{text}{suffix}")).ok());
    day.map(|_| text.into()).context("expected a date such as 2019, 2019-07 or 2019-07-14")
}
