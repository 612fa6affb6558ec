//! A web page as Markdown.

use encoding_rs::Encoding;
use hyper::{Method, header};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_types::{Context, ErrorKind, Result};
use url::Url;

use super::{Cx, Table};

const MAX_REDIRECTS: usize = 5;
/// As far as a browser looks for a page's `<meta charset>`.
const SNIFFED_BYTES: usize = 1024;
const MAX_HTML_BYTES: usize = 8 << 20;
const MAX_TAGS: usize = 200_000;
/// Parsing takes the square of the depth.
const MAX_UNCLOSED_TAGS: usize = 20_000;
/// The converter recurses, at worst once for each tag. A stack takes memory only as far as it is used.
const STACK_PER_TAG: usize = 8192;
const UNREAD: [&str; 8] = ["head", "script", "style", "noscript", "template", "svg", "nav", "iframe"];

pub(super) fn add_to(table: &mut Table) {
    table.add("web", "fetchPage", "Fetches a web page by its URL, and returns its text as Markdown.", fetch);
}

#[derive(Deserialize, JsonSchema)]
struct Page {
    url: String,
}

async fn fetch(cx: Cx, Page { url }: Page) -> Result<Value> {
    let invalid = |_| ErrorKind::InvalidInput.error("invalid input: that is not an http or https URL");
    let mut url =
        Url::parse(url.trim()).or_else(|_| Url::parse(&format!("https://{}", url.trim()))).map_err(invalid)?;
    for _ in 0..=MAX_REDIRECTS {
        let service = cx.service(
            url.host_str()
                .filter(|_| url.scheme().starts_with("http"))
                .ok_or(url::ParseError::EmptyHost)
                .map_err(invalid)?,
        );
        let answer = service
            .send(
                Method::GET,
                &url[..url::Position::AfterQuery],
                &[("accept", "text/markdown, text/html, text/*")],
                None,
            )
            .await?;
        let header = |name| answer.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        if answer.status().is_redirection() {
            url = url.join(header(header::LOCATION)).map_err(invalid)?;
            continue;
        }
        let kind = header(header::CONTENT_TYPE).to_lowercase();
        if !["text/", "json", "xml"].iter().any(|word| kind.contains(word)) {
            return Err(ErrorKind::Tool.error(format!("that is no page of text, but of the type `{kind}`")));
        }
        let start = String::from_utf8_lossy(&answer.body()[..answer.body().len().min(SNIFFED_BYTES)]).to_lowercase();
        let named = encoding_in(&kind)
            .or_else(|| encoding_in(&start).filter(|_| kind.contains("html")).map(Encoding::output_encoding));
        let text = named.unwrap_or(encoding_rs::UTF_8).decode(answer.body()).0.into_owned();
        let markdown = if kind.contains("html") { convert(text).await? } else { text };
        return Ok(json!({"url": url, "markdown": markdown}));
    }
    Err(ErrorKind::Tool.error("the page redirects without end"))
}

fn encoding_in(text: &str) -> Option<&'static Encoding> {
    let label =
        text.split_once("charset=")?.1.split(['"', '\'', ';', ' ', '/', '>']).find(|label| !label.is_empty())?;
    Encoding::for_label(label.as_bytes())
}

/// At its deepest. Tags that need no closing make this an estimate.
fn unclosed_tags(html: &str) -> usize {
    let depths = html.split('<').skip(1).scan(0_usize, |depth, tag| {
        *depth = if tag.starts_with('/') { depth.saturating_sub(1) } else { *depth + 1 };
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

async fn convert(html: String) -> Result<String> {
    let tags = html.matches('<').count();
    if html.len() > MAX_HTML_BYTES || tags > MAX_TAGS || unclosed_tags(&html) > MAX_UNCLOSED_TAGS {
        return Err(ErrorKind::Limit.error(format!(
            "the page passed the limit of {} MiB, {MAX_TAGS} tags or {MAX_UNCLOSED_TAGS} unclosed ones",
            MAX_HTML_BYTES >> 20
        )));
    }
    let (done, converted) = tokio::sync::oneshot::channel();
    let convert =
        move || done.send(htmd::HtmlToMarkdown::builder().skip_tags(UNREAD.into()).build().convert(html.as_str()));
    std::thread::Builder::new().stack_size((tags + 256) * STACK_PER_TAG).spawn(convert).cannot("convert the page")?;
    converted.await.cannot("convert the page")?.cannot("convert the page")
}
