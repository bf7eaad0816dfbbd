//! Every kernel that this CPU runs must give the scalar kernels' bits, and those must agree with
//! the definition of each layer. Sizes fall below, on and above the kernels' tiles.

mod definition;
mod random_graph;

use std::io::Write;
use std::num::NonZeroUsize;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use strum::IntoEnumIterator;

use self::random_graph::RandomGraph;
use super::{Int8Tract, Runner};
use crate::model::graph::{Conv, Graph, Int8, Op, Weights, Window};
use crate::model::{Kernels, onnx};

/// The outputs for each picture in turn, so that all but the first meet used memory.
fn run(graph: &Graph, kernels: Kernels, threads: usize, pictures: &[Vec<u8>]) -> Vec<Vec<f32>> {
    let threads = NonZeroUsize::new(threads).unwrap();
    let mut runner = Int8Tract::load(onnx::write(graph), kernels, threads).unwrap();
    let outputs = |picture: &Vec<u8>| {
        runner.start(picture).unwrap();
        runner.outputs(&[0]).unwrap().concat()
    };
    pictures.iter().map(outputs).collect()
}

/// Returns the scalar kernels' outputs.
fn assert_same_bits(graph: &Graph, pictures: &[Vec<u8>]) -> Vec<Vec<f32>> {
    let reference = run(graph, Kernels::Scalar, 1, pictures);
    for kernels in Kernels::available() {
        for threads in [1, 3].into_iter().filter(|&n| n > 1 || kernels != Kernels::Scalar) {
            let found = run(graph, kernels, threads, pictures).concat();
            let mut pairs = found.iter().zip(reference.iter().flatten()).enumerate();
            let wrong = pairs.find(|(_, (a, b))| a.to_bits() != b.to_bits());
            assert_eq!(wrong, None, "{kernels} on {threads} threads");
        }
    }
    reference
}

fn check(mut random: RandomGraph, output: usize) {
    random.graph.outputs.push(output);
    let pictures = [random.picture(), random.picture()];
    for (picture, found) in pictures.iter().zip(assert_same_bits(&random.graph, &pictures)) {
        let defined = definition::evaluate(&random.graph, picture);
        assert_eq!(found.len(), defined.len());
        let largest = defined.iter().fold(1.0f32, |most, value| most.max(value.abs()));
        // A value on the edge of two levels may round either way, and a bias is a whole step.
        for (at, (found, defined)) in found.iter().zip(defined).enumerate() {
            assert!((found - defined).abs() < 0.02 * largest, "{found}, not {defined}, at {at}");
        }
    }
}

/// Written past the test harness, so that every log shows what the other tests covered.
#[test]
fn kernels_under_test_are_named_and_the_others_refused() {
    let names: Vec<_> = Kernels::available().map(|kernels| kernels.to_string()).collect();
    writeln!(std::io::stderr(), "kernels under test: {}", names.join(", ")).unwrap();
    assert!(names.len() > 1, "this processor runs none but the scalar kernels");

    let mut random = RandomGraph::new(0, 2, 2);
    let stem = random.stem(8, false);
    random.graph.outputs.push(stem);
    for kernels in Kernels::iter().filter(|kernels| !names.contains(&kernels.to_string())) {
        let runner = Int8Tract::load(onnx::write(&random.graph), kernels, NonZeroUsize::MIN);
        let error = runner.err().unwrap().to_string();
        assert!(error.contains(&format!("cannot run the {kernels} kernels")), "{error}");
    }
}

/// A pointwise layer whose inputs all sit on `level` and whose rows all repeat `octet`.
fn extreme_layer(level: f32, octet: [i8; 8], added: f32) -> RandomGraph {
    let mut random = RandomGraph::new(0, 3, 3);
    let stem = random.stem(64, false);
    let layer = random.int8(stem, 16, false);
    random.graph.outputs.push(layer);
    let Op::Conv(Conv { weights: Weights::Int8(int8), bias, .. }) =
        &mut random.graph.layers[layer].op
    else {
        unreachable!()
    };
    let map = int8.input.as_mut().unwrap();
    map.gain.fill(0.0);
    map.offset.fill(level);
    int8.weights = octet.repeat(64 / 8 * 16);
    int8.scales.fill(1.0);
    bias.fill(added);
    random
}

