use anyhow::Result;
use gaitd::model::Kernels;
use serde_json::Value;

use crate::support::process::{gaitd, output_of, refusal_of};

#[test]
fn bench_names_its_kernels_and_runs_every_layer() -> Result<()> {
    let bench = ["bench", "pose", "--threads=2", "--runs=2", "--layers"];
    let timing: Value = serde_json::from_str(&output_of(gaitd().args(bench).arg("--json")))?;

    assert_eq!(timing["kernels"], Kernels::fastest().to_string());
    assert_eq!([&timing["threads"], &timing["runs"]], [2, 2]);
    let work = timing["layers"].as_array().unwrap().iter().map(|layer| &layer["multiply_adds"]);
    let total: u64 =
        work.flat_map(|work| ["int8", "float"].map(|kind| work[kind].as_u64())).flatten().sum();
    assert_eq!(total / 1_000_000, 386);
    assert!(timing["peak_per_ns"]["int8"].as_f64() > Some(0.0));

    let table = output_of(gaitd().args(bench));
    assert!(table.contains("of peak") && table.contains("30 frames a second"), "{table}");
    Ok(())
}

#[test]
fn bench_times_the_pipeline_on_a_walk_and_an_empty_room() -> Result<()> {
    let timing: Value =
        serde_json::from_str(&output_of(gaitd().args(["bench", "pipeline", "--json"])))?;

    for name in ["empty_frame_ms", "walker_frame_ms", "longest_ms"] {
        assert!(timing[name].as_f64() > Some(0.0), "{timing}");
    }
    Ok(())
}

#[test]
fn too_many_threads_are_refused_with_the_limit() {
    assert!(refusal_of(gaitd().args(["bench", "--threads=100000"])).contains("give 16 at most"));
}
