//! Takes in a file of any kind that the app reads: postings, a resume, or LinkedIn's export.

use std::path::Path;

use serde_json::{Value, json};
use toolyard_types::{Context, ErrorKind, Result};

use crate::document::{self, invalid, linkedin};
use crate::jobs::{board, index, reading};
use crate::{Cx, library};

const MAX_FILE_BYTES: u64 = 1 << 30;
/// A call waits for the meaning of so many. A server embeds the rest in the background.
const EMBEDDED_AT_ONCE: u64 = 500;

pub(crate) enum Content {
    Resume(Value),
    Jobs(Vec<Value>),
}

pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>> {
    if path.metadata().is_ok_and(|file| file.len() > MAX_FILE_BYTES) {
        return Err(ErrorKind::TooLarge.error(format!("{} is larger than 1 GiB", path.display())).hint("split it"));
    }
    std::fs::read(path).map_err(|fault| ErrorKind::Usage.error(format!("cannot read {}: {fault}", path.display())))
}

impl Content {
    pub fn of(bytes: &[u8], name: &str) -> Result<Self> {
        if bytes.starts_with(b"PK\x03\x04") {
            return linkedin::resume_of(&linkedin::unzip(bytes)?).map(Self::Resume);
        }
        let text = document::decode(bytes, name)?;
        let whole = (bytes.len() <= document::MAX_BYTES).then(|| document::parse_json(&text, name).ok()).flatten();
        match whole.filter(|it| ["basics", "work", "education"].iter().any(|section| it.get(section).is_some())) {
            Some(resume) => Ok(Self::Resume(resume)),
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
