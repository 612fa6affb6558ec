//! The commands, and their options.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use crate::advice::writing;
use crate::jobs::matching;
use crate::library;
use crate::library::USUAL_NAME;
use crate::render::Format;

#[derive(Args)]
pub(crate) struct Source {
    /// A file, - for standard input, @NAME for a stored resume, or gist:USER[/FILE]. The default is resume.json, or else @resume
    pub resume: Option<String>,
}

#[derive(Args)]
pub(crate) struct Stored {
    /// The stored resume
    #[arg(default_value = USUAL_NAME, value_parser = |name: &str| library::name(name.trim_start_matches('@')))]
    pub name: String,
}

#[derive(Args)]
pub(crate) struct Listing {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub(crate) struct Report {
    #[command(flatten)]
    pub source: Source,
    #[command(flatten)]
    pub listing: Listing,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Check a resume against the schema
    Validate(Report),
    /// Write a resume as HTML, PDF or another format
    Render {
        #[command(flatten)]
        source: Source,
        /// toolyard, or any jsonresume-theme package, such as even
        #[arg(long, short)]
        theme: Option<String>,
        /// The default goes by the output's extension, or is html
        #[arg(long, short, ignore_case = true)]
        format: Option<Format>,
        /// The default is standard output
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Apply a patch and print the result. A stored resume gets a new version, and a file is left as it is
    Edit {
        /// A file, - for standard input, @NAME or gist:USER[/FILE]
        resume: String,
        /// A file, - for standard input, or the JSON itself
        patch: String,
    },
    /// Have a model reword a resume, and print the result
    Transform {
        /// A file, - for standard input, @NAME or gist:USER[/FILE]
        resume: String,
        instruction: String,
        /// Make it the stored resume's next version
        #[arg(long)]
        save: bool,
    },
    /// Find the jobs that fit a resume, or a query
    Match {
        #[command(flatten)]
        report: Report,
        #[command(flatten)]
        wish: matching::Wish,
    },
    /// Take in job postings, a resume, or LinkedIn's data export
    Import {
        /// A file or folder, - for standard input, or gist:USER[/FILE]
        file: String,
        /// The name to store a resume under
        #[arg(long = "as", value_name = "NAME", default_value = USUAL_NAME)]
        name: String,
    },
    /// Score a resume, and say what to mend
    Critique {
        #[command(flatten)]
        report: Report,
        /// Also check it against this job
        #[arg(long, value_name = "ID")]
        job: Option<String>,
    },
    /// Suggest the next roles, and what to learn for each
    Pathways(Report),
    /// Show which skills are in demand
    Trends(Report),
    /// Show a resume's skills by field, and those to learn next
    Skills(Report),
    /// Have a model write about a resume
    Write {
        kind: writing::Kind,
        #[command(flatten)]
        report: Report,
        /// The job that it is for
        #[arg(long, value_name = "ID")]
        job: Option<String>,
    },
    /// Say something to the coach. Its edits wait in `toolyard approve`
    Coach {
        message: String,
        #[command(flatten)]
        stored: Stored,
    },
    /// List the stored resumes
    List(Listing),
    /// List a stored resume's versions
    History {
        #[command(flatten)]
        stored: Stored,
        #[command(flatten)]
        listing: Listing,
    },
    /// Take back a stored resume's last change
    Undo {
        #[command(flatten)]
        stored: Stored,
        /// Bring back this version instead
        #[arg(long, value_name = "VERSION")]
        to: Option<i64>,
    },
    /// Let others see a stored resume
    Publish {
        #[command(flatten)]
        stored: Stored,
        /// Let them use ?llm=, with your model key
        #[arg(long)]
        allow_rewrites: bool,
    },
    /// Make it private again
    Unpublish(Stored),
    /// Delete a stored resume and its history
    Remove { name: String },
    /// Delete imported jobs
    ForgetJobs {
        /// Those posted before this date
        #[arg(long, value_name = "DATE", required_unless_present = "all", conflicts_with = "all")]
        before: Option<String>,
        /// Every one
        #[arg(long)]
        all: bool,
    },
}
