//! The command line's grammar. `docs/commands.md` is made from it.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

/// Find a tool and run it in a sandbox, in milliseconds
#[derive(Parser)]
#[command(name = "toolyard", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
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
    },
    /// Install packages, and print the ids of their tools
    Add {
        /// name, name@version, name@range, ./folder or file.tgz
        #[arg(required = true)]
        sources: Vec<String>,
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
    /// Show recent runs, newest first, with what each tool printed
    Logs {
        /// A source, a tool's id or a run's id
        about: Option<String>,
        /// How many runs to show
        #[arg(long, short = 'n', default_value_t = 20, value_name = "N")]
        limit: u32,
        #[command(flatten)]
        format: Format,
    },
    /// Store API keys, encrypted
    #[command(subcommand)]
    Secret(SecretCommand),
    /// Give a source secrets, hosts, folders or settings; with none of them, show what it holds
    Grant {
        /// Its name or path; with none, list all grants
        source: Option<String>,
        #[command(flatten)]
        options: GrantOptions,
        #[command(flatten)]
        format: Format,
    },
    /// Take back what was granted; with no options, all of it
    Revoke {
        /// Its name or path
        source: String,
        #[command(flatten)]
        options: GrantOptions,
        #[command(flatten)]
        format: Format,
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

#[derive(Subcommand)]
pub enum SecretCommand {
    /// Store a secret, whose value comes from standard input or a prompt
    Set {
        /// The variable that tools read it from, such as EXA_API_KEY
        name: String,
        // Taken only to be refused, since clap's own refusal would print it.
        #[arg(hide = true, allow_hyphen_values = true)]
        misplaced: Vec<String>,
    },
    /// List the names of the secrets, and which sources hold each
    List {
        #[command(flatten)]
        format: Format,
    },
    /// Remove a secret
    Remove {
        /// Its name
        name: String,
    },
    /// Store every value in a .env file
    Import {
        /// The file, or - for standard input
        file: PathBuf,
    },
    /// Encrypt all secrets again, under a new key
    Rotate,
}

#[derive(Args)]
#[group(requires = "source", multiple = true)]
pub struct GrantOptions {
    /// A stored secret, for the hosts given beside it
    #[arg(long, value_name = "NAME")]
    pub secret: Vec<String>,
    /// A host or *.domain; without a port, 80 and 443; without --secret, it gets no secret
    #[arg(long, value_name = "HOST[:PORT]")]
    pub host: Vec<String>,
    /// A query parameter that the secret may go in, besides headers
    #[arg(long, value_name = "NAME", requires = "secret")]
    pub query: Vec<String>,
    /// A field of a JSON or form body that the secret may go in, such as api_key or auth.key
    #[arg(long, value_name = "NAME", requires = "secret")]
    pub field: Vec<String>,
    /// The tool holds the secret's real value: for request signing and database protocols
    #[arg(long, requires = "secret")]
    pub raw: bool,
    /// A folder or file, read-only unless it ends in :rw
    #[arg(long, value_name = "PATH[:rw]")]
    pub dir: Vec<String>,
    /// A setting that is not secret
    #[arg(long, value_name = "NAME=VALUE")]
    pub env: Vec<String>,
}

#[derive(Args, Clone, Copy)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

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
        let mut command = Cli::command();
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
