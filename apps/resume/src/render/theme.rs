//! Themes from npm. Each is a source with one tool, `render`, so it is installed and confined as any tool is.

use serde_json::{Value, json};
use toolyard_registry::CallRequest;
use toolyard_types::{ErrorKind, Result, Scope, text};

use crate::Cx;
use crate::document::{Loose, invalid};

pub(crate) const BUILT_IN: &str = "toolyard";
const PREFIX: &str = "jsonresume-theme-";
/// The registry's default.
const USUAL: &str = "elegant";

/// The built-in one, and then those that the caller can use.
pub(crate) async fn installed(cx: &Cx<'_>) -> Result<Vec<String>> {
    let sources = cx.store().visible_sources(&cx.viewer(&cx.caller).await?.owners, None).await?;
    let names = sources.iter().filter(|source| source.holds_name).map(|source| source.identity.name.as_str());
    let themes = names.filter(|name| is_theme(name)).map(|name| name.strip_prefix(PREFIX).unwrap_or(name));
    let mut all: Vec<String> = [BUILT_IN].into_iter().chain(themes).map(String::from).collect();
    all.dedup();
    Ok(all)
}

fn is_theme(package: &str) -> bool {
    package
        .strip_prefix('@')
        .and_then(|rest| rest.split_once('/'))
        .map_or(package, |(_, name)| name)
        .starts_with(PREFIX)
}

async fn is_installed(cx: &Cx<'_>, package: &str) -> Result<bool> {
    let owners = &cx.viewer(&cx.caller).await?.owners;
    Ok(!cx.store().visible_sources(owners, Some(&[package])).await?.is_empty())
}

/// The package, or `None` for the built-in theme.
pub(super) async fn choose(cx: &Cx<'_>, asked: Option<&str>, resume: &Value) -> Result<Option<String>> {
    let name = asked.filter(|name| !name.is_empty()).unwrap_or(resume["meta"].text("theme")).to_lowercase();
    let package = match name.as_str() {
        BUILT_IN => return Ok(None),
        "" => {
            let usual = format!("{PREFIX}{USUAL}");
            return Ok(is_installed(cx, &usual).await?.then_some(usual));
        }
        name if is_theme(name) => name.to_owned(),
        name => format!("{PREFIX}{name}"),
    };
    // A resume chooses its theme, so the name must never be read as a path or a URL.
    let is_plain = |part: &str| part.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it));
    let parts = package.strip_prefix('@').and_then(|rest| rest.split_once('/')).unwrap_or(("", &package));
    if package.len() > 214 || !is_plain(parts.0) || !is_plain(parts.1) {
        return Err(invalid(format!("`{}` is not the name of a theme", text::head(&name, 100))));
    }
    if !cx.caller.has(Scope::Install) && !is_installed(cx, &package).await? {
        return Err(invalid(format!("the theme {name} is not installed")).hint(format!("toolyard add {package}")));
    }
    Ok(Some(package))
}

pub(super) async fn run(cx: &Cx<'_>, package: &str, resume: &Value) -> Result<String> {
    let request = CallRequest::new(format!("{package}::render").parse()?, json!({"resume": resume}));
    let html = Box::pin(cx.call(&cx.caller, request, cx.progress)).await.result?.parse();
    html.ok_or_else(|| ErrorKind::Tool.error(format!("{package} returned something other than HTML")))
}
