//! Holds the layers that `docs/architecture.md` describes.

use std::path::{Path, PathBuf};

/// Plain types and small services. They use only each other, and every layer may use them.
const PLAIN: &[&str] = &[
    "assessment",
    "calibration",
    "clinical",
    "clock",
    "config",
    "db",
    "frame",
    "fuzz",
    "pose",
    "statistics",
    "text",
];

/// Each layer, and the others that it may use. `cli` may use them all.
const LAYERS: &[(&str, &[&str])] = &[
    ("model", &[]),
    ("sim", &[]),
    ("camera", &["sim"]),
    ("vision", &["model"]),
    ("gait", &[]),
    ("nets", &["model"]),
    ("pipeline", &["model", "vision", "gait", "nets"]),
    ("wire", &[]),
    ("unit", &["pipeline", "camera", "wire"]),
    ("report", &[]),
    ("hub", &["wire", "report"]),
];

/// Paths from `src`, each with its code less the comments.
fn sources() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut unread, mut sources) = (vec![root.clone()], Vec::new());
    while let Some(path) = unread.pop() {
        if path.is_dir() {
            unread.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = std::fs::read_to_string(&path).unwrap();
            let code: Vec<_> = text.lines().filter(|it| !it.trim().starts_with("//")).collect();
            sources.push((path.strip_prefix(&root).unwrap().to_owned(), code.join("\n")));
        }
    }
    assert!(!sources.is_empty());
    sources
}

/// The first name of a path, or of each path in a group such as `{a, b::c}`.
fn first_names(path: &str) -> impl Iterator<Item = &str> {
    let paths = match path.strip_prefix('{') {
        Some(group) => group.split('}').next().unwrap().split(',').collect(),
        None => vec![path],
    };
    let is_end = |it: char| !it.is_alphanumeric() && it != '_';
    paths.into_iter().map(move |path| path.trim().split(is_end).next().unwrap())
}

/// The top-level modules that a file may not name, and does.
fn trespasses(file: &Path, code: &str) -> Vec<String> {
    let module = file.with_extension("");
    let own = module.iter().next().unwrap().to_str().unwrap();
    if ["cli", "lib", "main"].contains(&own) {
        return Vec::new();
    }
    let allowed = match LAYERS.iter().find(|layer| layer.0 == own) {
        Some((_, below)) => *below,
        None if PLAIN.contains(&own) => &[],
        None => panic!("{own} has no place among the layers"),
    };
    let depth = module.iter().filter(|part| *part != "mod").count();
    // In a module of tests at the file's end, `super` is the file itself.
    let outside_tests = code.split("mod tests {").next().unwrap();
    let to_root = "super::".repeat(depth);
    let paths = code.split("crate::").skip(1).chain(outside_tests.split(&to_root).skip(1));
    paths
        .flat_map(first_names)
        .filter(|used| *used != own && !PLAIN.contains(used) && !allowed.contains(used))
        .map(|used| format!("{} uses {used}", file.display()))
        .collect()
}

#[test]
fn no_module_imports_against_the_arrows() {
    let found: Vec<_> = sources().iter().flat_map(|(file, code)| trespasses(file, code)).collect();
    assert_eq!(found, [""; 0]);
}

#[test]
fn every_way_to_name_a_layer_is_noticed() {
    for (file, code) in [
        ("hub/store/mod.rs", "use crate::unit::Outbox;"),
        ("hub/store/mod.rs", "use super::super::pipeline;"),
        ("gait/walk.rs", "let x = crate::model::load();"),
        ("gait/walk.rs", "use crate::{pose, vision};"),
        ("pose.rs", "use super::gait::Camera;"),
    ] {
        assert_eq!(trespasses(Path::new(file), code).len(), 1, "{code} in {file}");
    }
}

#[test]
fn unsafe_code_lives_only_in_the_kernels() {
    for (file, code) in sources() {
        assert!(!code.contains("unsafe_code") || file.starts_with("model/kernels"), "{file:?}");
    }
}

#[test]
fn nothing_that_measures_touches_a_file_or_the_network() {
    let measures =
        |file: &Path| ["gait", "vision", "pipeline"].iter().any(|it| file.starts_with(it));
    for (file, code) in sources().iter().filter(|(file, _)| measures(file)) {
        for module in ["fs::", "std::io", "std::net", "std::process"] {
            assert!(!code.contains(module), "{file:?} uses {module}");
        }
    }
}
