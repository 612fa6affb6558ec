//! From a sentence to a motion that has passed the checks.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use toolyard_kinetics::{Motion, Report, library};
use toolyard_model::{Caps, Usage, structured};
use toolyard_types::{ErrorKind, Result};

use crate::shelf::{Shelf, in_library, words};

pub(crate) const MANUAL: &str = include_str!("../../../docs/motion-language.md");
const MAX_SENTENCE_BYTES: usize = 4000;
const EXAMPLES: usize = 3;
const FINDINGS_TOLD: usize = 12;

#[derive(Deserialize, JsonSchema)]
struct Draft {
    motion: Map<String, Value>,
}

impl Draft {
    /// The text is what is checked, so that what is handed back has passed.
    fn checked(&self) -> Result<(String, Report)> {
        let source = laid_out(&self.motion);
        let report = Motion::parse(&source)?.clip().check();
        if report.violations.is_empty() {
            return Ok((source, report));
        }
        let told = report.violations.iter().take(FINDINGS_TOLD).map(|it| format!("{} ({})", it.message, it.suggestion));
        Err(ErrorKind::InvalidInput.error(told.collect::<Vec<_>>().join("; ")))
    }
}

/// JSON with a line for each key, and for each phase or layer.
fn laid_out(motion: &Map<String, Value>) -> String {
    let lines =
        motion.iter().map(|(key, value)| match value.as_array().filter(|items| items.iter().any(Value::is_object)) {
            Some(items) => {
                let items: Vec<String> = items.iter().map(Value::to_string).collect();
                format!("  {}: [\n    {}\n  ]", json!(key), items.join(",\n    "))
            }
            None => format!("  {}: {value}", json!(key)),
        });
    format!("{{\n{}\n}}\n", lines.collect::<Vec<_>>().join(",\n"))
}

/// The library's motions that share most words with the sentence.
fn examples(sentence: &str) -> Vec<&'static str> {
    let stems = words(sentence).into_iter().filter(|word| word.len() > 3).map(|word| word.chars().take(4).collect());
    let (stems, mut all): (Vec<String>, Vec<_>) = (stems.collect(), in_library().collect());
    all.sort_by_cached_key(|listed| std::cmp::Reverse(listed.matches(&stems)));
    all.iter().take(EXAMPLES).filter_map(|listed| library::find(&listed.id)).map(|entry| entry.source).collect()
}

pub(crate) async fn create(shelf: &Shelf<'_>, sentence: &str, model: Option<&str>) -> Result<(String, Report)> {
    if sentence.trim().is_empty() || sentence.len() > MAX_SENTENCE_BYTES {
        return Err(ErrorKind::InvalidInput.error(format!("describe the motion in 1 to {MAX_SENTENCE_BYTES} bytes")));
    }
    let (platform, ids) = (shelf.platform, library::all().iter().map(|entry| entry.id).collect::<Vec<_>>());
    let limits = &platform.settings().models;
    let caps = Caps { tokens: Some(limits.run_tokens), cost: Some(limits.run_cost) };
    let model = platform.model(shelf.owner, model, None).await?;
    let budget = platform.daily_budget(shelf.owner).await?.for_run(caps, Usage::default());
    let instructions = [include_str!("writing.md"), MANUAL].concat();
    let input = json!({"request": sentence, "examples": examples(sentence), "library": ids});
    let check = |draft: &Draft| draft.checked().map(drop).map_err(|error| error.in_full());
    structured(&*model, &instructions, &input, &budget, check).await?.checked()
}
