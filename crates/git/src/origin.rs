//! From what a user typed to the repositories that it stands for.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use toolyard_forge::Forge;
use toolyard_types::{Error, ErrorKind, Result, text};
use url::Url;

use crate::Opener;
use crate::program::ask;

/// How far under a folder its repositories are looked for.
const DEPTH: usize = 2;
const VENDORED: &str = "bower_components node_modules Pods site-packages third-party third_party thirdparty vendor \
    vendored venv";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Folder(PathBuf),
    /// The address of its page.
    Forge(String),
}

pub struct Found {
    pub origin: Origin,
    /// It was asked for itself, or a forge lists it in public. Otherwise it only lies in a folder that was named.
    pub may_be_published: bool,
}

impl Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) => path.display().fmt(formatter),
            Self::Forge(url) => url.fmt(formatter),
        }
    }
}

/// Of a remote in any of git's spellings, without its credentials.
pub(crate) fn page_of(remote: &str) -> Option<String> {
    let url = match remote.split_once(':') {
        _ if remote.starts_with("github.com/") => Url::parse(&format!("https://{remote}")),
        Some((host, path)) if host.starts_with("git@") => Url::parse(&format!("ssh://{host}/{path}")),
        _ => Url::parse(remote),
    };
    let url = url.ok()?;
    let site = match (url.scheme(), url.host_str()?) {
        (_, "www.github.com" | "github.com") => "https://github.com".into(),
        ("http" | "https", _) => url.origin().ascii_serialization(),
        ("ssh" | "git", host) => format!("https://{host}"),
        _ => return None,
    };
    Some(format!("{site}{}", url.path().trim_end_matches('/').trim_end_matches(".git")))
}

impl Origin {
    pub fn parse(typed: &str) -> Result<Self> {
        let Some(page) = page_of(typed.trim()) else {
            let at_home = typed.strip_prefix("~/").zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
            return Ok(Self::Folder(at_home.unwrap_or(typed.into())));
        };
        if Url::parse(typed).is_ok_and(|url| url.scheme().starts_with("http") && url.authority().contains('@')) {
            let error = ErrorKind::InvalidInput.error("a repository's URL cannot hold a name or a token");
            return Err(error.hint("store the token with toolyard secret set NAME, and give --secret NAME"));
        }
        Ok(Self::Forge(page))
    }

    /// The last parts of its path.
    pub fn name(&self, parts: usize) -> String {
        let whole = self.to_string();
        let whole = whole.trim_end_matches(".git").trim_end_matches('/');
        whole.rmatch_indices('/').nth(parts - 1).map_or(whole, |(at, _)| &whole[at + 1..]).into()
    }

    /// Its shortest name that is not taken.
    pub fn name_apart(&self, is_taken: impl Fn(&str) -> bool) -> String {
        (1..8).map(|parts| self.name(parts)).find(|name| !is_taken(name)).unwrap_or(self.to_string())
    }
}

pub(crate) fn no_folder(path: &Path) -> Error {
    let error = ErrorKind::NotFound.error(format!("there is no folder {}", text::head(&path.to_string_lossy(), 500)));
    error.hint("name a folder, or a repository's whole URL")
}

pub(crate) fn not_absolute(path: &Path) -> Error {
    let shown = text::head(&path.to_string_lossy(), 500);
    ErrorKind::InvalidInput.error(format!("`{shown}` is neither an absolute path nor a URL"))
}

pub(crate) fn is_repository(folder: &Path) -> bool {
    folder.join(".git").exists() || (folder.join("HEAD").is_file() && folder.join("objects").is_dir())
}

/// Whether a folder of that name holds other people's code.
pub fn is_vendored(name: &str) -> bool {
    VENDORED.split(' ').any(|own| own == name)
}

/// Whether it is a part of the repository around it. A home folder's repository of dotfiles has few such parts.
pub fn is_tracked(folder: &Path) -> bool {
    let is_own = |line: &str| !line.starts_with("160000");
    folder.ancestors().any(is_repository)
        && ask(folder, &["ls-tree", "HEAD"]).is_ok_and(|listed| listed.lines().any(is_own))
}

/// The forge that one token for all these places may go to.
pub fn sole_forge(places: &[impl AsRef<str>]) -> Result<Option<String>> {
    let site = |page: String| Some(Url::parse(&page).ok()?.origin().ascii_serialization());
    let mut sites: BTreeSet<String> = places.iter().filter_map(|it| site(page_of(it.as_ref().trim())?)).collect();
    if sites.len() > 1 {
        let error = format!("one token would go to several forges: {}", Vec::from_iter(sites).join(", "));
        return Err(ErrorKind::InvalidInput.error(error).hint("name the repositories of one forge at a time"));
    }
    Ok(sites.pop_first())
}

impl Opener<'_> {
    /// A folder of repositories stands for them, and an account on a forge for its public ones that are not forks.
    pub async fn find(&self, typed: &[String], secret: Option<&str>) -> Result<Vec<Found>> {
        secret.map(|_| sole_forge(typed)).transpose()?;
        let mut all: Vec<Found> = Vec::new();
        for typed in typed {
            let (origins, may_be_published) = match Origin::parse(typed)? {
                Origin::Forge(url) if url.matches('/').count() == 3 => {
                    let access = self.access_to(&url, secret).await?;
                    let listed = Forge::public_repositories(self.platform, &access, &url).await?;
                    let own = listed.iter().filter(|listed| !listed.fork);
                    (own.map(|listed| Origin::Forge(format!("{url}/{}", listed.name))).collect(), true)
                }
                Origin::Folder(path) => {
                    let folder = self.folder(&path)?;
                    match self.repositories_in(&folder, DEPTH) {
                        within if within.is_empty() || is_repository(&folder) || is_tracked(&folder) => {
                            (vec![Origin::Folder(folder)], true)
                        }
                        within => (within.into_iter().map(Origin::Folder).collect(), false),
                    }
                }
                origin => (vec![origin], true),
            };
            for origin in origins {
                match all.iter_mut().find(|found| found.origin == origin) {
                    Some(found) => found.may_be_published |= may_be_published,
                    None => all.push(Found { origin, may_be_published }),
                }
            }
        }
        Ok(all)
    }

    fn repositories_in(&self, folder: &Path, depth: usize) -> Vec<PathBuf> {
        if is_repository(folder) {
            return vec![folder.into()];
        }
        let entries = (depth > 0).then(|| folder.read_dir()).into_iter().flatten().flatten().flatten();
        let is_open = |entry: &std::fs::DirEntry| {
            entry.file_type().is_ok_and(|kind| kind.is_dir())
                && !entry.file_name().to_string_lossy().starts_with('.')
                && !is_vendored(&entry.file_name().to_string_lossy())
                && !self.reach.hides(&entry.path())
        };
        let mut all: Vec<_> =
            entries.filter(is_open).flat_map(|entry| self.repositories_in(&entry.path(), depth - 1)).collect();
        all.sort();
        all
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_spelling_of_a_remote_has_one_page() {
        for remote in [
            "git@github.com:o/r.git",
            "ssh://git@github.com:22/o/r",
            "https://me:token@www.github.com/o/r.git/",
            "github.com/o/r",
        ] {
            assert_eq!(super::page_of(remote).unwrap(), "https://github.com/o/r");
        }
        assert_eq!(["/srv/r", "file:///srv/r", "ext::sh", "a:b"].map(super::page_of), [const { None }; 4]);
    }
}
