//! `toolyard devlog`.

use std::path::PathBuf;

use clap::{ArgMatches, Args, FromArgMatches};
use serde::Serialize;
use toolyard_app::{Console, Platform};
use toolyard_git::Opener;
use toolyard_store::OWNER_ID;
use toolyard_types::{Context, Json, Result};

use crate::digest::Digest;
use crate::markdown;
use crate::period::Period;
use crate::prose::{self, Prose};
use crate::publish::{self, posts::Preview};
use crate::request::Request;
use crate::settings::Settings;

#[derive(Args)]
pub(crate) struct Arguments {
    /// A repository, a folder of them, or the URL of a repository or an account on GitHub or Gitea
    /// [default: those in the settings, or else this folder]
    #[arg(value_name = "PATH|URL")]
    places: Vec<String>,
    /// Such as 2027-01-31 or '2 weeks ago' [default: seven days before the end]
    #[arg(long, value_name = "D")]
    since: Option<String>,
    /// A day counts to its end [default: now]
    #[arg(long, value_name = "D")]
    until: Option<String>,
    /// Only commits whose author's name or address has this
    #[arg(long, value_name = "TEXT")]
    author: Vec<String>,
    /// Count every branch, and not only the one that is checked out
    #[arg(long)]
    all_branches: bool,
    /// Leave out files and lines, which take most of the time
    #[arg(long)]
    no_lines: bool,
    /// The stored secret that is the token for these URLs
    #[arg(long, value_name = "NAME")]
    secret: Option<String>,
    /// Have a model write the post, in the first person
    #[arg(long)]
    prose: bool,
    /// Also write the preview card, as a PNG
    #[arg(long, value_name = "FILE", conflicts_with = "publish")]
    card: Option<PathBuf>,
    /// Publish now, as the schedule would, or go on with a post that is not finished
    #[arg(long)]
    publish: bool,
    /// Print the data, with every commit
    #[arg(long)]
    json: bool,
}

pub(crate) async fn dispatch(platform: &Platform, arguments: &ArgMatches, console: &dyn Console) -> Result<()> {
    let asked = Arguments::from_arg_matches(arguments).cannot("read the arguments")?;
    let (opener, mut settings) = (Opener::of_owner(platform, crate::NAME, OWNER_ID), Settings::of(platform)?);
    let until = asked.until.as_deref().or(asked.publish.then_some(publish::LAST_DAY));
    let mut request = Request::of(&settings, Period::parse(asked.since.as_deref(), until, settings.days)?);
    if !asked.places.is_empty() || (request.places.is_empty() && !asked.publish) {
        // The settings' token and authors are for the settings' repositories.
        (request.places, request.secret, request.authors) = (asked.places, None, Vec::new());
        request.places.extend(request.places.is_empty().then(|| ".".into()));
    }
    if !asked.author.is_empty() {
        request.authors = asked.author;
    }
    request.secret = asked.secret.or(request.secret);
    (request.has_all_branches, request.has_lines) = (asked.all_branches, !asked.no_lines);
    if asked.publish {
        settings.prose |= asked.prose;
        let Some(post) = publish::draft(&opener, &settings, request, console).await? else {
            console.remark("Nobody made a commit, so nothing was published.");
            return Ok(());
        };
        let state = publish::advance(platform, &settings, &post.id).await?;
        return if asked.json { console.json(&Json::of(&state)) } else { console.text(&state.lines().join("\n")) };
    }
    let digest = request.digest(&opener, console).await?;
    let prose = if asked.prose { Some(prose::write(&opener, &digest).await?) } else { None };
    if let Some(file) = asked.card {
        let card = Preview::of(&digest, prose.as_ref()).png()?;
        std::fs::write(&file, card).cannot(format_args!("write {}", file.display()))?;
    }
    #[derive(Serialize)]
    struct Whole<'a> {
        #[serde(flatten)]
        digest: &'a Digest,
        #[serde(skip_serializing_if = "Option::is_none")]
        post: Option<Prose>,
    }
    match prose {
        post if asked.json => console.json(&Json::of(&Whole { digest: &digest, post })),
        Some(prose) => console.text(&prose.markdown).map(|()| console.remark(&prose.report.to_string())),
        None => console.text(&markdown::post(&digest)),
    }
}
