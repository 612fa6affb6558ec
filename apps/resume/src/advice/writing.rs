//! What a model writes about a resume: a cover letter, interview questions, or suggestions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolyard_model::structured;
use toolyard_types::Result;

use crate::Cx;
use crate::document::invalid;
use crate::tailor::facts::Facts;

#[derive(Clone, Copy, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Letter,
    Interview,
    Suggestions,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Writing {
    #[schemars(length(min = 1))]
    pub parts: Vec<Part>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Part {
    /// A question, or the entry that a suggestion is about. A letter's paragraphs have none.
    #[serde(default)]
    pub heading: String,
    #[schemars(length(min = 1))]
    pub text: String,
}

/// Without what a model has no use for, such as a picture that is written out in full.
pub(crate) fn for_a_model(resume: &Value) -> Value {
    let mut resume = resume.clone();
    if let Some(basics) = resume.get_mut("basics").and_then(Value::as_object_mut) {
        basics.retain(|key, _| !["image", "picture"].contains(&key.as_str()));
    }
    resume
}

pub(crate) async fn write(cx: &Cx<'_>, kind: Kind, resume: &Value, job: Option<&Value>) -> Result<Writing> {
    let prompt = match kind {
        Kind::Letter if job.is_none() => {
            return Err(invalid("a letter needs a job").hint("toolyard resume match lists their ids"));
        }
        Kind::Letter => include_str!("../prompts/letter.md"),
        Kind::Interview => include_str!("../prompts/interview.md"),
        Kind::Suggestions => include_str!("../prompts/suggestions.md"),
    };
    let (input, (model, budget)) = (json!({"resume": for_a_model(resume), "job": job}), cx.model_with_budget().await?);
    // A letter goes out in the user's name. The others are advice.
    let facts = matches!(kind, Kind::Letter).then(|| Facts::of([&input]));
    let check = |writing: &Writing| {
        let texts = writing.parts.iter().flat_map(|part| [&part.heading, &part.text]);
        texts
            .flat_map(|text| facts.iter().map(move |facts| facts.check_figures(text).and(facts.check_names(text))))
            .collect()
    };
    structured(&*model, prompt, &input, &budget, check).await
}
