//! Markdown from a package or a model. Its HTML stays text, and it loads nothing.

use pulldown_cmark::{Alignment, CodeBlockKind, Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd};

use crate::Html;

const MAX_DEPTH: usize = 40;

/// A page has its own first two levels.
fn demoted(level: HeadingLevel) -> HeadingLevel {
    HeadingLevel::try_from(level as usize + 2).unwrap_or(HeadingLevel::H6)
}

fn is_safe(url: &str) -> bool {
    ["https://", "http://", "mailto:"].iter().any(|scheme| url.starts_with(scheme))
}

pub fn markdown(source: impl AsRef<str>) -> Html {
    // For each element that is open, how it ends. One that was left out has no end.
    let mut open: Vec<Option<TagEnd>> = Vec::new();
    let events = Parser::new_ext(source.as_ref(), Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH);
    let events = events.filter_map(|event| match event {
        Event::Start(tag) => {
            let tag = if open.len() < MAX_DEPTH { tamed(tag, open.contains(&Some(TagEnd::Link))) } else { None };
            open.push(tag.as_ref().map(Tag::to_end));
            tag.map(Event::Start)
        }
        Event::End(_) => open.pop().flatten().map(Event::End),
        Event::Html(text) | Event::InlineHtml(text) => Some(Event::Text(text)),
        other => Some(other),
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    // All text is escaped, so these are the renderer's own tags.
    Html(html.replace("<a href=", r#"<a rel="nofollow noreferrer ugc" href="#))
}

fn tamed(tag: Tag<'_>, is_in_link: bool) -> Option<Tag<'_>> {
    Some(match tag {
        Tag::Link { link_type, dest_url, title, id } | Tag::Image { link_type, dest_url, title, id } => {
            if is_in_link || !(is_safe(&dest_url) || link_type == LinkType::Email) {
                return None;
            }
            Tag::Link { link_type, dest_url, title, id }
        }
        Tag::Heading { level, id, classes, attrs } => Tag::Heading { level: demoted(level), id, classes, attrs },
        // Alignment would be an inline style, and a language a class of the writer's choosing.
        Tag::Table(columns) => Tag::Table(vec![Alignment::None; columns.len()]),
        Tag::CodeBlock(_) | Tag::HtmlBlock => Tag::CodeBlock(CodeBlockKind::Indented),
        other => other,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn markup_stays_text_and_nothing_is_loaded() {
        let link = r#"<a rel="nofollow noreferrer ugc" href="https://a.test/">"#;
        for (source, html) in [
            ("# Hi <b>", "<h3>Hi &lt;b&gt;</h3>\n".to_owned()),
            ("<script>go()</script>", "<pre><code>&lt;script&gt;go()&lt;/script&gt;</code></pre>\n".into()),
            ("[a](javascript:go()) [b](/api/x) [c](//a.test)", "<p>a b c</p>\n".into()),
            ("[![logo](https://b.test/x.png)](https://a.test/)", format!("<p>{link}logo</a></p>\n")),
            ("![logo](https://a.test/)", format!("<p>{link}logo</a></p>\n")),
        ] {
            assert_eq!(super::markdown(source).0, html);
        }
        assert_eq!(super::markdown(">".repeat(100_000)).0.matches("<blockquote>").count(), super::MAX_DEPTH);
    }
}
