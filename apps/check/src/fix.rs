//! Has a model propose a patch for a block's issues, and checks the block again with it. No file of the project changes.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolyard_types::{ErrorKind, Result, text};

use crate::checker::Checker;
use crate::files::{self, File, Patched};
use crate::plan::Kind;
use crate::project::Project;
use crate::record::{BlockResult, Fix, Issue, Severity};
use crate::validators::domain::briefing;
use crate::validators::parts::{self, Piece};

const ROUNDS: usize = 3;
const MAX_ISSUES_SENT: usize = 20;

#[derive(Deserialize, JsonSchema)]
struct Proposal {
    /// One sentence.
    explanation: String,
    #[schemars(length(min = 1))]
    edits: Vec<Edit>,
}

#[derive(Deserialize, JsonSchema)]
struct Edit {
    file: String,
    find: String,
    replace: String,
}

/// The issues that a change of the block's code could resolve.
fn fixable(project: &Project, block: &BlockResult) -> Vec<Issue> {
    let conclusive = block.validators.iter().filter(|result| !result.verdict.is_inconclusive && result.id != "config");
    let is_in_code =
        |issue: &&Issue| issue.severity != Severity::Info && issue.file.as_ref() != Some(&project.document.name);
    conclusive.flat_map(|result| &result.verdict.issues).filter(is_in_code).cloned().collect()
}

pub(crate) async fn propose(checker: &Checker<'_>, blocks: &[BlockResult]) -> Vec<Fix> {
    let mut attempts = Vec::new();
    for block in blocks.iter().filter(|block| block.has_errors || !fixable(&checker.basis.project, block).is_empty()) {
        attempts.push(Box::pin(async move {
            let (mut fix, mut patched) =
                (Fix { block_name: block.block_name.clone(), ..Fix::default() }, Patched::new());
            if let Err(error) = mend(checker, block, &mut fix, &mut patched).await {
                fix.issues.push(Issue::of_failure(Severity::Error, "FIX_FAILED", error));
            }
            (fix, patched)
        }));
    }
    let (mut fixes, mut touched) = (Vec::new(), HashSet::new());
    // Each may hold a copy of the project.
    for (mut fix, patched) in futures_util::StreamExt::collect::<Vec<_>>(futures_util::StreamExt::buffered(
        futures_util::stream::iter(attempts),
        4,
    ))
    .await
    {
        if let Some(path) = patched.keys().find(|path| fix.passed && touched.contains(*path)) {
            fix.issues.push(
                Issue::error("FIX_FAILED", format!("Another block's fix changes {path} too"))
                    .suggest("Apply that, and run again"),
            );
            fix.passed = false;
        }
        touched.extend(patched.into_keys().filter(|_| fix.passed));
        fixes.push(fix);
    }
    fixes
}

async fn mend(checker: &Checker<'_>, before: &BlockResult, fix: &mut Fix, patched: &mut Patched) -> Result<()> {
    let (project, name) = (&*checker.basis.project, &*before.block_name);
    let mut issues = fixable(project, before);
    let count = issues.len();
    if issues.is_empty() {
        return Err(ErrorKind::Tool.error("None of its issues is in its own code"));
    }
    for _ in 0..ROUNDS {
        checker.setting.progress.step(&format!("Fixing {name}"));
        let explanation = edit(checker, name, &issues, patched).await?;
        fix.explanation = format!("{} {explanation}", fix.explanation).trim().into();
        fix.patch = patched.iter().map(|(path, text)| diff(project, path, text)).collect::<Result<_>>()?;
        let after = checker.check(vec![name.into()], Arc::new(patched.clone())).await?.remove(0);
        (issues, fix.issues) = (fixable(project, &after), after.issues().cloned().collect());
        let is_conclusive = after.validators.iter().all(|result| !result.verdict.is_inconclusive);
        fix.passed = is_conclusive && !after.has_errors && (before.has_errors || issues.len() < count);
        if fix.passed || issues.is_empty() {
            break;
        }
    }
    Ok(())
}

