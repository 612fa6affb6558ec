//! A call's reply, as MCP's blocks of content.

use serde_json::json;
use toolyard_mcp::message::FieldsExt;
use toolyard_registry::records::{PAGE_BYTES, Page};
use toolyard_registry::{Reply, take_media};
use toolyard_types::{Error, Fields, Json, Original, Result, text};

use super::endpoint::Endpoint;

const LOG_LINES_SHOWN: usize = 10;

pub(super) fn text_block(text: &str) -> Json {
    Json::of(&Fields::from([("type".into(), Json::of("text")), ("text".into(), Json::of(text))]))
}

pub(super) fn of_blocks(blocks: &[Json]) -> Json {
    Json::of(&Fields::from([("content".into(), Json::of(blocks))]))
}

/// A model can act on a failure only if it comes as a result.
pub(super) fn of_error(error: &Error, log: &str) -> Json {
    if let Some(Original::Result(whole)) = error.original.as_deref() {
        let advice =
            error.hint.as_ref().map(|hint| format!("{}\nhint: {hint}", error.detail.as_deref().unwrap_or_default()));
        return with_notes(whole.clone(), advice.as_slice());
    }
    let log = if log.trim().is_empty() {
        String::new()
    } else {
        format!("\nthe end of its log:\n{}", text::tail(log, LOG_LINES_SHOWN))
    };
    json!({"isError": true, "content": [text_block(&format!("Error: {}{log}", error.in_full()))]}).into()
}

pub(super) fn of_reply(Reply { result, log, notes, files, is_mcp, .. }: Reply, is_indented: bool) -> Json {
    match result {
        Ok(result) if is_mcp => with_notes(result, &notes),
        Ok(output) => with_notes(of_output(output, !files.is_empty(), is_indented), &notes),
        Err(error) => of_error(&error, &log),
    }
}

/// A string goes as it is, and anything else as JSON.
pub(super) fn of_output(mut output: Json, may_have_media: bool, is_indented: bool) -> Json {
    let media = if may_have_media { take_media(&mut output) } else { Vec::new() };
    let indented = || serde_json::to_string_pretty(&output.to_value().ok().filter(|_| is_indented)?).ok();
    let text = output.parse::<String>().or_else(|| is_indented.then(indented).flatten());
    let media =
        media.iter().map(|(kind, data)| json!({"type": kind.split('/').next(), "mimeType": kind, "data": data}).into());
    of_blocks(&[text_block(text.as_deref().unwrap_or(output.as_str()))].into_iter().chain(media).collect::<Vec<_>>())
}

pub(super) fn with_notes(result: Json, notes: &[String]) -> Json {
    if notes.is_empty() {
        return result;
    }
    let mut result = result.fields();
    let mut blocks: Vec<Json> = result.read("content").unwrap_or_default();
    blocks.push(text_block(&format!("Note from Toolyard: {}", notes.join("\n").trim())));
    result.put("content", &blocks);
    Json::of(&result)
}

pub(super) fn of_page(Page { handle, text, number, count }: &Page) -> Vec<Json> {
    let mark = match number < count {
        true => format!(
            "[Page {number} of {count}. For the next, call read_result with {}]",
            json!({"handle": handle, "page": number + 1})
        ),
        false => format!("[Page {number} of {count}, the last.]"),
    };
    vec![text_block(text), text_block(&mark)]
}

impl Endpoint {
    /// Text past one page is kept for `read_result`. Images and sounds stay where they are.
    pub(super) async fn paged(&self, result: Json) -> Result<Json> {
        if result.as_str().len() <= PAGE_BYTES {
            return Ok(result);
        }
        let mut fields = result.fields();
        let is_media =
            |block: &Json| block.fields().read::<String>("type").is_some_and(|kind| kind == "image" || kind == "audio");
        let (media, rest): (Vec<Json>, Vec<Json>) =
            fields.read::<Vec<Json>>("content").unwrap_or_default().into_iter().partition(is_media);
        let structured = fields.remove("structuredContent");
        if rest.iter().chain(&structured).map(|part| part.as_str().len()).sum::<usize>() <= PAGE_BYTES {
            return Ok(result);
        }
        let only_text = if let [only] = &rest[..] { only.fields().read::<String>("text") } else { None };
        // Servers mostly say the same both ways, or put the one text in one field.
        let repeats = |text: &String, structured: &Json| {
            let parts = structured.fields();
            (parts.len() == 1 && parts.values().all(|part| part.parse().as_ref() == Some(text)))
                || serde_json::from_str::<Json>(text).is_ok_and(|said| {
                    said == *structured || said.to_value().is_ok_and(|said| Ok(said) == structured.to_value())
                })
        };
        let whole = only_text
            .filter(|text| structured.as_ref().is_none_or(|structured| repeats(text, structured)))
            .unwrap_or_else(|| {
                let parts = [("content".into(), Json::of(&rest))]
                    .into_iter()
                    .chain(structured.map(|structured| ("structuredContent".into(), structured)));
                Json::of(&parts.collect::<Fields>()).to_string()
            });
        let first = match whole.len() <= PAGE_BYTES {
            true => vec![text_block(&whole)],
            false => of_page(&self.registry.keep_pages(&self.caller, &whole).await?),
        };
        fields.put("content", &[first, media].concat());
        Ok(Json::of(&fields))
    }
}
