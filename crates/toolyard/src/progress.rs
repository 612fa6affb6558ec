//! Shows long work on standard error: a spinner on a terminal, and a line for each step elsewhere.

use std::io::IsTerminal;
use std::sync::Mutex;
use std::time::Duration;

use indicatif::ProgressBar;
use toolyard_types::{Fields, Json, Listener, Progress, Result};

use crate::output;

static SPINNER: Mutex<Option<ProgressBar>> = Mutex::new(None);

#[derive(Default)]
pub struct Terminal {
    last_step: Mutex<String>,
}

/// Makes way for something to be printed.
pub fn clear_spinner() {
    if let Some(spinner) = SPINNER.lock().ok().and_then(|mut spinner| spinner.take()) {
        spinner.finish_and_clear();
    }
}

impl Progress for Terminal {
    fn step(&self, description: &str) {
        if std::io::stderr().is_terminal() {
            let Ok(mut spinner) = SPINNER.lock() else { return };
            let spinner = spinner.get_or_insert_with(ProgressBar::new_spinner);
            spinner.set_message(output::printable(description));
            spinner.enable_steady_tick(Duration::from_millis(100));
        } else if let Ok(mut last_step) = self.last_step.lock() {
            // What follows a colon is a running count, which a log does not need.
            let step = description.split_once(": ").map_or(description, |(step, _)| step);
            if std::mem::replace(&mut *last_step, step.to_owned()) != step {
                output::remark(step);
            }
        }
    }

    fn notice(&self, message: &str) {
        Notices.notice(message);
    }
}

impl toolyard_app::Console for Terminal {
    fn text(&self, text: &str) -> Result<()> {
        output::text(text)
    }

    fn json(&self, json: &Json) -> Result<()> {
        output::raw_json(json)
    }

    fn remark(&self, text: &str) {
        output::remark(text);
    }
}

/// A running tool's yields, lines and log messages.
impl Listener for Terminal {
    fn notify(&self, _: &str, params: Fields) {
        let said = params.get("message").or(params.get("data"));
        said.iter().for_each(|said| output::remark(&Json::parse(said).unwrap_or_else(|| said.to_string())));
    }
}

/// For work in the background, whose steps nobody is waiting on.
pub struct Notices;

impl Progress for Notices {
    fn step(&self, _: &str) {}

    fn notice(&self, message: &str) {
        output::remark(&format!("note: {message}"));
    }
}
