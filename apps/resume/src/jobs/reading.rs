//! Postings from JSON, JSON Lines or CSV, each put in the job schema's form.

use serde_json::{Value, json};
use toolyard_files::dates::is_day_first;
use toolyard_types::{Result, text};

use crate::document::{Loose, invalid, parse_json, schema};
use crate::sheet::{Sheet, bare, iso_date};

const MAX_POSTING_BYTES: usize = 256 * 1024;
/// Each field, with the bare names that it goes by. Of two in one posting, the earlier is taken.
const FIELDS: [(&str, &[&str]); 14] = [
    ("title", &["title", "jobtitle", "position", "role"]),
    ("id", &["id", "jobid"]),
    ("company", &["company", "companyname", "employer", "organization"]),
    ("type", &["type", "jobtype", "employmenttype"]),
    ("date", &["date", "postedat", "dateposted", "posted", "postedon", "createdat"]),
    ("description", &["description", "jobdescription", "summary"]),
    ("location", &["location", "joblocation", "city"]),
    ("remote", &["remote", "isremote", "workplacetype"]),
    ("salary", &["salary", "salaryrange", "pay", "compensation", "salaryusd"]),
    ("experience", &["experience", "seniority"]),
    ("responsibilities", &["responsibilities"]),
    ("qualifications", &["qualifications", "requirements"]),
    ("skills", &["skills", "tags", "keywords"]),
    ("url", &["url", "link", "joburl"]),
];

pub(crate) fn has_title(record: &Value) -> bool {
    record.as_object().is_some_and(|fields| fields.keys().any(|name| FIELDS[0].1.contains(&bare(name).as_str())))
}

/// One that cannot be read refuses them all, so a file is never half imported.
pub(crate) fn postings(text: &str, name: &str) -> Result<Vec<Value>> {
    let mut records = records(text, name)?;
    records.iter_mut().for_each(|(_, record)| rename(record));
    let day_first = is_day_first(records.iter().map(|(_, record)| record.text("date")));
    if records.is_empty() {
        return Err(invalid(format!("{name} has no postings")));
    }
    let read = |(place, record)| tidy(record, day_first).map_err(|fault| invalid(format!("{name}, {place}: {fault}")));
    records.into_iter().map(read).collect()
}

/// Each with where it is in the file.
fn records(text: &str, name: &str) -> Result<Vec<(String, Value)>> {
    let start = text.trim_start();
    if !start.starts_with(['{', '[']) && !start.starts_with("//") && !start.starts_with("/*") {
        let Sheet { header, rows } = Sheet::read(text, name, FIELDS[0].1)?;
        let record = |row: &csv::StringRecord| header.iter().cloned().zip(row).filter(|it| !it.0.is_empty()).collect();
        return Ok(rows.iter().map(|(line, row)| (format!("line {line}"), record(row))).collect());
    }
    let is_whole_object = |line: &str| serde_json::from_str::<Value>(line).is_ok_and(|it| it.is_object());
    let mut lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    if lines.clone().nth(1).is_some() && lines.clone().next().is_some_and(|(_, line)| is_whole_object(line)) {
        let read = |(at, line)| Ok((format!("line {at}"), parse_json(line, &format!("{name}, line {at},"))?));
        return lines.by_ref().map(read).collect();
    }
    let mut whole = parse_json(text, name)?;
    let all = match whole.get_mut("jobs").map_or(Value::Null, Value::take) {
        Value::Array(all) => all,
        _ if let Value::Array(all) = whole => all,
        _ => vec![whole],
    };
    Ok((1..).zip(all).map(|(at, record)| (format!("posting {at}"), record)).collect())
}

fn rename(record: &mut Value) {
    let Value::Object(members) = record else { return };
    members.retain(|_, member| !member.is_null() && *member != "");
    let mut keys: Vec<(String, String)> = members.keys().map(|key| (bare(key), key.clone())).collect();
    for (field, names) in FIELDS {
        let at = names.iter().find_map(|name| keys.iter().position(|(bare, _)| bare == name));
        let key = at.map(|at| keys.swap_remove(at).1).filter(|key| key != field);
        if let Some(member) = key.and_then(|key| members.shift_remove(&key)) {
            members.insert(field.into(), member);
        }
    }
}

fn remote(written: &str) -> Result<&'static str, String> {
    match bare(written).as_str() {
        "full" | "remote" | "fullyremote" | "yes" | "y" | "true" | "1" => Ok("Full"),
        "hybrid" | "partial" => Ok("Hybrid"),
        "none" | "onsite" | "office" | "inoffice" | "inperson" | "no" | "n" | "false" | "0" => Ok("None"),
        _ => Err(format!("remote is `{}`, and must be Full, Hybrid or None", text::head(written, 60))),
    }
}

fn split(cell: &str, separators: &[char]) -> Value {
    let items = || cell.split(separators).map(str::trim).filter(|item| !item.is_empty()).collect();
    serde_json::from_str(cell).ok().filter(Value::is_array).unwrap_or_else(items)
}

fn tidy(mut job: Value, day_first: Option<bool>) -> Result<Value, String> {
    let members = job.as_object_mut().ok_or("a posting must be an object")?;
    for (key, member) in members {
        let written = match &*member {
            Value::String(text) => Some(text.trim().to_owned()),
            Value::Number(_) | Value::Bool(_) => Some(member.to_string()),
            _ => None,
        };
        match (key.as_str(), written) {
            ("date", Some(date)) => *member = iso_date(&date, day_first)?.into(),
            ("remote", Some(kind)) => *member = remote(&kind)?.into(),
            ("location", Some(city)) => *member = json!({"city": city}),
            ("skills", Some(cell)) => *member = split(&cell, &[',', ';', '|', '\n']),
            ("responsibilities" | "qualifications", Some(cell)) => *member = split(&cell, &[';', '|', '\n']),
            ("id" | "title" | "company" | "salary" | "experience", Some(text)) => *member = text.into(),
            _ => {}
        }
        let skills = member.as_array_mut().filter(|_| key == "skills").into_iter().flatten();
        skills.filter(|skill| skill.is_string()).for_each(|skill| *skill = json!({"name": skill.take()}));
    }
    match schema::JOB.faults(&job).into_iter().next() {
        Some(fault) => Err(fault),
        None if job.text("title").is_empty() => Err("a posting needs a title".into()),
        None if job.to_string().len() > MAX_POSTING_BYTES => {
            Err(format!("a posting may have {} KiB", MAX_POSTING_BYTES >> 10))
        }
        None => Ok(job),
    }
}
