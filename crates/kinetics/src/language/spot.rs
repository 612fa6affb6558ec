//! A value in a motion file, with its place there for messages.

use std::fmt::Display;

use glam::Vec3;
use serde_json::Value;
use toolyard_types::{Error, ErrorKind, Result, text};

#[derive(Clone)]
pub(super) struct Spot<'a> {
    pub value: &'a Value,
    path: String,
    /// Radians in an angle of 1.
    pub unit: f32,
}

fn letters(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(|letter| !b"_- ".contains(letter)).map(|letter| letter.to_ascii_lowercase())
}

/// `left_arm`, `Left Arm` and `leftArm` are one name.
pub(super) fn is_same(one: &str, other: &str) -> bool {
    letters(one).eq(letters(other))
}

pub(super) fn plain(name: &str) -> String {
    String::from_utf8_lossy(&letters(name).collect::<Vec<_>>()).into_owned()
}

/// What to write instead of `wrong`.
pub(crate) fn advice<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let (wrong, known): (String, Vec<&str>) = (plain(&text::head(wrong, 100)), known.into_iter().collect());
    let scored = known.iter().map(|name| (strsim::damerau_levenshtein(&wrong, &plain(name)), name));
    match scored.min().filter(|(distance, _)| *distance <= 2 && *distance * 2 < wrong.len()) {
        Some((_, name)) => format!("write `{name}`"),
        None => format!("use one of {}", known.join(", ")),
    }
}

