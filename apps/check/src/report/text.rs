//! A record as text, with places that a terminal or an editor can follow.

use toolyard_app::ui::{count, duration, number};
use toolyard_types::text::{head, tail};

use crate::record::{BlockResult, Fix, Issue, Record, Spent, Summary};

/// In a longer run, blocks that pass are only counted.
const MAX_PASSES_LISTED: usize = 20;
const QUOTED_LINES: usize = 5;
const OUTPUT_LINES: usize = 20;

fn under(mark: &str, text: &str) -> String {
    text.lines().map(|line| format!("    {mark}{line}\n")).collect()
}

fn of_issue(issue: &Issue, validator: &str) -> String {
    let (first, rest) = issue.message.split_once('\n').unwrap_or((&issue.message, ""));
    let place = Some(issue.place()).filter(|place| !place.is_empty()).map(|place| place + ": ").unwrap_or_default();
    let quote: Vec<String> =
        issue.quote.iter().flat_map(|quote| quote.lines()).take(QUOTED_LINES).map(|line| head(line, 200)).collect();
    format!("  {place}{}: {first} [{validator}{}]\n", issue.severity.as_str(), issue.name())
        + &under("", rest)
        + &under("| ", &quote.join("\n"))
        + &issue.suggestion.as_ref().map(|next| under("", &format!("hint: {next}"))).unwrap_or_default()
}

fn of_block(block: &BlockResult) -> String {
    let mark = if block.has_errors {
        "FAIL"
    } else if block.has_warnings {
        "warn"
    } else {
        "ok  "
    };
    let mut text = format!("{mark} {}\n", block.block_name);
    for result in &block.validators {
        let (issues, output) = (&result.verdict.issues, tail(&result.verdict.output, OUTPUT_LINES));
        text.extend(issues.iter().map(|issue| of_issue(issue, &format!("{}: ", result.label))));
        let is_shown =
            |line: &str| issues.iter().any(|issue| issue.message.contains(line) || line.ends_with(&issue.message));
        if (!issues.is_empty() || result.verdict.is_inconclusive) && !output.lines().all(is_shown) {
            text += &format!("  {} printed:\n{}", result.label, under("> ", &output));
        }
    }
    text
}

fn of_fix(Fix { block_name, passed, explanation, patch, issues }: &Fix) -> String {
    let outcome = if *passed { "passes the check" } else { "does not pass the check" };
    let remaining: String = issues.iter().map(|issue| of_issue(issue, "")).collect();
    format!("\nThe fix for {block_name} {outcome}. {explanation}\n{}{remaining}", patch.replace("\r\n", "\n"))
}

pub(crate) fn of_spending(Spent { model, usage }: &Spent) -> String {
    let cost = usage.cost.map_or("its price is not known".into(), |cost| format!("${cost:.4}"));
    format!("{model}: {} tokens in, {} out, {cost}", number(usage.input_tokens), number(usage.output_tokens))
}

pub(crate) fn of_summary(Summary { total_blocks, passed, failed, warnings, .. }: &Summary) -> String {
    let counts = [(failed, "failed"), (warnings, "with warnings"), (passed, "passed")];
    let counts =
        counts.iter().filter(|(amount, _)| **amount > 0).map(|(amount, what)| format!("{} {what}", number(amount)));
    format!("{}: {}", count(total_blocks, "block"), counts.collect::<Vec<_>>().join(", "))
}

pub(crate) fn of(Record { blocks, fixes, summary, duration: took, .. }: &Record) -> String {
    let is_listed = |block: &&BlockResult| blocks.len() <= MAX_PASSES_LISTED || block.issues().next().is_some();
    let mut text: String = blocks.iter().filter(is_listed).map(of_block).chain(fixes.iter().map(of_fix)).collect();
    text += &format!("\n{}, in {}", of_summary(summary), duration((*took).max(1) as f64).replace(".0 ms", " ms"));
    let cached = summary.cached.filter(|cached| cached.validators_skipped > 0);
    text.extend(cached.map(|cached| format!(", with {} from the cache", count(cached.validators_skipped, "verdict"))));
    text.extend(summary.ai.iter().map(|spent| format!("\n{}", of_spending(spent))));
    text.trim_start().into()
}
