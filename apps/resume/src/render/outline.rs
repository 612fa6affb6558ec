//! What a reader sees of a resume, in order. Each of our own layouts starts from it.

use serde_json::Value;

use crate::document::{Loose, first_day, joined};

pub(crate) struct Outline {
    pub name: String,
    pub label: String,
    /// Each with where it leads, or with nothing.
    pub contacts: Vec<(String, String)>,
    pub summary: String,
    pub sections: Vec<Section>,
}

pub(crate) struct Section {
    pub title: &'static str,
    /// Each entry is a name and a few words, and fits on a line.
    pub is_brief: bool,
    pub entries: Vec<Entry>,
}

#[derive(Default, PartialEq)]
pub(crate) struct Entry {
    pub title: String,
    pub subtitle: String,
    pub start: String,
    pub end: String,
    pub dates: String,
    pub url: String,
    pub paragraphs: Vec<String>,
    pub bullets: Vec<String>,
    pub tags: Vec<String>,
}

/// A section, its heading, and the fields that make an entry's title and subtitle.
const SECTIONS: [(&str, &str, &[&str], &[&str]); 11] = [
    ("work", "Experience", &["position"], &["name", "location"]),
    ("projects", "Projects", &["name"], &["entity", "type"]),
    ("volunteer", "Volunteering", &["position"], &["organization"]),
    ("education", "Education", &["studyType", "area"], &["institution", "score"]),
    ("skills", "Skills", &["name"], &["level"]),
    ("awards", "Awards", &["title"], &["awarder"]),
    ("certificates", "Certificates", &["name"], &["issuer"]),
    ("publications", "Publications", &["name"], &["publisher"]),
    ("languages", "Languages", &["language"], &["fluency"]),
    ("interests", "Interests", &["name"], &[]),
    ("references", "References", &["name"], &[]),
];

/// Only these schemes are safe behind a link.
pub(crate) fn link(url: &str) -> String {
    let url = url::Url::parse(url).ok().filter(|url| ["http", "https", "mailto"].contains(&url.scheme()));
    url.map(String::from).unwrap_or_default()
}

fn spelt(date: &str) -> String {
    first_day(date).filter(|_| date.len() > 4).map_or(date.into(), |day| day.format("%b %Y").to_string())
}

fn owned<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    texts.into_iter().filter(|text| !text.is_empty()).map(String::from).collect()
}

impl Entry {
    fn of(item: &Value, title: &[&str], subtitle: &[&str]) -> Self {
        let (start, end) = (item.text("startDate"), item.text("endDate"));
        let dates = match (spelt(start), spelt(end)) {
            (start, end) if start.is_empty() || start == end => {
                joined([end.as_str(), &spelt(item.text("date")), &spelt(item.text("releaseDate"))], " ")
            }
            (start, end) => format!("{start} – {}", if end.is_empty() { "Present" } else { &end }),
        };
        let mut title = joined(title.iter().map(|key| item.text(key)), ", ");
        let mut subtitle = joined(item.texts("roles").chain(subtitle.iter().map(|key| item.text(key))), " · ");
        if title.is_empty() {
            std::mem::swap(&mut title, &mut subtitle);
        }
        Self {
            title,
            subtitle,
            start: start.into(),
            end: end.into(),
            dates,
            url: link(item.text("url")),
            paragraphs: owned(["description", "summary", "reference"].map(|key| item.text(key))),
            bullets: owned(item.texts("highlights")),
            tags: owned(item.texts("keywords").chain(item.texts("courses"))),
        }
    }

    /// All of a brief entry but its title.
    pub fn aside(&self) -> String {
        joined([self.tags.join(", ").as_str(), &self.subtitle], " · ")
    }
}

impl Outline {
    pub fn of(resume: &Value) -> Self {
        let basics = &resume["basics"];
        let place = joined(["city", "region", "countryCode"].map(|key| basics["location"].text(key)), ", ");
        let (email, url) = (basics.text("email"), basics.text("url"));
        let mut contacts = vec![
            (place, String::new()),
            (email.into(), link(&format!("mailto:{email}"))),
            (basics.text("phone").into(), String::new()),
            (url.split_once("://").map_or(url, |(_, rest)| rest).trim_end_matches('/').into(), link(url)),
        ];
        contacts.extend(basics.list("profiles").iter().map(|profile| {
            let (user, url) = (profile.text("username"), profile.text("url"));
            (joined([profile.text("network"), if user.is_empty() { url } else { user }], ": "), link(url))
        }));
        contacts.retain(|(text, _)| !text.is_empty());
        let sections = SECTIONS.iter().map(|(key, heading, title, subtitle)| Section {
            title: heading,
            is_brief: ["skills", "languages", "interests"].contains(key),
            entries: (resume.list(key).iter().map(|item| Entry::of(item, title, subtitle)))
                .filter(|entry| *entry != Entry::default())
                .collect(),
        });
        Self {
            name: basics.text("name").into(),
            label: basics.text("label").into(),
            contacts,
            summary: basics.text("summary").into(),
            sections: sections.filter(|section| !section.entries.is_empty()).collect(),
        }
    }

    pub fn contact_line(&self) -> String {
        joined(self.contacts.iter().map(|(text, _)| text.as_str()), " · ")
    }
}
