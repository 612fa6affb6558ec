//! Publishing a period's post: an issue, a pull request and a thread, each of them once.

mod blog;
mod issue;
pub(crate) mod posts;
mod thread;

use chrono::{TimeDelta, Utc};
use toolyard_app::Platform;
use toolyard_forge::{Forge, owners_access};
use toolyard_git::{Opener, sole_forge};
use toolyard_store::Packed;
use toolyard_types::{ErrorKind, Progress, Result};

use self::posts::{Post, Preview, State, Words};
use crate::request::Request;
use crate::settings::Settings;
use crate::{markdown, prose};

/// A published post covers whole days, so that one post starts where the last ended.
pub(crate) const LAST_DAY: &str = "yesterday";
pub(crate) const RETRY_AFTER: TimeDelta = TimeDelta::minutes(30);
const ASK_AGAIN_AFTER: TimeDelta = TimeDelta::seconds(5);
const GIVE_UP_AFTER: TimeDelta = TimeDelta::days(7);

/// The post for those days, which is written if there is none. A period with no commit by a person gets none.
pub(crate) async fn draft(
    opener: &Opener<'_>,
    settings: &Settings,
    request: Request,
    progress: &dyn Progress,
) -> Result<Option<Post>> {
    if request.places.is_empty() || (settings.issue.is_none() && settings.blog.is_none() && !settings.thread) {
        let error =
            ErrorKind::NeedsConfig.error("publishing needs `repositories`, and one of `issue`, `blog` and `thread`");
        return Err(error.hint("set them under [apps.devlog] in toolyard.toml; docs/devlog.md has an example"));
    }
    let id = request.period.dates().replace(' ', "-");
    if let Some(post) = posts::find(opener.platform, &id).await? {
        return Ok(Some(post));
    }
    let digest = Request { is_for_publishing: true, ..request }.digest(opener, progress).await?;
    if digest.totals.by_people == 0 {
        return Ok(None);
    }
    let prose = if settings.prose { Some(prose::write(opener, &digest).await?) } else { None };
    let preview = Preview::of(&digest, prose.as_ref());
    let (markdown, report) = prose.map_or_else(|| (markdown::post(&digest), None), |it| (it.markdown, Some(it.report)));
    let (issue, thread) = (issue::parts(&digest), thread::tweets(&digest, &preview.title));
    let (words, now) = (Packed(Words { period: digest.period, preview, markdown, report, issue, thread }), Utc::now());
    let post = Post { id, words, state: Packed(State::default()), due_at: Some(now), created_at: now };
    posts::add(opener.platform, post.clone()).await.map(|()| Some(post))
}

/// Takes each step that is not done. One that fails does not hold up the others.
pub(crate) async fn advance(platform: &Platform, settings: &Settings, id: &str) -> Result<State> {
    let work = async {
        let mut post = posts::find(platform, id).await?.ok_or_else(|| ErrorKind::NotFound.error("the post is gone"))?;
        let issue = to_issue(platform, settings, &mut post).await;
        let blog = to_blog(platform, settings, &mut post).await;
        // The thread would point at a post that is not there.
        let is_due = settings.thread && post.state.thread.is_none() && blog.is_ok();
        let outcome = issue.and(blog).and(if is_due { thread::send(platform, &mut post).await } else { Ok(()) });
        let wait =
            if outcome.is_err() { Some(RETRY_AFTER) } else { post.state.approval.as_ref().map(|_| ASK_AGAIN_AFTER) };
        post.due_at = wait.map(|wait| Utc::now() + wait).filter(|time| *time < post.created_at + GIVE_UP_AFTER);
        post.state.0.error = outcome.as_ref().err().map(|error| error.in_full());
        posts::save(platform, &post).await.and(outcome).map(|()| post.state.0)
    };
    let state = platform.alone(&format!("devlog {id}"), Box::pin(work)).await?;
    state.ok_or_else(|| {
        ErrorKind::Conflict.error("another process is publishing that post").hint("try again in a minute")
    })
}

async fn forge(platform: &Platform, settings: &Settings, repository: &str) -> Result<Forge> {
    let url_of =
        |repository: &str| if repository.contains("://") { repository } else { "https://github.com" }.to_owned();
    let (url, mut secret) = (url_of(repository), settings.secret.as_deref());
    if secret.is_some() {
        let targets = Vec::from_iter([&settings.issue, &settings.blog].into_iter().flatten().map(|it| url_of(it)));
        let own = sole_forge(&settings.repositories)?.map_or_else(|| sole_forge(&targets), |it| Ok(Some(it)))?;
        secret = secret.filter(|_| sole_forge(&[&url]).is_ok_and(|site| site == own));
    }
    Forge::open(platform, &owners_access(platform, &url, secret).await?, repository)
}

async fn to_issue(platform: &Platform, settings: &Settings, post: &mut Post) -> Result<()> {
    if let Some(repository) = settings.issue.as_ref().filter(|_| post.state.issue.is_none()) {
        post.state.0.issue = Some(issue::open(platform, &forge(platform, settings, repository).await?, post).await?);
        posts::save(platform, post).await?;
    }
    Ok(())
}

async fn to_blog(platform: &Platform, settings: &Settings, post: &mut Post) -> Result<()> {
    let Some(repository) = &settings.blog else { return Ok(()) };
    let forge = forge(platform, settings, repository).await?;
    if post.state.pull_request.is_none() {
        blog::propose(platform, &forge, &settings.blog_file, post).await?;
        posts::save(platform, post).await?;
    }
    if let Some((number, head)) = post.state.to_merge.as_ref().filter(|_| settings.merge) {
        blog::merge(&forge, *number, head).await?;
        (post.state.0.to_merge, post.state.0.is_merged) = (None, true);
    }
    Ok(())
}
