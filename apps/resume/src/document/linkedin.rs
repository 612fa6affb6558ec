//! Makes a resume from LinkedIn's data export: an archive of CSV files, or the folder that it unpacks to.

use std::collections::HashMap;
use std::io::Read;

use serde_json::{Value, json};
use toolyard_types::{Error, Result, text};

use super::{Loose, MAX_BYTES, check_size, decode, invalid, joined};
use crate::sheet::{Sheet, bare, iso_date};

/// By a file's bare name.
pub(crate) type Files = HashMap<String, Vec<u8>>;

/// A field, and its column.
type Column = (&'static str, &'static str);

/// A file, the section that it fills, and for each field its column. The first column marks the header.
#[rustfmt::skip]
const SECTIONS: &[(&str, &str, &[Column])] = &[
    ("Positions", "work", &[("name", "companyname"), ("position", "title"), ("location", "location"), ("startDate", "startedon"), ("endDate", "finishedon"), ("summary", "description")]),
    ("Volunteering", "volunteer", &[("organization", "companyname"), ("position", "role"), ("startDate", "startedon"), ("endDate", "finishedon"), ("summary", "description")]),
    ("Education", "education", &[("institution", "schoolname"), ("studyType", "degreename"), ("startDate", "startdate"), ("endDate", "enddate"), ("summary", "notes"), ("activities", "activities")]),
    ("Honors", "awards", &[("title", "title"), ("date", "issuedon"), ("summary", "description")]),
    ("Certifications", "certificates", &[("name", "name"), ("issuer", "authority"), ("date", "startedon"), ("url", "url")]),
    ("Publications", "publications", &[("name", "name"), ("publisher", "publisher"), ("releaseDate", "publishedon"), ("url", "url"), ("summary", "description")]),
    ("Skills", "skills", &[("name", "name")]),
    ("Languages", "languages", &[("language", "name"), ("fluency", "proficiency")]),
    ("Projects", "projects", &[("name", "title"), ("description", "description"), ("url", "url"), ("startDate", "startedon"), ("endDate", "finishedon")]),
];
const OTHER_FILES: [&str; 4] = ["Profile", "Email Addresses", "PhoneNumbers", "Recommendations_Received"];

/// The bare name of a file that is read. Messages and connections never are.
pub(crate) fn wanted(path: &str) -> Option<String> {
    let name =
        bare(path.rsplit('/').next().filter(|name| !name.starts_with('.'))?.to_lowercase().strip_suffix(".csv")?);
    SECTIONS.iter().map(|section| section.0).chain(OTHER_FILES).any(|file| bare(file) == name).then_some(name)
}

pub(crate) fn unzip(archive: &[u8]) -> Result<Files> {
    fn damaged(fault: impl std::fmt::Display) -> Error {
        invalid(format!("the archive cannot be read: {fault}"))
            .hint("download it again, or unpack it and give the folder")
    }
    let archive = rawzip::ZipArchive::from_slice(archive).map_err(damaged)?;
    let (mut entries, mut files) = (archive.entries(), Files::new());
    while let Some(entry) = entries.next_entry().map_err(damaged)? {
        let name = wanted(&String::from_utf8_lossy(entry.file_path().as_ref()));
        let Some(name) = name.filter(|name| !files.contains_key(name)) else { continue };
        let (packed, mut content) = (archive.get_entry(entry.wayfinder()).map_err(damaged)?, Vec::new());
        let reader: Box<dyn Read> = match entry.compression_method() == rawzip::CompressionMethod::DEFLATE {
            true => Box::new(flate2::bufread::DeflateDecoder::new(packed.data())),
            false => Box::new(packed.data()),
        };
        packed.verifying_reader(reader).take(MAX_BYTES as u64 + 1).read_to_end(&mut content).map_err(damaged)?;
        check_size(content.len())?;
        files.insert(name, content);
    }
    Ok(files)
}

/// Each row, by the bare names of its columns.
fn rows(files: &Files, file: &str, anchor: &str) -> Result<Vec<Value>> {
    let (name, content) = (format!("{file}.csv"), files.get(&bare(file)).map_or(&[][..], Vec::as_slice));
    if content.trim_ascii().is_empty() {
        return Ok(Vec::new());
    }
    let Sheet { header, rows } = Sheet::read(&decode(content, &name)?, &name, &[anchor])?;
    Ok(rows.iter().map(|(_, row)| header.iter().map(|name| bare(name)).zip(row).collect()).collect())
}

