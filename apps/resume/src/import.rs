//! Takes in a file of any kind that the app reads: postings, a resume, or LinkedIn's export.

use std::path::Path;

use serde_json::{Value, json};
use toolyard_types::{Context, Result};

use crate::document::{self, invalid, linkedin};
use crate::jobs::{board, index, reading};
use crate::{Cx, library};

const MAX_FILE_BYTES: usize = 1 << 30;
/// A call waits for the meaning of so many. A server embeds the rest in the background.
const EMBEDDED_AT_ONCE: u64 = 500;

pub(crate) enum Content {
    Resume(Value),
    Jobs(Vec<Value>),
}

pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>> {
    toolyard_files::read(path, MAX_FILE_BYTES)
}

impl Content {
    pub fn of(bytes: &[u8], name: &str) -> Result<Self> {
        if bytes.starts_with(b"PK\x03\x04") {
            return linkedin::resume_of(&linkedin::unzip(bytes)?).map(Self::Resume);
        }
        let text = document::decode(bytes, name)?;
        let whole = (bytes.len() <= document::MAX_BYTES).then(|| document::parse_json(&text, name).ok()).flatten();
        let is_resume = |it: &Value| {
            let has = |sections: &[&str]| sections.iter().any(|section| it.get(section).is_some());
            has(&["basics", "work"]) || (has(&["education", "skills", "projects"]) && !reading::has_title(it))
        };
        match whole.filter(is_resume) {
            Some(_) => document::parse(bytes, name).map(Self::Resume),
            None if linkedin::wanted(name).is_some_and(|file| file == "positions") && text.contains("Started On") => {
                Err(invalid(format!("{name} is one part of LinkedIn's export"))
                    .hint("give the whole archive, or its folder"))
            }
            None => reading::postings(&text, name).map(Self::Jobs),
        }
    }

    /// `read` is given each file's path, as the caller may not be allowed them all.
    pub fn at(path: &Path, read: impl Fn(&Path) -> Result<Vec<u8>>) -> Result<Self> {
        if !path.is_dir() {
            return Self::of(&read(path)?, &path.to_string_lossy());
        }
        let mut files = linkedin::Files::new();
        for file in std::fs::read_dir(path).cannot("read the folder")?.flatten() {
            if let Some(name) = linkedin::wanted(&file.file_name().to_string_lossy()) {
                files.insert(name, read(&file.path())?);
            }
        }
        linkedin::resume_of(&files).map(Self::Resume)
    }

    /// For a person. A resume that is there already stays in the history.
    pub async fn keep(self, cx: &Cx<'_>, name: &str) -> Result<Value> {
        match self {
            Self::Resume(resume) => {
                let last = library::latest(cx, name).await?;
                let version = library::save(cx, name, last.as_ref(), resume, "Imported").await?;
                Ok(json!({"stored": library::name(name)?, "version": version}))
            }
            Self::Jobs(jobs) => {
                let imported = board::add(cx, jobs).await?;
                if cx.is_at_terminal() || imported.total <= EMBEDDED_AT_ONCE {
                    index::embed(cx).await?;
                }
                Ok(json!(imported))
            }
        }
    }
}
