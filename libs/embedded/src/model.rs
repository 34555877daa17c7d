//! The transformer that Llama, Qwen2, Qwen3 and SmolLM3 share, with a cache of the tokens that it has seen.

use crate::weights::{Shape, Weights};
use anyhow::{Context, Result};
use candle_core::quantized::{QMatMul, QTensor};
use candle_core::{DType, Device, Module, Tensor};
use candle_nn::ops::{rms_norm, softmax_last_dim};
use candle_nn::rotary_emb::{rope, rope_i};
use std::sync::Arc;

/// On a CPU, a longer conversation is too slow to be of use.
const MAX_WINDOW: usize = 8192;
/// The cache grows by this many tokens at a time.
const CACHE_STEP: usize = 512;

/// A weight matrix and its bias.
struct Linear {
    weight: QMatMul,
    bias: Option<Tensor>,
}

/// One transformer block.
struct Layer {
    attention_norm: Tensor,
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    query_norm: Option<Tensor>,
    key_norm: Option<Tensor>,
    feed_norm: Tensor,
    gate: Linear,
    up: Linear,
    down: Linear,
    /// Whether it tells positions apart.
    turns: bool,
    /// Keys and values, each by head, position and dimension.
    cache: [Tensor; 2],
}

/// A loaded model, with the cache of its last prompt.
pub(crate) struct Model {
    shape: Shape,
    embedding: Arc<QTensor>,
    layers: Vec<Layer>,
    norm: Tensor,
    head: QMatMul,
    pub(crate) parameters: usize,
    /// The tokens in the cache. Truncating it forgets the rest.
    pub(crate) seen: Vec<u32>,
}

/// What every layer needs to know about where the new tokens stand.
struct Positions {
    from: usize,
    cos: Tensor,
    sin: Tensor,
    mask: Option<Tensor>,
}

impl Linear {
    fn apply(&self, input: &Tensor) -> candle_core::Result<Tensor> {
        let output = self.weight.forward(input)?;
        self.bias
            .as_ref()
            .map_or(Ok(output.clone()), |bias| output.broadcast_add(bias))
    }
}

impl Layer {
    fn load(
        weights: &mut Weights,
        at: usize,
        shape: &Shape,
        parameters: &mut usize,
    ) -> Result<Self> {
        let mut linear = |name: &str| {
            let weight = weights
                .matrix(&format!("blk.{at}.{name}.weight"))?
                .with_context(|| format!("layer {at} has no {name}"))?;
            *parameters += weight.shape().elem_count();
            anyhow::Ok(Linear {
                weight: QMatMul::from_qtensor(weight)?,
                bias: weights.vector(&format!("blk.{at}.{name}.bias"))?,
            })
        };
        let query = linear("attn_q")?;
        let key = linear("attn_k")?;
        let value = linear("attn_v")?;
        let output = linear("attn_output")?;
        let gate = linear("ffn_gate")?;
        let up = linear("ffn_up")?;
        let down = linear("ffn_down")?;
        let mut norm = |name: &str| weights.vector(&format!("blk.{at}.{name}.weight"));
        let empty = || {
            Tensor::zeros(
                (shape.key_heads, CACHE_STEP, shape.head_size),
                DType::F32,
                &Device::Cpu,
            )
        };
        Ok(Self {
            attention_norm: norm("attn_norm")?.context("a layer has no attention norm")?,
            feed_norm: norm("ffn_norm")?.context("a layer has no feed-forward norm")?,
            query_norm: norm("attn_q_norm")?,
            key_norm: norm("attn_k_norm")?,
            turns: shape
                .unturned_every
                .is_none_or(|every| !(at + 1).is_multiple_of(every)),
            cache: [empty()?, empty()?],
            query,
            key,
            value,
            output,
            gate,
            up,
            down,
        })
    }

