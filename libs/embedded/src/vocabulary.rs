//! A GGUF file's tokenizer. candle knows few pre-tokenizers by name, and splits text as GPT-2 does for the rest.

use anyhow::{Result, anyhow};
use candle_core::quantized::gguf_file::{Content, Value};
use candle_core::quantized::tokenizer::TokenizerFromGguf;
use tokenizers::Tokenizer;
use tokenizers::pre_tokenizers::{byte_level::ByteLevel, digits::Digits, sequence::Sequence};

const PRE_TOKENIZER: &str = "tokenizer.ggml.pre";

pub(crate) fn from_gguf(content: &Content) -> Result<Tokenizer> {
    let name = content
        .metadata
        .get(PRE_TOKENIZER)
        .and_then(|name| name.to_string().ok());
    match name.map(String::as_str) {
        Some("llama-bpe" | "llama-v3" | "llama3" | "smaug-bpe") => {
            let mut metadata = content.metadata.clone();
            metadata.insert(PRE_TOKENIZER.into(), Value::String("llama3".into()));
            // A word that the vocabulary has is one token, whatever the merges would make of it.
            metadata.insert("tokenizer.ggml.ignore_merges".into(), Value::Bool(true));
            let renamed = Content {
                magic: content.magic,
                metadata,
                tensor_infos: Default::default(),
                tensor_data_offset: 0,
            };
            Ok(Tokenizer::from_gguf(&renamed)?)
        }
        Some("smollm") => {
            let mut tokenizer = Tokenizer::from_gguf(content)?;
            let words = ByteLevel::default().add_prefix_space(false);
            tokenizer.with_pre_tokenizer(Some(Sequence::new(vec![
                Digits::new(true).into(),
                words.into(),
            ])));
            Ok(tokenizer)
        }
        _ => Tokenizer::from_gguf(content)
            .map_err(|error| anyhow!("its tokenizer cannot be read: {error}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use candle_core::quantized::gguf_file::VersionedMagic;

    fn pieces(pre_tokenizer: &str, text: &str) -> String {
        let list = |words: &str| {
            Value::Array(
                words
                    .split(',')
                    .map(|word| Value::String(word.into()))
                    .collect(),
            )
        };
        let metadata = [
            ("tokenizer.ggml.model", Value::String("gpt2".into())),
            (PRE_TOKENIZER, Value::String(pre_tokenizer.into())),
            ("tokenizer.ggml.tokens", list("Ġ,x,1,2,12,1212,121,Ġx")),
            ("tokenizer.ggml.merges", list("1 2,12 12,Ġ x")),
        ];
        let metadata = metadata
            .into_iter()
            .map(|(key, value)| (key.to_owned(), value))
            .collect();
        let content = Content {
            magic: VersionedMagic::GgufV3,
            metadata,
            tensor_infos: Default::default(),
            tensor_data_offset: 0,
        };
        from_gguf(&content)
            .unwrap()
            .encode(text, false)
            .unwrap()
            .get_tokens()
            .join(" ")
    }

    #[test]
    fn each_family_splits_numbers_in_its_own_way_and_adds_no_space() {
        assert_eq!(pieces("smollm", "x1212 x"), "x 1 2 1 2 Ġx");
        assert_eq!(pieces("llama-bpe", "x1212 x"), "x 121 2 Ġx");
        assert_eq!(pieces("qwen2", "x1212 x"), "x 1 2 1 2 Ġx");
    }
}
