use anyhow::Result;
use gaitd::model::pose::{self, CROP_BYTES, PoseNetwork, figure};
use gaitd::model::{Engine, Options};

/// The expected values are LiteRT's for the original TFLite file, refined by MediaPipe's rule.
#[test]
fn converted_network_agrees_with_litert() -> Result<()> {
    let output = PoseNetwork::load(&Options { engine: Engine::TractF32, ..Options::default() })?
        .run(&figure::crop())?;

    assert!((output.presence - 0.99867).abs() < 1e-4, "{}", output.presence);
    for (index, pixel, world_m) in [
        (0, [128.166, 41.613, -127.206], [-0.0107, -0.6081, -0.2519]),
        (25, [147.545, 181.286, 1.594], [0.1215, 0.3996, 0.0130]),
        (28, [103.740, 223.480, 100.063], [-0.2110, 0.6980, 0.2224]),
    ] {
        let found = output.landmarks[index];
        for axis in 0..3 {
            // Legs are placed by a rule of our own.
            let slack_px = if index > 0 && axis < 2 { 1.5 } else { 0.02 };
            assert!(
                ([found.x, found.y, found.z][axis] - pixel[axis]).abs() < slack_px,
                "{found:?}"
            );
            assert!((output.world_m[index][axis] - world_m[axis]).abs() < 1e-3);
        }
    }
    let cells: u32 = output.mask.iter().map(|row| row.count_ones()).sum();
    assert!(cells.abs_diff(2351) <= 2, "{cells}");
    Ok(())
}

#[test]
fn outputs_that_are_not_read_are_not_computed_and_do_not_change_the_others() -> Result<()> {
    let (mut network, crop) = (PoseNetwork::load(&Options::default())?, figure::crop());
    let work = |network: &PoseNetwork| -> usize {
        network.layer_times().iter().map(|layer| layer.multiply_adds.float).sum()
    };
    let whole = network.run(&crop)?;
    let all_work = work(&network);

    assert!(network.look(&vec![128; crop.len()])?.presence < 0.5);
    let presence_work = work(&network);
    assert_eq!(network.look(&crop)?.landmarks()?, whole.landmarks);
    assert!(presence_work < work(&network) && work(&network) < all_work * 6 / 10);

    let mut backwards = network.look(&crop)?;
    assert_eq!((backwards.mask()?, backwards.world_m()?), (whole.mask, whole.world_m));
    assert_eq!(backwards.landmarks()?, whole.landmarks);
    Ok(())
}

#[test]
fn calibration_writes_a_table_for_the_layers_of_the_committed_one() -> Result<()> {
    let mut calibration = pose::calibration(&Options::default())?;
    calibration.observe(&[10, 20, 30].repeat(CROP_BYTES / 3))?;
    calibration.observe(&[30, 60, 10].repeat(CROP_BYTES / 3))?;
    let table = calibration.into_table()?;

    let picture = r#""low":[0.0,0.0,0.0],"high":[30.0,60.0,30.0],"mean":[20.0,40.0,20.0]}"#;
    assert!(table.lines().next().unwrap().ends_with(picture));
    let layers = |table: &str| -> Vec<_> {
        let layer =
            |line: &str| (line.split('"').nth(3).map(String::from), line.split(',').count());
        table.lines().map(layer).collect()
    };
    assert_eq!(layers(&table), layers(include_str!("../../models/pose-ranges.jsonl")));
    Ok(())
}

#[test]
fn figure_is_not_found_when_shifted_or_without_its_mask() -> Result<()> {
    let (mut network, mut crop) = (PoseNetwork::load(&Options::default())?, figure::crop());
    let mut output = network.run(&crop)?;
    assert!(figure::is_found_in(&output));
    output.mask.fill(0);
    assert!(!figure::is_found_in(&output));

    crop.rotate_right(3 * 12);
    assert!(!figure::is_found_in(&network.run(&crop)?));
    Ok(())
}
