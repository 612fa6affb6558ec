//! The source `resume`. No tool publishes or removes a resume, and a change to a stored one waits for approval.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use toolyard_app::tool;
use toolyard_types::{ErrorKind, Result, Tool};

use crate::advice::{coach, critique, pathways, skill_tree, trends, writing};
use crate::document::{edit, invalid, schema};
use crate::import::{Content, read_file};
use crate::jobs::skills::{self, Skills};
use crate::jobs::{board, feedback, matching};
use crate::library::USUAL_NAME;
use crate::proposals::{Change, propose};
use crate::render::{Format, Options, render};
use crate::subject::Subject;
use crate::{Cx, library};

const MAX_JOBS_SHOWN: usize = 20;

#[derive(Deserialize, JsonSchema)]
struct With<T> {
    #[serde(flatten)]
    subject: Subject,
    #[serde(flatten)]
    more: T,
}

#[derive(Deserialize, JsonSchema)]
struct Render {
    #[serde(default)]
    format: Format,
    /// For HTML: `toolyard`, or an installed jsonresume-theme package, such as `even`.
    theme: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Edit {
    /// A partial resume, such as {"skills": [{"name": "Baking", "keywords": ["rye"]}]}.
    patch: Map<String, Value>,
    /// One line for the person who approves it.
    reason: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Transform {
    /// How to reword it, such as "stress leadership".
    instruction: String,
    /// Propose the result as the stored resume's next version.
    #[serde(default)]
    save: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Import {
    /// Postings as JSON, JSON Lines or CSV, or a JSON Resume.
    text: Option<String>,
    /// Or the absolute path of such a file, or of LinkedIn's export, in a granted folder.
    path: Option<PathBuf>,
    /// For a resume, the name to store it under. The default is `resume`.
    stored: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ForJob {
    /// The id of a job, from `match`.
    job_id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Write {
    kind: writing::Kind,
    #[serde(flatten)]
    job: ForJob,
}

#[derive(Deserialize, JsonSchema)]
struct Jobs {
    /// From `match`.
    #[schemars(length(max = MAX_JOBS_SHOWN))]
    ids: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Feedback {
    job_id: String,
    verdict: feedback::Verdict,
    reason: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Extract {
    texts: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Coach {
    message: String,
    /// The stored resume's name. The default is `resume`.
    stored: Option<String>,
}

pub(crate) fn definitions() -> Vec<Tool> {
    vec![
        tool::<Subject>("validate", "Checks a JSON Resume against its schema, and lists each fault."),
        tool::<With<Render>>(
            "render",
            "Renders a JSON Resume (a CV) as themed HTML, PDF, text, Markdown (`agent`), LaTeX, YAML or a QR code.",
        ),
        tool::<With<Edit>>("edit", include_str!("prompts/edit.md").trim_end()),
        tool::<With<Transform>>(
            "transform",
            "Rewords a resume's summaries and highlights as an instruction asks, and keeps its facts.",
        ),
        tool::<With<matching::Wish>>(
            "match",
            "Finds the imported job postings that best fit a resume or a query, with reasons and skill gaps.",
        ),
        tool::<Import>("import", "Imports job postings, a JSON Resume, or LinkedIn's data export."),
        tool::<Jobs>("jobs", "Shows imported job postings in full."),
        tool::<Feedback>(
            "feedback",
            "Records the user's decision on a job posting. A dismissed job is left out of matches.",
        ),
        tool::<With<ForJob>>("critique", "Scores a resume as a screening program might, and says what to mend."),
        tool::<Subject>("pathways", "Suggests the next roles in a career, with the skills to learn for each."),
        tool::<Subject>(
            "trends",
            "Shows which skills the imported job postings ask for most, and which are rising or falling.",
        ),
        tool::<Subject>(
            "skills",
            "Lists a resume's skills by field, with their use and demand, and those to learn next.",
        ),
        tool::<Extract>(
            "extractSkills",
            "Finds the professional skills that each text mentions, under their usual names.",
        ),
        tool::<With<Write>>("write", "Writes a cover letter, likely interview questions, or suggestions for a resume."),
        tool::<Coach>("coach", "Sends a message to the career coach of a stored resume, and returns the reply."),
    ]
}

fn read<T: DeserializeOwned>(input: Value) -> Result<T> {
    serde_json::from_value(input).map_err(|fault| invalid(format!("invalid input: {fault}")))
}

pub(crate) async fn job_if_any(cx: &Cx<'_>, id: Option<&str>) -> Result<Option<Value>> {
    match id {
        Some(id) => board::find(cx, id).await.map(Some),
        None => Ok(None),
    }
}

pub(crate) async fn find_matches(cx: &Cx<'_>, subject: &Subject, wish: &matching::Wish) -> Result<matching::Matches> {
    let resume = if wish.query.is_some() { subject.read_if_any(cx).await? } else { subject.read(cx).await? };
    matching::find(cx, &resume, wish).await
}

/// Boxed, as the coach is a tool that runs tools.
pub(crate) fn run<'a>(cx: &'a Cx<'a>, tool: &'a str, input: Value) -> BoxFuture<'a, Result<Value>> {
    Box::pin(async move {
        Ok(match tool {
            "validate" => {
                let faults = schema::RESUME.faults(&read::<Subject>(input)?.read(cx).await?);
                json!({"valid": faults.is_empty(), "faults": faults})
            }
            "render" => {
                let With { subject, more: Render { format, theme } } = read(input)?;
                let options = Options { format, theme: theme.as_deref(), url: None };
                match render(cx, &subject.read(cx).await?, options).await? {
                    text if format.is_text() => {
                        json!({"mediaType": format.media_type(), "text": String::from_utf8_lossy(&text)})
                    }
                    file => json!({"mediaType": format.media_type(), "data": BASE64_STANDARD.encode(file)}),
                }
            }
            "edit" => {
                let With { subject, more: Edit { patch, reason } } = read(input)?;
                match subject.name() {
                    Some(name) => propose(cx, name, Change::Patch(patch.into()), &reason.unwrap_or_default()).await?,
                    None => json!({"resume": edit::apply(&subject.read(cx).await?, &patch.into())?}),
                }
            }
            "transform" => transform(cx, read(input)?).await?,
            "match" => {
                let With { subject, more: wish } = read(input)?;
                json!(find_matches(cx, &subject, &wish).await?)
            }
            "import" => import(cx, read(input)?).await?,
            "jobs" => {
                let mut jobs = Map::new();
                for id in read::<Jobs>(input)?.ids.into_iter().take(MAX_JOBS_SHOWN) {
                    let job = board::find(cx, &id).await?;
                    jobs.insert(id, job);
                }
                jobs.into()
            }
            "feedback" => {
                let Feedback { job_id, verdict, reason } = read(input)?;
                feedback::save(cx, &job_id, verdict, &reason.unwrap_or_default()).await?;
                json!({"status": "saved"})
            }
            "critique" => {
                let With { subject, more: ForJob { job_id } } = read(input)?;
                json!(critique::of(&subject.read(cx).await?, job_if_any(cx, job_id.as_deref()).await?.as_ref()))
            }
            "pathways" => json!({"pathways": pathways::of(cx, &read::<Subject>(input)?.read(cx).await?).await?}),
            "trends" => {
                let own = Skills::of_resume(&read::<Subject>(input)?.read_if_any(cx).await?).with_implied();
                json!(trends::of(cx, &own).await?)
            }
            "skills" => json!({"fields": skill_tree::of(cx, &read::<Subject>(input)?.read(cx).await?).await?}),
            "extractSkills" => {
                let shown = |it: skills::Mention| json!({"skill": it.skill.name, "startByte": it.place.start, "endByte": it.place.end});
                let texts = read::<Extract>(input)?.texts;
                json!({"mentions": texts.iter().map(|text| skills::mentions(text).into_iter().map(shown).collect::<Value>()).collect::<Value>()})
            }
            "write" => {
                let With { subject, more: Write { kind, job } } = read(input)?;
                let job = job_if_any(cx, job.job_id.as_deref()).await?;
                json!(writing::write(cx, kind, &subject.read(cx).await?, job.as_ref()).await?)
            }
            "coach" => {
                let Coach { message, stored } = read(input)?;
                coach::talk(cx, stored.as_deref().unwrap_or(USUAL_NAME), &message).await?
            }
            _ => return Err(ErrorKind::NotFound.error("there is no such tool")),
        })
    })
}

async fn transform(
    cx: &Cx<'_>,
    With { subject, more: Transform { instruction, save } }: With<Transform>,
) -> Result<Value> {
    if save && subject.name().is_none() {
        return Err(invalid("only a stored resume can be saved"));
    }
    let (resume, changes) = subject.rewrite(cx, &subject.read(cx).await?, &instruction).await?;
    match subject.name().filter(|_| save) {
        Some(name) => propose(cx, name, Change::Whole(resume), &instruction).await,
        None => Ok(json!({"resume": resume, "changes": changes})),
    }
}

async fn import(cx: &Cx<'_>, Import { text, path, stored }: Import) -> Result<Value> {
    let content = match (text, path, &cx.reach) {
        (Some(text), None, _) => Content::of(text.as_bytes(), "the text")?,
        (None, Some(path), Some(reach)) if path.is_absolute() => {
            Content::at(&reach.resolve(&path)?, |file: &Path| read_file(&reach.resolve(file)?))?
        }
        _ => return Err(invalid("give either `text`, or `path` as an absolute path")),
    };
    let name = stored.as_deref().unwrap_or(USUAL_NAME);
    match content {
        Content::Resume(resume) if library::find(cx, name).await?.is_some() => {
            propose(cx, name, Change::Whole(resume), "an import").await
        }
        content => content.keep(cx, name).await,
    }
}
