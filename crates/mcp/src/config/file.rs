//! A client's config file. A change touches only its lists of servers.

use std::collections::BTreeMap;
use std::ops::Range;

use jsonc_parser::common::Ranged;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use jsonc_parser::{ParseOptions, parse_to_ast};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_types::{Error, ErrorKind, Result, text};

use super::Server;

pub const OWN_ENTRY: &str = "toolyard";
const MAX_BYTES: usize = 256 * 1024 * 1024;
const LISTS: [&[&str]; 4] = [&["mcpServers"], &["servers"], &["mcp", "servers"], &["mcp.servers"]];

pub struct ConfigFile {
    text: String,
    has_mark: bool,
    value: Value,
}

pub struct Entry {
    pub name: String,
    /// The keys that lead to its list.
    pub list: Vec<String>,
    /// The project that it is for, in Claude Code's file.
    pub project: Option<String>,
    pub is_disabled: bool,
    pub denied_tools: Vec<String>,
    /// With none, it offers all.
    pub only_tools: Vec<String>,
    pub server: Result<Server>,
}

/// One list of servers as it was, and as it was left.
#[derive(Serialize, Deserialize)]
pub struct Backup {
    list: Vec<String>,
    before: String,
    after: String,
}

fn invalid(cause: impl std::fmt::Display) -> Error {
    ErrorKind::Usage.error(format!("it is not a JSON config file: {cause}"))
}

/// Clients take comments and a last comma, and nothing looser.
fn options() -> ParseOptions {
    ParseOptions { allow_missing_commas: false, allow_loose_object_property_names: false, ..ParseOptions::default() }
}

impl ConfigFile {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        if bytes.len() > MAX_BYTES {
            return Err(ErrorKind::TooLarge.error(format!("it passed the size limit of {} MiB", MAX_BYTES >> 20)));
        }
        let text = text::decode(bytes).ok_or_else(|| invalid("it is not UTF-8"))?.into_owned();
        let parsed = parse_to_ast(&text, &Default::default(), &options()).map_err(invalid)?.value;
        let value = parsed.ok_or_else(|| invalid("it is empty"))?.into();
        Ok(Self { text, has_mark: bytes.starts_with("\u{feff}".as_bytes()), value })
    }

    pub fn entries(&self) -> Result<Vec<Entry>> {
        let usual = LISTS.iter().map(|keys| (keys.to_vec(), None));
        let projects = self.value["projects"].as_object().into_iter().flatten();
        let (mut entries, mut has_list) = (Vec::new(), false);
        for (keys, project) in usual.chain(projects.map(|(path, _)| (vec!["projects", path, "mcpServers"], Some(path))))
        {
            let Some(list) = keys.iter().fold(&self.value, |value, key| &value[key]).as_object() else { continue };
            has_list = true;
            entries.extend(list.iter().filter(|(name, _)| *name != OWN_ENTRY).map(|(name, entry)| Entry {
                name: name.clone(),
                list: keys.iter().map(|key| (*key).into()).collect(),
                project: project.cloned(),
                is_disabled: [Value::from(true), "true".into()].contains(&entry["disabled"])
                    || [Value::from(false), "false".into()].contains(&entry["enabled"]),
                denied_tools: [names_in(&entry["disabledTools"]), names_in(&entry["excludeTools"])].concat(),
                only_tools: names_in(&entry["includeTools"]),
                server: server_of(entry),
            }));
        }
        has_list.then_some(entries).ok_or_else(|| {
            ErrorKind::Usage
                .error("it has no `mcpServers` or `servers`")
                .hint("docs/mcp.md says where each client's file is")
        })
    }

    /// Puts `own` in the place of these entries.
    pub fn replace(&mut self, entries: &[&Entry], own: &Value) -> Result<Vec<Backup>> {
        let mut by_list = BTreeMap::<&[String], Vec<&str>>::new();
        entries.iter().for_each(|entry| by_list.entry(&entry.list).or_default().push(&entry.name));
        let mut backups = Vec::new();
        for (list, names) in by_list {
            let earlier = &list.iter().fold(&self.value, |value, key| &value[key])[OWN_ENTRY];
            let differs = |keys: &&[&str]| {
                let [earlier, own] = [earlier, own].map(|entry| keys.iter().fold(entry, |value, key| &value[key]));
                earlier != own
            };
            if !earlier.is_null()
                && [&["args"][..], &["env", "TOOLYARD_HOME"], &["env", "TOOLYARD_URL"]].iter().any(differs)
            {
                let error = ErrorKind::Conflict
                    .error(format!("it has another entry called {OWN_ENTRY}, which may not reach these servers"));
                return Err(error.hint("remove that entry, and run this again"));
            }
            let range = self.range_of(list)?;
            let (before, mut own) = (self.text[range.clone()].to_owned(), own.clone());
            if list.last().is_some_and(|key| key != "mcpServers") {
                own["type"] = "stdio".into();
            }
            let after = edited(&before, [(OWN_ENTRY, &own)], &names)?;
            self.text.replace_range(range, &after);
            backups.push(Backup { list: list.into(), before, after });
        }
        Ok(backups)
    }

    /// A list that has changed since keeps those changes.
    pub fn restore(&mut self, Backup { list, before, after }: &Backup) -> Result<()> {
        let range = self.range_of(list)?;
        let mut restored = before.clone();
        if self.text[range.clone()] != *after {
            let (before, after) = (Self::parse(before.as_bytes())?.value, Self::parse(after.as_bytes())?.value);
            let taken = before.as_object().into_iter().flatten().filter(|(name, _)| after.get(name).is_none());
            let added: &[&str] = if before.get(OWN_ENTRY).is_none() { &[OWN_ENTRY] } else { &[] };
            restored = edited(&self.text[range.clone()], taken.map(|(name, entry)| (name.as_str(), entry)), added)?;
        }
        self.text.replace_range(range, &restored);
        Ok(())
    }

    pub fn into_bytes(self) -> Vec<u8> {
        format!("{}{}", if self.has_mark { "\u{feff}" } else { "" }, self.text).into()
    }

    fn range_of(&self, keys: &[String]) -> Result<Range<usize>> {
        let root = parse_to_ast(&self.text, &Default::default(), &options()).map_err(invalid)?.value;
        let list =
            keys.iter().fold(root.as_ref().and_then(|root| root.as_object()), |object, key| object?.get_object(key));
        list.map(|list| list.start()..list.end())
            .ok_or_else(|| ErrorKind::NotFound.error(format!("it no longer has `{}`", keys.join("."))))
    }
}

