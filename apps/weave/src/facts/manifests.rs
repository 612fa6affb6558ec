//! Dependencies, from the manifests of npm, Cargo, Python and Go.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// Each package is `ecosystem:name`.
    pub provides: Option<String>,
    /// With the versions that it asks for, which may be empty.
    pub needs: BTreeMap<String, String>,
    pub license: Option<String>,
}

type Reader = fn(&str) -> Result<Manifest, String>;

pub(crate) fn reader_of(path: &str) -> Option<Reader> {
    let name = path.rsplit('/').next()?;
    Some(match name {
        "package.json" => npm,
        "Cargo.toml" => cargo,
        "pyproject.toml" => pyproject,
        "go.mod" => go,
        _ if name.ends_with(".txt")
            && (name.to_lowercase().contains("requirements") || path.contains("requirements/")) =>
        {
            |text| {
                Ok(Manifest {
                    needs: text.split(['\n', '\r']).filter_map(requirement).collect(),
                    ..Manifest::default()
                })
            }
        }
        _ => return None,
    })
}

fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

fn version_of(wanted: &Value) -> String {
    wanted.as_str().or(wanted["version"].as_str()).unwrap_or_default().into()
}

fn from_toml(text: &str) -> Result<Value, String> {
    toml::from_str(text).map_err(|fault| {
        let line =
            text[..fault.span().map_or(0, |span| text.floor_char_boundary(span.start))].matches('\n').count() + 1;
        format!("line {line}: {}", fault.message())
    })
}

fn manifest(ecosystem: &str, about: &Value, needs: impl Iterator<Item = (String, String)>) -> Manifest {
    let mut all = BTreeMap::<String, String>::new();
    for (name, version) in needs {
        // A member of a workspace names no version, and must not hide the one that the workspace names.
        let known = all.entry(name).or_default();
        if known.is_empty() {
            *known = version;
        }
    }
    Manifest {
        provides: about["name"].as_str().map(|name| package(ecosystem, name)),
        needs: all,
        license: about["license"].as_str().or(about["license"]["text"].as_str()).map(String::from),
    }
}

fn package(ecosystem: &str, name: &str) -> String {
    match ecosystem {
        "python" => format!("python:{}", name.to_lowercase().replace(['_', '.'], "-")),
        _ => format!("{ecosystem}:{name}"),
    }
}

fn npm(text: &str) -> Result<Manifest, String> {
    let file: Value = serde_json::from_str(text).map_err(|fault| fault.to_string())?;
    let lists = ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];
    let needs = lists.iter().flat_map(|list| entries(&file[list]));
    Ok(manifest("npm", &file, needs.map(|(name, wanted)| (package("npm", name), version_of(wanted)))))
}

fn cargo(text: &str) -> Result<Manifest, String> {
    let file = from_toml(text)?;
    let holders = [&file["workspace"], &file].into_iter().chain(entries(&file["target"]).map(|(_, target)| target));
    let lists = holders.flat_map(|it| {
        ["dependencies", "dev-dependencies", "dev_dependencies", "build-dependencies", "build_dependencies"]
            .map(|list| &it[list])
    });
    let need = |(name, wanted): (&String, &Value)| {
        (package("cargo", wanted["package"].as_str().unwrap_or(name)), version_of(wanted))
    };
    let about = if file["package"].is_null() { &file["workspace"]["package"] } else { &file["package"] };
    Ok(manifest("cargo", about, lists.flat_map(entries).map(need)))
}

/// As PEP 508 spells it. Options, paths and bare URLs name no package.
fn requirement(line: &str) -> Option<(String, String)> {
    let line = line.split(['#', ';', '\\']).next()?.trim();
    let (name, rest) =
        line.split_at(line.find(|it: char| !it.is_alphanumeric() && !"-_.".contains(it)).unwrap_or(line.len()));
    let rest = rest.rsplit(']').next()?.trim();
    (name.starts_with(char::is_alphanumeric)
        && (rest.is_empty() || rest.starts_with(['<', '>', '=', '!', '~', '(', '@', '-'])))
    .then(|| (package("python", name), if rest.starts_with('@') { "" } else { rest }.into()))
}