impl<'a> Spot<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self { value, path: String::new(), unit: 1.0 }
    }

    pub fn fault(&self, cause: impl Display) -> Error {
        let place = if self.path.is_empty() { "the motion".into() } else { text::head(&self.path, 300) };
        ErrorKind::InvalidInput.error(format!("{place} {cause}"))
    }

    pub fn expected(&self, what: &str) -> Error {
        self.fault(format_args!("must be {what}, not {}", text::head(&self.value.to_string(), 60)))
    }

    fn child(&self, key: &str, value: &'a Value) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        Self { value, path: [&self.path, dot, &text::head(key, 60)].concat(), unit: self.unit }
    }

    /// A key with nothing after it counts as absent.
    pub fn get(&self, name: &str) -> Option<Self> {
        let (key, value) =
            self.value.as_object()?.iter().find(|(key, value)| is_same(key, name) && !value.is_null())?;
        Some(self.child(key, value))
    }

    pub fn read<T>(&self, name: &str, read: impl FnOnce(&Self) -> Result<T>) -> Result<Option<T>> {
        self.get(name).as_ref().map(read).transpose()
    }

    pub fn fields(&self) -> Result<Vec<(&'a str, Self)>> {
        let fields = self.value.as_object().ok_or_else(|| self.expected("a map"))?;
        self.refuse_blanks()?;
        Ok(fields.iter().map(|(key, value)| (key.as_str(), self.child(key, value))).collect())
    }

    /// JavaScript writes NaN as null, so only what describes a motion may be left blank.
    fn refuse_blanks(&self) -> Result<()> {
        let mut blanks = self.value.as_object().into_iter().flatten().filter(|(_, value)| value.is_null());
        match blanks.find(|(key, _)| !super::ABOUT_KEYS.iter().any(|name| is_same(name, key))) {
            Some((key, value)) => Err(self.child(key, value).fault("has no value").hint("give it one, or remove it")),
            None => Ok(()),
        }
    }

    /// Refuses any other key, since a misspelt one would otherwise do nothing and say nothing.
    pub fn allow(&self, known: &[&[&str]]) -> Result<()> {
        let (fields, known) = (self.value.as_object().ok_or_else(|| self.expected("a map"))?, known.concat());
        match fields.keys().find(|key| !known.iter().any(|name| is_same(name, key))) {
            Some(key) => {
                Err(self.fault(format_args!("cannot have `{}`", text::head(key, 60))).hint(advice(key, known)))
            }
            None => self.refuse_blanks(),
        }
    }

    pub fn items(&self) -> Result<Vec<Self>> {
        let items = self.value.as_array().filter(|items| !items.is_empty());
        let items = items.ok_or_else(|| self.expected("a list of one or more"))?.iter().enumerate();
        Ok(items.map(|(at, value)| Self { value, path: format!("{}[{at}]", self.path), unit: self.unit }).collect())
    }

    /// A list's items, or else this alone.
    pub fn one_or_more(&self) -> Result<Vec<Self>> {
        if self.value.is_array() { self.items() } else { Ok(vec![self.clone()]) }
    }

    pub fn text(&self) -> Result<String> {
        match self.value {
            Value::String(words) => Ok(text::head(words.trim(), 2000)),
            Value::Number(number) => Ok(number.to_string()),
            _ => Err(self.expected("text")),
        }
    }

    pub fn is(&self, word: &str) -> bool {
        self.value.as_str().is_some_and(|own| is_same(own, word))
    }

    pub fn flag(&self) -> Result<bool> {
        match self.value.as_bool() {
            Some(flag) => Ok(flag),
            None if self.is("yes") || self.is("true") => Ok(true),
            None if self.is("no") || self.is("false") => Ok(false),
            None => Err(self.expected("true or false")),
        }
    }

    pub fn choice<T: Clone>(&self, options: &[(&str, T)]) -> Result<T> {
        let chosen = options.iter().find(|(name, _)| self.is(name)).map(|(_, value)| value.clone());
        chosen.ok_or_else(|| {
            let hint = advice(self.value.as_str().unwrap_or_default(), options.iter().map(|(name, _)| *name));
            self.fault(format_args!("cannot be {}", text::head(&self.value.to_string(), 60))).hint(hint)
        })
    }

    /// A number times `bare`, or a number and one of `units`.
    fn measure(&self, what: &str, bare: f32, units: &[(&str, f32)]) -> Result<f32> {
        let number = self.value.as_f64().map(|number| number as f32 * bare).or_else(|| {
            let words = self.value.as_str()?.trim().to_lowercase().replace('−', "-");
            let with_unit = units.iter().find_map(|(unit, size)| Some((words.strip_suffix(unit)?, *size)));
            let (digits, size) = with_unit.unwrap_or((&words, bare));
            Some(digits.trim().parse::<f32>().ok()? * size)
        });
        number.filter(|number| number.abs() <= 1e5).ok_or_else(|| self.expected(what))
    }

    pub fn number(&self, least: f32, most: f32) -> Result<f32> {
        let what = format!("a number from {least} to {most}");
        Some(self.measure(&what, 1.0, &[])?)
            .filter(|it| (least..=most).contains(it))
            .ok_or_else(|| self.expected(&what))
    }

    pub fn count(&self) -> Result<usize> {
        let count = self.number(1.0, 1000.0)?;
        if count.fract() == 0.0 { Ok(count as usize) } else { Err(self.expected("a whole number")) }
    }

    pub fn angle(&self) -> Result<f32> {
        let degree = 1_f32.to_radians();
        self.measure("an angle", self.unit, &[("degrees", degree), ("deg", degree), ("°", degree), ("rad", 1.0)])
    }

    pub fn metres(&self) -> Result<f32> {
        let metres = self.measure("a length in metres", 1.0, &[("cm", 0.01), ("mm", 0.001), ("m", 1.0)])?;
        if metres.abs() <= 2000.0 { Ok(metres) } else { Err(self.expected("at most 2000 m")) }
    }

    pub fn seconds(&self) -> Result<f32> {
        let seconds = self.measure("a time, such as 400 (ms) or 0.4s", 0.001, &[("ms", 0.001), ("s", 1.0)])?;
        match self.value.as_f64() {
            _ if seconds < 0.0 => Err(self.expected("a time that is not negative")),
            Some(bare) if bare > 0.0 && bare <= 10.0 => Err(self
                .fault(format_args!("is {bare} ms, which is less than a frame"))
                .hint(format!("for seconds, write {bare}s"))),
            _ => Ok(seconds),
        }
    }

    /// `[x, y, z]`, or a map in which an axis that is left out stays as in `was`.
    pub fn point(&self, was: Vec3) -> Result<Vec3> {
        if self.value.is_object() {
            self.allow(&[&["x", "y", "z"]])?;
            let axis = |name, was| Ok::<_, Error>(self.read(name, Self::metres)?.unwrap_or(was));
            return Ok(Vec3::new(axis("x", was.x)?, axis("y", was.y)?, axis("z", was.z)?));
        }
        match self.items().as_deref() {
            Ok([x, y, z]) => Ok(Vec3::new(x.metres()?, y.metres()?, z.metres()?)),
            _ => Err(self.expected("[x, y, z]")),
        }
    }
}
