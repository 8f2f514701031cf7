use std::fs;

use crate::support::Library;
use crate::support::photo::*;

/// Photo `spot{n}.png` has a purple block at index `n % 16`, and `green{n}.png` a green one.
fn create_block_library() -> (Library, Vec<String>) {
    let library = Library::new();
    let spot_photos = library.add_photos("spot", 32, |seed| draw_block(PURPLE, seed as u32 % 16, seed));
    library.add_photos("green", 32, |seed| draw_block(GREEN, seed as u32 % 16, seed));
    library.add_photos("grey", 88, |seed| draw_plain(GREY, seed));
    (library, spot_photos)
}

fn assert_purple_blocks_rank_first(library: &Library) {
    let hits = library.run_json_command(&["search", "--concept", "Spot", "--blocks", "--limit", "0"]);
    assert_eq!(hits.len(), 152 * 16);
    for hit in &hits[..32] {
        let name = hit["path"].as_str().unwrap().rsplit('/').next().unwrap();
        let number: u64 = name.strip_prefix("spot").unwrap().trim_end_matches(".png").parse().unwrap();
        assert_eq!(hit["block"], number % 16);
    }
    let weight_sum: f64 = library.query_value("SELECT sum(weight) FROM metric_weights WHERE concept = 'Spot'");
    assert!((weight_sum - 1.0).abs() < 1e-3);
}

#[test]
fn block_labels_train_metric_under_both_objectives() {
    let (library, spot_photos) = create_block_library();
    library.index_photos();
    (0..12)
        .for_each(|index| library.label_photos("Spot", &spot_photos[index..=index], &["--blocks", &index.to_string()]));
    assert_eq!(
        library.list_annotated_photos("Spot").len(),
        12,
        "a positive block label implies a positive photo label"
    );
    for objective in ["contrast", "published"] {
        library.write_config(&["mpeg7"], &format!("learning.block_objective = '{objective}'"));
        library.run_command(&["learn"]);
        assert_eq!(library.query_value::<i64>("SELECT count(*) FROM metric_weights WHERE concept = 'Spot'"), 5);
        if objective == "contrast" {
            assert_purple_blocks_rank_first(&library);
        }
    }
    assert!(
        library.query_value::<f64>("SELECT max(weight) FROM metric_weights") > 0.9,
        "the `published` objective concentrates the weight on one descriptor"
    );
}

#[test]
fn photo_labels_localize_concept_to_blocks() {
    let (library, spot_photos) = create_block_library();
    library.index_photos();
    library.label_photos("Spot", &spot_photos[..12], &[]);
    library.run_command(&["learn"]);
    assert_purple_blocks_rank_first(&library);
    assert_eq!(
        library.query_rows("SELECT block FROM block_annotations WHERE concept = 'Spot' AND path LIKE '%/spot6.png'"),
        ["6"]
    );
    assert!(library.run_command(&["show", "spot6.png"]).contains("Spot\n· · · ·\n· · █ ·\n· · · ·\n· · · ·\n"));
    library.label_photos("Spot", &spot_photos[6..7], &["--no"]);
    assert!(library.query_rows("SELECT * FROM block_annotations WHERE path LIKE '%/spot6.png'").is_empty());
}

#[test]
fn zero_shot_concept_ranks_blocks() {
    let (library, _) = create_block_library();
    library.index_photos();
    library.run_command(&["concepts", "add", "amethyst"]);
    for (concept, prefix) in [("amethyst", "spot"), ("crocodile", "green")] {
        let top_photos = library.search_photos(&["--concept", concept, "--blocks", "--limit", "32"]);
        assert!(top_photos.iter().all(|photo| photo.starts_with(prefix)), "{top_photos:?}");
    }
}

#[test]
fn pet_region_labels_covered_blocks() {
    let library = Library::new();
    library.add_photo("a.png", &draw_plain(GREY, 1));
    let region = r#"<mwg:Regions xmlns:mwg="http://www.metadataworkinggroup.com/schemas/regions/" rdf:parseType="Resource">
<mwg:RegionList><rdf:Bag><rdf:li rdf:parseType="Resource"><mwg:Name>Biscuit</mwg:Name><mwg:Type>Pet</mwg:Type>
<mwg:Area xmlns:a="http://ns.adobe.com/xmp/sType/Area#" a:x="0.5" a:y="0.375" a:w="0.5" a:h="0.27" a:unit="normalized"/>
</rdf:li></rdf:Bag></mwg:RegionList></mwg:Regions><dc:subject>"#;
    fs::write(library.resolve_path("a.xmp"), build_xmp(&[], None, "").replace("<dc:subject>", region)).unwrap();
    library.index_photos();
    assert_eq!(
        library.query_rows("SELECT concept, block FROM labels ORDER BY 2"),
        ["Biscuit|", "Biscuit|5", "Biscuit|6"]
    );
}
