use photogloss_imaging::Plane;
use photogloss_imaging::testing::*;
use photogloss_sift::{Grid, Sift};

#[test]
fn matches_opencv() {
    for (name, tolerance, expected) in references(include_str!("expected.txt")) {
        let values = describe::<Sift>(name, &scene());
        let points = values.chunks(values.len() / (15 * 11)).step_by(41);
        // OpenCV neither takes roots nor fades faint patches.
        let shares = points.flat_map(|point| point.chunks(128)).flat_map(|channel| {
            let sum: f32 = channel.iter().map(|root| root * root).sum();
            channel.iter().map(move |root| root * root / sum)
        });
        assert_close(name, &shares.collect::<Vec<_>>(), &expected, tolerance);
    }
}

#[test]
fn faint_patches_fade() {
    let length_on_ramp = |slope: f32| {
        let ramp = Plane::from_fn(48, 48, |x, _| [(x as f32 * slope) as u8; 3]);
        describe::<Sift>("sift-grey", &ramp)[12 * 128..][..128].iter().map(|it| it * it).sum::<f32>().sqrt()
    };
    assert_close("lengths", &[0.0, 0.5, 1.0, 5.0].map(length_on_ramp), &[0.0, 0.5, 1.0, 1.0], 0.01);
}

#[test]
fn the_number_of_points_is_bounded() {
    let points = |(width, height)| {
        let grid = Grid::new(width, height);
        grid.columns.len() * grid.rows.len()
    };
    assert_eq!([(1, 1), (128, 96), (256, 192), (256, 256)].map(points), [1, 15 * 11, 27 * 20, 22 * 22]);
}

#[test]
fn describes_awkward_pictures() {
    assert_sound_on_awkward_pictures::<Sift>();
}
