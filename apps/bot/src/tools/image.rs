//! Images from OpenAI's API. Each is billed, so none is asked for twice.

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::Method;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_model::{Price, Usage};
use toolyard_types::{ErrorKind, Result};

use super::{Cx, Table};

pub(crate) const KEY: &str = "OPENAI_API_KEY";
/// A granted setting of this name picks another.
const MODEL: (&str, &str) = ("IMAGE_MODEL", "gpt-image-2");

pub(super) fn add_to(table: &mut Table) {
    table.add("image", "generateImage", "Generates an image from a description, as a PNG.", generate).needs(&[KEY]);
}

#[derive(Deserialize, JsonSchema)]
struct Picture {
    #[schemars(length(min = 1, max = 32_000))]
    prompt: String,
    /// The default is 1024x1024.
    #[schemars(regex(pattern = "^(1024x1024|1536x1024|1024x1536)$"))]
    size: Option<String>,
}

async fn generate(cx: Cx, Picture { prompt, size }: Picture) -> Result<Value> {
    Ok(super::file("image/png", &png(&cx, &prompt, size.as_deref().unwrap_or("1024x1024")).await?))
}

pub(crate) async fn png(cx: &Cx, prompt: &str, size: &str) -> Result<Vec<u8>> {
    let (service, model) = (cx.service("OpenAI"), cx.access.grants.env.get(MODEL.0).map_or(MODEL.1, String::as_str));
    let wish = json!({"model": model, "prompt": prompt, "size": size, "quality": "medium", "output_format": "png"});
    let budget = cx.daily_budget(&cx.user).await?;
    budget.check()?;
    let made = service
        .json(Method::POST, "https://api.openai.com/v1/images/generations", Some(&service.bearer(KEY)?), Some(&wish))
        .await?;
    let (name, tokens) = (format!("openai:{model}"), |kind: &str| made["usage"][kind].as_u64().unwrap_or(0));
    let price = Price::of(&name, &cx.settings().models.prices);
    budget.charge(&name, Usage::priced(tokens("input_tokens"), 0, tokens("output_tokens"), price));
    let image = made["data"][0]["b64_json"].as_str().and_then(|image| BASE64_STANDARD.decode(image).ok());
    image.ok_or_else(|| ErrorKind::Unreachable.error("OpenAI's answer has no image in it"))
}
