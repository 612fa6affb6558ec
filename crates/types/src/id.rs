//! Tool ids: `<source>[@version]::<tool>`.

use std::fmt::{self, Display};
use std::path::PathBuf;
use std::str::FromStr;

use crate::{Error, ErrorKind};

/// A source as a user names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SourceRef {
    /// A name, with an optional version, range or tag.
    Named { name: String, version: Option<String> },
    /// A package's folder or tarball.
    Path(PathBuf),
}

impl FromStr for SourceRef {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        let lower = text.to_ascii_lowercase();
        let is_tarball = (lower.ends_with(".tgz") || lower.ends_with(".tar.gz")) && !text.contains("://");
        if text.starts_with(['.', '/']) || is_tarball {
            return Ok(Self::Path(text.into()));
        }
        let (name, version) = match text.match_indices('@').find(|(at, _)| *at > 0) {
            Some((at, _)) => (&text[..at], Some(text[at + 1..].trim())),
            None => (text, None),
        };
        if name.is_empty() || version == Some("") {
            return Err(ErrorKind::Usage
                .error(format!("`{text}` is not a source"))
                .hint("write a name, name@version, ./folder or file.tgz"));
        }
        Ok(Self::Named { name: name.to_owned(), version: version.map(str::to_owned) })
    }
}

impl Display for SourceRef {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named { name, version: Some(version) } => write!(formatter, "{name}@{version}"),
            Self::Named { name, version: None } => formatter.write_str(name),
            Self::Path(path) => path.display().fmt(formatter),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ToolId {
    pub source: SourceRef,
    pub tool: String,
}

impl FromStr for ToolId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.trim().rsplit_once("::") {
            Some((source, tool)) if !source.is_empty() && !tool.is_empty() => {
                Ok(Self { source: source.parse()?, tool: tool.to_owned() })
            }
            _ => Err(ErrorKind::Usage
                .error(format!("`{text}` is not a tool id, which has the form <source>[@version]::<tool>"))
                .hint("`toolyard add <source>` prints the ids of a source's tools")),
        }
    }
}

impl ToolId {
    /// A tool's id, or a source for all of its tools.
    pub fn or_source(typed: &str) -> Result<(SourceRef, Option<String>), Error> {
        if typed.contains("::") {
            typed.parse().map(|Self { source, tool }| (source, Some(tool)))
        } else {
            Ok((typed.parse()?, None))
        }
    }
}

impl Display for ToolId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}::{}", self.source, self.tool)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(name: &str, version: Option<&str>) -> SourceRef {
        SourceRef::Named { name: name.into(), version: version.map(Into::into) }
    }

    #[test]
    fn ids_split_into_source_version_and_tool() {
        for (text, source) in [
            ("left::run", named("left", None)),
            ("@scope/left::run", named("@scope/left", None)),
            ("@scope/left@2.1.0::run", named("@scope/left", Some("2.1.0"))),
            ("left@>=1 <3::run", named("left", Some(">=1 <3"))),
            ("./a@b::c::run", SourceRef::Path("./a@b::c".into())),
            (".::run", SourceRef::Path(".".into())),
            ("left-1.0.0.TGZ::run", SourceRef::Path("left-1.0.0.TGZ".into())),
        ] {
            let id: ToolId = text.parse().unwrap();
            assert_eq!(id, ToolId { source, tool: "run".into() });
            assert_eq!(id.to_string(), text);
        }
    }

    #[test]
    fn an_id_needs_both_halves() {
        for text in ["", "left", "left::", "::run", "left@::run", "left:run"] {
            assert_eq!(text.parse::<ToolId>().unwrap_err().kind, ErrorKind::Usage, "{text}");
        }
    }
}
