//! The post that needs no model. What a commit says stays text in it.

use toolyard_app::ui::{count, number};
use toolyard_types::text;

use crate::digest::{Activity, Digest, Totals};
use crate::entry::{Class, Entry, Kind, Lines};

const LISTED: usize = 15;
const LISTED_BY_REPOSITORY: usize = 5;
const LINE_BYTES: usize = 300;

pub(crate) fn escaped(plain: &str) -> String {
    let mut marked = String::new();
    for character in text::head(plain, LINE_BYTES).chars() {
        // Braces start a template's code in most blog generators.
        marked.extend("\\`*_[]<>|&~${}".contains(character).then_some('\\'));
        marked.push(if character.is_control() { ' ' } else { character });
    }
    marked
}

fn link(label: &str, url: &str) -> String {
    format!("[{label}]({})", url.replace(' ', "%20").replace('(', "%28").replace(')', "%29").replace('\\', "%5C"))
}

pub(crate) fn counted(amount: usize, one: &str, many: &str) -> String {
    format!("{} {}", number(amount), if amount == 1 { one } else { many })
}

pub(crate) fn title(digest: &Digest) -> String {
    format!("Devlog: {}", digest.period.dates())
}

fn of_lines(lines: Lines) -> String {
    let (added, removed) = (count(lines.lines_added, "line"), number(lines.lines_removed));
    format!("{} changed, with {added} added and {removed} removed", count(lines.files_changed, "file"))
}

/// Such as "12 commits in 2 repositories".
pub(crate) fn headline(digest: &Digest) -> String {
    format!(
        "{} in {}",
        count(digest.totals.commits, "commit"),
        counted(digest.active().count(), "repository", "repositories")
    )
}

pub(crate) fn breakdown(totals: &Totals) -> String {
    let parts = [
        (
            totals.by_people,
            format!("{} by {}", number(totals.by_people), counted(totals.authors.len(), "person", "people")),
        ),
        (totals.by_bots, format!("{} by bots", number(totals.by_bots))),
        (totals.merges, count(totals.merges, "merge")),
    ];
    let parts: Vec<String> = parts.into_iter().filter(|(amount, _)| *amount > 0).map(|(_, part)| part).collect();
    let (features, fixes) =
        (count(totals.of_kind(Kind::Feature), "feature"), counted(totals.of_kind(Kind::Fix), "fix", "fixes"));
    let lines = totals.lines.map(|lines| format!(" {}.", of_lines(lines))).unwrap_or_default();
    let kinds = [(Kind::Feature, features), (Kind::Fix, fixes)].into_iter().filter(|it| totals.of_kind(it.0) > 0);
    let kinds = kinds.map(|(_, part)| part).reduce(|one, other| format!("{one} and {other}"));
    format!("{}.{}{lines}", parts.join(", "), kinds.map(|kinds| format!(" {kinds}.")).unwrap_or_default())
}

fn line(activity: &Activity, entry: &Entry, words: &str) -> String {
    let id = format!("`{}`", entry.short_id());
    let id = activity.url_of(entry).map_or(id.clone(), |url| link(&id, &url));
    format!("- {id} {}", if words.is_empty() { "(no message)".into() } else { escaped(words) })
}

fn list(lines: impl Iterator<Item = String>, most: usize, total: usize) -> String {
    let more = (total > most).then(|| format!("- and {} more", number(total - most)));
    lines.take(most).chain(more).collect::<Vec<_>>().join("\n")
}

fn of_repository(activity: &Activity) -> String {
    let is_other = |entry: &&Entry| ![Kind::Feature, Kind::Fix].contains(&entry.kind);
    let (totals, others) = (&activity.totals, activity.by_people().filter(is_other));
    let left = totals.by_people - totals.of_kind(Kind::Feature) - totals.of_kind(Kind::Fix);
    let others = list(others.map(|entry| line(activity, entry, &entry.subject)), LISTED_BY_REPOSITORY, left);
    let others = if others.is_empty() { others } else { format!(" Other work:\n\n{others}") };
    format!("### {}\n\n{}: {}{others}", escaped(&activity.name), count(totals.commits, "commit"), breakdown(totals))
}

