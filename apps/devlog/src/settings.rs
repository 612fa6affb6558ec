//! `[apps.devlog]` in the settings.

use serde::Deserialize;
use toolyard_app::Platform;
use toolyard_types::{ErrorKind, Result};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub repositories: Vec<String>,
    pub authors: Vec<String>,
    pub days: u16,
    /// This and the next are as an agent's schedule has them. With none, nothing is published by itself.
    pub when: Option<String>,
    pub time_zone: Option<String>,
    /// This and the next are repositories on a forge.
    pub issue: Option<String>,
    pub blog: Option<String>,
    /// The path of `blog.json` in that repository.
    pub blog_file: String,
    pub merge: bool,
    pub prose: bool,
    pub thread: bool,
    /// The name of the token for the forge that `repositories` are on, or else for that of `issue` and `blog`.
    pub secret: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        let (repositories, authors, when, time_zone, issue, blog, merge, prose, thread, secret) = Default::default();
        let blog_file = "blog.json".into();
        Self { repositories, authors, days: 7, when, time_zone, issue, blog, blog_file, merge, prose, thread, secret }
    }
}

impl Settings {
    pub fn of(platform: &Platform) -> Result<Self> {
        let settings: Self = platform.settings().of_app(crate::NAME)?;
        if settings.days == 0 {
            return Err(ErrorKind::Usage.error("`days` under [apps.devlog] in toolyard.toml must be 1 or more"));
        }
        Ok(settings)
    }
}