/// Adding comes first, so that a new entry is indented as the old ones were.
fn edited<'a>(list: &str, added: impl IntoIterator<Item = (&'a str, &'a Value)>, removed: &[&str]) -> Result<String> {
    // The indent of the closing brace is that of the line that the list starts on.
    let indent = list.rsplit_once('\n').map_or("", |(_, last)| &last[..last.len() - last.trim_start().len()]);
    let root = CstRootNode::parse(&list.replace(&format!("\n{indent}"), "\n"), &options()).map_err(invalid)?;
    let object = root.object_value_or_set();
    for (name, value) in added.into_iter().filter(|(name, _)| object.get(name).is_none()) {
        object.append(name, input_of(value));
    }
    for name in removed {
        std::iter::from_fn(|| object.get(name)).for_each(|entry| entry.remove());
    }
    Ok(root.to_string().replace('\n', &format!("\n{indent}")))
}

fn input_of(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(truth) => CstInputValue::Bool(*truth),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input_of).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(name, member)| (name.clone(), input_of(member))).collect())
        }
    }
}

fn names_in(list: &Value) -> Vec<String> {
    list.as_str().map_or_else(|| Vec::deserialize(list).unwrap_or_default(), |one| vec![one.into()])
}

fn server_of(entry: &Value) -> Result<Server> {
    // People leave the quotes off numbers and booleans.
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let text_at = |keys: &[&str]| {
        keys.iter()
            .find_map(|key| entry[key].as_str())
            .map(str::trim)
            .filter(|text| !text.is_empty())
            .map(str::to_owned)
    };
    let map_at = |key: &str| {
        let members = entry[key].as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        members.map(|(name, value)| (name.clone(), plain(value))).collect()
    };
    if let Some(key) = ["env", "headers"].iter().find(|key| !entry[key].is_object() && !entry[key].is_null()) {
        return Err(ErrorKind::Usage.error(format!("its `{key}` is not an object of names and values")));
    }
    let mut words = match text_at(&["command"]) {
        // Cursor takes a whole command line here.
        Some(line)
            if line.contains(' ')
                && !line.contains('\\')
                && !std::path::Path::new(&line).exists()
                && entry["args"][0].is_null() =>
        {
            shlex::split(&line).unwrap_or(vec![line])
        }
        command => Vec::from_iter(command),
    };
    let url = text_at(&["url", "serverUrl", "httpUrl"]).filter(|_| words.is_empty());
    if url.is_none() && words.is_empty() {
        return Err(ErrorKind::Usage.error("it has no `command` and no `url`"));
    }
    match &entry["args"] {
        Value::Array(args) => words.extend(args.iter().map(plain)),
        Value::Null => {}
        _ => return Err(ErrorKind::Usage.error("its `args` is not a list")),
    }
    Ok(Server {
        words,
        url,
        env: map_at("env"),
        headers: map_at("headers"),
        folder: text_at(&["cwd"]),
        env_file: text_at(&["envFile"]),
        is_plain_program: false,
    })
}