pub(crate) fn post(digest: &Digest) -> String {
    let Digest { totals, repositories, .. } = digest;
    if totals.commits == 0 {
        return format!("# {}\n\nThere were no commits.", title(digest));
    }
    let place =
        |name: &str| if digest.active().nth(1).is_some() { format!(" ({})", escaped(name)) } else { String::new() };
    let of_kind = |kind: Kind| {
        let all = digest.active().flat_map(|activity| activity.by_people().map(move |entry| (activity, entry)));
        let mut all: Vec<_> = all.filter(|(_, entry)| entry.kind == kind).collect();
        all.sort_by_key(|(_, entry)| std::cmp::Reverse((entry.is_breaking, entry.date)));
        let words = |entry: &Entry| {
            entry.scope.iter().map(String::as_str).chain([entry.summary()]).collect::<Vec<_>>().join(": ")
        };
        list(
            all.iter().map(|(activity, entry)| line(activity, entry, &words(entry)) + &place(&activity.name)),
            LISTED,
            all.len(),
        )
    };
    let themes = digest.themes.iter().map(|theme| {
        format!(
            "- **{}**: {}{}",
            escaped(&theme.name),
            count(theme.commits, "commit"),
            place(&theme.repositories.join(", "))
        )
    });
    let files = digest.most_changed_files.iter().map(|file| {
        let (added, removed) = (number(file.lines_added), number(file.lines_removed));
        format!(
            "\n| {}{} | {} | {added} | {removed} |",
            escaped(&file.path),
            place(&file.repository),
            number(file.commits)
        )
    });
    let heads = "| File | Commits | Added | Removed |\n| --- | ---: | ---: | ---: |".to_owned();
    let notable = digest.notable.iter().map(|notable| {
        let activity = &repositories[notable.place.0];
        let entry = &activity.commits[notable.place.1];
        let why = entry.lines.filter(|_| notable.reason == "large").map_or(notable.reason.into(), of_lines);
        format!("{}{}: {why}", line(activity, entry, &entry.subject), place(&activity.name))
    });
    let pages = digest.active().filter_map(|activity| Some(link(&escaped(&activity.name), activity.url.as_ref()?)));
    let links = pages.chain(digest.links.iter().map(|url| link(&escaped(url), url))).map(|link| format!("- {link}"));
    let sections = [
        ("Summary", format!("{}, on {}: {}", headline(digest), count(totals.days.len(), "day"), breakdown(totals))),
        ("Repositories", digest.active().map(of_repository).collect::<Vec<_>>().join("\n\n")),
        ("Themes", themes.collect::<Vec<_>>().join("\n")),
        ("Features", of_kind(Kind::Feature)),
        ("Fixes", of_kind(Kind::Fix)),
        (
            "Most-changed files",
            if digest.most_changed_files.is_empty() { String::new() } else { heads + &files.collect::<String>() },
        ),
        ("Notable commits", notable.collect::<Vec<_>>().join("\n")),
        ("Links", links.collect::<Vec<_>>().join("\n")),
    ];
    let sections =
        sections.iter().filter(|(_, body)| !body.is_empty()).map(|(head, body)| format!("\n\n## {head}\n\n{body}"));
    format!("# {}{}", title(digest), sections.collect::<String>())
}

/// Each repository's commits, up to `most` of each.
pub(crate) fn commits(digest: &Digest, most: usize) -> String {
    let of_activity = |activity: &Activity| {
        let mark = |entry: &Entry| match entry.class {
            Class::Person => "",
            Class::Bot => " (bot)",
            Class::Merge => " (merge)",
        };
        let lines = activity.commits.iter().map(|entry| line(activity, entry, &entry.subject) + mark(entry));
        format!("\n\n## Commits in {}\n\n{}", escaped(&activity.name), list(lines, most, activity.commits.len()))
    };
    digest.active().map(of_activity).collect()
}
