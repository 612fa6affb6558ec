//! A run: every pair of a group's repositories, from what the last sync kept.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use schemars::JsonSchema;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};
use serde::Deserialize;
use toolyard_app::Platform;
use toolyard_app::off_the_runtime;
use toolyard_store::Packed;
use toolyard_store::apps::put_all;
use toolyard_types::{ContentHash, Context, Result};

use crate::clones::{self, Function, modules};
use crate::facts::{Facts, unpack_tokens};
use crate::group::Group;
use crate::report::{Gain, Kept, Match, Module, Narrative, Place, Report, Sized, Weave, rounded};
use crate::split::Token;
use crate::tables::repository::Model as Member;
use crate::tables::{file, run};
use crate::weaves::{self, Body, Profile, history};

const MAX_MATCHES: usize = 50_000;
const MAX_MODULES: usize = 1000;
const NARRATED_PAIRS: usize = 10;

/// How much of each file is read.
#[derive(PartialEq)]
pub(crate) enum Need {
    Facts,
    Tokens,
}

/// A group's files, by repository and then by path.
pub(crate) struct Corpus {
    pub members: Vec<Member>,
    pub files: Vec<Indexed>,
}

pub(crate) struct Indexed {
    pub repository: usize,
    pub path: String,
    pub facts: Facts,
    tokens: Vec<Token>,
}

impl Corpus {
    pub fn functions(&self) -> Vec<Function<'_>> {
        let mut all = Vec::new();
        for (file, Indexed { repository, facts, tokens, .. }) in self.files.iter().enumerate() {
            let mut rest = &tokens[..];
            for (name, first, last, length) in &facts.units {
                let tokens = rest.split_off(..*length).unwrap_or_default();
                all.push(Function { repository: *repository, file, name, lines: (*first, *last), tokens });
            }
        }
        all
    }

    pub fn place(&self, function: &Function<'_>) -> Place {
        Place {
            repository: self.members[function.repository].name.clone(),
            file: self.files[function.file].path.clone(),
            name: function.name.into(),
            start_line: function.lines.0,
            end_line: function.lines.1,
        }
    }

    fn files_of(&self, repository: usize) -> &[Indexed] {
        let [start, end] =
            [repository, repository + 1].map(|it| self.files.partition_point(|file| file.repository < it));
        &self.files[start..end]
    }
}

pub(crate) async fn last(platform: &Platform, user: &str, group: &str) -> Result<Option<Kept>> {
    let row = run::Entity::find_by_id((user.to_owned(), group.to_owned())).one(platform.store().database()).await;
    Ok(row.cannot("read the last run")?.map(|row| row.kept.0))
}

