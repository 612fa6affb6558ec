//! Tells a reply's reaction with no chat model.

use std::time::Duration;

use tokio::sync::OnceCell;
use toolyard_app::Platform;
use toolyard_app::off_the_runtime;
use toolyard_types::{ErrorKind, Result};

use super::classifier::{Classifier, Sample};
use super::reactions::{REACTIONS, Reaction, examples};
use super::{Method, wording};

/// What a cue adds to a score.
const CUE: f32 = 0.2;
/// The default's lead: a plain gesture is a smaller mistake than a wrong emotion.
const HEAD_START: f32 = 0.06;
/// With vectors, 19 in 20 of the examples score above this for something. A reply that does not gets the default.
const LEAST_SCORE: f32 = 0.15;
/// How much the user's message counts beside the reply.
const CONTEXT: f32 = 0.3;
/// A reply waits no longer than this for an embeddings API.
const PATIENCE: Duration = Duration::from_secs(5);

fn train(examples: Vec<(String, usize)>, vectors: Vec<Vec<f32>>) -> impl Future<Output = Result<Classifier>> {
    off_the_runtime(move || {
        let mut vectors = vectors.into_iter();
        let sample = |(text, class): (String, usize)| {
            let terms = wording::terms(&wording::tokens(&text));
            (Sample { terms, vector: vectors.next().unwrap_or_default() }, class)
        };
        Ok(Classifier::train(&examples.into_iter().map(sample).collect::<Vec<_>>(), REACTIONS.len()))
    })
}

async fn by_words() -> Result<&'static Classifier> {
    static TRAINED: OnceCell<Classifier> = OnceCell::const_new();
    TRAINED.get_or_try_init(|| train(examples(), Vec::new())).await
}

async fn by_meaning(platform: &Platform) -> Result<&'static Classifier> {
    static TRAINED: OnceCell<Classifier> = OnceCell::const_new();
    let training = TRAINED.get_or_try_init(|| async {
        let examples = examples();
        let texts: Vec<&str> = examples.iter().map(|(text, _)| text.as_str()).collect();
        let vectors = platform.meanings().kept_vectors(&texts).await?;
        train(examples, vectors).await
    });
    training.await
}

/// The classifier, and a vector for each text.
async fn embedded(platform: &Platform, texts: &[&str]) -> Result<(&'static Classifier, Vec<Vec<f32>>)> {
    let vectors = tokio::time::timeout(PATIENCE, platform.meanings().passing_vectors(texts)).await;
    let vectors = vectors.map_err(|_| ErrorKind::Timeout.error("the search model did not answer in time"))??;
    Ok((by_meaning(platform).await?, vectors))
}

/// A failure here comes again with the first reply, which reports it.
pub(crate) async fn prepare(platform: &Platform) {
    // With no time limit, since a slow machine would otherwise never finish loading the model.
    let _ = platform.meanings().passing_vectors(&["Hello"]).await;
    let _ = by_meaning(platform).await;
}

fn highest(scores: &[f32]) -> usize {
    (0..scores.len()).max_by(|left, right| scores[*left].total_cmp(&scores[*right])).unwrap_or(0)
}

/// With the method that was used, and why, if that is not the one asked for.
pub(super) async fn reaction(
    platform: &Platform,
    reply: &str,
    message: &str,
    asked: Method,
) -> Result<(&'static Reaction, Method, Option<String>)> {
    let texts: Vec<&str> = [reply, message].into_iter().take_while(|text| !text.trim().is_empty()).collect();
    let tried = if asked == Method::Words { None } else { Some(embedded(platform, &texts).await) };
    let ((classifier, vectors), by, shortfall) = match tried {
        Some(Ok(found)) => (found, Method::Embeddings, None),
        failed => {
            let shortfall = failed.and_then(Result::err).map(|error| format!("judged by words alone: {error}"));
            ((by_words().await?, Vec::new()), Method::Words, shortfall)
        }
    };
    let mut vectors = vectors.into_iter();
    let mut scored = texts.iter().map(|text| {
        let tokens = wording::tokens(text);
        let sample = Sample { terms: wording::terms(&tokens), vector: vectors.next().unwrap_or_default() };
        let mut scores = classifier.scores(&sample);
        for (score, reaction) in scores.iter_mut().zip(REACTIONS.iter()) {
            *score += if reaction.is_cued_by(&tokens) { CUE } else { 0.0 };
        }
        scores[0] = (scores[0] + HEAD_START).max(if by == Method::Embeddings { LEAST_SCORE } else { 0.0 });
        scores
    });
    let mut scores = scored.next().unwrap_or_else(|| vec![HEAD_START]);
    if let Some(context) = scored.next()
        && let heard = highest(&context)
        && REACTIONS[heard].carries
    {
        scores[heard] += CONTEXT * context[heard];
    }
    Ok((&REACTIONS[highest(&scores)], by, shortfall))
}
