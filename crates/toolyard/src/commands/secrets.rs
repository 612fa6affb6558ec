//! `toolyard secret`.

use std::io::{IsTerminal, Read};
use std::path::Path;

use chrono::{DateTime, Local, Utc};
use serde::Serialize;
use toolyard_registry::{DotEnv, MAX_DOTENV_BYTES, MAX_SECRET_BYTES, check_variable_name};
use toolyard_types::{Context, ErrorKind, Result, Secret, text};

use super::Session;
use crate::cli::{Format, SecretCommand};
use crate::output;

pub async fn dispatch(session: &Session<'_>, command: SecretCommand) -> Result<()> {
    let Session { registry, caller, .. } = session;
    match command {
        SecretCommand::Set { name, misplaced } => {
            check_variable_name(&name)?;
            if !misplaced.is_empty() {
                let error = ErrorKind::Usage
                    .error("a value on the command line shows in process lists and shell history, and was not stored");
                return Err(error.hint(format!("run `toolyard secret set {name}` and paste it, or pipe it in")));
            }
            registry.set_secrets(caller, &[(name.clone(), read_value(&name)?)].into()).await?;
            output::remark(&format!(
                "Stored {name}. A tool gets it once you run: toolyard grant <source> --secret {name}"
            ));
        }
        SecretCommand::List { format } => list(session, format).await?,
        SecretCommand::Remove { name } => {
            registry.remove_secret(caller, &name).await?;
            output::remark(&format!("Removed {name}"));
        }
        SecretCommand::Import { file } => import(session, &file).await?,
        SecretCommand::Rotate => {
            output::remark(&format!("Secrets sealed under the new key: {}", registry.rotate_key(caller).await?))
        }
    }
    Ok(())
}

fn read_value(name: &str) -> Result<Secret> {
    if std::io::stdin().is_terminal() {
        return Ok(Secret::new(
            rpassword::prompt_password(format!("Value of {name}: ")).cannot("read the value")?.trim(),
        ));
    }
    // Room for UTF-16, so that a value that is too long is refused as that.
    let bytes = read_bounded(std::io::stdin(), 4 * MAX_SECRET_BYTES).cannot("read standard input")?;
    let value = text::decode(&bytes)
        .ok_or_else(|| ErrorKind::Usage.error("the value is not UTF-8").hint("encode it as base64"))?;
    Ok(Secret::new(value.trim()))
}

/// One byte past the limit, so that passing it shows.
fn read_bounded(from: impl Read, limit: usize) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    from.take(limit as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
}

async fn import(session: &Session<'_>, file: &Path) -> Result<()> {
    let bytes = match file.to_str() {
        Some("-") => read_bounded(std::io::stdin(), MAX_DOTENV_BYTES),
        _ => std::fs::File::open(file).and_then(|file| read_bounded(file, MAX_DOTENV_BYTES)),
    };
    let DotEnv { values, blank } = DotEnv::parse(&bytes.cannot(format_args!("read {}", file.display()))?)?;
    if !blank.is_empty() {
        output::remark(&format!("Skipped, as they are blank: {}", blank.join(", ")));
    }
    if values.is_empty() {
        return Err(ErrorKind::Usage
            .error(format!("{} sets no values", file.display()))
            .hint("write NAME=value on each line"));
    }
    let stored = session.registry.secrets(&session.caller).await?;
    session.registry.set_secrets(&session.caller, &values).await?;
    let verb = |name: &String| if stored.iter().any(|secret| secret.name == *name) { "Replaced" } else { "Stored" };
    values.keys().for_each(|name| output::remark(&format!("{} {name}", verb(name))));
    Ok(())
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    name: String,
    updated_at: DateTime<Utc>,
    granted_to: Vec<String>,
}

async fn list(session: &Session<'_>, format: Format) -> Result<()> {
    let secrets = session.registry.secrets(&session.caller).await?.into_iter();
    let rows: Vec<Row> = secrets
        .map(|secret| Row { name: secret.name, updated_at: secret.updated_at, granted_to: secret.granted_to })
        .collect();
    if format.json {
        return output::json(&rows);
    }
    if rows.is_empty() {
        output::remark("No secrets yet. Store one with `toolyard secret set NAME`.");
        return Ok(());
    }
    let cells = |row: Row| {
        vec![
            row.name,
            row.updated_at.with_timezone(&Local).format("%Y-%m-%d %H:%M").to_string(),
            row.granted_to.join(", "),
        ]
    };
    output::text(&output::table(&rows.into_iter().map(cells).collect::<Vec<_>>()))
}
