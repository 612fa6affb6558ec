//! `toolyard run`.

use std::io::Read;
use std::sync::Arc;

use toolyard_app::Platform;
use toolyard_registry::{CallRequest, Caller, Home, Registry, Reply};
use toolyard_types::{Context, ErrorKind, Json, Limit, Limits, Progress, Result, ToolId, text};

use crate::output;
use crate::progress::Terminal;
use crate::session::{Session, remote_url};

const LOG_LINES_SHOWN: usize = 20;

pub async fn run(
    tool: &str,
    input: Option<String>,
    collection: Option<String>,
    progress: &Arc<Terminal>,
) -> Result<()> {
    let id: ToolId = tool.parse()?;
    if let url @ Some(_) = remote_url() {
        let (session, input) = (Session::at(url, progress).await?, read_input(input, &Limits::default())?);
        return print(session.execute(session.source(tool)?, input, collection.as_deref()).await?, progress);
    }
    let home = Home::from_env()?;
    let npm = home.npm()?;
    // Node takes longer to boot than all the rest, so it starts first.
    npm.boot_ahead().await;
    let request = CallRequest { collection, ..CallRequest::new(id, read_input(input, &home.settings.limits)?) };
    let (registry, caller) =
        (Platform::open(Registry::open(&home, npm).await?, super::apps::ALL).await?, Caller::owner());
    let printed = tokio::select! {
        biased;
        reply = registry.call_with(&caller, request, &**progress, &**progress) => print(reply, progress),
        () = super::asked_to_stop() => Err(ErrorKind::Cancelled.error("the call was stopped")),
    };
    if let Err(error) = registry.close().await {
        progress.notice(&error.message);
    }
    // Freeing it would only delay the exit.
    std::mem::forget(registry);
    printed
}

fn print(Reply { result, log, notes, run_id, .. }: Reply, progress: &Terminal) -> Result<()> {
    notes.iter().for_each(|note| progress.notice(note));
    result.and_then(|value| output::raw_json(&value)).map_err(|mut error| {
        if let Some(run_id) = run_id.filter(|_| !log.trim().is_empty()) {
            let tail = format!("the end of its log:\n{}", output::indent(&text::tail(&log, LOG_LINES_SHOWN), 2));
            error.detail = Some(error.detail.into_iter().chain([tail]).collect::<Vec<_>>().join("\n"));
            error.hint.get_or_insert(format!("toolyard logs {run_id}"));
        }
        error
    })
}

fn read_input(argument: Option<String>, limits: &Limits) -> Result<Json> {
    let is_piped = argument.as_deref() == Some("-");
    let mut bytes = argument.unwrap_or_else(|| "{}".into()).into_bytes();
    if bytes == b"-" {
        bytes.clear();
        std::io::stdin()
            .take(limits.input.as_u64().saturating_add(1))
            .read_to_end(&mut bytes)
            .cannot("read standard input")?;
    }
    if bytes.len() as u64 > limits.input.as_u64() {
        return Err(limits.exceeded(Limit::Input));
    }
    let json = text::decode(&bytes)
        .ok_or_else(|| ErrorKind::Usage.error("the input is not UTF-8").hint("save it as UTF-8"))?;
    if json.trim().is_empty() {
        return Err(ErrorKind::Usage.error("the input is empty").hint("leave it out to send {}"));
    }
    serde_json::from_str(&json).map_err(|fault| {
        let error = ErrorKind::Usage.error(format!("the input is not JSON: {fault}"));
        if is_piped {
            error
        } else {
            error.hint(r#"put it in single quotes, as in '{"text":"hello"}', or pass - and pipe it in"#)
        }
    })
}
