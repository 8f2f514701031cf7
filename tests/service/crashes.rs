//! SIGKILL at random times.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::helpers::ChildGuard;
use crate::support::Library;
use crate::support::photo::*;

const KILL_COUNT: u64 = 200;

fn add_numbered_photo(library: &Library, photo_index: u64) -> String {
    let name = format!("{photo_index}.png");
    library.add_photo(
        &name,
        &if photo_index.is_multiple_of(3) { draw_striped(GREY, photo_index) } else { draw_plain(GREY, photo_index) },
    );
    name
}

/// Returns the arguments that give every fourth photo its correct label.
fn build_label_arguments(photo_index: u64) -> Option<Vec<String>> {
    let negative_flag = (!photo_index.is_multiple_of(3)).then(|| "--no".into());
    photo_index.is_multiple_of(4).then(|| {
        ["label".into(), "mine".into(), format!("{photo_index}.png")].into_iter().chain(negative_flag).collect()
    })
}

#[test]
fn repeated_sigkill_preserves_labels_and_results() {
    let (library, reference) = (Library::new(), Library::new());
    let mut random = fastrand::Rng::with_seed(9);
    let build_label_command = |library: &Library, photo_index| {
        build_label_arguments(photo_index).map(|arguments| library.build_command(&arguments))
    };
    let is_labelled = |photo_index| {
        library.query_rows(&format!("SELECT 1 FROM labels WHERE path LIKE '%/{photo_index}.png'")).len() == 1
    };
    // `max_delay` adapts to the duration of a complete run, so that kills hit every phase.
    let (mut max_delay, mut kill_count, mut acknowledged_count, mut photo_index) =
        (Duration::from_millis(100), 0, 0, 0);
    library.index_photos();
    while kill_count < KILL_COUNT {
        add_numbered_photo(&library, photo_index);
        let subcommand = ["index", "index", "run", "learn"][random.usize(..4)];
        let spawn_process =
            |mut command: std::process::Command| ChildGuard(command.stderr(Stdio::null()).spawn().unwrap());
        let (mut worker, kill_time) =
            (spawn_process(library.build_command(&[subcommand])), Instant::now() + max_delay.mul_f64(random.f64()));
        let mut label_process = build_label_command(&library, photo_index).map(spawn_process);
        if let Some(ChildGuard(label_process)) = label_process.as_mut().filter(|_| random.bool()) {
            std::thread::sleep(Duration::from_micros(random.u64(..20_000)));
            label_process.kill().unwrap();
        }
        std::thread::sleep(kill_time.saturating_duration_since(Instant::now()));
        worker.0.kill().unwrap();
        match worker.0.wait().unwrap().code() {
            None => (kill_count, max_delay) = (kill_count + 1, max_delay.mul_f64(1.03).min(Duration::from_millis(450))),
            Some(code) => {
                max_delay =
                    Some(max_delay.mul_f64(0.85)).filter(|_| code == 0).expect("the subcommand exited with an error")
            }
        }
        let is_acknowledged = label_process.as_mut().is_some_and(|process| process.0.wait().unwrap().success());
        assert_eq!(library.query_rows("PRAGMA integrity_check"), ["ok"]);
        if is_acknowledged {
            acknowledged_count += 1;
            assert!(is_labelled(photo_index), "the label of photo {photo_index} is lost");
        } else if let Some(mut retry_command) = build_label_command(&library, photo_index) {
            assert!(retry_command.output().unwrap().status.success());
        }
        photo_index += 1;
    }
    println!(
        "killed {kill_count} of {photo_index} runs within {max_delay:?}; {acknowledged_count} labels needed no retry"
    );
    assert!(acknowledged_count > 0);
    library.index_photos();

    (0..photo_index).for_each(|photo_index| drop(add_numbered_photo(&reference, photo_index)));
    reference.index_photos();
    (0..photo_index)
        .filter_map(|photo_index| build_label_command(&reference, photo_index))
        .for_each(|mut command| drop(command.output().unwrap()));
    reference.index_photos();
    assert_eq!(reference.query_rows("SELECT state FROM concepts WHERE name = 'mine'"), ["learned"]);
    assert!(library.query_rows("PRAGMA foreign_key_check").is_empty());
    for query in [
        "SELECT path, concept, present FROM labels ORDER BY 1",
        "SELECT path, descriptor, vector FROM features JOIN photos ON id = photo_id WHERE descriptor LIKE 'toy%' ORDER BY 1, 2",
        "SELECT path, concept, round(confidence, 3), source FROM annotations ORDER BY 1, 2",
        "SELECT concept, expert, round(weight, 3) FROM fusion_weights ORDER BY 1, 2",
        "SELECT path, concept, expert, score FROM expert_scores JOIN photos ON id = photo_id ORDER BY 1, 2, 3",
        "SELECT * FROM problems",
    ] {
        let (actual, expected) = (library.query_rows(query), reference.query_rows(query));
        assert_eq!(actual.iter().zip(&expected).find(|(actual, expected)| actual != expected), None, "{query}");
        assert_eq!(actual.len(), expected.len(), "{query}");
    }
}
