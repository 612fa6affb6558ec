//! Copies of repositories on forges. The pack comes through egress, by git's HTTP protocol, and `git` only indexes it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use http_body_util::BodyExt;
use hyper::{Method, Request};
use toolyard_app::off_the_runtime;
use toolyard_types::{Access, ContentHash, Context, Error, ErrorKind, Result};

use crate::program::{ask, git, printed};
use crate::{Opener, Repository};

const MAX_PACK_BYTES: usize = 4 << 30;
const LONGEST_SILENCE: Duration = Duration::from_secs(300);
const BRANCH: &str = "refs/heads/mirror";

/// What is wanted of a repository's default branch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    Files,
    History,
}

impl Opener<'_> {
    fn mirror_of(&self, url: &str, need: Need) -> PathBuf {
        let name = ContentHash::of_parts([self.user, url, &format!("{need:?}")]);
        self.platform.folder().join("mirrors").join(name.short())
    }

    /// Whoever still needs it fetches it again.
    pub async fn drop_mirror(&self, url: &str, need: Need) -> Result<()> {
        let (folder, page) = (self.mirror_of(url, need), url.to_owned());
        off_the_runtime(move || {
            // Its lock waits for those who are reading it.
            let held = folder.is_dir().then(|| prepare(&folder, &page)).transpose()?;
            held.map_or(Ok(()), |_held| fs::remove_dir_all(&folder)).cannot("delete the repository's copy")
        })
        .await
    }
}

pub(crate) async fn fetch(opener: &Opener<'_>, url: &str, need: Need, access: &Arc<Access>) -> Result<Repository> {
    let gateway = opener.platform.service("The forge", access).gateway;
    let token = toolyard_forge::token_for(access, url).map(|name| gateway.fill(&format!("${{{name}}}"))).transpose()?;
    let authorization =
        token.map(|token| format!("Basic {}", BASE64_STANDARD.encode(format!("x-access-token:{token}"))));
    let download = async |method: Method, path: &str, body: String| -> Result<BufReader<File>> {
        let mut request = Request::builder().method(method).uri(format!("{url}.git/{path}"));
        request = request.header("content-type", "application/x-git-upload-pack-request");
        request = authorization.iter().fold(request, |request, value| request.header("authorization", value));
        let request = request.body(body.into()).map_err(|_| not_git(url))?;
        let silent = |_| ErrorKind::Unreachable.error(format!("{url} stopped answering"));
        let answer = tokio::time::timeout(LONGEST_SILENCE, gateway.send(request)).await.map_err(silent)??;
        if answer.status() != 200 {
            return Err(refusal(url, answer.status()));
        }
        let mut file = tempfile::tempfile_in(opener.platform.folder()).cannot("keep the download")?;
        let (mut body, mut size) = (answer.into_body(), 0);
        while let Some(frame) = tokio::time::timeout(LONGEST_SILENCE, body.frame()).await.map_err(silent)? {
            let data = frame.cannot(format_args!("fetch {url}"))?.into_data().unwrap_or_default();
            size += data.len();
            if size > MAX_PACK_BYTES {
                let error = ErrorKind::TooLarge.error(format!("{url} passed the limit of 4 GiB"));
                return Err(error.hint("clone it yourself, and name its folder"));
            }
            file.write_all(&data).cannot("keep the download")?;
        }
        file.rewind().cannot("keep the download").map(|()| BufReader::new(file))
    };
    // Asked every time, so that a mirror opens only for someone whom the forge lets in.
    let tip = tip_in(download(Method::GET, "info/refs?service=git-upload-pack", String::new()).await?);
    let tip = tip.ok_or_else(|| not_git(url))?;

    let (folder, page) = (opener.mirror_of(url, need), url.to_owned());
    let (repository, had) = off_the_runtime(move || prepare(&folder, &page)).await?;
    let Some(tip) = tip.filter(|tip| had.as_ref() != Some(tip)) else { return Ok(repository) };

    let line = |text: String| format!("{:04x}{text}\n", text.len() + 5);
    let mut asked = line(format!("want {tip} ofs-delta no-progress"));
    if need == Need::Files {
        asked.extend(had.iter().map(|had| line(format!("shallow {had}"))).chain([line("deepen 1".into())]));
    }
    asked += "0000";
    asked.extend(had.iter().map(|had| line(format!("have {had}"))).chain([line("done".into())]));
    let answer = download(Method::POST, "git-upload-pack", asked).await?;
    off_the_runtime(move || take_in(&repository.folder, answer, &tip, need).map(|()| repository)).await
}

