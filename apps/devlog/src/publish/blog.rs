//! The pull request to a JSON Blog: the post, its card, and its entry in `blog.json`.

use std::collections::BTreeMap;
use std::time::Duration;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::Value;
use toolyard_app::Platform;
use toolyard_forge::{Forge, Posting};
use toolyard_store::OWNER_ID;
use toolyard_types::{ErrorKind, Result, text};

use super::posts::Post;

/// A forge refuses a merge while it is still finding out whether that can be done.
const MERGE_TRIES: u32 = 8;

/// The file with one more post, and all else as it was. With it, the blog's address.
fn with_entry(file: &str, entry: [(&str, &str); 4]) -> Result<(String, Option<String>), String> {
    let root = CstRootNode::parse(file, &ParseOptions::default()).map_err(|fault| fault.to_string())?;
    let posts =
        root.object_value().and_then(|blog| blog.array_value_or_create("posts")).ok_or("`posts` is not a list")?;
    let blog = root.to_serde_value().unwrap_or_default();
    let listed = blog["posts"].as_array().map_or(&[][..], Vec::as_slice);
    if listed.iter().all(|post| post["source"] != entry[1].1) {
        let date = |post: Option<&Value>| post.and_then(|post| post["createdAt"].as_str()).map(String::from);
        let place = if date(listed.first()) < date(listed.last()) { listed.len() } else { 0 };
        posts.insert(
            place,
            CstInputValue::Object(entry.map(|(name, it)| (name.into(), CstInputValue::String(it.into()))).into()),
        );
    }
    Ok((root.to_string(), blog["site"]["url"].as_str().map(String::from)))
}

pub(super) async fn propose(platform: &Platform, forge: &Forge, blog_file: &str, post: &mut Post) -> Result<()> {
    let blog_file = blog_file.trim_start_matches("./");
    let invalid = |cause: &str| {
        let error = ErrorKind::InvalidInput.error(format!("the blog's {blog_file} cannot take a post: {cause}"));
        error.hint("mend it, or set blog_file under [apps.devlog]")
    };
    let file = forge.file(blog_file).await?.ok_or_else(|| invalid("it is not there, or the token cannot see it"))?;
    let (name, title) = (format!("devlog-{}", post.id), post.words.preview.title.clone());
    let (source, date) = (format!("./posts/{name}.md"), post.created_at.date_naive().to_string());
    let entry = [("title", &*title), ("source", &source), ("createdAt", &date), ("type", "ai")];
    let (file, site) =
        with_entry(&text::decode(&file).ok_or_else(|| invalid("it is not text"))?, entry).map_err(|it| invalid(&it))?;
    let folder = blog_file.rfind('/').map_or("", |end| &blog_file[..=end]);
    // The blog shows the title from its entry.
    let body = post.words.body();
    let files = BTreeMap::from([
        (blog_file.to_owned(), file.into_bytes()),
        (format!("{folder}posts/{name}.md"), format!("{body}\n").into_bytes()),
        (format!("{folder}posts/{name}.png"), post.words.preview.png()?),
    ]);
    // A title or a body from a commit or a model could close an issue.
    let (branch, title) = (format!("toolyard/{name}"), format!("Devlog: {}", post.words.period.dates()));
    let head = forge.push(&branch, &title, &files).await?;
    let about = format!("{}. {}", post.words.preview.headline, toolyard_app::ui::or_blank(&post.words.report));
    let posting = Posting::Pull { title: &title, branch: &branch };
    let pull = forge.post(platform, OWNER_ID, Some(&format!("devlog {} pull", post.id)), posting, &about).await?;
    let number = pull["number"].as_i64().unwrap_or_default();
    forge.label(number, &["activity-post"]).await?;
    let state = &mut post.state.0;
    (state.pull_request, state.to_merge, state.site) =
        (pull["url"].as_str().map(String::from), Some((number, head)), site);
    Ok(())
}

pub(super) async fn merge(forge: &Forge, number: i64, head: &str) -> Result<()> {
    for _ in 1..MERGE_TRIES {
        match forge.merge(number, head).await {
            Err(error) if error.kind == ErrorKind::Tool => tokio::time::sleep(Duration::from_secs(1)).await,
            merged => return merged,
        }
    }
    forge.merge(number, head).await
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_entry_goes_at_the_newest_end_once_and_nothing_else_moves() {
        let entry = [("title", "A \"b\""), ("source", "./c.md"), ("createdAt", "2027"), ("type", "ai")];
        for (dates, place) in [(["2025", "2026"], 2), (["2026", "2025"], 0)] {
            let file = format!(
                "{{\r\n\t\"z\":   1,\r\n\t\"posts\": [\r\n\t\t{{\"createdAt\": {:?}}},\r\n\t\t{{\"createdAt\": {:?}}}\r\n\t]\r\n}}",
                dates[0], dates[1]
            );
            let once = super::with_entry(&file, entry).unwrap().0;
            assert!(once.starts_with("{\r\n\t\"z\":   1,\r\n"));
            assert_eq!(serde_json::from_str::<serde_json::Value>(&once).unwrap()["posts"][place]["title"], "A \"b\"");
            assert_eq!(super::with_entry(&once, entry).unwrap().0, once);
        }
        assert!(super::with_entry(r#"{"posts": "posts.json"}"#, entry).is_err());
    }
}
