//! Which model of a network runs: one that a clinic installed, or else the one that gaitd ships.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::db;
use crate::model::{Options, store};

pub struct ModelFile<Network> {
    pub name: &'static str,
    pub(super) shipped: &'static [u8],
    pub(super) from_onnx: fn(&[u8], &Options) -> Result<Network>,
}

impl<Network> ModelFile<Network> {
    /// In the folder that `options` names; or else in the package's, which the services and every
    /// user share; or else with the user's data, since the cache may be deleted.
    fn path(&self, options: &Options) -> Option<PathBuf> {
        let packaged = || Some(PathBuf::from(store::PACKAGED)).filter(|folder| folder.is_dir());
        let own = || Some(dirs::data_dir()?.join("gaitd"));
        let folder = options.models.clone().or_else(packaged).or_else(own)?;
        Some(folder.join(format!("{}.onnx", self.name)))
    }

    /// Where the model comes from, if it is not the shipped one.
    pub fn installed(&self, options: &Options) -> Option<PathBuf> {
        self.path(options).filter(|path| path.exists())
    }

    /// An installed model that is faulty is an error: the shipped one never stands in for it.
    pub fn load(&self, options: &Options) -> Result<Network> {
        let Some(path) = self.installed(options) else {
            return (self.from_onnx)(self.shipped, options);
        };
        // Every result depends on it, and it may have been installed long ago.
        tracing::info!("using the installed {} model {}", self.name, path.display());
        let load = || (self.from_onnx)(&std::fs::read(&path)?, options);
        load().with_context(|| {
            let (name, path) = (self.name, path.display());
            format!("cannot use the installed {name} model {path}; install another, or remove it to use gaitd's own")
        })
    }

    /// Puts the model where `load` finds it, once it has loaded and run.
    pub fn install(&self, onnx: &[u8], options: &Options) -> Result<()> {
        (self.from_onnx)(onnx, options)?;
        let path = self.path(options).context("this user has no data folder; give --models DIR")?;
        let unwritable =
            || format!("cannot write {}; use sudo, or give --models DIR", path.display());
        std::fs::create_dir_all(path.with_file_name("")).with_context(unwritable)?;
        db::probe_beside(&path).with_context(unwritable)?;
        db::replace_file(&path, onnx)
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;
    use tract_onnx::pb::ModelProto;

    use super::*;
    use crate::fuzz::{self, Fuzz};
    use crate::nets::{evgs, pattern, signature};

    /// Weights are kept out of it, since any bytes there are numbers.
    fn damaged(fuzz: &mut Fuzz, mut model: ModelProto) -> Vec<u8> {
        if fuzz.one_in(3) {
            let card =
                model.metadata_props.iter_mut().find(|it| it.key.starts_with("gaitd.")).unwrap();
            let json: serde_json::Value = serde_json::from_str(&card.value).unwrap();
            card.value = String::from_utf8(fuzz.json(&json)).unwrap();
            return model.encode_to_vec();
        }
        let graph = model.graph.as_mut().unwrap();
        let (node, tensor) = (fuzz.below(graph.node.len()), fuzz.below(graph.initializer.len()));
        let (node, tensor) = (&mut graph.node[node], &mut graph.initializer[tensor]);
        let weights = std::mem::take(&mut tensor.raw_data);
        match fuzz.below(4) {
            0 => overwrite(fuzz, tensor),
            1 => overwrite(fuzz, &mut graph.input[0]),
            _ => overwrite(fuzz, node),
        }
        tensor.raw_data = weights;
        model.encode_to_vec()
    }

    fn overwrite<T: Message + Default>(fuzz: &mut Fuzz, part: &mut T) {
        let mut bytes = part.encode_to_vec();
        fuzz.overwrite(&mut bytes);
        *part = T::decode(&bytes[..]).unwrap_or_default();
    }

    fn load<Network>(fuzz: &mut Fuzz, file: &ModelFile<Network>) {
        let onnx = damaged(fuzz, ModelProto::decode(file.shipped).unwrap());
        drop((file.from_onnx)(&onnx, &Options::default()));
    }

    #[test]
    fn a_model_whose_output_no_node_gives_is_refused() {
        let mut model = ModelProto::decode(signature::FILE.shipped).unwrap();
        model.graph.as_mut().unwrap().output[0].name = "lost".into();
        let refusal = (signature::FILE.from_onnx)(&model.encode_to_vec(), &Options::default());
        assert_eq!(refusal.err().unwrap().to_string(), "its graph is damaged");
    }

    #[test]
    fn fuzzed_models_load_or_are_refused() {
        fuzz::each(12, |fuzz| match fuzz.below(3) {
            0 => load(fuzz, &pattern::FILE),
            1 => load(fuzz, &evgs::FILE),
            _ => load(fuzz, &signature::FILE),
        });
    }
}
