//! The command line's grammar. `docs/commands.md` is made from it.

use std::path::PathBuf;

use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::commands::{
    add, agent, approve, apps, collections, grants, import, keys, login, logs, proposals, rules, scenario, secrets,
    serve, servers, teams, users, versions,
};

/// Find a tool and run it in a sandbox, in milliseconds
#[derive(Parser)]
#[command(name = "toolyard", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

/// With the apps' commands.
pub fn grammar() -> clap::Command {
    let of_app = |app: &&dyn toolyard_app::App| {
        app.grammar(clap::Command::new(app.name()).subcommand_required(true).arg_required_else_help(true))
            .about(app.summary())
    };
    Cli::command().subcommands(apps::ALL.iter().map(of_app))
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a tool, installing it if needed, and print its output as JSON
    Run {
        /// <source>[@version]::<tool>, where the source may be ./folder or file.tgz
        tool: String,
        /// The input as JSON, or - to read it from standard input [default: {}]
        #[arg(allow_negative_numbers = true)]
        input: Option<String>,
        /// Run the version that this collection pins, with its grants
        #[arg(long, value_name = "C")]
        collection: Option<String>,
    },
    /// Add packages, an MCP server, an API or a program, and print the ids of their tools
    Add(add::Add),
    /// Take over the servers in an MCP client's config file
    Import(import::Import),
    /// Serve MCP on standard input and output
    Mcp(servers::Mcp),
    /// Show how the MCP servers are doing
    Status(servers::Status),
    /// Sign in to a remote MCP server, with OAuth
    Connect(servers::Connect),
    /// Find tools by what they do
    Search {
        #[arg(required = true)]
        words: Vec<String>,
        /// How many to show
        #[arg(long, short = 'n', default_value_t = 10, value_name = "N")]
        limit: u32,
        /// Only this collection's tools
        #[arg(long, value_name = "C")]
        collection: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Download the search model if need be, and embed the tools that are not yet
    Index,
    /// Measure search on a labelled set of tools and queries
    ScoreSearch {
        /// It has tools.jsonl and queries.jsonl
        folder: PathBuf,
        #[command(flatten)]
        format: Format,
    },
    /// List the installed tools
    List {
        /// Only this source's tools
        source: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Show a tool's description, input schema and needs
    Show {
        /// A tool's id, or a source for all of its tools
        tool: String,
        #[command(flatten)]
        format: Format,
    },
    /// Remove a source with all of its versions
    Remove {
        /// Its name, or the path that it was added from
        source: String,
    },
    /// Let every user of this home find and run a source
    Share {
        source: String,
        /// Make it private again
        #[arg(long)]
        stop: bool,
    },
    /// Find tool packages on npm, and install them for every user
    Sync,
    /// List a source's versions, with what changed in each
    Versions {
        source: String,
        #[command(flatten)]
        format: Format,
    },
    /// Show which pinned versions are behind, and how the newest differ
    Outdated(versions::Which),
    /// Move pins to the newest versions, or to the one that is named
    Update(versions::Which),
    /// Show whether tools work
    Health {
        /// With one, also show each tool's history
        source: Option<String>,
        /// Run each tool now, with no secrets and no network
        #[arg(long)]
        check: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Show recent runs, newest first, with what each tool printed
    Logs(logs::Logs),
    /// Count calls and their latency
    Usage(logs::Usage),
    /// Store API keys, encrypted
    Secret(secrets::Secrets),
    /// Give a source secrets, hosts, folders or settings; with none of them, show what it holds
    Grant {
        /// Its name or path; with none, list all grants
        source: Option<String>,
        #[command(flatten)]
        options: grants::Options,
    },
    /// Take back what was granted; with no options, all of it
    Revoke {
        /// Its name or path
        source: String,
        #[command(flatten)]
        options: grants::Options,
    },
    /// Answer a request that waits for a person; with none, list them
    Approve(approve::Approve),
    /// Allow, ask about or deny tools
    #[command(subcommand)]
    Rule(rules::Command),
    /// Keep sets of tools at pinned versions
    #[command(subcommand)]
    Collection(collections::Command),
    /// Talk with agents that find and run tools, and define your own
    #[command(subcommand)]
    Agent(agent::Command),
    /// Follow the tools that agents propose and write
    #[command(subcommand)]
    Proposal(proposals::Command),
    /// Test what an agent does with a prompt
    #[command(subcommand)]
    Scenario(scenario::Command),
    /// List the apps, and turn their pages and jobs on
    #[command(subcommand)]
    App(apps::Command),
    /// Serve the registry over HTTP
    Serve(serve::Serve),
    /// Write this home to one file, while it runs or not
    Backup {
        /// A new file, such as toolyard.tar.gz
        file: PathBuf,
        /// Put in the key that opens its secrets, for whoever has the file
        #[arg(long)]
        with_key: bool,
    },
    /// Bring a backup into a new home, or an empty PostgreSQL database
    Restore { file: PathBuf },
    /// Move this home from SQLite to the empty database in TOOLYARD_DATABASE_URL
    MoveToPostgres,
    /// Free disk space in the cache
    Prune {
        /// A size, such as 2GB [default: max_size under [cache]]
        #[arg(long, value_name = "SIZE")]
        to: Option<bytesize::ByteSize>,
    },
    /// Show who signed in, and who changed keys, grants, users and sources
    Audit {
        #[arg(long, value_name = "NAME")]
        user: Option<String>,
        /// How many to show
        #[arg(long, short = 'n', default_value_t = 50, value_name = "N")]
        limit: usize,
        #[command(flatten)]
        format: Format,
    },
    /// List the nodes that are up
    Nodes {
        #[command(flatten)]
        format: Format,
    },
    /// Make keys to the server, for programs and agents
    #[command(subcommand)]
    Key(keys::Command),
    /// Invite and manage users
    #[command(subcommand)]
    User(users::Command),
    /// Share secrets, packages and collections
    #[command(subcommand)]
    Team(teams::Command),
    /// Sign in to a server
    Login(login::Login),
    /// Sign out of it
    Logout,
    /// Check a package and publish it, to the server that you signed in to or else to this home
    Publish {
        /// Its folder or tarball
        #[arg(default_value = ".")]
        folder: PathBuf,
        /// The team that owns it
        #[arg(long, value_name = "T")]
        team: Option<String>,
    },
    /// Stop a published version from being called
    Withdraw {
        /// name@version
        version: String,
    },
    /// Start a tool package in a new folder
    New {
        /// The package's name
        name: String,
    },
    /// Check a tool package as a registry would
    Test {
        /// Its folder or tarball
        #[arg(default_value = ".")]
        folder: PathBuf,
        #[command(flatten)]
        format: Format,
    },
    /// Check Node, the sandbox and the database, and say how to fix them
    Doctor {
        #[command(flatten)]
        format: Format,
    },
}

#[derive(Args, Clone, Copy)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(command: &mut clap::Command, page: &mut String) {
        let name = command.get_bin_name().unwrap_or("toolyard").to_owned();
        *page += &format!("\n## {name}\n\n```text\n{}```\n", command.render_help());
        command
            .get_subcommands_mut()
            .filter(|command| command.get_name() != "help")
            .for_each(|command| describe(command, page));
    }

    #[test]
    fn the_reference_page_is_current() {
        let mut command = grammar();
        command.build();
        let mut page = include_str!("commands-intro.md").to_owned();
        describe(&mut command, &mut page);
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/commands.md");
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(path, &page).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == page, "run the tests with UPDATE_DOCS=1");
    }
}
