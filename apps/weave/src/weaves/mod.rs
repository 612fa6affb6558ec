//! The four weaves between two repositories.

pub(crate) mod history;
mod profile;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use profile::Profile;
use toolyard_app::ui::{count, number};

use crate::clones::Kind;
use crate::facts::values::OPPOSED;
use crate::report::{Match, Place, Thread, Weave, percent, rounded};

const LISTED: usize = 20;
const CITED: usize = 8;
/// Packages that do one job.
const RIVALS: [&str; 12] = [
    "npm:react npm:vue npm:svelte npm:@angular/core npm:solid-js",
    "npm:jest npm:vitest npm:mocha npm:ava",
    "npm:express npm:fastify npm:koa npm:hono",
    "npm:prisma npm:drizzle-orm npm:typeorm npm:sequelize",
    "npm:moment npm:dayjs npm:date-fns npm:luxon",
    "cargo:tokio cargo:async-std cargo:smol",
    "cargo:axum cargo:actix-web cargo:rocket cargo:warp",
    "cargo:diesel cargo:sea-orm",
    "cargo:chrono cargo:time cargo:jiff",
    "python:django python:flask python:fastapi",
    "python:torch python:tensorflow python:jax",
    "go:github.com/gin-gonic/gin go:github.com/labstack/echo go:github.com/gofiber/fiber go:github.com/go-chi/chi",
];

fn listed<T: ToString>(items: impl IntoIterator<Item = T>, most: usize) -> Vec<String> {
    items.into_iter().take(most).map(|item| item.to_string()).collect()
}

/// What both have, what only the first has, and what only the second has.
fn parted<'a, T>(a: &BTreeMap<&'a str, T>, b: &BTreeMap<&'a str, T>) -> [Vec<&'a str>; 3] {
    let (both, only_a) = a.keys().partition(|key| b.contains_key(*key));
    [both, only_a, b.keys().copied().filter(|key| !a.contains_key(key)).collect()]
}

fn of_terms(thread: Thread, terms: &[Vec<&str>; 3], noun: &str) -> Weave {
    let all = terms.iter().map(Vec::len).sum::<usize>();
    let [common_terms, unique_to_a, unique_to_b] = terms.each_ref().map(|terms| listed(terms, LISTED));
    Weave {
        thread,
        score: rounded(terms[0].len() as f64 / all.max(1) as f64),
        description: format!("They share {} of their {}", number(terms[0].len()), count(all, noun)),
        common_terms,
        unique_to_a,
        unique_to_b,
        ..Weave::default()
    }
}

/// Its score is the cosine of the two glossaries, with each word weighed by the files that have it.
pub(crate) fn glossary(a: &Profile<'_>, b: &Profile<'_>) -> Weave {
    let weight =
        |profile: &Profile<'_>, word: &str| profile.glossary.get(word).map_or(0.0, |it| f64::from(it.0).ln_1p());
    let length = |of: &Profile<'_>| of.glossary.keys().map(|word| weight(of, word).powi(2)).sum::<f64>().sqrt();
    let mut terms = parted(&a.glossary, &b.glossary);
    let both = |word: &str| weight(a, word) + weight(b, word);
    terms.iter_mut().for_each(|terms| terms.sort_by_cached_key(|word| -(both(word) * 1e6) as i64));
    let product: f64 = terms[0].iter().map(|word| weight(a, word) * weight(b, word)).sum();
    let cite =
        |word: &&str| format!("“{word}” is in {}/{} and {}/{}", a.name, a.glossary[word].1, b.name, b.glossary[word].1);
    let central = |profile: &Profile<'_>| {
        let mut words: Vec<_> = profile.glossary.iter().collect();
        words.sort_by_key(|(_, (files, _))| std::cmp::Reverse(*files));
        BTreeSet::from_iter(listed(words.iter().map(|(word, _)| word), CITED))
    };
    let shared = listed(central(a).intersection(&central(b)), CITED);
    let apart = |one: &Profile<'_>, other: &Profile<'_>| {
        let alone = listed(central(one).into_iter().filter(|word| !other.glossary.contains_key(&**word)), CITED);
        (alone.len() > CITED / 2)
            .then(|| format!("{} is mostly about what {} is not: {}", one.name, other.name, alone.join(", ")))
    };
    Weave {
        score: rounded(product / (length(a) * length(b)).max(f64::EPSILON)),
        evidence: listed(terms[0].iter().map(cite), CITED),
        synergies: Vec::from_iter(
            (!shared.is_empty()).then(|| format!("Both are chiefly about {}", shared.join(", "))),
        ),
        tensions: apart(a, b).into_iter().chain(apart(b, a)).collect(),
        ..of_terms(Thread::Glossary, &terms, "term")
    }
}

/// What cannot change without breaking: 2 of `^2.1`, and 0.3 of `0.3.1`. A range that is open has none.
fn major(versions: &str) -> Option<String> {
    let mut parts =
        versions.trim_start_matches(['^', '~', '=', 'v', ' ']).split('.').map(|part| part.parse::<u32>().ok());
    match parts.next().flatten().filter(|_| !versions.contains('|'))? {
        0 => Some(format!("0.{}", parts.next()??)),
        major => Some(major.to_string()),
    }
}

