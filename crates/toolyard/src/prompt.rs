//! Questions to the user, and values from standard input.

use std::io::{self, IsTerminal, Read, Write};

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
    Ok(["y", "yes"].contains(&ask(&format!("{question} [y/N] "))?.to_lowercase().as_str()))
}

/// `None` at the end of the input. Other tasks go on meanwhile.
pub async fn line(prompt: &'static str) -> Result<Option<String>> {
    let read = move || write!(io::stderr(), "{prompt}").and_then(|()| io::stdin().lines().next().transpose());
    let line = tokio::task::spawn_blocking(read).await.cannot("read standard input")?.cannot("read standard input")?;
    Ok(line.map(|line| line.trim().to_owned()))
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

/// One byte past the limit, so that passing it shows.
pub fn read_bounded(from: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    from.take(limit as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
}
