//! The validator `shape`: a block's TypeScript and JavaScript must parse, and export something.

use oxc_allocator::Allocator;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{GetSpan, SourceType};
use toolyard_app::ui::count;

use super::Context;
use crate::files::{File, Files};
use crate::record::{Issue, Severity, Verdict};

/// The parser recurses, at worst once for each byte, and to overflow its stack would end the process.
const STACK_PER_BYTE: usize = if cfg!(debug_assertions) { 8192 } else { 1024 };
pub(crate) const USUAL_STACK: usize = 64 * 1024 * STACK_PER_BYTE;
const MAX_PARSED_BYTES: usize = 2 << 20;
const MAX_ERRORS_A_FILE: usize = 10;
const COMMON_JS_EXPORTS: [&str; 5] =
    ["module.exports", "exports.", "exports[", "Object.defineProperty(exports", "Object.assign(exports"];

fn source_type(path: &str) -> Option<SourceType> {
    SourceType::from_path(path).ok().filter(|kind| !kind.is_typescript_definition())
}

pub(crate) fn is_source(path: &str) -> bool {
    source_type(path).is_some()
}

pub(crate) fn check(files: &Files) -> Verdict {
    let sources: Vec<_> = files.all.iter().filter_map(|file| Some((file, source_type(&file.path)?))).collect();
    let in_block = |issue| Issue { file: Some(files.path.clone()), ..issue };
    if sources.is_empty() && files.is_folder {
        return Verdict::of([in_block(Issue::error("NO_TS_FILES", "The block has no TypeScript or JavaScript"))]);
    }
    let (mut exports, mut issues) = (0, Vec::new());
    for &(file, kind) in &sources {
        let (found, faults) = with_enough_stack(file, || parse(file, kind)).unwrap_or_else(|cause| {
            let issue = Issue::error("FILE_TOO_LARGE", format!("It cannot be parsed: {cause}"));
            (0, vec![issue.suggest("If it is generated, list it under `exclude`").at(file, 0)])
        });
        exports += found;
        issues.extend(faults);
    }
    if exports == 0 && issues.is_empty() {
        let issue = Issue::new(Severity::Warning, "NO_EXPORTS", "The block exports nothing");
        issues.push(in_block(issue.suggest("Export what other code is to use")));
    }
    let context = Context {
        files_analyzed: sources.iter().map(|(file, _)| file.path.as_str()).collect(),
        summary: format!("{} in {}", count(exports, "export"), count(sources.len(), "file")),
        ..Context::default()
    };
    Verdict { issues, context: context.json(), ..Verdict::default() }
}

/// A stack takes memory only as far as it is used.
fn with_enough_stack<T: Send>(file: &File, work: impl FnOnce() -> T + Send) -> Result<T, String> {
    match file.text.len() * STACK_PER_BYTE {
        needed if needed <= USUAL_STACK / 2 => Ok(work()),
        _ if file.text.len() > MAX_PARSED_BYTES => {
            Err(format!("it passed the limit of {} MiB", MAX_PARSED_BYTES >> 20))
        }
        needed => std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(needed).spawn_scoped(scope, work);
            thread.map_err(|fault| fault.to_string())?.join().map_err(|_| "the parser failed".into())
        }),
    }
}

/// How many of its statements export something, and its syntax errors.
fn parse(file: &File, kind: SourceType) -> (usize, Vec<Issue>) {
    let (allocator, kind) = (Allocator::default(), kind.with_jsx(kind.is_javascript()));
    let options = ParseOptions { allow_return_outside_function: kind.is_javascript(), ..ParseOptions::default() };
    let parsed = Parser::new(&allocator, &file.text, kind).with_options(options).parse();
    let exports = parsed.program.body.iter().filter(|statement| {
        let text = statement.span().source_text(&file.text);
        match statement.is_module_declaration() {
            true => {
                !text.starts_with("import")
                    && !text.trim_start_matches("export").chars().all(|it| "{}; \r\n".contains(it))
            }
            false => COMMON_JS_EXPORTS.iter().any(|start| text.starts_with(start)),
        }
    });
    let errors = parsed.diagnostics.errors().take(MAX_ERRORS_A_FILE).map(|error| {
        let issue = Issue {
            suggestion: error.help.as_deref().map(str::to_owned),
            ..Issue::error("SYNTAX_ERROR", &*error.message)
        };
        issue.at(file, error.labels.iter().next().map_or(0, |label| label.offset() as usize))
    });
    (exports.count(), errors.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn codes(path: &str, text: &str) -> Vec<String> {
        let files =
            Files { all: vec![File { path: path.into(), text: text.into() }], is_folder: true, ..Files::default() };
        let checked = std::thread::Builder::new().stack_size(USUAL_STACK).spawn(move || check(&files).issues);
        checked
            .unwrap()
            .join()
            .unwrap()
            .iter()
            .map(|issue| format!("{}{}", issue.code, issue.place().replace(path, "")))
            .collect()
    }

    #[test]
    fn exports_are_found_by_parsing() {
        for (path, text) in [
            ("a.ts", "const a = 1; export { a }"),
            ("a.ts", "export * from './b'"),
            ("a.ts", "export abstract class A<T> {}"),
            ("a.ts", "export const a = <number>b"),
            ("a.tsx", "export default () => <p>{a}</p>"),
            ("a.js", "export let a = <p />"),
            ("a.cjs", "#!/usr/bin/env node\nmodule.exports = { a }"),
        ] {
            assert_eq!(codes(path, text), [""; 0], "{text}");
        }
        for text in ["// export const a = 1", "const a = 'export function b'", "import a from 'a'; export {};"] {
            assert_eq!(codes("a.ts", text), ["NO_EXPORTS"], "{text}");
        }
        assert_eq!(codes("a.ts", "export const a = 1;\r\nconst é = );"), ["SYNTAX_ERROR:2:11"]);
        assert_eq!(codes("a.d.ts", "export const a: 1"), ["NO_TS_FILES"]);
    }

    #[test]
    fn no_depth_of_nesting_ends_the_process() {
        for opening in ["(", "[", "{", "!", "a=", "`${", "if(a)"] {
            for bytes in [32_000, 40_000] {
                assert!(
                    codes("a.ts", &opening.repeat(bytes / opening.len()))[0].starts_with("SYNTAX_ERROR"),
                    "{opening}"
                );
            }
        }
    }
}
