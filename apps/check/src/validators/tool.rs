//! Any tool of the registry as a validator. It gets a block's files in its input, and no folder.

use serde_json::{Map, Value, json};
use toolyard_registry::{CallRequest, Caution};
use toolyard_types::{ErrorKind, Result, text};

use super::{Subject, answer};
use crate::files::File;
use crate::record::{Severity, Verdict};
use crate::run::Setting;

/// An input that has one of these is sent once for each file.
const OF_ONE_FILE: [&str; 2] = ["\"$file\"", "\"$content\""];

pub(crate) async fn check(
    setting: &Setting<'_>,
    subject: Subject<'_>,
    input: Option<&Value>,
    config: Option<&Value>,
) -> Verdict {
    let usual =
        json!({"blockName": "$name", "blockPath": "$path", "block": "$block", "files": "$files", "config": config});
    let (template, mut whole) = (input.unwrap_or(&usual), Verdict::default());
    let is_by_file = OF_ONE_FILE.iter().any(|mark| template.to_string().contains(mark));
    let rounds: Vec<Option<&File>> = if is_by_file { subject.files.all.iter().map(Some).collect() } else { vec![None] };
    for file in rounds {
        let mut verdict = call(setting, subject, filled(template, subject, file), &mut whole.output)
            .await
            .unwrap_or_else(Verdict::failed);
        verdict
            .issues
            .iter_mut()
            .for_each(|issue| issue.file = issue.file.take().or(file.map(|file| file.path.clone())));
        whole.issues.append(&mut verdict.issues);
        whole = Verdict { issues: whole.issues, output: whole.output, ..verdict };
        if whole.is_inconclusive {
            break;
        }
    }
    whole
}

async fn call(setting: &Setting<'_>, subject: Subject<'_>, input: Value, output: &mut String) -> Result<Verdict> {
    // Whoever wrote the rules chose the tool and its input, and may not be the one whose keys it holds.
    let id = &subject.step.id;
    let caution = if setting.options.allowed.contains(id) { Caution::Never } else { Caution::IfGranted };
    let request = CallRequest { caution, ..CallRequest::new(id.parse()?, input) };
    let reply = setting.platform.call(&setting.caller, request, setting.progress).await;
    *output += &reply.log;
    let answer = reply.plain().map_err(|error| match error.kind {
        ErrorKind::Pending if error.message.contains(": call ") => {
            error.detail(format!("If it is asked about for its grants, --allow {} lets it run.", text::shell_word(id)))
        }
        _ => error,
    });
    answer::read(&answer?.to_value()?, subject.files, Severity::Error)
}

fn filled(template: &Value, subject: Subject<'_>, file: Option<&File>) -> Value {
    match template {
        Value::Array(items) => items.iter().map(|item| filled(item, subject, file)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (key.clone(), filled(value, subject, file))).collect::<Map<_, _>>().into()
        }
        _ => match template.as_str().unwrap_or_default() {
            "$name" => json!(subject.name),
            "$path" => json!(subject.files.path),
            "$block" => json!(subject.block),
            "$files" => {
                subject.files.all.iter().map(|file| (file.path.clone(), json!(file.text))).collect::<Map<_, _>>().into()
            }
            "$file" => json!(file.map(|file| &file.path)),
            "$content" => json!(file.map(|file| &file.text)),
            _ => template.clone(),
        },
    }
}
