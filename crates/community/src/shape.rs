//! What the fields of a kind of record mean, and how each is written in a cell of a spreadsheet or a form.

use serde_json::Value;
use toolyard_types::{ErrorKind, Result, text};

use crate::{ACCESS, Guard};

pub type Body = serde_json::Map<String, Value>;

/// Starts a cell whose value plain text cannot spell.
const JSON_MARK: &str = "json:";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    Prose,
    /// A list, with an item on each line.
    Lines,
    /// A list that may also be on one line, with semicolons.
    Terms,
    Number,
    Flag,
}

pub struct Field {
    pub name: &'static str,
    /// A field with no label is on no form, and cannot be suggested.
    pub label: &'static str,
    pub kind: Kind,
    /// What else files call it, with spaces between.
    pub aliases: &'static str,
}

pub struct Shape {
    pub noun: &'static str,
    /// Every record has the first.
    pub fields: &'static [Field],
    /// The sets of fields by which an import knows a record again, the surest first. One that ends in `!` must be there.
    pub identities: &'static [&'static [&'static str]],
    /// More of those, which a different record may share. They serve only for a later edition of a file.
    pub guesses: &'static [&'static [&'static str]],
    /// A new record that shares one of these with a restricted one that the file has lost may be that one, corrected.
    pub kinship: &'static [&'static str],
}

impl Field {
    pub const fn new(name: &'static str, label: &'static str, kind: Kind, aliases: &'static str) -> Self {
        Self { name, label, kind, aliases }
    }

    pub fn is_list(&self) -> bool {
        matches!(self.kind, Kind::Lines | Kind::Terms)
    }
}

impl Kind {
    /// `None` for a cell that is empty.
    pub fn read(self, cell: &str) -> Option<Value> {
        let cell = cell.trim().replace("\r\n", "\n");
        if let Some(value) = cell.strip_prefix(JSON_MARK).and_then(|json| serde_json::from_str(json).ok()) {
            return Some(value);
        }
        let list = |separator| cell.split(separator).map(str::trim).filter(|item| !item.is_empty()).collect();
        Some(match self {
            _ if cell.is_empty() => return None,
            Self::Terms if !cell.contains('\n') => list(';'),
            Self::Terms | Self::Lines => list('\n'),
            Self::Number if let Some(number) = cell.parse::<u32>().ok().filter(|it| it.to_string() == cell) => {
                number.into()
            }
            Self::Flag if let Ok(flag) = cell.to_lowercase().parse::<bool>() => flag.into(),
            _ => cell.into(),
        })
    }

    /// The cell that reads as exactly this value.
    pub fn write(self, value: &Value) -> String {
        let plain = texts_of(Some(value)).join("\n");
        let is_exact = self.read(&plain).as_ref() == Some(value)
            && !plain.contains(|letter: char| letter.is_control() && letter != '\n');
        if is_exact { plain } else { format!("{JSON_MARK}{value}") }
    }
}

impl Shape {
    pub fn main(&self) -> &'static str {
        self.fields[0].name
    }

    /// Only a shape that has the field `access` has restrictions. A business may use that word for its ramp.
    pub fn guard(&self, body: &Body) -> Guard {
        if self.fields.iter().any(|field| field.name == ACCESS) { Guard::of(body) } else { Guard::of(&Body::new()) }
    }

    pub fn kind_of(&self, name: &str) -> Kind {
        self.fields.iter().find(|field| field.name == name).map_or(Kind::Text, |field| field.kind)
    }

    /// The field that a column's heading stands for.
    pub fn field_called(&self, heading: &str) -> Option<&'static Field> {
        let name = heading.trim().to_lowercase().replace([' ', '-'], "_");
        let is_it = |field: &&Field| field.name == name || field.aliases.split_whitespace().any(|alias| alias == name);
        self.fields.iter().find(is_it)
    }

    pub fn on_forms(&self) -> impl Iterator<Item = &'static Field> + use<> {
        self.fields.iter().filter(|field| !field.label.is_empty())
    }

    pub fn asked_field(&self, name: &str) -> Result<&'static Field> {
        self.on_forms().find(|field| field.name == name).ok_or_else(|| {
            let known = self.on_forms().map(|field| field.name).collect::<Vec<_>>().join(", ");
            ErrorKind::Usage
                .error(format!("`{}` is no field that can be given", text::head(name, 100)))
                .hint(format!("the fields are {known}"))
        })
    }

    /// Puts in `body` what a form or a tool sent. A field that is sent empty is taken out.
    pub fn fill(&self, body: &mut Body, sent: &Body) -> Result<()> {
        for (name, value) in sent {
            let field = self.asked_field(name)?;
            let value = value.as_str().map_or_else(|| Some(value.clone()), |cell| field.kind.read(cell));
            match value {
                Some(value) if Some(&value) == body.get(name) || !texts_of(Some(&value)).is_empty() => {
                    body.insert(name.clone(), value);
                }
                _ => _ = body.shift_remove(name),
            }
        }
        self.check(body)
    }

    pub fn check(&self, body: &Body) -> Result<()> {
        match text_of(body.get(self.main())).is_empty() {
            true => Err(ErrorKind::Usage.error(format!("the {} has no `{}`", self.noun, self.main()))),
            false => Ok(()),
        }
    }

    /// A few words by which a person knows the record.
    pub fn title(&self, body: &Body) -> String {
        text::head(&text_of(body.get(self.main())).replace(char::is_control, " "), 60)
    }
}

/// What a value says, item by item, whatever form a file gave it.
pub fn texts_of(value: Option<&Value>) -> Vec<String> {
    let text = match value {
        None | Some(Value::Null) => return Vec::new(),
        Some(Value::Array(items)) => return items.iter().flat_map(|item| texts_of(Some(item))).collect(),
        Some(Value::String(text)) => text.trim().to_owned(),
        Some(Value::Object(fields)) => {
            let said = |(name, value): (&String, &Value)| match text_of(Some(value)) {
                text if text.is_empty() => name.clone(),
                text => format!("{name}: {text}"),
            };
            fields.iter().map(said).collect::<Vec<_>>().join(", ")
        }
        Some(other) => other.to_string(),
    };
    if text.is_empty() { Vec::new() } else { vec![text] }
}

pub fn text_of(value: Option<&Value>) -> String {
    texts_of(value).join("; ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_value_comes_back_from_its_cell() {
        let values = json!([
            null, "", " a", "a;b", "a\r\nb", "007", "7", 7, 1.5, true, "TRUE", "json:1", "json:", [], [""], ["a;b"],
            ["a;b", "c"], ["a\nb"], [true], [{"a": null}], {"a": [1]}, "\0"
        ]);
        for kind in [Kind::Text, Kind::Lines, Kind::Terms, Kind::Number, Kind::Flag] {
            for value in values.as_array().unwrap() {
                assert_eq!(kind.read(&kind.write(value)).as_ref(), Some(value));
            }
        }
        assert_eq!(Kind::Terms.write(&json!(["boat", "raft"])), "boat\nraft");
        assert_eq!(Kind::Terms.read("boat; raft;"), Some(json!(["boat", "raft"])));
    }
}