fn without_blanks<'a>(fields: impl IntoIterator<Item = (&'a str, String)>) -> Value {
    fields.into_iter().filter(|(_, text)| !text.is_empty()).collect()
}

fn whole_url(url: &str) -> String {
    if url.is_empty() || url.contains("://") { url.into() } else { format!("https://{url}") }
}

pub(crate) fn resume_of(files: &Files) -> Result<Value> {
    if !files.contains_key("profile") && !files.contains_key("positions") {
        return Err(invalid("that is not LinkedIn's data export: it has neither Profile.csv nor Positions.csv")
            .hint("in LinkedIn's settings, under \"Get a copy of your data\", ask for the larger archive"));
    }
    let mut resume = json!({"basics": basics(files)?});
    for (file, section, fields) in SECTIONS {
        let field = |row: &Value, (key, column): &(&'static str, &str)| match row.text(column) {
            date if key.to_lowercase().ends_with("date") && !date.is_empty() => iso_date(date, None)
                .map(|date| (*key, date))
                .map_err(|fault| invalid(format!("{file}.csv, at {}: {fault}", text::head(row.text(fields[0].1), 60)))),
            // LinkedIn takes any text for one.
            words if *key == "url" && words.contains(' ') => Ok(("link", words.to_owned())),
            url if *key == "url" => Ok((*key, whole_url(url))),
            text => Ok((*key, text.to_owned())),
        };
        let entry =
            |row: &Value| fields.iter().map(|it| field(row, it)).collect::<Result<Vec<_>>>().map(without_blanks);
        let entries: Vec<Value> = rows(files, file, fields[0].1)?.iter().map(entry).collect::<Result<_>>()?;
        if !entries.is_empty() {
            resume[*section] = entries.into();
        }
    }
    let mut received = rows(files, OTHER_FILES[3], "firstname")?;
    received.retain(|row| ["", "visible"].contains(&bare(row.text("status")).as_str()));
    if !received.is_empty() {
        resume["references"] =
            received.iter().map(|it| json!({"name": name_in(it), "reference": it.text("text")})).collect();
    }
    Ok(resume)
}

fn name_in(row: &Value) -> String {
    joined([row.text("firstname"), row.text("lastname")], " ")
}

/// The street address and the date of birth stay out, as a resume may be published.
fn basics(files: &Files) -> Result<Value> {
    let first = |file, anchor| rows(files, file, anchor).map(|rows| rows.into_iter().next().unwrap_or_default());
    let (profile, emails) = (first(OTHER_FILES[0], "firstname")?, rows(files, OTHER_FILES[1], "emailaddress")?);
    let email = emails.iter().find(|row| row.text("primary").eq_ignore_ascii_case("yes")).or(emails.first());
    // Websites are written as `[PERSONAL:example.com,BLOG:https://example.org]`.
    let site = profile.text("websites").trim_matches(['[', ']']).split(',').next().unwrap_or_default();
    let site = site.split_once(':').filter(|(_, rest)| !rest.starts_with("//")).map_or(site, |(_, url)| url);
    let mut basics = without_blanks([
        ("name", name_in(&profile)),
        ("label", profile.text("headline").into()),
        ("email", email.map_or("", |row| row.text("emailaddress")).into()),
        ("phone", first(OTHER_FILES[2], "number")?.text("number").into()),
        ("url", whole_url(site.trim())),
        ("summary", profile.text("summary").into()),
    ]);
    if !profile.text("geolocation").is_empty() {
        basics["location"] = json!({"region": profile.text("geolocation")});
    }
    let handles = profile.text("twitterhandles").split([',', '[', ']', ' ']).filter(|handle| !handle.is_empty());
    let profiles: Vec<Value> = handles.map(|handle| json!({"network": "Twitter", "username": handle})).collect();
    if !profiles.is_empty() {
        basics["profiles"] = profiles.into();
    }
    Ok(basics)
}
