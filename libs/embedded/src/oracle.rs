//! Holds our transformer to `candle-transformers`, on small GGUF files with seeded weights.

use crate::{model::Model, weights::Weights};
use candle_core::quantized::gguf_file::{self, Content, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Tensor};
use candle_transformers::models::{quantized_llama, quantized_qwen2, quantized_qwen3};
use std::{fs::File, path::Path};

const VOCABULARY: usize = 50;
const WIDTH: usize = 32;
const HEADS: usize = 4;
const KEY_HEADS: usize = 2;
const LAYERS: usize = 2;

/// Qwen3's heads need not divide its width.
fn head_size(family: &str) -> usize {
    if family == "qwen3" { 16 } else { WIDTH / HEADS }
}

fn shapes(family: &str) -> Vec<(String, Vec<usize>)> {
    let size = head_size(family);
    let mut layer = vec![
        ("attn_q.weight", vec![HEADS * size, WIDTH]),
        ("attn_k.weight", vec![KEY_HEADS * size, WIDTH]),
        ("attn_v.weight", vec![KEY_HEADS * size, WIDTH]),
        ("attn_output.weight", vec![WIDTH, HEADS * size]),
        ("ffn_gate.weight", vec![2 * WIDTH, WIDTH]),
        ("ffn_up.weight", vec![2 * WIDTH, WIDTH]),
        ("ffn_down.weight", vec![WIDTH, 2 * WIDTH]),
        ("attn_norm.weight", vec![WIDTH]),
        ("ffn_norm.weight", vec![WIDTH]),
    ];
    let mut all = vec![
        ("token_embd.weight".into(), vec![VOCABULARY, WIDTH]),
        ("output_norm.weight".into(), vec![WIDTH]),
    ];
    match family {
        "qwen2" => {
            layer.push(("attn_q.bias", vec![HEADS * size]));
            layer.extend(["attn_k.bias", "attn_v.bias"].map(|name| (name, vec![KEY_HEADS * size])));
            all.push(("output.weight".into(), vec![VOCABULARY, WIDTH]));
        }
        "qwen3" => layer
            .extend(["attn_q_norm.weight", "attn_k_norm.weight"].map(|name| (name, vec![size]))),
        _ => {}
    }
    for at in 0..LAYERS {
        all.extend(
            layer
                .iter()
                .map(|(name, shape)| (format!("blk.{at}.{name}"), shape.clone())),
        );
    }
    all
}

fn write_gguf(family: &str, path: &Path) {
    let count = |count: usize| Value::U32(count as u32);
    let settings = [
        ("attention.head_count", count(HEADS)),
        ("attention.head_count_kv", count(KEY_HEADS)),
        ("attention.key_length", count(head_size(family))),
        ("rope.dimension_count", count(head_size(family))),
        ("block_count", count(LAYERS)),
        ("embedding_length", count(WIDTH)),
        ("context_length", count(64)),
        ("attention.layer_norm_rms_epsilon", Value::F32(1e-6)),
        ("rope.freq_base", Value::F32(500.0)),
    ];
    let mut metadata = Vec::from(settings.map(|(key, value)| (format!("{family}.{key}"), value)));
    metadata.push(("general.architecture".into(), Value::String(family.into())));
    // candle's Qwen3 would otherwise turn positions in half precision.
    metadata.push(("general.dtype".into(), Value::U32(0)));
    let mut chance = fastrand::Rng::with_seed(2);
    let mut random = |(name, shape): (String, Vec<usize>)| {
        let values = (0..shape.iter().product()).map(|_: usize| 2.0 * chance.f32() - 1.0);
        let tensor = Tensor::from_iter(values, &Device::Cpu)
            .unwrap()
            .reshape(shape)
            .unwrap();
        (name, QTensor::quantize(&tensor, GgmlDType::F32).unwrap())
    };
    let tensors: Vec<_> = shapes(family).into_iter().map(&mut random).collect();
    let metadata: Vec<_> = metadata
        .iter()
        .map(|(key, value)| (key.as_str(), value))
        .collect();
    let tensors: Vec<_> = tensors
        .iter()
        .map(|(name, tensor)| (name.as_str(), tensor))
        .collect();
    gguf_file::write(&mut File::create(path).unwrap(), &metadata, &tensors).unwrap();
}

fn expected_scores(family: &str, path: &Path, tokens: &[u32]) -> candle_core::Result<Vec<f32>> {
    let mut file = File::open(path)?;
    let cpu = &Device::Cpu;
    let content = Content::read(&mut file)?;
    let tokens = Tensor::new(tokens, cpu)?.unsqueeze(0)?;
    let scores = match family {
        "llama" => {
            quantized_llama::ModelWeights::from_gguf(content, &mut file, cpu)?.forward(&tokens, 0)
        }
        "qwen2" => {
            quantized_qwen2::ModelWeights::from_gguf(content, &mut file, cpu)?.forward(&tokens, 0)
        }
        _ => quantized_qwen3::ModelWeights::from_gguf(content, &mut file, cpu)?.forward(&tokens, 0),
    };
    scores?.flatten_all()?.to_vec1()
}

#[test]
fn each_family_scores_as_candle_transformers_does() {
    let tokens: Vec<u32> = (0..24).map(|at| at * 7 % VOCABULARY as u32).collect();
    for family in ["llama", "qwen2", "qwen3"] {
        let file = tempfile::NamedTempFile::new().unwrap();
        write_gguf(family, file.path());
        let mut ours = Model::load(&mut Weights::open(file.path()).unwrap()).unwrap();
        ours.read(&tokens[..23]).unwrap();
        let scores = ours.read(&tokens[23..]).unwrap();
        let expected = expected_scores(family, file.path(), &tokens).unwrap();
        assert_eq!(scores.len(), VOCABULARY);
        assert!(expected.iter().any(|score| score.abs() > 1.0));
        for (score, expected) in scores.iter().zip(expected) {
            assert!(
                (score - expected).abs() < 0.01,
                "{family}: {score} is not {expected}"
            );
        }
    }
}
