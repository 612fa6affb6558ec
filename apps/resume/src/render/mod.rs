//! A resume in each of the registry's formats.

pub(crate) mod outline;
mod pdf;
mod pdf_font;
mod plain;
mod qr;
mod rendercv;
pub(crate) mod theme;

use askama::Template;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use toolyard_types::{Context, Result};

use self::outline::Outline;
use crate::Cx;
use crate::document::{invalid, pretty, schema};

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Format {
    #[default]
    #[value(alias = "template", alias = "htm")]
    Html,
    Json,
    #[value(alias = "yml")]
    Yaml,
    Txt,
    Tex,
    Pdf,
    #[value(alias = "png")]
    Qr,
    Rendercv,
    #[value(alias = "md")]
    Agent,
}

impl Format {
    pub fn of_extension(extension: &str) -> Result<Self> {
        clap::ValueEnum::from_str(extension, true).map_err(|_| {
            invalid(format!("there is no format `{}`", toolyard_types::text::head(extension, 40)))
                .hint("use html, template, json, yaml, txt, tex, pdf, qr, rendercv or agent")
        })
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Html => "text/html; charset=utf-8",
            Self::Json => "application/json",
            Self::Pdf => "application/pdf",
            Self::Qr => "image/png",
            Self::Yaml | Self::Txt | Self::Tex | Self::Rendercv | Self::Agent => "text/plain; charset=utf-8",
        }
    }

    pub fn is_text(self) -> bool {
        !matches!(self, Self::Pdf | Self::Qr)
    }
}

#[derive(Default)]
pub(crate) struct Options<'a> {
    pub format: Format,
    pub theme: Option<&'a str>,
    /// What a QR code leads to. With none, the resume's own `meta.canonical` or `basics.url`.
    pub url: Option<&'a str>,
}

#[derive(Template)]
#[template(path = "theme.html")]
struct BuiltIn<'a> {
    outline: &'a Outline,
}

pub(crate) async fn render(
    cx: &Cx<'_>,
    resume: &Value,
    Options { format, theme, url }: Options<'_>,
) -> Result<Vec<u8>> {
    schema::check(resume)?;
    let yaml = |value: &Value| serde_saphyr::to_string(value).cannot("write YAML");
    let text = match format {
        Format::Html => match theme::choose(cx, theme, resume).await? {
            Some(package) => theme::run(cx, &package, resume).await?,
            None => BuiltIn { outline: &Outline::of(resume) }.render().cannot("render the resume")?,
        },
        Format::Json => pretty(resume),
        Format::Yaml => yaml(resume)?,
        Format::Rendercv => yaml(&rendercv::of(resume))?,
        Format::Txt => plain::text(&Outline::of(resume)),
        Format::Agent => plain::markdown(&Outline::of(resume)),
        Format::Tex => plain::latex(&Outline::of(resume)),
        Format::Pdf if theme.is_some_and(|name| !name.is_empty() && name != theme::BUILT_IN) => {
            return Err(invalid("a PDF has only the built-in theme").hint("render it as html, and print that"));
        }
        Format::Pdf => return pdf::of(&Outline::of(resume), &cx.options()?),
        Format::Qr => return qr::of(resume, url),
    };
    Ok(text.into())
}