#[test]
fn heaviest_weights_do_not_saturate_on_the_highest_and_lowest_levels() {
    let mut octets = vec![[127, 0, 127, 0, 0, 0, 0, 0], [32, 32, 32, 32, 32, 31, 32, 31]];
    octets.extend([[64, 63, 0, 0, 0, 0, 63, 64], [127, -127, -127, 127, 0, 0, 0, 0]]);
    for octet in octets.into_iter().flat_map(|octet| [octet, octet.map(|weight: i8| -weight)]) {
        assert!(Int8::keeps_to_limit(&octet));
        for (offset, level) in [(127.0, 127), (1e12, 127), (-128.0, -128), (-1e12, -128)] {
            let sum: i32 = octet.iter().map(|&weight| 8 * level * i32::from(weight)).sum();
            let mut random = extreme_layer(offset, octet, (1 - sum) as f32);
            let pictures = [random.picture()];
            assert_eq!(assert_same_bits(&random.graph, &pictures), [[1.0; 9 * 16]]);
        }
    }
}

#[test]
fn weights_that_could_saturate_are_refused() {
    let graph = extreme_layer(0.0, [127, 0, 0, 0, 0, 1, 0, 0], 0.0).graph;
    let runner = Int8Tract::load(onnx::write(&graph), Kernels::fastest(), NonZeroUsize::MIN);
    assert!(runner.err().unwrap().to_string().contains("overflow"));
}

fn side() -> impl Strategy<Value = usize> {
    prop_oneof![1..=9usize, Just(8), Just(16), 15..=17usize, Just(32)]
}

fn channels() -> impl Strategy<Value = usize> {
    prop_oneof![2..=9usize, 15..=17usize, Just(24), 31..=33usize, Just(48), 63..=72usize]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn first_layer(seed: u64, height in side(), width in side(), to in channels(), relu6: bool) {
        let mut random = RandomGraph::new(seed, height, width);
        let stem = random.stem(to, relu6);
        check(random, stem);
    }

    #[test]
    fn pointwise_layers(
        seed: u64, (height, width) in (side(), side()), (from, to) in (channels(), channels()),
        int8: bool, residual: bool, relu6: bool,
    ) {
        let mut random = RandomGraph::new(seed, height, width);
        let stem = random.stem(from, false);
        let (to, last_relu6) = if residual { (from, false) } else { (to, relu6) };
        let mut layer = if int8 {
            random.int8(stem, to, last_relu6)
        } else {
            random.float(stem, to, Window::POINT, last_relu6)
        };
        if residual {
            layer = random.add([layer, stem], relu6);
        }
        check(random, layer);
    }

    #[test]
    fn heads(seed: u64, side in 1..=2usize, from in channels(), to in 1..40usize) {
        let mut random = RandomGraph::new(seed, side, side);
        let stem = random.stem(from, false);
        let head = random.float(stem, to, Window { side, stride: 1, pad: 0 }, false);
        check(random, head);
    }

    #[test]
    fn blocks(
        seed: u64, (height, width) in (side(), side()), (narrow, wide) in (channels(), channels()),
        side in prop_oneof![Just(3), Just(5)], stride in 1..=2usize, early: bool,
        (expands, projects) in any::<(bool, bool)>(),
    ) {
        let mut random = RandomGraph::new(seed, height, width);
        let stem = random.stem(narrow, !expands);
        let mut layer = if expands { random.int8(stem, wide, true) } else { stem };
        // With a stride of two, the converter pads either edge.
        let pad = side / 2 - usize::from(stride == 2 && early);
        layer = random.depthwise(layer, Window { side, stride, pad });
        if projects {
            layer = random.int8(layer, narrow, false);
            if stride == 1 && expands {
                layer = random.add([stem, layer], false);
            }
        }
        check(random, layer);
    }

    #[test]
    fn pooling_and_doubling(
        seed: u64, (height, width) in (side(), side()), channels in channels(), skip: bool,
    ) {
        let mut random = RandomGraph::new(seed, 2 * height, 2 * width);
        let stem = random.stem(channels, false);
        let pooled = random.max_pool(stem);
        let mut layer = random.upsample(pooled);
        if skip {
            layer = random.add([stem, layer], false);
        }
        check(random, layer);
    }

    #[test]
    fn mask_decoder(seed: u64, height in 1..=3usize, tiles in 1..=2usize, residuals in 0..=2) {
        let mut random = RandomGraph::new(seed, 2 * height, 128 * tiles);
        let skip = random.stem(8, true);
        let small = random.max_pool(skip);
        let doubled = random.upsample(small);
        let mut layer = random.add([doubled, skip], false);
        for _ in 0..residuals {
            let filtered = random.depthwise(layer, RandomGraph::NEIGHBOURS);
            let mixed = random.float(filtered, 8, Window::POINT, false);
            layer = random.add([layer, mixed], true);
        }
        layer = random.upsample(layer);
        layer = random.float(layer, 1, RandomGraph::NEIGHBOURS, false);
        check(random, layer);
    }
}
