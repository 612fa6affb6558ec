//! Puts what a newer revision added into a form that an older client takes. Nothing is lost by it.

use serde_json::json;
use toolyard_types::{Fields, Json};

use crate::message::{FieldsExt, STATEFUL};

/// Before 2026-07-28, structured output is always an object.
const WRAPPER: &str = "result";

pub(super) fn downgrade(method: &str, result: Json, revision: &str) -> Json {
    let mentions = |word: &str| result.as_str().contains(word);
    let has_new_blocks = revision < STATEFUL[1] && (mentions("resource_link") || mentions("\"audio\""));
    if !has_new_blocks && !mentions("structuredContent") && method != "tools/list" {
        return result;
    }
    let mut result = result.fields();
    let change_each = |result: &mut Fields, list: &str, change: &dyn Fn(&mut Fields)| {
        if let Some(mut items) = result.read::<Vec<Fields>>(list) {
            items.iter_mut().for_each(change);
            result.put(list, &items);
        }
    };
    if has_new_blocks {
        change_each(&mut result, "content", &|block| downgrade_block(block, revision));
        change_each(&mut result, "messages", &|message| {
            let mut block = message.read("content").unwrap_or_default();
            downgrade_block(&mut block, revision);
            message.put("content", &block);
        });
    }
    change_each(&mut result, "tools", &|tool| {
        tool.retain(|name, schema| {
            name != "outputSchema" || schema.fields().read::<String>("type").as_deref() == Some("object")
        });
    });
    if let Some(structured) =
        result.get_mut("structuredContent").filter(|structured| !structured.as_str().starts_with('{'))
    {
        *structured = Json::of(&Fields::from([(WRAPPER.into(), structured.clone())]));
    }
    Json::of(&result)
}

fn downgrade_block(block: &mut Fields, revision: &str) {
    let older = match block.read::<String>("type").as_deref() {
        Some("resource_link") => json!({"type": "text", "text": Json::of(block).as_str()}),
        Some("audio") if revision < STATEFUL[2] => {
            json!({"type": "resource", "resource": {"uri": "toolyard:audio", "mimeType": block.get("mimeType"), "blob": block.get("data")}})
        }
        _ => return,
    };
    *block = Json::from(older).fields();
}
