use crate::support::Library;
use crate::support::photo::*;

#[test]
fn eval_compares_variants_on_held_out_labels_and_publishes_nothing() {
    let library = Library::new();
    let striped_photos = library.add_photos("striped", 45, |seed| draw_striped(GREY, seed));
    let plain_photos = library.add_photos("plain", 135, |seed| draw_plain(GREY, seed));
    library.index_photos();
    assert!(library.run_failing_command(&["eval"]).contains("enough labels"));
    library.label_photos("<b>Stripy", &striped_photos, &[]);
    library.label_photos("<b>Stripy", &plain_photos, &["--no"]);
    library.label_photos("Chance", &plain_photos[..35], &[]);
    library.label_photos("Chance", &plain_photos[35..], &["--no"]);

    let fusion = &library.run_json_command(&["eval", "--only", "non-neural,photos"])[0]["fusion"];
    assert_eq!(fusion["methods"].as_array().unwrap().len(), 1 + 3 * 4);
    assert!(
        fusion["experts"].as_array().unwrap().iter().all(|expert| !expert["name"].as_str().unwrap().starts_with("toy"))
    );
    for method in &fusion["methods"].as_array().unwrap()[..4] {
        let get_iap = |concept_index: usize| method["concepts"][concept_index][0].as_f64().unwrap();
        assert!(get_iap(0) > 0.95 && get_iap(1) < 0.6, "{method}");
    }

    let tables = library.run_command(&["eval", "--report", "../report.html"]);
    assert!(tables.contains("SWLF_SFS") && tables.contains("Metric weights"), "{tables}");
    let report = std::fs::read_to_string(library.home.join("report.html")).unwrap();
    assert_eq!(report.matches("<svg").count(), 3);
    assert!(report.contains("&lt;b&gt;Stripy") && !report.contains("<b>Stripy") && !report.contains("http"));
    assert!(library.query_rows("SELECT * FROM fusion_weights WHERE concept = 'Chance'").is_empty());
}