    fn attend(
        &mut self,
        input: &Tensor,
        shape: &Shape,
        at: &Positions,
    ) -> candle_core::Result<Tensor> {
        let count = input.dim(0)?;
        let size = shape.head_size;
        let by_head = |linear: &Linear, heads: usize| {
            linear
                .apply(input)?
                .reshape((count, heads, size))?
                .transpose(0, 1)?
                .contiguous()
        };
        let turned = |heads: Tensor, norm: &Option<Tensor>| {
            let heads = norm
                .as_ref()
                .map_or(Ok(heads.clone()), |norm| {
                    rms_norm(&heads, norm, shape.epsilon)
                })?
                .unsqueeze(0)?;
            if !self.turns {
                heads.contiguous()
            } else if shape.interleaved {
                rope_i(&heads, &at.cos, &at.sin)
            } else {
                rope(&heads, &at.cos, &at.sin)
            }?
            .squeeze(0)
        };
        let queries = turned(by_head(&self.query, shape.heads)?, &self.query_norm)?;
        let new = [
            turned(by_head(&self.key, shape.key_heads)?, &self.key_norm)?,
            by_head(&self.value, shape.key_heads)?,
        ];
        let length = at.from + count;
        for (cache, new) in self.cache.iter_mut().zip(new) {
            if cache.dim(1)? < length {
                *cache = cache
                    .pad_with_zeros(1, 0, CACHE_STEP.max(count))?
                    .contiguous()?;
            }
            cache.slice_set(&new, 1, at.from)?;
        }
        // Query heads that share a key head are rows of one product.
        let grouped = (queries.reshape((shape.key_heads, (), size))? / (size as f64).sqrt())?;
        let scores = grouped
            .matmul(&self.cache[0].narrow(1, 0, length)?.t()?)?
            .reshape((shape.heads, count, length))?;
        let scores = at
            .mask
            .as_ref()
            .map_or(Ok(scores.clone()), |mask| scores.broadcast_add(mask))?;
        let mixed = softmax_last_dim(&scores)?
            .reshape((shape.key_heads, (), length))?
            .matmul(&self.cache[1].narrow(1, 0, length)?)?;
        self.output.apply(
            &mixed
                .reshape((shape.heads, count, size))?
                .transpose(0, 1)?
                .reshape((count, ()))?,
        )
    }

    fn apply(
        &mut self,
        input: &Tensor,
        shape: &Shape,
        at: &Positions,
    ) -> candle_core::Result<Tensor> {
        let attended = (input
            + self.attend(
                &rms_norm(input, &self.attention_norm, shape.epsilon)?,
                shape,
                at,
            )?)?;
        let normed = rms_norm(&attended, &self.feed_norm, shape.epsilon)?;
        attended
            + self
                .down
                .apply(&(self.gate.apply(&normed)?.silu()? * self.up.apply(&normed)?)?)?
    }
}

impl Model {
    pub(crate) fn load(weights: &mut Weights) -> Result<Self> {
        let shape = weights.shape()?;
        let embedding = Arc::new(
            weights
                .matrix("token_embd.weight")?
                .context("it has no token embedding")?,
        );
        let mut parameters = embedding.shape().elem_count();
        Ok(Self {
            layers: (0..shape.layers)
                .map(|at| Layer::load(weights, at, &shape, &mut parameters))
                .collect::<Result<_>>()?,
            norm: weights
                .vector("output_norm.weight")?
                .context("it has no output norm")?,
            head: QMatMul::from_arc(
                weights
                    .matrix("output.weight")?
                    .map_or(embedding.clone(), Arc::new),
            )?,
            seen: Vec::new(),
            shape,
            embedding,
            parameters,
        })
    }

    pub(crate) fn window(&self) -> usize {
        self.shape.window.min(MAX_WINDOW)
    }

    fn positions(&self, count: usize) -> candle_core::Result<Positions> {
        let from = self.seen.len();
        let frequencies = &self.shape.frequencies;
        let angles = (from..from + count).flat_map(|position| {
            frequencies
                .iter()
                .map(move |frequency| position as f32 * frequency)
        });
        let angles = Tensor::from_iter(angles, &Device::Cpu)?.reshape((count, ()))?;
        let hidden = (from..from + count).flat_map(|row| {
            (0..from + count).map(move |column| if column > row { f32::NEG_INFINITY } else { 0.0 })
        });
        let mask = (count > 1)
            .then(|| Tensor::from_iter(hidden, &Device::Cpu)?.reshape((count, ())))
            .transpose()?;
        Ok(Positions {
            from,
            cos: angles.cos()?,
            sin: angles.sin()?,
            mask,
        })
    }

