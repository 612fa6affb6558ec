//! `toolyard agent`.

mod defining;
mod records;
mod talking;

use clap::Subcommand;
use toolyard_types::Result;

use crate::cli::Format;
use crate::session::Session;

#[derive(Subcommand)]
pub enum Command {
    /// Send one message, and print the answer; with no agent and no tools, it searches for its own
    Ask(talking::Ask),
    /// Talk with one, a line at a time
    Chat(talking::Chat),
    /// Go on with a conversation that waited for an approval, or stopped
    Resume(talking::Resume),
    /// Make an agent, and print its id
    Create(defining::Create),
    /// Change what is given; rules are added, tools and collections replace those that it had, and '' clears
    Change(defining::Change),
    /// List yours and your teams'
    List {
        /// List everyone's public ones instead
        #[arg(long)]
        public: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Show an agent, as JSON
    Show {
        agent: String,
        #[command(flatten)]
        format: Format,
    },
    /// Delete an agent, with its conversations, memories and schedules
    Delete { agent: String },
    /// List your conversations, or show or delete one
    History(records::History),
    /// List what agents remember of you, or delete some of it
    Memory(records::Memories),
    /// Show the decision log, newest first
    Decisions(records::Decisions),
    /// Rate a decision, as an example for the router
    Rate(records::Rate),
    /// Have an agent run by itself while `toolyard serve` does, and print the schedule's id
    Schedule(defining::NewSchedule),
    /// List your schedules, or remove one
    Schedules(defining::Schedules),
    /// Count tokens and cost, by day and model
    Usage(records::Usage),
    /// Erase all of a person's conversations, memories, schedules and decisions
    Erase(records::Erase),
}

pub async fn dispatch(session: &Session, command: Command) -> Result<()> {
    match command {
        Command::Ask(options) => talking::ask(session, options).await,
        Command::Chat(options) => talking::chat(session, options).await,
        Command::Resume(options) => talking::resume(session, options).await,
        Command::Create(options) => defining::create(session, options).await,
        Command::Change(options) => defining::change(session, options).await,
        Command::List { public, format } => defining::list(session, public, format).await,
        Command::Show { agent, .. } => defining::show(session, &agent).await,
        Command::Delete { agent } => defining::delete(session, &agent).await,
        Command::History(options) => records::history(session, options).await,
        Command::Memory(options) => records::memories(session, options).await,
        Command::Decisions(options) => records::decisions(session, options).await,
        Command::Rate(options) => records::rate(session, options).await,
        Command::Schedule(options) => defining::schedule(session, options).await,
        Command::Schedules(options) => defining::schedules(session, options).await,
        Command::Usage(options) => records::usage(session, options).await,
        Command::Erase(options) => records::erase(session, options).await,
    }
}
