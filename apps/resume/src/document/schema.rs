//! The fields of JSON Resume and of its job schema. Every one is optional, and others are allowed.

use serde_json::{Map, Value, json};
use toolyard_types::{Result, text};

use self::Shape::{Date, Email, Link, List, Object, OneOf, Text};
use super::{first_day, invalid};

const MAX_FAULTS: usize = 50;

pub(crate) enum Shape {
    Text,
    Date,
    Link,
    Email,
    OneOf(&'static [&'static str]),
    List(&'static Shape),
    /// Names that are set apart by spaces share a shape.
    Object(&'static [(&'static str, Shape)]),
}

const TEXTS: Shape = List(&Text);
const PERIOD: (&str, Shape) = ("startDate endDate", Date);
const URL: (&str, Shape) = ("url", Link);
const LOCATION: (&str, Shape) = ("location", Object(&[("address postalCode city countryCode region", Text)]));
const SKILLS: (&str, Shape) = ("skills", List(&Object(&[("name level", Text), ("keywords", TEXTS)])));
const META: (&str, Shape) = ("meta", Object(&[("canonical", Link), ("version lastModified", Text)]));
const PROFILES: (&str, Shape) = ("profiles", List(&Object(&[("network username", Text), URL])));

#[rustfmt::skip]
pub(crate) const RESUME: Shape = Object(&[
    ("$schema", Text),
    ("basics", Object(&[("name label image phone summary", Text), ("email", Email), URL, LOCATION, PROFILES])),
    ("work", List(&Object(&[("name location description position summary", Text), URL, PERIOD, ("highlights", TEXTS)]))),
    ("volunteer", List(&Object(&[("organization position summary", Text), URL, PERIOD, ("highlights", TEXTS)]))),
    ("education", List(&Object(&[("institution area studyType score", Text), URL, PERIOD, ("courses", TEXTS)]))),
    ("awards", List(&Object(&[("title awarder summary", Text), ("date", Date)]))),
    ("certificates", List(&Object(&[("name issuer", Text), ("date", Date), URL]))),
    ("publications", List(&Object(&[("name publisher summary", Text), ("releaseDate", Date), URL]))),
    SKILLS,
    ("languages", List(&Object(&[("language fluency", Text)]))),
    ("interests", List(&Object(&[("name", Text), ("keywords", TEXTS)]))),
    ("references", List(&Object(&[("name reference", Text)]))),
    ("projects", List(&Object(&[("name description entity type", Text), URL, PERIOD, ("highlights keywords roles", TEXTS)]))),
    META,
]);

pub(crate) const JOB: Shape = Object(&[
    ("title company type description salary experience", Text),
    ("date", Date),
    LOCATION,
    ("remote", OneOf(&["Full", "Hybrid", "None"])),
    ("responsibilities qualifications", TEXTS),
    SKILLS,
    META,
]);

fn each_field(fields: &'static [(&str, Shape)]) -> impl Iterator<Item = (&'static str, &'static Shape)> {
    fields.iter().flat_map(|(names, shape)| names.split(' ').map(move |name| (name, shape)))
}

impl Shape {
    pub fn faults(&self, value: &Value) -> Vec<String> {
        let mut faults = Vec::new();
        self.check(value, "", &mut faults);
        faults
    }

    fn check(&self, value: &Value, path: &str, faults: &mut Vec<String>) {
        let wanted = match (self, value) {
            _ if faults.len() == MAX_FAULTS => return,
            (List(shape), Value::Array(items)) => {
                return (0..).zip(items).for_each(|(at, item)| shape.check(item, &format!("{path}[{at}]"), faults));
            }
            (Object(fields), Value::Object(members)) => {
                let present = each_field(fields).filter_map(|(name, shape)| Some((name, shape, members.get(name)?)));
                return present.for_each(|(name, shape, it)| shape.check(it, &format!("{path}.{name}"), faults));
            }
            (Text, Value::String(_)) => return,
            (Date, Value::String(date)) if first_day(date).is_some() => return,
            (Link, Value::String(url)) if url.is_empty() || url::Url::parse(url).is_ok() => return,
            (Email, Value::String(address)) if address.is_empty() || is_email(address) => return,
            (OneOf(names), Value::String(name)) if names.contains(&name.as_str()) => return,
            (Text, _) => "text, in quotes".into(),
            (Date, _) => "a date, as YYYY, YYYY-MM or YYYY-MM-DD, or else left out".into(),
            (Link, _) => "a whole URL, such as https://example.com".into(),
            (Email, _) => "an email address".into(),
            (OneOf(names), _) => format!("one of {}", names.join(", ")),
            (List(_), _) => "a list".into(),
            (Object(_), _) => String::from("an object"),
        };
        let place = path.strip_prefix('.').unwrap_or("the document");
        faults.push(format!("{place}: {} must be {wanted}", text::head(&value.to_string(), 60)));
    }

    /// As JSON Schema, draft 7.
    pub fn describe(&self) -> Value {
        match self {
            Text => json!({"type": "string"}),
            Date => json!({"type": "string", "pattern": r"^[12]\d{3}(-\d\d){0,2}$"}),
            Link => json!({"type": "string", "format": "uri"}),
            Email => json!({"type": "string", "format": "email"}),
            OneOf(names) => json!({"enum": names}),
            List(shape) => json!({"type": "array", "items": shape.describe()}),
            Object(fields) => {
                let properties: Map<_, _> = each_field(fields).map(|(name, it)| (name.into(), it.describe())).collect();
                json!({"type": "object", "properties": properties})
            }
        }
    }
}

fn is_email(address: &str) -> bool {
    !address.contains(char::is_whitespace)
        && address.split_once('@').is_some_and(|(user, host)| !user.is_empty() && !host.is_empty())
}

/// What must hold before a resume is rendered or stored.
pub(crate) fn check(resume: &Value) -> Result<()> {
    let faults = if resume["meta"]["skipValidation"] == true { Vec::new() } else { RESUME.faults(resume) };
    if faults.is_empty() { Ok(()) } else { Err(invalid("the resume is not valid").detail(faults.join("\n"))) }
}
