use jiff::civil::date;

use super::*;

/// A Friday.
const CALENDAR: Calendar = Calendar { today: date(2021, 7, 16), is_southern: false };

#[test]
fn dates_are_read_as_documented() {
    for (texts, expected) in [
        (&["2019", "2 years ago"][..], "2019"),
        (&["2019-07", "2019/7", "July 2019", "juillet 2019", "2019年7月", "2019 jul"], "2019-07"),
        (&["2019-07-14", "14 July 2019", "July 14th, 2019", "14.07.2019", "14 de julio de 2019"], "2019-07-14"),
        (&["2018..2020", "2018-2020", "from 2018 to 2020", "between 2018 and 2020"], "2018-01-01 to 2020-12-31"),
        (&["2019-07-14..2019-08", "2019-07-14-2019-08"], "2019-07-14 to 2019-08-31"),
        (&["2019..", "since 2019", "after 2018", ">=2019", ">2018"], "from 2019-01-01"),
        (&["..2019", "until 2019", "before 2020", "<2020"], "until 2019-12-31"),
        (&["1990s"], "1990-01-01 to 1999-12-31"),
        (&["last summer", "Sommer 2020"], "2020-06-01 to 2020-08-31"),
        (&["this summer"], "2021-06-01 to 2021-08-31"),
        (&["last winter", "winter 2021"], "2020-12-01 to 2021-02-28"),
        (&["last July"], "2020-07"),
        (&["last month", "last june"], "2021-06"),
        (&["last week"], "2021-07-05 to 2021-07-11"),
        (&["last 3 days"], "2021-07-14 to 2021-07-16"),
        (&["yesterday"], "2021-07-15"),
        (&["March"], "March of any year"),
    ] {
        for text in texts {
            assert_eq!(CALENDAR.parse_date(text).map(|filter| filter.to_string()).as_deref(), Some(expected), "{text}");
        }
    }
    let southern = Calendar { is_southern: true, ..CALENDAR }.parse_date("last summer");
    assert_eq!(southern, Some(DateFilter::Days(date(2020, 12, 1)..date(2021, 3, 1))));
}

#[test]
fn invalid_and_ambiguous_dates_are_rejected() {
    for text in ["2019-13", "2019-02-29", "03/04/2019", "2020..2018", "19", "summer", "last dog", "2019 3", "..", ""] {
        assert_eq!(CALENDAR.parse_date(text), None, "{text}");
    }
}

#[test]
fn any_day_round_trips_and_contains_only_its_own_seconds() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let day_number = random.i64(-40_000..40_000);
        let day = date(1970, 1, 1) + day_number.days();
        let text = day.strftime(["%Y-%m-%d", "%-d %B %Y", "%b %d, %Y", "%d.%m.%Y"][random.usize(..4)]).to_string();
        let contains = CALENDAR.parse_date(&text).unwrap().create_predicate();
        assert_eq!(
            [-1, 0, 86_399, 86_400].map(|second| contains(day_number * 86_400 + second)),
            [false, true, true, false]
        );
        assert!(DateFilter::Month(day.month()).create_predicate()(day_number * 86_400));
    }
}

#[test]
fn arbitrary_text_does_not_panic() {
    let mut random = fastrand::Rng::with_seed(2);
    let fragments =
        ["last ", "0000", "9999", "99999999999999", "-", "..", " ", "days", " ago", "s", "winter ", "é", "1"];
    let parse_random_text = |_: &u32| {
        let text: String = (0..random.usize(..6)).map(|_| fragments[random.usize(..fragments.len())]).collect();
        CALENDAR.parse_date(&text).is_some_and(|filter| !filter.to_string().is_empty())
    };
    assert!((0..20_000).filter(parse_random_text).count() > 100);
}
