//! Questions to the user, and values from standard input.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex};

use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};
use toolyard_files::read_bounded;
use toolyard_registry::secrets::MAX_SECRET_BYTES;
use toolyard_types::{Context, ErrorKind, Result, Secret, text};

pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub fn ask(question: &str) -> Result<String> {
    crate::progress::clear_spinner();
    let mut answer = String::new();
    match write!(io::stderr(), "{}", crate::output::printable(question))
        .and_then(|()| io::stdin().read_line(&mut answer))
        .cannot("ask")?
    {
        0 => Err(ErrorKind::Usage.error("no answer was given, so nothing was changed")),
        _ => Ok(answer.trim().to_owned()),
    }
}

pub fn confirm(question: &str) -> Result<bool> {
    ask(&format!("{question} [y/N] ")).map(|answer| is_yes(&answer))
}

/// Reads lines, with editing at a terminal, where a paste of several is one.
pub struct Lines(Arc<Mutex<Option<DefaultEditor>>>);

impl Lines {
    pub fn new() -> Result<Self> {
        let editor = || {
            DefaultEditor::with_config(Config::builder().behavior(Behavior::PreferTerm).auto_add_history(true).build())
        };
        Ok(Self(Arc::new(Mutex::new(can_ask().then(editor).transpose().cannot("use the terminal")?))))
    }

    /// `None` at the end of the input, or at Ctrl-C. Other tasks go on meanwhile.
    pub async fn next(&self, prompt: &'static str) -> Result<Option<String>> {
        crate::progress::clear_spinner();
        let editor = self.0.clone();
        let read = move || match editor
            .lock()
            .ok()
            .as_mut()
            .and_then(|editor| editor.as_mut())
            .map(|editor| editor.readline(prompt))
        {
            Some(Err(ReadlineError::Eof | ReadlineError::Interrupted)) => Ok(None),
            Some(line) => line.map(Some).cannot("read the terminal"),
            None => io::stdin().lines().next().transpose().cannot("read standard input"),
        };
        Ok(tokio::task::spawn_blocking(read).await.cannot("read standard input")??.map(|line| line.trim().to_owned()))
    }
}

/// What was typed before the question was shown is no answer to it.
pub async fn confirm_afresh(question: &str) -> Result<bool> {
    let _ = rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush);
    crate::output::remark(question);
    let answer = Lines::new()?.next("Approve? [y/N] ").await?;
    answer
        .map(|answer| is_yes(&answer))
        .ok_or_else(|| ErrorKind::Cancelled.error("it was not answered, and is still waiting"))
}

fn is_yes(answer: &str) -> bool {
    ["y", "yes"].contains(&answer.to_lowercase().as_str())
}

/// From a prompt that does not show it, or else all of standard input.
pub fn secret(what: &str) -> Result<Secret> {
    if !io::stdin().is_terminal() {
        // Room for UTF-16, so that a value that is too long is refused as that.
        let bytes = read_bounded(io::stdin(), 4 * MAX_SECRET_BYTES).cannot("read standard input")?;
        let value = text::decode(&bytes)
            .ok_or_else(|| ErrorKind::Usage.error("the value is not UTF-8").hint("encode it as base64"))?;
        return Ok(Secret::new(value.trim()));
    }
    let value = Secret::new(rpassword::prompt_password(format!("{what}: ")).cannot("read the value")?.trim());
    // The rest of a paste would go on to the shell.
    let has_more = rustix::io::ioctl_fionread(io::stdin()).is_ok_and(|waiting| waiting > 1);
    if has_more || value.expose().starts_with("-----BEGIN") {
        let _ = rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush);
        return Err(ErrorKind::Usage
            .error("the prompt takes one line, so nothing was stored")
            .hint("give it from a file, with < FILE"));
    }
    Ok(value)
}
