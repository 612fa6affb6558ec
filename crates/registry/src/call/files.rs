//! Finds binary data in a tool's output, and stores it as files of the run.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use toolyard_store::RunFile;
use toolyard_types::{Json, Outcome};

use crate::{Caller, Registry};

const TYPE_KEYS: [&str; 3] = ["mediaType", "mimeType", "contentType"];
const DATA_KEYS: [&str; 4] = ["data", "base64", "blob", "content"];
const MAX_FILES: usize = 32;
/// Shorter text may start as a file does by chance.
const MIN_UNLABELLED_CHARACTERS: usize = 64;

impl Registry {
    /// Returns the media type of each. The output stays as it is, so a failure here loses nothing.
    pub(super) async fn keep_files(&self, caller: &Caller, run_id: &str, outcome: &Outcome) -> Vec<String> {
        let file = |((media_type, content), number)| RunFile {
            owner_id: caller.user.clone(),
            run_id: run_id.to_owned(),
            number,
            media_type,
            content,
        };
        let files: Vec<RunFile> =
            outcome.result.as_ref().map(files_in).unwrap_or_default().into_iter().zip(0..).map(file).collect();
        let kept: Vec<String> = files.iter().map(|file| file.media_type.clone()).collect();
        if !kept.is_empty()
            && let Err(error) = Box::pin(self.store.add_run_files(files)).await
        {
            tracing::warn!("{error}");
            return Vec::new();
        }
        kept
    }
}

fn files_in(output: &Json) -> Vec<(String, Vec<u8>)> {
    let mut files = Vec::new();
    if output.raw_strings().any(|text| TYPE_KEYS.contains(&text) || text.starts_with("data:") || sniff(text).is_some())
    {
        collect(&mut output.to_value().unwrap_or_default(), &|_| true, &mut files);
    }
    files
}

/// Takes the images and sounds out of an output, and leaves a mark in the place of each. Returns
/// their media types and their base64.
pub fn take_media(output: &mut Json) -> Vec<(String, String)> {
    let (mut value, mut files) = (output.to_value().unwrap_or_default(), Vec::new());
    // Models take no SVG as an image.
    collect(
        &mut value,
        &|kind| (kind.starts_with("image/") && !kind.contains("svg")) || kind.starts_with("audio/"),
        &mut files,
    );
    if !files.is_empty() {
        *output = value.into();
    }
    files.into_iter().map(|(kind, bytes)| (kind, BASE64_STANDARD.encode(bytes))).collect()
}

fn collect(value: &mut Value, is_wanted: &dyn Fn(&str) -> bool, files: &mut Vec<(String, Vec<u8>)>) {
    let key_of = |keys: &[&'static str]| keys.iter().copied().find(|key| value[key].is_string());
    let data_key = key_of(&DATA_KEYS);
    let labelled = match value.as_str() {
        Some(text) => {
            text.strip_prefix("data:").and_then(|url| url.split_once(";base64,")).or_else(|| Some((sniff(text)?, text)))
        }
        // Text of a text type is more likely itself than base64.
        None => key_of(&TYPE_KEYS)
            .and_then(|key| value[key].as_str())
            .filter(|kind| !kind.starts_with("text/"))
            .zip(data_key.and_then(|key| value[key].as_str())),
    };
    let file = labelled.and_then(|(kind, data)| {
        Some((
            media_type(kind).filter(|kind| is_wanted(kind))?,
            BASE64_STANDARD.decode(data).ok().filter(|bytes| !bytes.is_empty())?,
        ))
    });
    match (file, value) {
        _ if files.len() >= MAX_FILES => {}
        (Some(file), value) => {
            let place = if let Some(key) = data_key { &mut value[key] } else { value };
            *place = format!("[attachment {}: {}]", files.len() + 1, file.0).into();
            files.push(file);
        }
        (None, Value::Array(items)) => items.iter_mut().for_each(|item| collect(item, is_wanted, files)),
        (None, Value::Object(members)) => members.values_mut().for_each(|member| collect(member, is_wanted, files)),
        _ => {}
    }
}

/// The type of a file that base64 text starts as.
fn sniff(text: &str) -> Option<&'static str> {
    let mut start = [0; MIN_UNLABELLED_CHARACTERS];
    let length = BASE64_STANDARD.decode_slice(text.get(..MIN_UNLABELLED_CHARACTERS)?, &mut start).ok()?;
    // A hash in hexadecimal is valid base64 too.
    infer::get(&start[..length])
        .filter(|_| !text.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .map(|kind| kind.mime_type())
}

fn media_type(label: &str) -> Option<String> {
    let essence = label.split(';').next()?.trim().to_ascii_lowercase();
    let is_token = |part: &str| {
        (1..=100).contains(&part.len())
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-._".contains(&byte))
    };
    essence.split_once('/').is_some_and(|(kind, subtype)| is_token(kind) && is_token(subtype)).then_some(essence)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn files_are_told_from_text() {
        let png = BASE64_STANDARD.encode([&b"\x89PNG\r\n\x1a\n"[..], &[0; 60]].concat());
        let output = json!({
            "bare": png,
            "labelled": [{"mimeType": "Audio/WAV; rate=1", "data": "AAEC"}],
            "url": "data:text/csv;base64,YSxi",
            "not": ["ab".repeat(32), {"contentType": "text/plain", "content": "word"}, {"mediaType": "a/b\r\nX: y", "data": "AAEC"}],
        });
        let found: Vec<_> =
            files_in(&output.into()).into_iter().map(|(kind, bytes)| format!("{kind} {}", bytes.len())).collect();
        assert_eq!(found, ["image/png 68", "audio/wav 3", "text/csv 3"]);
    }
}
