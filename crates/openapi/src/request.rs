//! Writes a tool's input as an HTTP request, in the styles that the document asks for.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use toolyard_egress::in_url;
use toolyard_types::{ErrorKind, Result};

use crate::document::plain;
use crate::operation::{Body, Parameter, Plan};
use crate::security::Credential;

#[derive(Default)]
pub(crate) struct Draft {
    pub path: String,
    pub query: Vec<String>,
    pub headers: Vec<(String, String)>,
    pub cookies: Vec<String>,
    pub body: Vec<u8>,
}

impl Draft {
    pub fn new(plan: &Plan, input: &Value) -> Result<Self> {
        // Some documents tell two operations on one path apart by a fragment.
        let mut draft = Self { path: plan.path.split('#').next().unwrap_or_default().into(), ..Self::default() };
        for parameter in &plan.parameters {
            let Some(value) = input.get(&parameter.key).filter(|value| !value.is_null()) else { continue };
            let value = if parameter.style == "json" { &Value::from(value.to_string()) } else { value };
            match parameter.place.as_str() {
                "path" => {
                    draft.path = draft.path.replace(&format!("{{{}}}", parameter.name), &in_path(parameter, value)?)
                }
                "header" => draft
                    .headers
                    .push((parameter.name.clone(), items(value, parameter.explode, str::to_owned).join(","))),
                "cookie" => draft.cookies.extend(pairs(&parameter.name, value, &parameter.style, parameter.explode)),
                _ => draft.query.extend(pairs(&parameter.name, value, &parameter.style, parameter.explode)),
            }
        }
        if let Some((body, value)) = plan.body.as_ref().and_then(|body| Some((body, input.get(&body.key)?))) {
            let media_type;
            (media_type, draft.body) = encoded(body, value)?;
            draft.headers.push(("content-type".into(), media_type));
        }
        draft.headers.extend(plan.accept.clone().map(|accept| ("accept".into(), accept)));
        Ok(draft)
    }

    pub fn sign(&mut self, Credential { place, name, .. }: &Credential, key: &str) {
        match place.as_str() {
            "bearer" => self.headers.push(("authorization".into(), format!("Bearer {key}"))),
            "basic" => self.headers.push(("authorization".into(), format!("Basic {}", BASE64_STANDARD.encode(key)))),
            "query" => self.query.push(format!("{}={}", in_url(name), in_url(key))),
            "cookie" => self.cookies.push(format!("{name}={key}")),
            _ => self.headers.push((name.clone(), key.into())),
        }
    }
}

fn items(value: &Value, explode: bool, spell: fn(&str) -> String) -> Vec<String> {
    let joint = if explode { '=' } else { ',' };
    match value {
        Value::Array(items) => items.iter().map(|item| spell(&plain(item))).collect(),
        Value::Object(members) => {
            members.iter().map(|(name, item)| format!("{}{joint}{}", spell(name), spell(&plain(item)))).collect()
        }
        other => vec![spell(&plain(other))],
    }
}

fn in_path(Parameter { key, name, style, explode, keeps_slashes, .. }: &Parameter, value: &Value) -> Result<String> {
    let items = items(value, *explode, in_url);
    let text = match style.as_str() {
        "label" => format!(".{}", items.join(if *explode { "." } else { "," })),
        "matrix" => format!(";{}", pairs(name, value, "form", *explode).join(";")),
        _ if *keeps_slashes => items.join(",").replace("%2F", "/"),
        _ => items.join(","),
    };
    // Either would make it the path of another operation, which may have other rules.
    if (text.is_empty() && !keeps_slashes) || text.split('/').any(|part| part == "." || part == "..") {
        return Err(ErrorKind::InvalidInput.error(format!("invalid input: {key} cannot be empty, `.` or `..`")));
    }
    Ok(text)
}

/// Each is `name=value`, escaped.
fn pairs(name: &str, value: &Value, style: &str, explode: bool) -> Vec<String> {
    match (style, value) {
        ("deepObject", Value::Object(members)) => {
            members.iter().flat_map(|(key, inner)| pairs(&format!("{name}[{key}]"), inner, style, true)).collect()
        }
        ("deepObject", Value::Array(items)) => items
            .iter()
            .enumerate()
            .flat_map(|(at, inner)| pairs(&format!("{name}[{at}]"), inner, style, true))
            .collect(),
        (_, Value::Object(_)) if explode => items(value, true, in_url),
        _ if explode => items(value, true, in_url).iter().map(|item| format!("{}={item}", in_url(name))).collect(),
        _ => {
            let joint = match style {
                "spaceDelimited" => "%20",
                "pipeDelimited" => "%7C",
                _ => ",",
            };
            vec![format!("{}={}", in_url(name), items(value, false, in_url).join(joint))]
        }
    }
}

fn encoded(Body { key, media_type, binary }: &Body, value: &Value) -> Result<(String, Vec<u8>)> {
    let decoded = |value: &Value| {
        BASE64_STANDARD
            .decode(plain(value))
            .map_err(|_| ErrorKind::InvalidInput.error(format!("invalid input: a file in {key} is not base64")))
    };
    let fields = || value.as_object().into_iter().flatten().filter(|(_, field)| !field.is_null());
    if media_type.contains("form-data") {
        let (boundary, mut body) = (uuid::Uuid::new_v4().simple().to_string(), Vec::new());
        for (name, field) in fields() {
            for part in field.as_array().map_or(std::slice::from_ref(field), Vec::as_slice) {
                let quoted = name.replace('"', "%22").replace(['\r', '\n'], " ");
                let (more, content) = match binary.contains(name) {
                    true => {
                        (format!("; filename=\"{quoted}\"\r\nContent-Type: application/octet-stream"), decoded(part)?)
                    }
                    false if part.is_object() => ("\r\nContent-Type: application/json".into(), part.to_string().into()),
                    false => (String::new(), plain(part).into()),
                };
                body.extend(
                    format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{quoted}\"{more}\r\n\r\n").bytes(),
                );
                body.extend(content.into_iter().chain(*b"\r\n"));
            }
        }
        body.extend(format!("--{boundary}--\r\n").bytes());
        return Ok((format!("multipart/form-data; boundary={boundary}"), body));
    }
    let body = if media_type.contains("json") {
        value.to_string().into()
    } else if media_type.contains("x-www-form-urlencoded") {
        let is_nested = |field: &Value| field.is_object() || field[0].is_object();
        let pairs: Vec<String> = fields()
            .flat_map(|(name, field)| pairs(name, field, if is_nested(field) { "deepObject" } else { "form" }, true))
            .collect();
        pairs.join("&").into()
    } else if binary.is_empty() {
        plain(value).into()
    } else {
        decoded(value)?
    };
    Ok((media_type.clone(), body))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn styles_are_spelt_as_the_specification_has_them() {
        let (list, object) = (json!(["a b", 2]), json!({"R": 1, "G": "x&y"}));
        for (value, style, explode, spelt) in [
            (&list, "form", true, "c=a%20b&c=2"),
            (&list, "form", false, "c=a%20b,2"),
            (&list, "pipeDelimited", false, "c=a%20b%7C2"),
            (&object, "form", true, "R=1&G=x%26y"),
            (&object, "form", false, "c=R,1,G,x%26y"),
            (&object, "deepObject", true, "c%5BR%5D=1&c%5BG%5D=x%26y"),
        ] {
            assert_eq!(pairs("c", value, style, explode).join("&"), spelt);
        }
    }
}