fn pyproject(text: &str) -> Result<Manifest, String> {
    let file = from_toml(text)?;
    let (project, poetry) = (&file["project"], &file["tool"]["poetry"]);
    let groups = entries(&project["optional-dependencies"]).chain(entries(&file["dependency-groups"]));
    let lists = [&project["dependencies"], &file["tool"]["uv"]["dev-dependencies"]]
        .into_iter()
        .chain(groups.map(|(_, list)| list));
    let listed = lists.filter_map(Value::as_array).flatten().filter_map(|line| requirement(line.as_str()?));
    let tables = [&poetry["dependencies"], &poetry["dev-dependencies"]].into_iter();
    let tabled = tables.chain(entries(&poetry["group"]).map(|(_, group)| &group["dependencies"])).flat_map(entries);
    let tabled =
        tabled.filter(|(name, _)| *name != "python").map(|(name, it)| (package("python", name), version_of(it)));
    Ok(manifest("python", if project.is_null() { poetry } else { project }, listed.chain(tabled)))
}

fn go(text: &str) -> Result<Manifest, String> {
    // The major version is a part of a module's path.
    let module = |path: &str| {
        let path = path.trim_matches('"');
        package("go", path.rsplit_once("/v").filter(|(_, major)| major.parse::<u32>().is_ok()).map_or(path, |it| it.0))
    };
    let (mut manifest, mut block) = (Manifest::default(), "");
    let is_direct =
        |line: &&str| line.split_once("//").is_none_or(|(_, remark)| !remark.trim().starts_with("indirect"));
    let text = text.replace("require(", "require (");
    for line in text.lines().filter(is_direct) {
        match (block, &line.split("//").next().unwrap_or_default().split_whitespace().collect::<Vec<_>>()[..]) {
            (_, [opened, "("]) => block = opened,
            (_, [")"]) => block = "",
            ("", ["module", path]) => manifest.provides = Some(module(path)),
            ("require", [path, version]) | ("", ["require", path, version]) => {
                manifest.needs.insert(module(path), (*version).into());
            }
            _ => {}
        }
    }
    Ok(manifest)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_ecosystems_manifests_give_their_direct_dependencies() {
        for (path, text, needs) in [
            (
                "package.json",
                r#"{"dependencies": {"a": "^1"}, "devDependencies": {"@b/c": "2"}}"#,
                "npm:@b/c 2, npm:a ^1",
            ),
            (
                "x/Cargo.toml",
                "[dependencies]\na = '1'\nb = {package = 'c', version = '2'}\n[target.'cfg(unix)'.dev-dependencies]\nd.workspace = true",
                "cargo:a 1, cargo:c 2, cargo:d ",
            ),
            (
                "requirements-dev.txt",
                "-r a.txt\r\n# b\r\nFlask_Login[x]>=2 ; os_name\r\ngit+https://a.test/c\r\n\r\nd",
                "python:d , python:flask-login >=2",
            ),
            (
                "pyproject.toml",
                "[project]\ndependencies = ['a==1']\n[tool.poetry.dependencies]\npython = '3'\nB = '^2'",
                "python:a ==1, python:b ^2",
            ),
            (
                "go.mod",
                "module m\nrequire a.test/a/v2 v2.0.0\nrequire (\n\tb v1.0.0 // why\n\tc v1.0.0 // indirect\n)\nexclude (\n\td v1\n)",
                "go:a.test/a v2.0.0, go:b v1.0.0",
            ),
        ] {
            let found = super::reader_of(path).unwrap()(text).unwrap().needs;
            assert_eq!(found.iter().map(|(name, it)| format!("{name} {it}")).collect::<Vec<_>>().join(", "), needs);
        }
    }
}
