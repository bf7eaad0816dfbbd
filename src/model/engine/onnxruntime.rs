//! ONNX Runtime, loaded when asked for: TensorRT on a Jetson, or its own CPU provider.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, anyhow};
use ort::environment::Environment;
use ort::ep;
use ort::session::Session;
use ort::session::builder::GraphOptimizationLevel;
use ort::value::TensorRef;
use prost::Message;
use tract_onnx::pb::ModelProto;

use super::Runner;
use crate::model::graph::Shape;
use crate::model::{Engine, Options, onnx, store};

const LIBRARY: &str = "libonnxruntime.so";

pub struct OnnxRuntime {
    session: Session,
    picture: Shape,
    outputs: Vec<Vec<f32>>,
}

impl OnnxRuntime {
    pub fn load(onnx: &ModelProto, options: &Options, threads: NonZeroUsize) -> Result<Self> {
        let environment = environment(options)?;
        let bytes = onnx.encode_to_vec();
        let session = if options.engine == Engine::Tensorrt {
            tensorrt(&environment, &bytes)?
        } else {
            let builder = Session::builder(&environment)?.with_intra_threads(threads.get());
            builder.map_err(ort::Error::<()>::from)?.commit_from_memory(&bytes)?
        };
        Ok(Self { session, picture: onnx::picture_shape(onnx)?, outputs: Vec::new() })
    }
}

impl Runner for OnnxRuntime {
    fn start(&mut self, picture: &[u8]) -> Result<()> {
        let Shape { height, width, channels } = self.picture;
        let input = TensorRef::from_array_view(([1, height, width, channels], picture))?;
        let outputs = self.session.run(ort::inputs![input])?;
        let output = |index: usize| Ok(outputs[index].try_extract_tensor::<f32>()?.1.to_vec());
        self.outputs = (0..outputs.len()).map(output).collect::<Result<_>>()?;
        Ok(())
    }

    fn outputs(&mut self, wanted: &[usize]) -> Result<Vec<&[f32]>> {
        Ok(wanted.iter().map(|&index| &*self.outputs[index]).collect())
    }
}

/// ONNX Runtime allows one in the life of a process.
fn environment(options: &Options) -> Result<Environment> {
    static SHARED: Mutex<Option<Environment>> = Mutex::new(None);
    let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(environment) = &*shared {
        return Ok(environment.clone());
    }
    let library = options.onnxruntime.as_deref().unwrap_or(Path::new(LIBRARY));
    let builder = ort::init_from(library).map_err(|error| {
        anyhow!(
            "the {} engine cannot load ONNX Runtime: {error}; install version 1.17 or later and \
             name its library with --onnxruntime, or choose the tract engine",
            options.engine
        )
    })?;
    Ok(shared.insert(builder.with_telemetry(false).build()?).clone())
}

/// Int8 where the network is quantised and fp16 elsewhere. Building takes minutes, so the result
/// is cached. TensorRT would reuse it for other weights too, hence a folder for each network.
fn tensorrt(environment: &Environment, onnx: &[u8]) -> Result<Session> {
    let key = store::sha256(&[onnx, ort::info().as_bytes()].concat());
    let cache = store::cache_dir()?.join("tensorrt").join(&key[..16]);
    std::fs::create_dir_all(&cache)
        .with_context(|| format!("cannot create {}", cache.display()))?;
    let provider = ep::TensorRT::default().with_int8(true).with_fp16(true).with_engine_cache(true);
    let provider = provider.with_engine_cache_path(cache.display()).build().error_on_failure();
    let session = || -> ort::Result<Session> {
        Session::builder(environment)?
            .with_execution_providers([provider])?
            // Otherwise layers that TensorRT declines would quietly run on the CPU.
            .with_config_entry("session.disable_cpu_ep_fallback", "1")?
            // ONNX Runtime's own rewrites would disturb the quantisation pairs.
            .with_optimization_level(GraphOptimizationLevel::Disable)?
            .commit_from_memory(onnx)
    };
    session().map_err(|error| {
        anyhow!(
            "the tensorrt engine cannot start: {error}; install the ONNX Runtime built for this \
             JetPack, delete {} after upgrading JetPack, or choose the tract engine",
            cache.display()
        )
    })
}
