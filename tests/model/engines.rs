//! The engines against each other, on the whole pose network.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use anyhow::Result;
use gaitd::model::pose::{Agreement, PoseNetwork, PoseOutput, figure};
use gaitd::model::{Engine, Kernels, Options};
use serde_json::Value;

use crate::support::process::{gaitd, output_of, refusal_of};

/// The oldest series whose wheel holds the library as a file of its own.
const ONNXRUNTIME_VERSION: &str = "1.20.1";

/// Microsoft's CPU build, kept in cargo's folder for test data.
static ONNXRUNTIME: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("onnxruntime");
    let library = folder.join(format!("onnxruntime/capi/libonnxruntime.so.{ONNXRUNTIME_VERSION}"));
    if !library.exists() {
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--no-deps", "--no-compile", "--upgrade"]);
        pip.args(["--python-version=3.11", &format!("onnxruntime=={ONNXRUNTIME_VERSION}")]);
        output_of(pip.arg("--target").arg(folder));
    }
    library
});

fn pose(options: Options) -> Result<PoseOutput> {
    PoseNetwork::load(&options)?.run(&figure::crop())
}

#[test]
fn all_kernels_and_thread_counts_give_the_same_pose() -> Result<()> {
    let reference = pose(Options { kernels: Some(Kernels::Scalar), ..Options::default() })?;
    assert!(figure::is_found_in(&reference));
    for kernels in Kernels::available().skip(1) {
        for threads in [1, 4].map(NonZeroUsize::new) {
            let found = pose(Options { kernels: Some(kernels), threads, ..Options::default() })?;
            assert!(found == reference, "{kernels} on {threads:?} threads");
        }
    }
    Ok(())
}

#[test]
fn int8_follows_the_unquantised_network_on_a_simulated_walk() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let video = folder.path().join("walk.mp4");
    output_of(gaitd().args(["simulate", "--seed=77", "--lines=360", "--fps=15"]).arg(&video));
    let measured =
        output_of(gaitd().args(["models", "measure", "--json", "--every=3"]).arg(&video));

    let figure = |name: &str| serde_json::from_str::<Value>(&measured).unwrap()[name].as_f64();
    assert!(figure("crops") >= Some(10.0), "{measured}");
    assert!((0.01..=1.0).contains(&figure("leg_median_px").unwrap()), "{measured}");
    assert!(figure("mask_overlap") >= Some(0.97), "{measured}");
    Ok(())
}

/// TensorRT takes the same ONNX through the same code, with another provider.
#[test]
fn onnx_runtime_gives_tracts_pose() -> Result<()> {
    let onnxruntime = Some(ONNXRUNTIME.clone());
    let found = pose(Options { engine: Engine::Onnxruntime, onnxruntime, ..Options::default() })?;
    let reference = pose(Options::default())?;

    let mut agreement = Agreement::default();
    agreement.add(&found, &reference);
    let summary = agreement.summary();
    // Floats are added in another order, which tips some values on to the next level.
    assert!(summary.leg_median_px < 0.5 && summary.mask_overlap > 0.99, "{summary:?}");
    assert!((found.presence - reference.presence).abs() < 0.01);
    Ok(())
}

#[test]
fn tensorrt_without_its_provider_is_an_error_and_no_fall_back() -> Result<()> {
    let cache = tempfile::tempdir()?;
    let weights = gaitd::model::store::POSE.path(&Options::default())?;
    gaitd::model::store::POSE.fetch(&weights)?;
    let verify = |engine: &str| {
        let mut command = gaitd();
        command.args(["models", "verify", "--engine", engine, "--onnxruntime"]).arg(&*ONNXRUNTIME);
        command.arg("--models").arg(weights.with_file_name("")).env("XDG_CACHE_HOME", cache.path());
        command
    };

    assert!(output_of(&mut verify("onnxruntime")).contains("runs on onnxruntime (cpu)"));
    for _ in 0..2 {
        let message = refusal_of(&mut verify("tensorrt"));
        assert!(message.contains("the tensorrt engine cannot start"), "{message}");
    }
    // Both starts looked for a built engine in the same place.
    assert_eq!(cache.path().join("gaitd/tensorrt").read_dir()?.count(), 1);
    Ok(())
}

#[test]
fn missing_or_wrong_library_is_an_error_with_a_remedy() -> Result<()> {
    let text = tempfile::NamedTempFile::new()?;
    for library in [Path::new("/missing/libonnxruntime.so"), text.path()] {
        let mut bench = gaitd();
        let message =
            refusal_of(bench.args(["bench", "--engine=tensorrt", "--onnxruntime"]).arg(library));
        assert!(message.contains("cannot load ONNX Runtime"), "{message}");
        assert!(message.contains("choose the tract engine"), "{message}");
    }
    Ok(())
}
