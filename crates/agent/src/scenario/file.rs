//! Scenarios as YAML or JSON files: one, a list, or a list under `scenarios`.

use std::collections::BTreeSet;

use serde_json::Value;
use toolyard_types::{Context, ErrorKind, Result, text};

use super::Scenario;

pub const MAX_FILE_BYTES: usize = 16 << 20;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Listed {
    scenarios: Vec<Scenario>,
}

pub fn read(bytes: &[u8]) -> Result<Vec<Scenario>> {
    let invalid = |cause: String| ErrorKind::Usage.error(cause).hint("docs/scenarios.md shows the format");
    let text = text::decode(bytes).ok_or_else(|| invalid("it is not UTF-8".into()))?;
    // Read twice, so that an error has its line, and a prompt or pattern of `42` stays text.
    let scenarios = match parse(&text).map_err(invalid)? {
        Value::Array(_) => parse(&text),
        Value::Object(fields) if fields.contains_key("scenarios") => {
            parse(&text).map(|listed: Listed| listed.scenarios)
        }
        Value::Object(_) => parse(&text).map(|one| vec![one]),
        _ => Err("it has no scenario".into()),
    };
    let (scenarios, mut titles): (Vec<Scenario>, _) = (scenarios.map_err(invalid)?, BTreeSet::new());
    for (number, scenario) in (1..).zip(&scenarios) {
        scenario
            .check()
            .map_err(|error| toolyard_types::Error { message: format!("in scenario {number}: {error}"), ..error })?;
        if !titles.insert(scenario.title()) {
            return Err(invalid(format!("two scenarios are called `{}`; give each a `name`", scenario.title())));
        }
    }
    Ok(scenarios)
}

fn parse<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_saphyr::from_str_with_options(text, toolyard_files::yaml_options(text))
        .map_err(|fault| toolyard_files::yaml_fault(&fault))
}

pub fn write(scenarios: &[Scenario]) -> Result<String> {
    match scenarios {
        [one] => serde_saphyr::to_string(one),
        _ => serde_saphyr::to_string(&scenarios),
    }
    .cannot("write the scenario")
}
