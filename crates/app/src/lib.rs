//! The trait behind each app, and what all pages share: a frame, components, styles and scripts.
//!
//! Only [`Html`] and the components pass into a template unescaped, so no page needs the filter `safe`.

pub mod assets;
mod card;
mod chart;
mod chat;
mod contract;
mod controls;
mod frame;
mod lettering;
mod libraries;
mod markdown;
mod platform;
mod reach;
mod schema_form;
mod text;

use std::fmt::{self, Display};

use askama::Template;
use askama::filters::HtmlSafe;
pub use card::Card;
pub use chat::Chat;
pub use contract::{App, Console, Page, Socket, Visit, input, tool};
pub use frame::{FOREIGN_POLICY, Frame, Link, content_policy};
pub use lettering::Face;
pub use platform::{AppStatus, Platform};
pub use reach::Reach;
use toolyard_types::{Context, Result};

/// What templates call.
pub mod ui {
    pub use crate::chart::{Bar, chart};
    pub use crate::controls::{action, copy, empty, field, pager};
    pub use crate::markdown::markdown;
    pub use crate::schema_form::{Parameter, parameters};
    pub use crate::text::{
        badge, count, duration, json, laid_out, number, or_blank, patch, segment, stars, state, time, tool_path,
    };
}

/// Markup that is ready for a page.
#[derive(Clone, Default)]
pub struct Html(String);

impl Html {
    pub fn of(template: &impl Template) -> Self {
        // Writing to a string cannot fail, and no template here calls anything that can.
        Self(template.render().unwrap_or_default())
    }

    pub fn into_string(self) -> String {
        self.0
    }
}

impl Display for Html {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl HtmlSafe for Html {}

/// For work that waits on a program or a disk, or takes the processor for long.
pub async fn off_the_runtime<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.cannot("finish the work")?
}
