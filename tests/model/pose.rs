use anyhow::Result;
use gaitd::model::pose::PoseNetwork;
use gaitd::model::{Engine, Options};

use crate::figure;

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
            assert!(([found.x, found.y, found.z][axis] - pixel[axis]).abs() < 0.02, "{found:?}");
            assert!((output.world_m[index][axis] - world_m[axis]).abs() < 1e-3);
        }
    }
    let cells: u32 = output.mask.iter().map(|row| row.count_ones()).sum();
    assert!(cells.abs_diff(2351) <= 2, "{cells}");
    Ok(())
}
