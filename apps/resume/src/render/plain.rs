//! Text, Markdown and LaTeX, which differ only in their marks.

use super::outline::Outline;
use crate::document::joined;

/// Each pair goes around a text.
struct Marks {
    name: [&'static str; 2],
    section: [&'static str; 2],
    entry: [&'static str; 2],
    strong: [&'static str; 2],
    list: [&'static str; 2],
    bullet: &'static str,
    escape: fn(&str) -> String,
}

fn lay_out(outline: &Outline, marks: &Marks) -> String {
    let escape = marks.escape;
    let mark = |[open, close]: [&str; 2], text: &str| match text {
        "" => String::new(),
        text => format!("{open}{}{close}", escape(text)),
    };
    let list = |items: Vec<String>| match items.is_empty() {
        true => String::new(),
        false => {
            let items: Vec<String> = items.iter().map(|item| format!("{}{item}", marks.bullet)).collect();
            format!("{}{}{}", marks.list[0], items.join("\n"), marks.list[1])
        }
    };
    let mut blocks = vec![mark(marks.name, &outline.name)];
    blocks.extend([&outline.label, &outline.contact_line(), &outline.summary].map(|text| escape(text)));
    for section in &outline.sections {
        blocks.push(mark(marks.section, section.title));
        if section.is_brief {
            let lines = section.entries.iter();
            blocks.push(list(
                lines.map(|it| joined([&*mark(marks.strong, &it.title), &escape(&it.aside())], ": ")).collect(),
            ));
            continue;
        }
        for entry in &section.entries {
            blocks.push(mark(marks.entry, &entry.title));
            blocks.push(escape(&joined([&*entry.subtitle, &entry.dates, &entry.url], " · ")));
            blocks.extend(entry.paragraphs.iter().map(|text| escape(text)));
            blocks.extend([
                list(entry.bullets.iter().map(|text| escape(text)).collect()),
                escape(&entry.tags.join(", ")),
            ]);
        }
    }
    joined(blocks.iter().map(String::as_str), "\n\n") + "\n"
}

pub(super) fn text(outline: &Outline) -> String {
    let (none, escape) = (["", ""], |text: &str| text.replace(|it: char| it.is_control() && it != '\n', " "));
    let (section, bullet) = (["\n", "\n----------------------------------------"], "  * ");
    lay_out(outline, &Marks { name: none, section, entry: none, strong: none, list: none, bullet, escape })
}

pub(super) fn markdown(outline: &Outline) -> String {
    let escape = |text: &str| {
        let line = text.split_whitespace().collect::<Vec<_>>().join(" ").replace('\\', r"\\");
        let line = line.replace('<', r"\<").replace('[', r"\[").replace('*', r"\*");
        if line.starts_with(['#', '>', '`', '-']) { format!("\\{line}") } else { line }
    };
    let (name, section, entry) = (["# ", ""], ["## ", ""], ["### ", ""]);
    lay_out(outline, &Marks { name, section, entry, strong: ["**", "**"], list: ["", ""], bullet: "- ", escape })
}

fn escape_latex(text: &str) -> String {
    let escape = |letter: char| match letter {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{letter}"),
        '\\' => r"\textbackslash{}".into(),
        '~' => r"\textasciitilde{}".into(),
        '^' => r"\textasciicircum{}".into(),
        '[' | ']' => format!("{{{letter}}}"),
        _ if letter.is_control() => " ".into(),
        _ => letter.into(),
    };
    text.chars().map(escape).collect()
}

pub(super) fn latex(outline: &Outline) -> String {
    let marks = Marks {
        name: [r"{\Huge\bfseries ", "}"],
        section: [r"\section*{", "}"],
        entry: [r"\subsection*{", "}"],
        strong: [r"\textbf{", "}"],
        list: ["\\begin{itemize}\n", "\n\\end{itemize}"],
        bullet: r"\item ",
        escape: escape_latex,
    };
    format!("{}\n{}\n\\end{{document}}\n", include_str!("preamble.tex"), lay_out(outline, &marks))
}
