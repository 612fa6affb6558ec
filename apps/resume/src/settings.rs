//! `[apps.resume]` in the settings.

use std::path::PathBuf;

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// Where gists are listed.
    pub github_api: String,
    /// For letters that Noto Sans lacks.
    pub pdf_font: Option<PathBuf>,
    /// Rewrites that ask a model, for one user.
    pub rewrites_per_hour: u32,
    /// The same, for all the visitors to one user's resumes together.
    pub visitor_rewrites_per_hour: u32,
}

impl Default for Settings {
    fn default() -> Self {
        let github_api = "https://api.github.com".into();
        Self { github_api, pdf_font: None, rewrites_per_hour: 60, visitor_rewrites_per_hour: 10 }
    }
}