    /// Takes in more tokens, and scores every token as the next.
    pub(crate) fn read(&mut self, tokens: &[u32]) -> candle_core::Result<Vec<f32>> {
        let positions = self.positions(tokens.len())?;
        let mut state = self
            .embedding
            .embedding(&Tensor::new(tokens, &Device::Cpu)?)?
            .to_dtype(DType::F32)?;
        for layer in &mut self.layers {
            state = layer.apply(&state, &self.shape, &positions)?;
        }
        self.seen.extend(tokens);
        let last = state.narrow(0, tokens.len() - 1, 1)?.contiguous()?;
        self.head
            .forward(&rms_norm(&last, &self.norm, self.shape.epsilon)?)?
            .flatten_all()?
            .to_vec1()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;
    use std::collections::HashMap;

    /// One layer with seeded weights. Qwen2 adds biases to Llama, and Qwen3 a norm on each head.
    fn tiny(family: &str) -> Model {
        let mut shapes = vec![
            ("model.embed_tokens.weight".to_owned(), vec![50, 32]),
            ("model.norm.weight".into(), vec![32]),
        ];
        let mut add = |name: &str, shape: &[usize]| {
            shapes.push((format!("model.layers.0.{name}"), shape.into()))
        };
        for (name, rows) in [
            ("self_attn.q", 32),
            ("self_attn.k", 16),
            ("self_attn.v", 16),
            ("self_attn.o", 32),
            ("mlp.gate", 32),
            ("mlp.up", 32),
            ("mlp.down", 32),
        ] {
            add(&format!("{name}_proj.weight"), &[rows, 32]);
        }
        ["input_layernorm.weight", "post_attention_layernorm.weight"]
            .into_iter()
            .for_each(|name| add(name, &[32]));
        match family {
            "qwen2" => add("self_attn.k_proj.bias", &[16]),
            "qwen3" => add("self_attn.q_norm.weight", &[8]),
            _ => {}
        }
        let mut chance = fastrand::Rng::with_seed(1);
        let mut random = |shape: Vec<usize>| {
            Tensor::from_iter(
                (0..shape.iter().product()).map(|_: usize| chance.f32() - 0.5),
                &Device::Cpu,
            )?
            .reshape(shape)
        };
        let tensors: HashMap<_, _> = shapes
            .into_iter()
            .map(|(name, shape)| (name, random(shape).unwrap()))
            .collect();
        let config = json!({
            "model_type": family, "num_hidden_layers": 1, "hidden_size": 32, "num_attention_heads": 4,
            "num_key_value_heads": 2, "max_position_embeddings": 2048, "rms_norm_eps": 1e-5,
        });
        let folder = tempfile::tempdir().unwrap();
        candle_core::safetensors::save(&tensors, folder.path().join("model.safetensors")).unwrap();
        std::fs::write(folder.path().join("config.json"), config.to_string()).unwrap();
        Model::load(&mut Weights::open(folder.path()).unwrap()).unwrap()
    }

    #[test]
    fn the_cache_changes_no_score_and_each_familys_own_tensors_do() {
        let tokens: Vec<u32> = (0..CACHE_STEP as u32 + 9).map(|at| at * 7 % 50).collect();
        let distance = |one: &[f32], other: &[f32]| {
            one.iter()
                .zip(other)
                .map(|(one, other)| (one - other).abs())
                .fold(0.0, f32::max)
        };
        let [llama, qwen2, qwen3] = ["llama", "qwen2", "qwen3"].map(|family| {
            let mut model = tiny(family);
            let (start, rest) = tokens.split_at(CACHE_STEP - 2);
            model.read(start).unwrap();
            let stepwise = rest
                .iter()
                .map(|token| model.read(&[*token]).unwrap())
                .last()
                .unwrap();
            model.seen.truncate(3);
            assert!(
                distance(&stepwise, &model.read(&tokens[3..]).unwrap()) < 0.01,
                "{family}"
            );
            stepwise
        });
        assert!(distance(&llama, &qwen2) > 0.001 && distance(&llama, &qwen3) > 0.001);
    }
}
