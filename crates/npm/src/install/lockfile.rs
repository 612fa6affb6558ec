//! Reads what matters from pnpm's lockfile, which pnpm writes with one fact on each line.

use toolyard_types::{ContentHash, ErrorKind, Result, text};

use super::ARCHIVE_FILE;

/// Names a version's content: the lockfile has the checksum of every package in it. The range that
/// was asked for is left out, as it does not change the files.
pub(super) fn content_hash(lockfile: &[u8]) -> ContentHash {
    let lines = lockfile.split(|byte| *byte == b'\n');
    ContentHash::of_parts(lines.filter(|line| !line.trim_ascii_start().starts_with(b"specifier:")))
}

/// The version of the project's one dependency.
pub(super) fn own_version(lockfile: &str) -> &str {
    let version = lockfile.lines().find_map(|line| line.trim_start().strip_prefix("version: ")).unwrap_or_default();
    version.split('(').next().unwrap_or_default()
}

/// Refuses any dependency that is not an archive with a checksum. One that names a local path could
/// copy the registry's credentials, or another package, into its own files.
pub(super) fn check(lockfile: &[u8]) -> Result<()> {
    let lockfile = String::from_utf8_lossy(lockfile);
    let own_archive = format!("tarball: file:{ARCHIVE_FILE}}}");
    let mut package = "";
    for line in lockfile.lines() {
        if line.starts_with("  ") && !line.starts_with("   ") {
            package = line.trim().trim_end_matches(':').trim_matches('\'');
        }
        let is_refused = match line.trim_start().strip_prefix("resolution:") {
            Some(resolution) => {
                let is_other_file = resolution.contains("file:") && !resolution.ends_with(&own_archive);
                !resolution.contains("integrity: ") || resolution.contains("gitHosted") || is_other_file
            }
            None => line.starts_with("      ") && (line.contains(": link:") || line.contains(": 'link:")),
        };
        if is_refused {
            return Err(refusal(&text::head(package, 200)));
        }
    }
    Ok(())
}

pub(super) fn refusal(dependency: &str) -> toolyard_types::Error {
    ErrorKind::Package
        .error(format!("git, URL and local-path dependencies are refused: {dependency}"))
        .hint("the package must take its dependencies from an npm registry")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_archives_with_checksums_pass() {
        let lockfile = |line: &str| format!("packages:\n\n  'dep@1':\n    {line}\n").into_bytes();
        for line in
            ["resolution: {integrity: sha512-a}", "resolution: {integrity: sha512-a, tarball: file:package.tgz}"]
        {
            assert_eq!(check(&lockfile(line)), Ok(()));
        }
        for line in [
            "resolution: {commit: abc, repo: x, type: git}",
            "resolution: {directory: ../other, type: directory}",
            "resolution: {integrity: sha512-a, tarball: file:../other/package.tgz}",
            "resolution: {tarball: https://example.com/a.tgz}",
            "  other: link:../other",
        ] {
            assert!(check(&lockfile(line)).unwrap_err().message.ends_with("dep@1"), "{line}");
        }
    }

    #[test]
    fn the_range_asked_for_does_not_change_the_hash() {
        let hash = |range: &str, version: &str| {
            content_hash(format!("  specifier: {range}\n  version: {version}\n").as_bytes())
        };
        assert_eq!(hash("^1", "1.2.0"), hash("latest", "1.2.0"));
        assert_ne!(hash("^1", "1.2.0"), hash("^1", "1.3.0"));
    }
}
