//! Reads and checks what package.json says of a package and its tools.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_types::{About, Declared, HealthCheck, Tool, text};

const CATEGORIES: &str = "research web data documentation engineering security statistics ops agent utilities html \
    compliance web-scraping data-processing file-operations communication database api-integration image-processing \
    text-analysis automation ai-ml monitoring doc text sandbox finance legal hr marketing cx edu sales";
const FRAMEWORKS: &str = "vercel-ai langchain llamaindex haystack semantic-kernel";
const SECTIONS: [&str; 3] = ["parameters", "returns", "aiAgent"];
const MAX_CLEANUP_STEPS: usize = 3;
const MAX_LISTED: usize = 50;

/// What is wrong at one place in a `tpmjs` field.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct FieldFault {
    pub path: String,
    pub message: String,
    pub code: String,
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The entries of `tpmjs.tools`, each with its name.
pub(crate) fn declarations(field: &Value) -> impl Iterator<Item = (&str, &Value)> {
    items(&field["tools"])
        .map(|entry| (entry["name"].as_str().or(entry["exportName"].as_str()).unwrap_or_default(), entry))
}

pub fn is_rich(field: &Value) -> bool {
    let has_sections = |entry: &Value| SECTIONS.iter().chain(&["healthCheck"]).any(|key| !entry[key].is_null());
    !field["env"].is_null() || !field["frameworks"].is_null() || items(&field["tools"]).chain([field]).any(has_sections)
}

pub(crate) fn about(manifest: &Value) -> About {
    let (field, line) = (&manifest["tpmjs"], |value: &Value| {
        value.as_str().filter(|text| !text.is_empty()).map(|text| text::head(text, 1000))
    });
    About {
        description: line(&manifest["description"]).or_else(|| line(&field["description"])),
        category: line(&field["category"]),
        keywords: items(&manifest["keywords"]).chain(items(&field["tags"])).filter_map(line).take(MAX_LISTED).collect(),
        frameworks: items(&field["frameworks"]).filter_map(line).take(MAX_LISTED).collect(),
        repository: line(&manifest["repository"]).or_else(|| line(&manifest["repository"]["url"])),
        license: line(&manifest["license"]),
        is_rich: is_rich(field),
    }
}

pub(crate) fn declared(manifest: &Value, tool: &Tool, sample: Value) -> Declared {
    let field = &manifest["tpmjs"];
    let entry = declarations(field).find(|(name, _)| tool.answers_to(name)).map_or(field, |(_, entry)| entry);
    // A check that cannot be read may have asked not to be run.
    let unreadable = HealthCheck { skip_execution: !entry["healthCheck"].is_null(), ..HealthCheck::default() };
    Declared {
        sections: SECTIONS.iter().filter(|key| !entry[**key].is_null()).map(|key| (*key).to_owned()).collect(),
        health_check: HealthCheck::deserialize(&entry["healthCheck"]).unwrap_or(unreadable),
        sample,
        operation: Value::Null,
    }
}

/// Checks a `tpmjs` field by the rules of its current form.
pub fn check_field(field: &Value) -> Vec<FieldFault> {
    let mut faults = Vec::new();
    let mut require = |holds: bool, path: &str, code: &str, message: &str| {
        if !holds && faults.len() < MAX_LISTED {
            faults.push(FieldFault { path: path.into(), message: message.into(), code: code.into() });
        }
    };
    let is_one_of = |choices: &str, value: &Value| choices.split(' ').any(|choice| value == choice);
    let has_length = |value: &Value, least: usize, most: usize| {
        value.as_str().is_some_and(|text| (least..=most).contains(&text.chars().count()))
    };
    require(
        is_one_of(CATEGORIES, &field["category"]),
        "category",
        "invalid_value",
        &format!("must be one of: {}", CATEGORIES.replace(' ', ", ")),
    );
    for list in ["tools", "env", "frameworks"] {
        require(field[list].is_null() || field[list].is_array(), list, "invalid_type", "must be an array");
    }
    for (place, framework) in items(&field["frameworks"]).enumerate() {
        require(
            is_one_of(FRAMEWORKS, framework),
            &format!("frameworks.{place}"),
            "invalid_value",
            &format!("must be one of: {}", FRAMEWORKS.replace(' ', ", ")),
        );
    }
    for (place, need) in items(&field["env"]).enumerate() {
        require(
            need["name"].is_string() && need["description"].is_string(),
            &format!("env.{place}"),
            "invalid_type",
            "needs a name and a description",
        );
    }
    for (place, (name, entry)) in declarations(field).enumerate() {
        let at = |key: &str| format!("tools.{place}.{key}");
        require(!name.is_empty(), &at("name"), "invalid_type", "must be the name of an export");
        require(
            entry["description"].is_null() || has_length(&entry["description"], 20, 500),
            &at("description"),
            "invalid_length",
            "must have 20 to 500 characters",
        );
        let is_described = |part: &Value, keys: &[&str]| keys.iter().all(|key| part[key].is_string());
        require(
            items(&entry["parameters"]).all(|each| is_described(each, &["name", "type", "description"])),
            &at("parameters"),
            "invalid_type",
            "each needs a name, a type and a description",
        );
        require(
            entry["returns"].is_null() || is_described(&entry["returns"], &["type", "description"]),
            &at("returns"),
            "invalid_type",
            "needs a type and a description",
        );
        require(
            entry["aiAgent"].is_null() || has_length(&entry["aiAgent"]["useCase"], 10, usize::MAX),
            &at("aiAgent.useCase"),
            "invalid_length",
            "must have at least 10 characters",
        );
        match Option::<HealthCheck>::deserialize(&entry["healthCheck"]).map(Option::unwrap_or_default) {
            Err(fault) => require(false, &at("healthCheck"), "invalid_type", &text::head(&fault.to_string(), 300)),
            Ok(check) => {
                require(
                    check.cleanup.len() <= MAX_CLEANUP_STEPS,
                    &at("healthCheck.cleanup"),
                    "invalid_length",
                    "may have at most 3 steps",
                );
                let would_run = check.test_params.is_some() || !check.cleanup.is_empty();
                require(
                    !(check.skip_execution && would_run),
                    &at("healthCheck"),
                    "invalid_value",
                    "skipExecution cannot go with testParams or cleanup",
                );
            }
        }
    }
    faults
}