fn not_git(url: &str) -> Error {
    ErrorKind::InvalidInput.error(format!("{url} is not a git repository")).hint("write the URL that you would clone")
}

fn refusal(url: &str, status: hyper::StatusCode) -> Error {
    let error = |kind: ErrorKind| kind.error(format!("{url} answered {status}"));
    match status.as_u16() {
        300..400 => error(ErrorKind::NotFound).hint("it has moved: use its new URL"),
        400..500 => error(ErrorKind::NotFound)
            .hint("check the URL. A private repository needs a token: --secret NAME, or for a tool a grant of one"),
        _ => error(ErrorKind::Unreachable),
    }
}

/// One of the protocol's lines, each of which starts with its length. A flush is empty.
fn packet(reader: &mut impl Read) -> Option<String> {
    let mut length = [0; 4];
    reader.read_exact(&mut length).ok()?;
    let mut text = vec![0; usize::from_str_radix(str::from_utf8(&length).ok()?, 16).ok()?.saturating_sub(4)];
    reader.read_exact(&mut text).ok().map(|()| String::from_utf8_lossy(&text).into())
}

/// The inner `None` is a repository with nothing on its default branch.
fn tip_in(mut refs: impl Read) -> Option<Option<String>> {
    packet(&mut refs).filter(|line| line.starts_with("# service=git-upload-pack")).and(packet(&mut refs))?;
    match packet(&mut refs)?.split_once(" HEAD\0") {
        Some((id, _)) => (id.len() == 40 && id.bytes().all(|it| it.is_ascii_hexdigit())).then(|| Some(id.into())),
        None => Some(None),
    }
}

/// With the commit that it has, if any.
fn prepare(folder: &Path, url: &str) -> Result<(Repository, Option<String>)> {
    fs::create_dir_all(folder).cannot("make a mirror")?;
    let lock = File::create(folder.with_extension("lock")).and_then(|lock| lock.lock().map(|()| lock));
    let (_lock, folder) = (Some(lock.cannot("lock a mirror")?), folder.canonicalize().cannot("make a mirror")?);
    let had = ask(&folder, &["--git-dir=.git", "rev-parse", "--verify", BRANCH]).ok();
    // A process that was killed may have left the files half changed.
    let had = had.filter(|had| fs::read_to_string(folder.join(".git/whole")).is_ok_and(|whole| whole == *had));
    if had.is_none() {
        fs::remove_dir_all(&folder).and_then(|()| fs::create_dir(&folder)).cannot("make a mirror")?;
        ask(&folder, &["init", "--quiet", "--template=", "--object-format=sha1", "--initial-branch=mirror"])?;
        ask(&folder, &["config", "remote.origin.url", url])?;
    }
    Ok((Repository { folder, reach: None, _lock }, had))
}

fn take_in(folder: &Path, mut answer: BufReader<File>, tip: &str, need: Need) -> Result<()> {
    // What the forge and the mirror have in common is agreed before the pack.
    while let Some(line) =
        answer.fill_buf().is_ok_and(|next| !next.starts_with(b"P")).then(|| packet(&mut answer)).flatten()
    {
        if let Some(cause) = line.strip_prefix("ERR ") {
            return Err(ErrorKind::Unreachable.error(format!("the forge sent no pack: {}", cause.trim())));
        }
    }
    let (start, mut pack) = (answer.stream_position(), answer.into_inner());
    start.and_then(|start| pack.seek(std::io::SeekFrom::Start(start))).cannot("read the download")?;
    // With no config of the user's, no filter can be named by a stranger's .gitattributes.
    let run = |arguments: &[&str], input: Option<File>| {
        let mut command = git(folder, &["-c", "core.symlinks=false", "-c", "gc.autoDetach=false"]);
        command.args(arguments).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        input.map(|input| command.stdin(input));
        printed(folder, command.output())
    };
    let note = |name: &str, text: &str| fs::write(folder.join(".git").join(name), text).cannot("update a mirror");
    run(&["index-pack", "--stdin"], Some(pack))?;
    note("whole", "")?;
    if need == Need::Files {
        let earlier = fs::read_to_string(folder.join(".git/shallow")).unwrap_or_default();
        note("shallow", &format!("{earlier}{tip}\n"))?;
        run(&["read-tree", "--reset", "-u", tip], None)?;
    }
    run(&["update-ref", BRANCH, tip], None)?;
    run(&["gc", "--auto", "--quiet"], None)?;
    note("whole", tip)
}
