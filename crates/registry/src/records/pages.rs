//! A result that is too large for a model, kept for its caller to read a page at a time.

use toolyard_store::{RunFile, new_id};
use toolyard_types::{ErrorKind, Result};

use crate::{Caller, Registry};

/// Dense JSON takes a token for each two bytes, and Claude Code refuses a result of 25,000 tokens.
pub const PAGE_BYTES: usize = 40 * 1024;

pub struct Page {
    pub handle: String,
    pub text: String,
    /// From 1.
    pub number: usize,
    pub count: usize,
}

impl Registry {
    /// Returns the first page. They last as long as run records do.
    pub async fn keep_pages(&self, caller: &Caller, mut text: &str) -> Result<Page> {
        let (handle, mut pages) = (new_id(), Vec::new());
        while !text.is_empty() {
            let page;
            (page, text) = text.split_at(text.floor_char_boundary(PAGE_BYTES));
            pages.push(page);
        }
        let file = |(page, number): (&&str, i64)| RunFile {
            owner_id: caller.user.clone(),
            run_id: handle.clone(),
            number,
            media_type: reader_mark(caller, pages.len()),
            content: page.as_bytes().into(),
        };
        self.store.add_run_files(pages.iter().zip(1..).map(file).collect()).await?;
        Ok(Page { text: pages.first().copied().unwrap_or_default().into(), number: 1, count: pages.len(), handle })
    }

    pub async fn page(&self, caller: &Caller, handle: &str, number: usize) -> Result<Page> {
        let file = self
            .store
            .run_file(&handle.replace('\0', ""), number as i64)
            .await?
            .filter(|file| file.owner_id == caller.user);
        let page = file.and_then(|file| {
            let count = file
                .media_type
                .rsplit_once('=')?
                .1
                .parse()
                .ok()
                .filter(|count| file.media_type == reader_mark(caller, *count))?;
            Some(Page { handle: handle.into(), text: String::from_utf8(file.content).ok()?, number, count })
        });
        page.ok_or_else(|| {
            ErrorKind::NotFound.error(format!("you have no result with that handle and a page {number}"))
        })
    }
}

/// A user's other keys may have narrower rights, so a page is for the key that made the call.
fn reader_mark(caller: &Caller, count: usize) -> String {
    format!("text/plain; key={}; pages={count}", caller.key)
}