impl Group<'_> {
    pub async fn corpus(&self, need: Need) -> Result<Corpus> {
        use file::Column::{Digest, Facts as FactsText, Path, RepositoryId, Tokens};
        let members = self.members().await?;
        let rows =
            file::Entity::find().filter(RepositoryId.is_in(members.iter().map(|it| &it.id))).filter(Digest.ne(""));
        let tokens = if need == Need::Tokens { Expr::col(Tokens) } else { Expr::val(Vec::<u8>::new()) };
        let rows = rows.select_only().columns([RepositoryId, Path, FactsText]).expr(tokens);
        let rows: Vec<(String, String, String, Vec<u8>)> =
            rows.into_tuple().all(self.database()).await.cannot("read the files")?;
        off_the_runtime(move || {
            let read = |(id, path, facts, tokens): (String, String, String, Vec<u8>)| {
                let repository = members.iter().position(|member| member.id == id).unwrap_or(0);
                let facts = serde_json::from_str(&facts).cannot("read the files")?;
                Ok(Indexed { repository, path, facts, tokens: unpack_tokens(&tokens) })
            };
            let mut files: Vec<Indexed> = rows.into_par_iter().map(read).collect::<Result<_>>()?;
            files.sort_unstable_by(|left, right| (left.repository, &left.path).cmp(&(right.repository, &right.path)));
            Ok(Corpus { members, files })
        })
        .await
    }

    pub async fn run(&self, has_prose: bool) -> Result<Report> {
        let (platform, user, name) = (self.opener.platform, self.opener.user, self.name.clone());
        let (corpus, earlier) =
            (self.corpus(Need::Tokens).await?, last(platform, user, &name).await?.unwrap_or_default());
        let mut kept = off_the_runtime(move || Ok(weave(name, &corpus, earlier))).await?;
        if has_prose {
            kept.report.narratives = self.narrate(&kept.report).await?;
        }
        let report = kept.report.clone();
        let row = run::Model { owner_id: user.into(), group_name: self.name.clone(), kept: Packed(kept) };
        put_all(self.database(), vec![row]).await.cannot("keep the run").map(|()| report)
    }

    async fn narrate(&self, report: &Report) -> Result<Vec<Narrative>> {
        #[derive(Deserialize, JsonSchema)]
        struct Written {
            #[schemars(length(min = 20, max = 1500))]
            narrative: String,
        }
        let mut all = Vec::new();
        for bond in report.bonds().iter().take(NARRATED_PAIRS) {
            let (data, instructions) = (serde_json::json!(bond.weaves), include_str!("narrative.md"));
            let Written { narrative } =
                self.opener.platform.ask_model(self.opener.user, None, instructions, &data, |_| Ok(())).await?;
            all.push(Narrative { source: bond.source.into(), target: bond.target.into(), narrative });
        }
        Ok(all)
    }
}

fn id_of(parts: [&str; 3]) -> String {
    ContentHash::of_parts(parts).as_str()[..16].into()
}

fn weave(group: String, corpus: &Corpus, earlier: Kept) -> Kept {
    let functions = corpus.functions();
    let profile = |place: usize| {
        let files = corpus.files_of(place).iter().map(|file| (&*file.path, &file.facts));
        Profile::of(&corpus.members[place].name, files.collect())
    };
    let (pairs, profiles): (_, Vec<_>) =
        rayon::join(|| clones::find(&functions), || (0..corpus.members.len()).into_par_iter().map(profile).collect());
    let describe = |pair: &clones::Pair| {
        let [source, target] = [pair.left, pair.right].map(|place| corpus.place(&functions[place]));
        let id = id_of([&source.to_string(), &target.to_string(), &source.name]);
        Match { id, kind: pair.kind, similarity: rounded(pair.score), source, target }
    };
    let mut matches: Vec<Match> = pairs.par_iter().map(describe).collect();
    matches
        .sort_by_key(|it| -(f64::from(it.source.end_line - it.source.start_line + 1) * it.similarity * 1000.0) as i64);
    let mut between = BTreeMap::<(&str, &str), Vec<&Match>>::new();
    matches.iter().for_each(|it| between.entry((&it.source.repository, &it.target.repository)).or_default().push(it));

    let (mut repositories, mut bodies) = (Vec::new(), Vec::new());
    for (place, member) in corpus.members.iter().enumerate() {
        let (files, own) = (corpus.files_of(place), functions.iter().filter(|it| it.repository == place));
        let (name, origin, lines) =
            (member.name.clone(), member.origin.clone(), files.iter().map(|it| u64::from(it.facts.lines)).sum());
        repositories.push(Sized { name, origin, files: files.len(), lines, functions: own.clone().count() });
        let mut own: Vec<_> = own.filter(|function| !function.tokens.is_empty()).collect();
        own.sort_by_key(|function| std::cmp::Reverse(function.length()));
        let mut seen = BTreeSet::new();
        let longest = own.iter().map(|it| it.name).filter(|name| seen.insert(*name)).take(200).collect();
        bodies.push(Body { lines: own.iter().map(|function| function.length()).sum(), longest });
    }
    let between_two = |(one, other): (usize, usize)| {
        let (a, b) = (&profiles[one], &profiles[other]);
        let code =
            weaves::code(&bodies[one], &bodies[other], between.get(&(a.name, b.name)).map_or(&[], Vec::as_slice));
        [code, weaves::dependencies(a, b), weaves::glossary(a, b), weaves::philosophy(a, b)].map(|weave| Weave {
            id: id_of([a.name, b.name, weave.thread.title()]),
            source: a.name.into(),
            target: b.name.into(),
            ..weave
        })
    };
    let twos: Vec<_> =
        (0..profiles.len()).flat_map(|one| (one + 1..profiles.len()).map(move |other| (one, other))).collect();
    let weaves = twos.into_par_iter().flat_map_iter(between_two).collect();

    let mut modules: Vec<Module> =
        modules::suggest(&functions, &pairs).iter().map(|it| module(corpus, &functions, it)).collect();
    let (gains, match_count, completed_at) = (gains(&modules), matches.len(), chrono::Utc::now());
    modules.truncate(MAX_MODULES);
    matches.truncate(MAX_MATCHES);
    let narratives = earlier.report.narratives.clone();
    let mut kept = Kept {
        report: Report { group, completed_at, repositories, weaves, gains, modules, match_count, matches, narratives },
        terms: profiles.iter().map(|profile| (profile.name.into(), profile.terms())).collect(),
        lapsed: BTreeMap::new(),
    };
    history::carry_on(earlier, &mut kept);
    // What a model wrote stands until a score that it wrote about moves.
    let Report { narratives, weaves, .. } = &mut kept.report;
    narratives.retain(|told| {
        let mut own = weaves.iter().filter(|it| it.source == told.source && it.target == told.target).peekable();
        own.peek().is_some() && own.all(|weave| weave.history.first().is_none_or(|last| last.at != completed_at))
    });
    kept
}

