//! The issue: the computed post with the commits under it, and comments for what does not fit.

use toolyard_app::Platform;
use toolyard_forge::{Forge, Posting, without_mentions};
use toolyard_store::OWNER_ID;
use toolyard_types::Result;

use super::posts::Post;
use crate::digest::Digest;
use crate::markdown;

/// GitHub takes 65,536 characters, and a character is at least a byte.
const PART_BYTES: usize = 60_000;
const MAX_COMMITS: usize = 5000;

pub(super) fn parts(digest: &Digest) -> Vec<String> {
    let whole = markdown::post(digest) + &markdown::commits(digest, MAX_COMMITS / digest.active().count().max(1));
    let mut parts = vec![String::new()];
    // Another repository's #12 would point at the wrong issue here.
    for line in without_mentions(&whole).split_inclusive('\n') {
        let pieces = line.split_inclusive('#').enumerate();
        let is_number =
            |place: usize, piece: &str| place > 0 && piece.starts_with(|first: char| first.is_ascii_digit());
        let line: String =
            pieces.flat_map(|(place, piece)| [if is_number(place, piece) { "\u{200b}" } else { "" }, piece]).collect();
        match parts.last_mut().filter(|part| part.len() + line.len() <= PART_BYTES) {
            Some(part) => *part += &line,
            None => parts.push(line),
        }
    }
    parts
}

/// Returns its URL.
pub(super) async fn open(platform: &Platform, forge: &Forge, post: &Post) -> Result<String> {
    let (title, mut issue) = (format!("Weekly Activity: {}", post.words.period.dates()), serde_json::Value::Null);
    for (place, part) in post.words.issue.iter().enumerate() {
        let posting = issue["number"].as_i64().map_or(Posting::Issue { title: &title }, |on| Posting::Comment { on });
        let posted =
            forge.post(platform, OWNER_ID, Some(&format!("devlog {} {place}", post.id)), posting, part).await?;
        if place == 0 {
            issue = posted;
        }
    }
    // Last, so that whatever a label starts finds all of it.
    forge.label(issue["number"].as_i64().unwrap_or_default(), &["blog-post", "automated"]).await?;
    Ok(issue["url"].as_str().unwrap_or_default().into())
}
