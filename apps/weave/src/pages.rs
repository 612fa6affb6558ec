//! The groups, a group's graph, a pair's weaves, and two functions side by side.

use std::collections::BTreeSet;

use askama::Template;
use toolyard_app::{Html, Page, Platform, Visit, assets, ui};
use toolyard_store::Window;
use toolyard_types::{Error, ErrorKind, Result, Scope};

use crate::clones::agreeing;
use crate::graph::{self, Graph};
use crate::report::{Bond, Match, Module, Place, Report, Thread, percent};
use crate::split::{Grammar, Split, line_finder, split};
use crate::tables::repository::Model as Member;
use crate::{group, run};

const SHOWN: usize = 20;

fn missing(what: &str) -> Error {
    ErrorKind::NotFound.error(format!("the last run has no such {what}")).hint("toolyard weave run")
}

fn path_of(report: &Report, bond: &Bond<'_>) -> String {
    format!(
        "/apps/weave/{}/pair/{}",
        ui::segment(&report.group),
        bond.weaves.iter().map(|it| &*it.id).min().unwrap_or_default()
    )
}

fn style() -> String {
    format!("{}/weave.css", assets::folder_of(&crate::Weave))
}

pub(crate) async fn show(platform: &Platform, Visit { caller, path, window, .. }: Visit<'_>) -> Result<Page> {
    if caller.user.is_empty() {
        return Err(ErrorKind::Unauthenticated.error("sign in first"));
    }
    caller.need(Scope::Usage)?;
    let (mut members, parts) =
        (group::all_members(platform, &caller.user).await?, Vec::from_iter(path.split_terminator('/')));
    let Some((name, rest)) = parts.split_first() else {
        #[derive(Template)]
        #[template(path = "groups.html")]
        struct Groups<'a> {
            groups: Vec<&'a [Member]>,
        }
        let groups = members.chunk_by(|left, right| left.group_name == right.group_name).collect();
        return Ok(Page::Shown { title: "Weaves".into(), body: Html::of(&Groups { groups }), has_more: false });
    };
    members.retain(|member| member.group_name == *name);
    if members.is_empty() {
        return Err(ErrorKind::NotFound.error("you have no such group").hint("toolyard weave list"));
    }
    let Some(report) = run::last(platform, &caller.user, name).await?.map(|kept| kept.report) else {
        let body = ui::empty("Not compared yet", &format!("Run toolyard weave run --group {name}"), "");
        return Ok(Page::Shown { title: (*name).into(), body, has_more: false });
    };
    match rest {
        [] => Ok(overview(&report, window)),
        ["pair", id] => pair(&report, id, window),
        ["match", id] => side_by_side(platform, &report, &members, id).await,
        _ => Err(missing("page")),
    }
}

fn overview(report: &Report, window: Window) -> Page {
    #[derive(Template)]
    #[template(path = "group.html")]
    struct Overview<'a> {
        report: &'a Report,
        graph: Graph<'a>,
        bonds: &'a [Bond<'a>],
        modules: &'a [Module],
        matches: Vec<&'a Match>,
    }
    let (bonds, (matches, has_more)) = (report.bonds(), window.over(&report.matches));
    let (graph, modules) = (graph::lay_out(report, &bonds), &report.modules[..report.modules.len().min(SHOWN)]);
    let body = Html::of(&Overview { report, graph, bonds: &bonds[..bonds.len().min(10 * SHOWN)], modules, matches });
    Page::Shown { title: report.group.clone(), body, has_more }
}

/// `id` is that of any of its weaves.
fn pair(report: &Report, id: &str, window: Window) -> Result<Page> {
    #[derive(Template)]
    #[template(path = "pair.html")]
    struct Pair<'a> {
        report: &'a Report,
        bond: &'a Bond<'a>,
        narrative: Option<&'a str>,
        matches: Vec<&'a Match>,
    }
    let bond = report.bonds().into_iter().find(|bond| bond.weaves.iter().any(|weave| weave.id == id));
    let bond = bond.ok_or_else(|| missing("pair"))?;
    let is_it = |source: &str, target: &str| (source, target) == (bond.source, bond.target);
    let narrative = report.narratives.iter().find(|it| is_it(&it.source, &it.target)).map(|it| &*it.narrative);
    let (matches, has_more) =
        window.over(report.matches.iter().filter(|it| is_it(&it.source.repository, &it.target.repository)));
    let body = Html::of(&Pair { report, bond: &bond, narrative, matches });
    Ok(Page::Shown { title: format!("{} and {}", bond.source, bond.target), body, has_more })
}

struct Side<'a> {
    place: &'a Place,
    /// Each with its number, and whether it has a token that the other side lacks.
    lines: Vec<(u32, &'a str, bool)>,
}

async fn side_by_side(platform: &Platform, report: &Report, members: &[Member], id: &str) -> Result<Page> {
    #[derive(Template)]
    #[template(path = "match.html")]
    struct Both<'a> {
        report: &'a Report,
        found: &'a Match,
        sides: [Side<'a>; 2],
    }
    let found = report.matches.iter().find(|it| it.id == id).ok_or_else(|| missing("match"))?;
    let (places, mut texts) = ([&found.source, &found.target], Vec::new());
    let stale = || ErrorKind::NotFound.error("that code has changed since the last run").hint("toolyard weave run");
    for place in places {
        let member = members.iter().find(|member| member.name == place.repository).ok_or_else(stale)?;
        texts.push(group::text_of(platform, &member.id, &place.file).await?.ok_or_else(stale)?);
    }
    let splits =
        [0, 1].map(|side| Grammar::of(&places[side].file).map_or_else(Split::default, |it| split(&texts[side], it)));
    let range = |side: usize| {
        let place = places[side];
        let unit = splits[side]
            .units
            .iter()
            .find(|it| it.name == place.name && it.lines == (place.start_line, place.end_line));
        unit.map(|unit| unit.tokens.clone()).ok_or_else(stale)
    };
    let ranges = [range(0)?, range(1)?];
    let pairs =
        agreeing(&splits[0].tokens[ranges[0].clone()], &splits[1].tokens[ranges[1].clone()], 0).unwrap_or_default();
    let sides = [0, 1].map(|side| {
        let (place, line_of) = (places[side], line_finder(&texts[side]));
        let agreed: BTreeSet<usize> = pairs.iter().map(|pair| ranges[side].start + [pair.0, pair.1][side]).collect();
        // A closing bracket may be aligned with that of a line that was put in after it.
        let is_closer = |token: &usize| b")]}".contains(&splits[side].tokens[*token].shape());
        let apart = ranges[side].clone().filter(|token| !agreed.contains(token) && !is_closer(token));
        let apart: BTreeSet<u32> = apart.map(|token| line_of(splits[side].starts[token])).collect();
        let lines = (1..=place.end_line).zip(texts[side].lines()).skip(place.start_line as usize - 1);
        Side { place, lines: lines.map(|(number, line)| (number, line, apart.contains(&number))).collect() }
    });
    Ok(Page::Shown {
        title: found.source.name.clone(),
        body: Html::of(&Both { report, found, sides }),
        has_more: false,
    })
}
