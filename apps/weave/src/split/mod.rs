//! Splits a file into units: functions where there is a grammar, and otherwise blocks of lines.

mod lines;
mod syntax;
mod token;

use std::ops::Range;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
pub(crate) use token::Token;

/// A longer unit is cut into parts, since comparing two takes the square of their length.
const MAX_TOKENS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Grammar {
    Rust,
    TypeScript,
    Tsx,
    JavaScript,
    Python,
    Go,
    /// By lines, with comments after `//`.
    Slashes,
    /// By lines, with comments after `#`.
    Hashes,
    /// By lines, with comments after `--`.
    Dashes,
}

impl Grammar {
    pub fn of(path: &str) -> Option<Self> {
        Some(match &*path.rsplit_once('.')?.1.to_ascii_lowercase() {
            "rs" => Self::Rust,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" => Self::Tsx,
            "js" | "mjs" | "cjs" | "jsx" => Self::JavaScript,
            "py" | "pyi" => Self::Python,
            "go" => Self::Go,
            "c" | "h" | "cc" | "cpp" | "cxx" | "hpp" | "hh" | "m" | "mm" | "cs" | "java" | "kt" | "kts" | "scala"
            | "groovy" | "swift" | "dart" | "php" | "zig" | "sol" | "v" | "d" | "fs" | "ml" | "vue" | "svelte"
            | "astro" | "css" | "scss" | "less" | "glsl" | "wgsl" | "cu" | "proto" | "gleam" => Self::Slashes,
            "rb" | "sh" | "bash" | "zsh" | "fish" | "ps1" | "pl" | "pm" | "r" | "jl" | "ex" | "exs" | "nim" | "cr"
            | "tf" | "nix" | "gd" | "clj" | "erl" => Self::Hashes,
            "sql" | "lua" | "hs" | "elm" => Self::Dashes,
            _ => return None,
        })
    }
}

#[derive(Debug)]
pub(crate) struct Unit {
    pub name: String,
    /// From 1, and inclusive.
    pub lines: (u32, u32),
    pub tokens: Range<usize>,
}

#[derive(Default)]
pub(crate) struct Split<'a> {
    pub units: Vec<Unit>,
    pub tokens: Vec<Token>,
    /// Where each token starts in the text.
    pub starts: Vec<u32>,
    /// How often each name stands in the file.
    pub names: HashMap<&'a str, u32>,
}

impl<'a> Split<'a> {
    fn push(&mut self, token: Token, spelling: &'a str, start: usize) {
        if token.is_name() {
            *self.names.entry(spelling).or_default() += 1;
        }
        self.tokens.push(token);
        self.starts.push(start as u32);
    }
}

/// Gives the line, from 1, of a place in a text.
pub(crate) fn line_finder(text: &str) -> impl Fn(u32) -> u32 {
    let ends: Vec<u32> = text.match_indices('\n').map(|(at, _)| at as u32).collect();
    move |place| ends.partition_point(|end| *end < place) as u32 + 1
}

pub(crate) fn split(text: &str, grammar: Grammar) -> Split<'_> {
    let mut split = syntax::split(text, grammar).unwrap_or_else(|| lines::split(text, grammar));
    if split.units.iter().any(|unit| unit.tokens.len() > MAX_TOKENS) {
        let line_of = line_finder(text);
        for Unit { name, tokens, lines } in std::mem::take(&mut split.units) {
            let parts = tokens.len().div_ceil(MAX_TOKENS).max(1);
            let size = tokens.len().div_ceil(parts).max(1);
            for start in tokens.clone().step_by(size) {
                let end = tokens.end.min(start + size);
                let last = if end == tokens.end { lines.1 } else { line_of(split.starts[end - 1]) };
                let lines = (line_of(split.starts[start]), last);
                split.units.push(Unit { name: name.clone(), lines, tokens: start..end });
            }
        }
    }
    split
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(path: &str, text: &str) -> String {
        let units = split(text, Grammar::of(path).unwrap()).units;
        units.iter().map(|it| format!("{} {}-{}", it.name, it.lines.0, it.lines.1)).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn each_language_is_split_at_its_outermost_named_functions() {
        for (path, text, units) in [
            ("a.rs", "impl A {\n fn a() {\n fn inner() {}\n }\n}\nfn b() { || 1; }", "a 2-4, b 6-6"),
            (
                "a.ts",
                "class A { m(): void {} }\nconst f = (a: number) =>\n a;\nfunction* g() {}",
                "m 1-1, f 2-3, g 4-4",
            ),
            ("a.tsx", "export function View() {\n return <p>Hi</p>\n}", "View 1-3"),
            (
                "a.js",
                "(function () {\n function a() {}\n exports.b = function () {}\n})();\nit('c', () => {\n})",
                "a 2-2, exports.b 3-3, (anonymous) 5-6",
            ),
            ("a.py", "class A:\n  @cached\n  def m(self):\n    return 1\n\nasync def f(): pass\n", "m 3-4, f 6-6"),
            ("a.go", "package a\nfunc (s *S) M() {\n}\nfunc F() {}\n", "M 2-3, F 4-4"),
            (
                "a.java",
                "class A {\n    int a() {\n        go();\n\n        go();\n    }\n\n    int b() {\n    }\n}",
                "a 2-6, b 8-9",
            ),
        ] {
            assert_eq!(outline(path, text), units, "{path}");
        }
    }

    #[test]
    fn format_and_comments_make_no_difference_to_tokens() {
        let tokens = |text| split(text, Grammar::JavaScript).tokens;
        assert_eq!(
            tokens("function a(b){return [b,'c']}"),
            tokens("function a(b) {\r\n // Why\n return [\n b,\n \"c\",\n ];\n}")
        );
    }
}
