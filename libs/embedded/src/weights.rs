//! A model's shape and tensors, from either format, under GGUF's names.

use anyhow::{Context, Result, ensure};
use candle_core::quantized::{GgmlDType, QTensor, gguf_file};
use candle_core::{DType, Device, Tensor, safetensors::MmapedSafetensors};
use serde_json::Value;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

pub(crate) const SHARD_INDEX: &str = "model.safetensors.index.json";
const FAMILIES: [&str; 4] = ["llama", "qwen2", "qwen3", "smollm3"];
const NAMES: [(&str, &str); 15] = [
    ("token_embd", "model.embed_tokens"),
    ("output_norm", "model.norm"),
    ("output", "lm_head"),
    ("blk", "model.layers"),
    ("attn_norm", "input_layernorm"),
    ("attn_q", "self_attn.q_proj"),
    ("attn_k", "self_attn.k_proj"),
    ("attn_v", "self_attn.v_proj"),
    ("attn_output", "self_attn.o_proj"),
    ("attn_q_norm", "self_attn.q_norm"),
    ("attn_k_norm", "self_attn.k_norm"),
    ("ffn_norm", "post_attention_layernorm"),
    ("ffn_gate", "mlp.gate_proj"),
    ("ffn_up", "mlp.up_proj"),
    ("ffn_down", "mlp.down_proj"),
];

/// A model's tensors, in either file format.
pub(crate) enum Weights {
    Gguf {
        content: gguf_file::Content,
        file: BufReader<File>,
    },
    Safetensors {
        tensors: MmapedSafetensors,
        config: Value,
    },
}

/// The dimensions of a model.
pub(crate) struct Shape {
    pub(crate) layers: usize,
    pub(crate) heads: usize,
    pub(crate) key_heads: usize,
    pub(crate) head_size: usize,
    pub(crate) window: usize,
    pub(crate) epsilon: f32,
    /// How fast each pair of a head's dimensions turns with the position.
    pub(crate) frequencies: Vec<f32>,
    /// GGUF stores Llama's heads with those pairs side by side.
    pub(crate) interleaved: bool,
    /// Of each so many layers, the last does not turn its heads.
    pub(crate) unturned_every: Option<usize>,
}

