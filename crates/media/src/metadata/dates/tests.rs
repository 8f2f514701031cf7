use super::*;

fn format_clock(time: Option<CaptureTime>) -> String {
    time.map(|time| time.clock.to_string()).unwrap_or_default()
}

#[test]
fn parsing_keeps_the_clock_time_and_rejects_placeholders() {
    let cases = [
        ("2020:05:04 18:39:11", "2020-05-04T18:39:11"),
        ("2020-05-04T18:39:11.25-07:00", "2020-05-04T18:39:11"),
        ("2020-05-04T18:39-07:00", "2020-05-04T18:39:00"),
        ("2020-05-04-07:00", "2020-05-04T00:00:00"),
        ("20200504 183911+0200", "2020-05-04T18:39:11"),
        ("2020/5/4 24:39:11", "2020-05-04T00:39:11"),
        ("2020-05-04 6:39:11 PM", "2020-05-04T18:39:11"),
        ("1962", "1962-01-01T00:00:00"),
        ("1962:07:00 00:00:00", "1962-07-01T00:00:00"),
    ];
    for (text, expected) in cases {
        assert_eq!(format_clock(parse_time(text)), expected, "{text}");
    }
    let placeholders = ["0000:00:00 00:00:00", "    :  :     :  :  ", "1970:01:01 00:00:00", "2002:12:08 12:00:00"];
    for text in placeholders.into_iter().chain(["", "2021:02:30", "04/05/2020"]) {
        assert_eq!(parse_time(text), None, "{text}");
    }
}

#[test]
fn png_times_are_parsed_in_each_common_format() {
    for text in [
        "Thu, 04 Mar 2021 22:11:12 +0100",
        "Thu 04 Mar 2021 10:11:12 PM CET",
        "Thu 04 Mar 2021 22:11:12 GMT",
        "Thu Mar  4 22:11:12 2021",
        "2021:03:04 22:11:12",
    ] {
        assert_eq!(format_clock(parse_png_time(text)), "2021-03-04T22:11:12", "{text}");
    }
}

#[test]
fn file_names_give_dates_but_counters_do_not() {
    let cases = [
        ("IMG-20190714-WA0003", "2019-07-14T00:00:00"),
        ("Screenshot_2021-03-04-10-11-12-345_com.app", "2021-03-04T10:11:12"),
        ("Screenshot 2021-03-04 at 1.11.12\u{202f}PM", "2021-03-04T13:11:12"),
        ("PXL_20231006_063000139.MP", "2023-10-06T06:30:00"),
        ("IMG20190714122048", "2019-07-14T12:20:48"),
        ("0042_20190714_998877", "2019-07-14T00:00:00"),
        ("1962-07-14 wedding", "1962-07-14T00:00:00"),
    ];
    for (stem, expected) in cases {
        assert_eq!(format_clock(parse_file_name(stem)), expected, "{stem}");
    }
    let counters = ["IMG_2019", "DSC_00001234", "20190714123_ab_o", "1563100000000", "3fa20190714bc", "20190714998877"];
    for stem in counters.into_iter().chain(["1920x1080", "19201024", "2048x10x24", "40961024", "2019-00-00"]) {
        assert_eq!(parse_file_name(stem), None, "{stem}");
    }
}

#[test]
fn later_candidate_replaces_the_first_only_if_it_is_the_same_moment() {
    let cases = [
        ("2019-07-22T07:06:38Z", "2019-07-21T23:06:38", 1),
        ("2019-07-22T07:06:38+00:00", "2019-07-21T23:06:38-08:00", 1),
        ("2019-07-22T09:06:38+02:00", "2019-07-21T23:06:38-08:00", 1),
        ("2019-07-21", "2019-07-21T12:20:48", 1),
        ("2019-07-21T00:00:00", "2019-07-21T12:20:48", 1),
        ("2019", "2019-07-21T12:20:48", 1),
        ("2019-07-22", "2019-07-21T12:20:48", 0),
        ("2019-07-22T07:10:00Z", "2019-07-21T23:06:38", 0),
        ("2019-07-22T08:06:38Z", "2019-07-21T23:06:38-08:00", 0),
        ("2019-07-22T00:06:38", "2019-07-21T23:06:38", 0),
        ("2019-07-22T07:06:38+02:00", "2019-07-21T23:06:38", 0),
        ("2019-07-21T23:06:38-08:00", "2019-07-22T07:06:38Z", 0),
    ];
    for (first, second, expected_index) in cases {
        let candidates = [first, second].map(|text| parse_time(text).unwrap());
        assert_eq!(select_time(&candidates), Some(candidates[expected_index]), "{first} {second}");
    }
}

#[test]
fn random_text_gives_a_valid_time_or_none() {
    const PARTS: [&str; 12] = ["2019", "07", "14", "20190714", "235959", "9", "-", "_", " ", "PM", "é", "+"];
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..5000 {
        let text: String = (0..random.usize(..10)).filter_map(|_| random.choice(PARTS)).collect();
        let times: Vec<_> =
            [parse_time, parse_png_time, parse_file_name].iter().filter_map(|parse| parse(&text)).collect();
        assert!(
            select_time(&times)
                .and_then(CaptureTime::get_local_time)
                .is_none_or(|clock| clock.year() >= FIRST_PHOTOGRAPH_YEAR),
            "{text}"
        );
    }
}