pub(crate) fn dependencies(a: &Profile<'_>, b: &Profile<'_>) -> Weave {
    let terms = parted(&a.needs, &b.needs);
    let mut weave = of_terms(Thread::Dependencies, &terms, "package");
    let wanted = |of: &Profile<'_>, name: &str| format!("{}/{} {}", of.name, of.needs[name].1, of.needs[name].0);
    let cite = |name: &&str| format!("{name}: {}, and {}", wanted(a, name).trim_end(), wanted(b, name).trim_end());
    weave.evidence = listed(terms[0].iter().map(cite), CITED);
    for (user, maker) in [(a, b), (b, a)] {
        let used = maker.provides.iter().filter(|name| user.needs.contains_key(*name));
        weave
            .synergies
            .extend(used.map(|name| format!("{} uses {name}, which {} provides", user.name, maker.name)).take(CITED));
    }
    let majors = terms[0].iter().filter_map(|name| Some((name, major(a.needs[name].0)?, major(b.needs[name].0)?)));
    let (alike, unlike): (Vec<_>, Vec<_>) = majors.partition(|(_, one, other)| one == other);
    if !alike.is_empty() {
        let names = listed(alike.iter().map(|(name, ..)| name), CITED).join(", ");
        weave.synergies.push(format!("Shared code could rely on the same major version of {names}"));
    }
    let clash = |(name, one, other): &(&&str, String, String)| {
        format!("{name} is at {one} in {}, and at {other} in {}", a.name, b.name)
    };
    weave.tensions = listed(unlike.iter().map(clash), LISTED);
    weave.tensions.extend(RIVALS.iter().filter_map(|rivals| {
        let [one, other] = [&terms[1], &terms[2]].map(|own| rivals.split(' ').find(|name| own.contains(name)));
        Some(format!("{} uses {} where {} uses {}", a.name, one?, b.name, other?))
    }));
    weave
}

pub(crate) fn philosophy(a: &Profile<'_>, b: &Profile<'_>) -> Weave {
    let terms = parted(&a.values, &b.values);
    let source = |of: &Profile<'_>, value: &str| match of.values[value] {
        (path, "") => format!("{}/{path}", of.name),
        (path, quote) => format!("{}/{path}, “{quote}”", of.name),
    };
    let sides = OPPOSED.into_iter().flat_map(|(one, other)| [(one, other), (other, one)]);
    let opposed = sides.filter(|(one, other)| terms[1].contains(one) && terms[2].contains(other));
    Weave {
        evidence: listed(terms[0].iter().map(|it| format!("{it}: {}; {}", source(a, it), source(b, it))), LISTED),
        synergies: Vec::from_iter((!terms[0].is_empty()).then(|| format!("Both stand for {}", terms[0].join(", ")))),
        tensions: opposed
            .map(|(one, other)| format!("{one} ({}) against {other} ({})", source(a, one), source(b, other)))
            .collect(),
        ..of_terms(Thread::Philosophy, &terms, "value")
    }
}

/// Of one repository, the functions that are long enough to match: their lines, and the longest by name.
pub(crate) struct Body<'a> {
    pub lines: u32,
    pub longest: Vec<&'a str>,
}

/// Its score is the share of lines that have a match, on the side where that is greater.
pub(crate) fn code(a: &Body<'_>, b: &Body<'_>, matches: &[&Match]) -> Weave {
    let side = |body: &Body<'_>, place_of: fn(&Match) -> &Place| {
        let places: BTreeMap<_, _> =
            matches.iter().map(|it| place_of(it)).map(|it| ((&it.file, it.start_line), it)).collect();
        let lines: u32 = places.values().map(|place| place.end_line - place.start_line + 1).sum();
        let names: BTreeSet<&str> = places.values().map(|place| &*place.name).collect();
        (
            f64::from(lines) / f64::from(body.lines.max(1)),
            listed(body.longest.iter().filter(|it| !names.contains(*it)), LISTED),
        )
    };
    let ((share_a, unique_to_a), (share_b, unique_to_b)) = (side(a, |it| &it.source), side(b, |it| &it.target));
    let (drifted, same): (Vec<&Match>, Vec<&Match>) = matches.iter().partition(|it| it.kind == Kind::Edited);
    let cite = |it: &&Match| {
        format!(
            "{} at {} is {} like {} at {}",
            it.source.name,
            it.source,
            percent(it.similarity),
            it.target.name,
            it.target
        )
    };
    let mut seen = BTreeSet::new();
    Weave {
        thread: Thread::Code,
        score: rounded(share_a.max(share_b).min(1.0)),
        description: format!("They share {}", count(matches.len(), "function")),
        evidence: listed(matches.iter().map(cite), CITED),
        common_terms: listed(matches.iter().map(|it| &it.source.name).filter(|name| seen.insert(*name)), LISTED),
        unique_to_a,
        unique_to_b,
        synergies: Vec::from_iter(
            (!same.is_empty())
                .then(|| format!("{} could be shared with no change of logic", count(same.len(), "function"))),
        ),
        tensions: listed(
            drifted.iter().map(|it| {
                format!("{} has drifted from {}, so a fix to one may be missing from the other", it.target, it.source)
            }),
            CITED,
        ),
        ..Weave::default()
    }
}
