//! What the pages of tools, collections and agents share: stars, a price, reviews and questions.

use toolyard_registry::market::{Post, PostKind, Standing};

use crate::answer::Page;
use crate::request::Cx;
use crate::table::Handled;

pub(super) struct Community {
    pub standing: Standing,
    /// Those of the tab that is open.
    pub posts: Page<Post>,
}

impl Community {
    pub async fn of(cx: &Cx, subject: String, tab: &str) -> Handled<Self> {
        let posts = match tab {
            "reviews" => cx.posts(&cx.caller, PostKind::Review, Some(&subject), cx.ahead()).await?,
            "questions" => cx.posts(&cx.caller, PostKind::Question, Some(&subject), cx.ahead()).await?,
            _ => Vec::new(),
        };
        Ok(Self { standing: cx.standing(&cx.caller, &subject).await?, posts: cx.page(posts) })
    }
}

#[derive(Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub(super) struct Tab {
    pub tab: String,
}