/// Adds one round of edits to `patched`, and returns what the model says of them.
async fn edit(checker: &Checker<'_>, name: &str, issues: &[Issue], patched: &mut Patched) -> Result<String> {
    let (basis, reviewer) = (&checker.basis, &checker.reviewer);
    let (project, block) = (&*basis.project, &basis.project.config.blocks[name]);
    let mut files = files::read(project, (name, block), patched, &basis.matchers)
        .map_err(|issue| ErrorKind::Tool.error(issue.message))?
        .all;
    // A model must not get a block to pass by changing the rules.
    files.retain(|file| {
        !project.files.iter().any(|rules| rules.canonicalize().is_ok_and(|rules| project.shown(&rules) == file.path))
    });
    // Nor by changing a validator, or its settings.
    let is_of_a_validator = |path: &str| {
        let name = path.rsplit('/').next().unwrap_or(path);
        let is_run = |step: &crate::plan::Step| match &step.kind {
            Kind::Script(module) => module.as_os_str() == path,
            Kind::Command { line, .. } => line.contains(name),
            _ => false,
        };
        name.starts_with('.') || name.contains("config.") || name == "package.json" || basis.steps.iter().any(is_run)
    };
    files.retain(|file| {
        !is_of_a_validator(&file.path) || issues.iter().any(|issue| issue.file.as_ref() == Some(&file.path))
    });
    let rules = basis.steps.iter().filter_map(|step| {
        if let Kind::Domain(shared) = &step.kind { Some(block.rules(&step.label, shared)) } else { None }
    });
    let mut input = briefing(project, (name, block), &rules.flatten().collect::<Vec<_>>());
    input["issues"] = json!(issues[..issues.len().min(MAX_ISSUES_SENT)]);
    let parts = parts::split(&files, reviewer.room_beside(&input)?);
    let has_issue = |piece: &Piece<'_>| {
        let lines = piece.file.position(piece.start).0..=piece.file.position(piece.start + piece.text.len()).0;
        issues.iter().any(|issue| {
            issue.file.as_ref() == Some(&piece.file.path) && issue.line.is_none_or(|line| lines.contains(&line))
        })
    };
    let part = parts.iter().find(|part| part.iter().any(has_issue)).or(parts.first());
    let part = part.ok_or_else(|| ErrorKind::NotFound.error("the block has no code to change"))?;
    input["files"] = json!(part);
    let check = |proposal: &Proposal| applied(&proposal.edits, part).map(drop);
    let proposal: Proposal = reviewer.exchange().ask(include_str!("prompts/fix.md"), || input, check).await?;
    patched.extend(applied(&proposal.edits, part).map_err(|fault| ErrorKind::Tool.error(fault))?);
    Ok(proposal.explanation)
}

fn applied(edits: &[Edit], part: &[Piece<'_>]) -> Result<Patched, String> {
    let mut located: Vec<(&File, Range<usize>, &str)> = Vec::new();
    for Edit { file, find, replace } in edits {
        let pieces = parts::named(part, file).into_iter();
        let mut places =
            pieces.flat_map(|piece| parts::occurrences(piece.text, find).into_iter().map(move |at| (piece, at)));
        let (Some((piece, at)), None) = (places.next(), places.next()) else {
            return Err(format!(
                "{} must occur exactly once in {}",
                json!(text::head(find, 200)),
                text::head(file, 200)
            ));
        };
        // What was found has no space around it, so the replacement loses as much.
        let (lead, trail) = (&find[..find.len() - find.trim_start().len()], &find[find.trim_end().len()..]);
        let replace = replace.strip_prefix(lead).unwrap_or(replace);
        located.push((
            piece.file,
            piece.start + at.start..piece.start + at.end,
            replace.strip_suffix(trail).unwrap_or(replace),
        ));
    }
    located.sort_by_key(|(file, at, _)| (&file.path, std::cmp::Reverse(at.start)));
    if located.array_windows().any(|[later, earlier]| later.0.path == earlier.0.path && earlier.1.end > later.1.start) {
        return Err("two edits overlap".into());
    }
    let mut patched = Patched::new();
    for (file, at, replace) in located {
        let ending = if file.text.contains("\r\n") { "\r\n" } else { "\n" };
        let text = patched.entry(file.path.clone()).or_insert_with(|| file.text.clone());
        text.replace_range(at, &replace.replace("\r\n", "\n").replace('\n', ending));
    }
    Ok(patched)
}

/// For `git apply`, against the bytes on disk.
fn diff(project: &Project, path: &str, text: &str) -> Result<String> {
    let file = project.root.join(path);
    let old = std::fs::read_to_string(&file)
        .ok()
        .filter(|_| !path.starts_with('/') && !path.contains(char::is_control) && !file.is_symlink());
    let old = old.ok_or_else(|| {
        ErrorKind::Usage.error(format!("only a UTF-8 file in the project can be patched, and {path} is not one"))
    })?;
    // Only a tab shows where a name with a space ends.
    let end = if path.contains(' ') { "\t" } else { "" };
    let new = if old.starts_with('\u{feff}') { format!("\u{feff}{text}") } else { text.into() };
    Ok(similar::TextDiff::from_lines(&old, &new)
        .unified_diff()
        .header(&format!("a/{path}{end}"), &format!("b/{path}{end}"))
        .to_string())
}