pub(crate) fn read_json(path: &Path) -> Result<Value> {
    let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// The names of the safetensors files of the model in a folder.
pub(crate) fn shards(folder: &Path) -> Result<BTreeSet<String>> {
    if !folder.join(SHARD_INDEX).exists() {
        return Ok(["model.safetensors".into()].into());
    }
    let index = read_json(&folder.join(SHARD_INDEX))?;
    Ok(index["weight_map"]
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(|(_, file)| file.as_str().map(Into::into))
        .collect())
}

/// Llama 3 slows its low frequencies, to reach further.
fn stretched(frequency: f64, scaling: &Value) -> f64 {
    let number = |key: &str| scaling[key].as_f64().unwrap_or(1.0);
    let turns = number("original_max_position_embeddings") * frequency / std::f64::consts::TAU;
    let kept = ((turns - number("low_freq_factor"))
        / (number("high_freq_factor") - number("low_freq_factor")))
    .clamp(0.0, 1.0);
    if scaling["rope_type"] == "llama3" {
        frequency * (kept + (1.0 - kept) / number("factor"))
    } else {
        frequency
    }
}

impl Weights {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        if path.is_file() {
            let mut file = BufReader::new(File::open(path)?);
            return Ok(Self::Gguf {
                content: gguf_file::Content::read(&mut file)
                    .context("it is not a GGUF file; for safetensors, name the folder")?,
                file,
            });
        }
        let config = read_json(&path.join("config.json"))?;
        let files: Vec<_> = shards(path)?.iter().map(|name| path.join(name)).collect();
        // SAFETY: the files are only read, and nothing writes a model's weights in place.
        let tensors = unsafe { MmapedSafetensors::multi(&files)? };
        Ok(Self::Safetensors { tensors, config })
    }

    fn family(&self) -> Option<&str> {
        match self {
            Self::Gguf { content, .. } => content
                .metadata
                .get("general.architecture")?
                .to_string()
                .ok()
                .map(String::as_str),
            Self::Safetensors { config, .. } => config["model_type"].as_str(),
        }
    }

    fn number(&self, in_gguf: &str, in_config: &str) -> Result<f64> {
        let number = match self {
            Self::Gguf { content, .. } => {
                let value = content
                    .metadata
                    .get(&format!("{}.{in_gguf}", self.family().unwrap_or_default()));
                value.and_then(|value| {
                    value
                        .to_u64()
                        .map(|whole| whole as f64)
                        .or(value.to_f32().map(f64::from))
                        .ok()
                })
            }
            Self::Safetensors { config, .. } => config[in_config]
                .as_f64()
                .or(config["rope_parameters"][in_config].as_f64()),
        };
        number
            .filter(|number| *number > 0.0)
            .with_context(|| format!("the model does not state its {in_config}"))
    }

    pub(crate) fn shape(&mut self) -> Result<Shape> {
        let family = self.family().unwrap_or("unknown").to_owned();
        ensure!(
            FAMILIES.contains(&family.as_str()),
            "its family is `{family}`, and only {} run here; serve it with llama-server",
            FAMILIES.join(", ")
        );
        let heads = self.number("attention.head_count", "num_attention_heads")?;
        let head_size = self
            .number("attention.key_length", "head_dim")
            .unwrap_or(self.number("embedding_length", "hidden_size")? / heads);
        let base = self
            .number("rope.freq_base", "rope_theta")
            .unwrap_or(10_000.0);
        let divisors = self
            .vector("rope_freqs.weight")?
            .map(|divisors| divisors.to_vec1::<f32>())
            .transpose()?
            .unwrap_or_default();
        let scaling = match self {
            Self::Safetensors { config, .. } => config
                .get("rope_parameters")
                .unwrap_or(&config["rope_scaling"]),
            Self::Gguf { .. } => &Value::Null,
        };
        let frequency = |pair: usize| {
            stretched(base.powf(-2.0 * pair as f64 / head_size), scaling) as f32
                / divisors.get(pair).unwrap_or(&1.0)
        };
        Ok(Shape {
            frequencies: (0..head_size as usize / 2).map(frequency).collect(),
            layers: self.number("block_count", "num_hidden_layers")? as usize,
            heads: heads as usize,
            key_heads: self
                .number("attention.head_count_kv", "num_key_value_heads")
                .unwrap_or(heads) as usize,
            head_size: head_size as usize,
            window: self.number("context_length", "max_position_embeddings")? as usize,
            epsilon: self.number("attention.layer_norm_rms_epsilon", "rms_norm_eps")? as f32,
            // GGUF does not store it.
            unturned_every: (family == "smollm3")
                .then(|| self.number("", "no_rope_layer_interval").unwrap_or(4.0) as usize),
            interleaved: matches!(&*family, "llama" | "smollm3")
                && matches!(self, Self::Gguf { .. }),
        })
    }

    /// Safetensors are quantized to 8 bits as they load: a quarter of the memory, and faster.
    pub(crate) fn matrix(&mut self, name: &str) -> Result<Option<QTensor>> {
        match self {
            Self::Gguf { content, file } => Ok(content
                .tensor_infos
                .contains_key(name)
                .then(|| content.tensor(file, name, &Device::Cpu))
                .transpose()?),
            Self::Safetensors { tensors, .. } => {
                let parts = name.split('.').map(|part| {
                    NAMES
                        .iter()
                        .find(|(ours, _)| *ours == part)
                        .map_or(part, |(_, theirs)| theirs)
                });
                let name = parts.collect::<Vec<_>>().join(".");
                if tensors.get(&name).is_err() {
                    return Ok(None);
                }
                let tensor = tensors.load(&name, &Device::Cpu)?.to_dtype(DType::F32)?;
                let fits_blocks = tensor
                    .dims2()
                    .is_ok_and(|(_, width)| width.is_multiple_of(GgmlDType::Q8_0.block_size()));
                Ok(Some(QTensor::quantize(
                    &tensor,
                    if fits_blocks {
                        GgmlDType::Q8_0
                    } else {
                        GgmlDType::F32
                    },
                )?))
            }
        }
    }

    pub(crate) fn vector(&mut self, name: &str) -> Result<Option<Tensor>> {
        Ok(self
            .matrix(name)?
            .map(|vector| vector.dequantize(&Device::Cpu))
            .transpose()?)
    }
}
