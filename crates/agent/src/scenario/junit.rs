//! Reports as JUnit XML, which CI systems read.

use std::fmt::Write;

use super::{Report, Status};

/// XML has no way to write most control characters.
fn escaped(text: &str) -> String {
    text.chars().fold(String::new(), |mut escaped, character| {
        match character {
            '&' | '<' | '>' | '"' | '\n' | '\t' => _ = write!(escaped, "&#{};", u32::from(character)),
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(character),
        }
        escaped
    })
}

fn totals<'a>(reports: impl Iterator<Item = &'a Report> + Clone) -> String {
    let count = |status| reports.clone().filter(|report| report.status == status).count();
    let seconds = reports.clone().map(|report| report.execution_time_ms).sum::<u64>() as f64 / 1000.0;
    format!(
        r#"tests="{}" failures="{}" errors="{}" time="{seconds}""#,
        reports.clone().count(),
        count(Status::Fail),
        count(Status::Error)
    )
}

/// Each suite has a name, such as its file's.
pub fn junit(suites: &[(String, Vec<Report>)]) -> String {
    let all = totals(suites.iter().flat_map(|(_, reports)| reports));
    let mut xml = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"toolyard\" {all}>\n");
    for (suite, reports) in suites {
        let suite = escaped(suite);
        let _ = writeln!(xml, r#"  <testsuite name="{suite}" {}>"#, totals(reports.iter()));
        for report in reports {
            let (name, seconds) = (escaped(&report.name), report.execution_time_ms as f64 / 1000.0);
            let _ = writeln!(xml, r#"    <testcase classname="{suite}" name="{name}" time="{seconds}">"#);
            let _ = writeln!(
                xml,
                r#"      <properties><property name="flakiness" value="{}"/></properties>"#,
                report.flakiness
            );
            if let Some(run) = report.typical().filter(|run| run.status != Status::Pass) {
                let (tag, faults) = (if run.status == Status::Fail { "failure" } else { "error" }, run.faults());
                let _ = writeln!(
                    xml,
                    r#"      <{tag} message="{}">{}</{tag}>"#,
                    escaped(&faults.join("; ")),
                    escaped(&run.output)
                );
            }
            xml += "    </testcase>\n";
        }
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}
