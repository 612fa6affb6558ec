//! A repository's philosophy: the aims that its own documents state, and the practices that its files show.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Regex, RegexSet};
use toolyard_types::text;

const AIMS: [(&str, &str); 18] = [
    ("speed", r"fast(er|est)?|high.performance|performant|low.latency|zero.(cost|copy)"),
    ("safety", r"safe(ty|ly)?|secure(ly)?|sandbox(ed)?"),
    ("simplicity", r"simpl(e|icity)|minimal(ist)?|lightweight|tiny"),
    ("completeness", r"batteries.included|full.featured|all.in.one|feature.rich"),
    ("few dependencies", r"(zero|no|few|minimal)[ -](runtime |external )?dependenc(y|ies)|dependency.free"),
    ("privacy", r"privacy|no telemetry|no tracking|end.to.end encrypt\w+"),
    ("running locally", r"self.host\w*|local.first|offline.first|works offline"),
    ("running in the cloud", r"cloud.native|serverless|saas|hosted service"),
    ("extensibility", r"extensible|pluggable|plugins?|modular|composable"),
    ("convention", r"opinionated|zero.config\w*|convention over"),
    ("configurability", r"unopinionated|(highly|fully) (configurable|customi[sz]able)"),
    ("stability", r"backwards?.compatib\w+|production.ready|battle.tested|stable api"),
    ("experiment", r"experimental|prototype|work in progress|proof of concept"),
    ("portability", r"cross.platform|portable|no_std"),
    ("correctness", r"correctness|type.safe|fuzz\w*|formally verified|deterministic"),
    ("accessibility", r"accessibility|wcag|a11y"),
    ("ease of use", r"easy.to.use|ergonomic|user.friendly|developer experience"),
    ("openness", r"contributions (are )?welcome|community.driven|open.source"),
];
const PRACTICES: [(&str, &str); 7] = [
    (
        "continuous integration",
        r"^(\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml|\.gitlab-ci\.yml|\.circleci/config\.yml)$",
    ),
    ("tests", r"((^|/)(tests?|__tests__|spec)/.*|(^|/)test_[^/]*|[._](test|spec))\.(rs|[cm]?[jt]sx?|py|go|rb|java)$"),
    ("benchmarks", r"(^|/)(bench|benches|benchmarks?)/.*\.(rs|[cm]?[jt]s|py|go)$"),
    (
        "linting",
        r"^(\.eslintrc[.a-z]*|eslint\.config\.\w+|biome\.jsonc?|\.?clippy\.toml|\.?ruff\.toml|\.golangci\.ya?ml|\.flake8)$",
    ),
    ("static types in scripts", r"(^|/)(tsconfig\.json|py\.typed|mypy\.ini)$"),
    ("containers", r"^(Dockerfile|Containerfile|(docker-)?compose\.ya?ml)$"),
    ("a changelog", r"^(CHANGELOG|CHANGES|HISTORY)(\.\w+)?$"),
];
pub(crate) const COPYLEFT: &str = "a copyleft licence";
pub(crate) const PERMISSIVE: &str = "a permissive licence";
/// Two repositories that are on either side of one of these pull apart.
pub(crate) const OPPOSED: [(&str, &str); 5] = [
    ("simplicity", "completeness"),
    ("running locally", "running in the cloud"),
    ("convention", "configurability"),
    ("stability", "experiment"),
    (COPYLEFT, PERMISSIVE),
];

/// A document at the top, in which a project speaks of itself.
pub(crate) fn is_prose(path: &str) -> bool {
    let path = path.trim_start_matches("docs/").to_ascii_lowercase();
    let (name, ending) = path.split_once('.').unwrap_or((&path, "md"));
    "readme contributing philosophy principles design architecture agents".split(' ').any(|own| own == name)
        && ["md", "markdown", "rst", "txt"].contains(&ending)
}

pub(crate) fn practice_of(path: &str) -> Option<&'static str> {
    static ALL: LazyLock<RegexSet> = LazyLock::new(|| {
        RegexSet::new(PRACTICES.map(|(_, pattern)| pattern.replace(r"\w", "[a-z]"))).expect("they are patterns")
    });
    ALL.matches(path).iter().next().map(|place| PRACTICES[place].0)
}

/// Without code, badges and markup.
pub(crate) fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.split("```").step_by(2).flat_map(str::lines);
    let lines = lines.filter(|line| !["<", "[!", "!["].iter().any(|start| line.trim_start().starts_with(start)));
    lines.flat_map(|line| line.split_inclusive(". ")).map(|it| it.trim_matches(['#', '*', '-', '>', ' ', '\t']))
}

pub(crate) fn of_license(license: &str) -> Option<&'static str> {
    let has = |names: &[&str]| names.iter().any(|name| license.to_uppercase().contains(name));
    let is_permissive = has(&["MIT", "APACHE", "BSD", "ISC", "UNLICENSE "]) && !license.contains(" AND ");
    is_permissive.then_some(PERMISSIVE).or(has(&["GPL", "MPL", "EUPL"]).then_some(COPYLEFT))
}

pub(crate) fn shown_by(path: &str, text: &str) -> BTreeMap<String, String> {
    static STATED: LazyLock<[Regex; 18]> = LazyLock::new(|| {
        AIMS.map(|(_, words)| {
            Regex::new(&format!(r"(?i-u)\b({})\b", words.replace('.', "[ -]"))).expect("it is a pattern")
        })
    });
    let mut shown = BTreeMap::from_iter(practice_of(path).map(|practice| (practice.into(), String::new())));
    if path.ends_with(".rs") && text.contains("\n#[cfg(test)]") {
        shown.insert("tests".into(), String::new());
    }
    for sentence in is_prose(path).then(|| sentences(text)).into_iter().flatten() {
        for ((aim, _), pattern) in AIMS.iter().zip(STATED.iter()) {
            let is_denied = |start: usize| {
                let mut before = sentence[..start].split_whitespace().rev().take(3).map(str::to_lowercase);
                before.any(|word| ["not", "never", "no", "nor"].contains(&&*word) || word.ends_with("n't"))
            };
            if pattern.find(sentence).is_some_and(|found| !is_denied(found.start())) {
                shown.entry((*aim).into()).or_insert_with(|| text::head(sentence, 160));
            }
        }
    }
    shown
}
