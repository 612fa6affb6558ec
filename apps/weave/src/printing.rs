//! Results, for a person at a terminal.

use toolyard_app::ui::{count, number};

use crate::report::{Report, Thread, percent};
use crate::search::Hit;
use crate::sync::Synced;

const SHOWN: usize = 10;

pub(crate) fn table(rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<String>> = rows.collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(200);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells: String = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        cells.trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub(crate) fn synced(all: &[Synced]) -> String {
    let row = |it: &Synced| {
        let changes = format!("{} parsed, {} removed", number(it.parsed), number(it.removed));
        vec![it.repository.clone(), count(it.files, "file"), changes]
    };
    table(all.iter().map(row))
}

pub(crate) fn hits(hits: &[Hit]) -> String {
    let like = |hit: &Hit| Some(format!("{} like {}", percent(hit.similarity?), hit.like.as_ref()?));
    table(hits.iter().map(|hit| vec![hit.place.name.clone(), hit.place.to_string(), like(hit).unwrap_or_default()]))
}

fn section<T>(heads: &str, all: &[T], total: usize, row: impl Fn(&T) -> Vec<String>) -> Option<String> {
    let rows = [heads.split('|').map(String::from).collect()].into_iter().chain(all.iter().take(SHOWN).map(row));
    let more = (total > SHOWN).then(|| format!("\n… and {} more, which --json lists", number(total - SHOWN)));
    (!all.is_empty()).then(|| table(rows) + &more.unwrap_or_default())
}

pub(crate) fn report(report: &Report) -> String {
    let Report { repositories, gains, modules, matches, narratives, .. } = report;
    let (bonds, both) = (report.bonds(), |source: &str, target: &str| format!("{source} and {target}"));
    let moves = report.weaves.iter().filter_map(|weave| match &weave.history[..] {
        [now, rest @ ..] if now.at == report.completed_at && !rest.is_empty() => Some((weave, now, rest[0].score)),
        _ => None,
    });
    let moves: Vec<_> = moves.collect();
    let parts = [
        section("Repository|Files|Lines|Functions", repositories, repositories.len(), |it| {
            vec![it.name.clone(), number(it.files), number(it.lines), number(it.functions)]
        }),
        section("Pair|Code|Dependencies|Glossary|Philosophy", &bonds, bonds.len(), |bond| {
            [both(bond.source, bond.target)]
                .into_iter()
                .chain(Thread::ALL.map(|it| percent(bond.score_of(it))))
                .collect()
        }),
        section("Moved|Weave|Score|Why", &moves, moves.len(), |(weave, now, before)| {
            let scores = format!("{} to {}", percent(before), percent(now.score));
            vec![both(&weave.source, &weave.target), weave.thread.title().into(), scores, now.reason.clone()]
        }),
        section("Would gain most|Lines saved|Share", gains, gains.len(), |gain| {
            vec![both(&gain.source, &gain.target), number(gain.lines_saved), percent(gain.score)]
        }),
        section("Module to share|Lines saved|Functions|In", modules, modules.len(), |it| {
            vec![it.name.clone(), number(it.lines_saved), number(it.functions.len()), it.repositories.join(", ")]
        }),
        section("Function|Alike|At|And", matches, report.match_count, |it| {
            vec![it.source.name.clone(), percent(it.similarity), it.source.to_string(), it.target.to_string()]
        }),
    ];
    let told = narratives.iter().map(|it| format!("{}: {}", both(&it.source, &it.target), it.narrative));
    parts.into_iter().flatten().chain(told).collect::<Vec<_>>().join("\n\n")
}