fn module(corpus: &Corpus, functions: &[Function<'_>], found: &modules::Module) -> Module {
    let copies = |family: &Vec<usize>| family.iter().map(|place| corpus.place(&functions[*place])).collect::<Vec<_>>();
    let all: Vec<Vec<Place>> = found.families.iter().map(copies).collect();
    let repositories = BTreeSet::from_iter(all.iter().flatten().map(|place| place.repository.clone()));
    let stems = all[0][0].file.rsplit('/').map(|part| part.split('.').next().unwrap_or(part));
    let mut stems = stems.filter(|stem| !["", "index", "mod", "lib", "main", "src", "__init__"].contains(stem));
    let copies = all.iter().map(Vec::len).sum::<usize>();
    Module {
        name: stems.next().filter(|_| all.len() > 1).unwrap_or(&all[0][0].name).into(),
        lines_saved: found.lines_saved,
        effort: ["trivial", "small", "medium", "large"][[2, 8, 30].partition_point(|most| *most < copies)].into(),
        repositories: repositories.into_iter().collect(),
        functions: all,
    }
}

fn gains(modules: &[Module]) -> Vec<Gain> {
    let (mut pairs, all) = (BTreeMap::<_, (u32, usize)>::new(), modules.iter().map(|it| it.lines_saved).sum::<u32>());
    for Module { repositories, lines_saved, .. } in modules {
        for (place, source) in repositories.iter().enumerate() {
            for target in &repositories[place + 1..] {
                let (lines, count) = pairs.entry((source, target)).or_default();
                (*lines, *count) = (*lines + lines_saved / (repositories.len() as u32 - 1), *count + 1);
            }
        }
    }
    let gain = |((source, target), (lines_saved, modules)): ((&String, &String), (u32, usize))| {
        let score = rounded(f64::from(lines_saved) / f64::from(all.max(1)));
        Gain { source: source.clone(), target: target.clone(), score, lines_saved, modules }
    };
    let mut gains: Vec<Gain> = pairs.into_iter().map(gain).collect();
    gains.sort_by_key(|gain| std::cmp::Reverse(gain.lines_saved));
    gains
}
