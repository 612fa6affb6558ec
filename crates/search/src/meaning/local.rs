//! A sentence model in ONNX, run on this machine.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rten::{Model, ModelOptions, RunOptions, ThreadPool};
use rten_tensor::NdTensor;
use rten_tensor::prelude::*;
use tokenizers::{EncodeOptions, Override, Tokenizer};
use toolyard_types::{Error, ErrorKind, Result, text};

pub(super) const TOKENIZER_FILE: &str = "tokenizer.json";
/// The first that is there is used.
pub(super) const MODEL_FILES: [&str; 3] = ["onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx"];
/// What such models are trained on, and what bounds the time that one text takes.
const MAX_TOKENS: usize = 256;
const MAX_BYTES: usize = 16 * MAX_TOKENS;
const LAST_LATIN: char = '\u{36f}';
const PUNCTUATION: std::ops::Range<char> = '\u{2000}'..'\u{2100}';

pub(super) struct LocalModel {
    tokenizer: Tokenizer,
    model: Model,
    /// An English model takes all text in other scripts to mean much the same.
    reads_only_latin: bool,
}

thread_local! {
    /// One text is too small to share among cores, and a query must not wait behind indexing.
    static POOL: Arc<ThreadPool> = Arc::new(ThreadPool::with_num_threads(1));
}

pub(super) fn model_file(folder: &Path) -> Option<PathBuf> {
    MODEL_FILES.iter().map(|file| folder.join(file)).find(|file| file.is_file())
}

impl LocalModel {
    pub fn load(folder: &Path) -> Result<Self> {
        let unusable = |cause: String| {
            ErrorKind::System.error(format!("the model in {} cannot be used: {cause}", folder.display()))
        };
        let file = model_file(folder).ok_or_else(|| unusable(format!("it has none of {}", MODEL_FILES.join(", "))))?;
        std::thread::scope(|scope| {
            let tokenizer = scope.spawn(|| {
                tokenizers::from_file(folder.join(TOKENIZER_FILE)).map_err(|fault| format!("{TOKENIZER_FILE}: {fault}"))
            });
            let model = ModelOptions::with_all_ops()
                .prepack_weights(true)
                .load_file(file)
                .map_err(|fault| unusable(fault.to_string()))?;
            let tokenizer = tokenizer.join().unwrap_or(Err("its tokenizer failed".into())).map_err(unusable)?;
            // A common Chinese character is as unknown to it as one of Linear B.
            let reads_only_latin = token_ids(&tokenizer, "询")? == token_ids(&tokenizer, "\u{10000}")?;
            Ok(Self { tokenizer, model, reads_only_latin })
        })
    }

    /// Zeros, if the model cannot read it.
    pub fn embed_passage(&self, text: &str) -> Result<Vec<f32>> {
        match self.embed(text)? {
            Some((vector, _)) => Ok(vector),
            None => Ok(vec![0.0; self.embed("a")?.map_or(0, |(vector, _)| vector.len())]),
        }
    }

    /// The sum of its tokens' vectors, and how many tokens it has besides the two at its ends.
    /// `None` if it has no letter that the model can read.
    pub fn embed(&self, text: &str) -> Result<Option<(Vec<f32>, usize)>> {
        let is_unread =
            |character: char| self.reads_only_latin && character > LAST_LATIN && !PUNCTUATION.contains(&character);
        let text = text::head(text, MAX_BYTES).replace(is_unread, " ");
        if !text.contains(char::is_alphabetic) {
            return Ok(None);
        }
        let mut ids = token_ids(&self.tokenizer, &text)?;
        // The last token marks the end, and stays.
        ids.drain(ids.len().saturating_sub(1).min(MAX_TOKENS - 1)..ids.len().saturating_sub(1));
        let length = ids.len();
        let inputs = [("input_ids", ids), ("attention_mask", vec![1; length]), ("token_type_ids", vec![0; length])];
        let inputs = inputs.into_iter().filter_map(|(name, values)| {
            Some((self.model.find_node(name)?, NdTensor::from_data([1, length], values).into()))
        });
        let options = RunOptions::default().with_thread_pool(Some(POOL.with(Arc::clone)));
        let output =
            self.model.run(inputs.collect(), &self.model.output_ids()[..1], Some(options)).map_err(failed)?.remove(0);
        let tokens: NdTensor<f32, 3> = output.try_into().map_err(failed)?;
        let mut sum = vec![0.0; tokens.size(2)];
        for token in tokens.to_vec().chunks(sum.len()) {
            sum.iter_mut().zip(token).for_each(|(sum, value)| *sum += value);
        }
        Ok(Some((sum, length.saturating_sub(2))))
    }
}

fn token_ids(tokenizer: &Tokenizer, text: &str) -> Result<Vec<i32>> {
    let mut options = EncodeOptions::default();
    (options.padding, options.truncation) = (Override::Off, Override::Off);
    let encodings = tokenizer.encode(text, &options).wait().map_err(failed)?;
    Ok(encodings.iter().flat_map(|encoding| encoding.ids()).map(|token| *token as i32).collect())
}

fn failed(cause: impl std::fmt::Display) -> Error {
    ErrorKind::System.error(format!("the model failed: {cause}"))
}
