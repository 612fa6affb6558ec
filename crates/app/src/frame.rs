//! What surrounds every page.

use std::sync::LazyLock;

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use crate::Html;

/// Nothing inline runs or styles, but for the import map, and nothing comes from another site.
pub fn content_policy() -> &'static str {
    static POLICY: LazyLock<String> = LazyLock::new(|| {
        let import_map = BASE64_STANDARD.encode(Sha256::digest(&crate::libraries::import_map().0));
        format!(
            "default-src 'none'; script-src 'self' 'sha256-{import_map}'; style-src 'self'; img-src 'self' blob: data:; \
            media-src 'self' blob:; frame-src 'self'; connect-src 'self' blob: data:; form-action 'self'; \
            base-uri 'none'; frame-ancestors 'none'"
        )
    });
    &POLICY
}

#[derive(Clone)]
pub struct Link {
    pub path: String,
    pub label: String,
    pub is_current: bool,
    /// Something there waits for the user.
    pub is_flagged: bool,
}

#[derive(Default, Template)]
#[template(path = "frame.html")]
pub struct Frame {
    pub title: String,
    pub areas: Vec<Link>,
    /// The pages of the current area.
    pub sections: Vec<Link>,
    /// The user's own page, or the way to sign in.
    pub account: Option<Link>,
    /// A description and an image's URL, for a link to this page.
    pub preview: Option<(String, String)>,
    pub body: Html,
}

/// For [`crate::Page::Foreign`]. Themes load their fonts and styles from other sites.
pub const FOREIGN_POLICY: &str = "sandbox allow-popups allow-popups-to-escape-sandbox; default-src 'none'; \
    style-src 'unsafe-inline' https:; font-src data: https:; img-src data: https:; form-action 'none'; \
    frame-ancestors 'self'";
