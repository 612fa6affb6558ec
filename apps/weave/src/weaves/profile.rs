//! A repository as a whole. Nothing in it depends on the rest of its group, so a score moves only with its own two.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use crate::facts::{Facts, values, words};
use crate::report::Thread;

const GLOSSARY_SIZE: usize = 150;
/// A word in a README counts as it would in this many files of code.
const PROSE_WEIGHT: u32 = 2;

#[derive(Default)]
pub(crate) struct Profile<'a> {
    pub name: &'a str,
    /// Each word with how many files have it, and the first of them.
    pub glossary: BTreeMap<&'a str, (u32, &'a str)>,
    pub provides: BTreeSet<&'a str>,
    /// Each package with its versions, and the manifest that asks for it.
    pub needs: BTreeMap<&'a str, (&'a str, &'a str)>,
    /// Each with a file, and the words there that show it.
    pub values: BTreeMap<&'a str, (&'a str, &'a str)>,
}

impl<'a> Profile<'a> {
    pub fn of(name: &'a str, mut files: Vec<(&'a str, &'a Facts)>) -> Self {
        // Those at the top speak for the whole.
        files.sort_by_cached_key(|(path, _)| (path.matches('/').count(), *path));
        let (mut profile, mut counts) = (Self { name, ..Self::default() }, HashMap::default());
        for (path, facts) in files {
            let weight = if values::is_prose(path) { PROSE_WEIGHT } else { 1 };
            facts.words.split(' ').for_each(|word| counts.entry(word).or_insert((0, path)).0 += weight);
            facts.values.iter().for_each(|(value, quote)| _ = profile.values.entry(value).or_insert((path, quote)));
            let Some(manifest) = &facts.manifest else { continue };
            profile.provides.extend(manifest.provides.as_deref());
            manifest.needs.iter().for_each(|(name, version)| _ = profile.needs.entry(name).or_insert((version, path)));
            if let Some(license) = manifest.license.as_deref().filter(|_| !path.contains('/')) {
                profile.values.extend(values::of_license(license).map(|value| (value, (path, license))));
            }
        }
        profile.needs.retain(|name, _| !profile.provides.contains(name));
        let mut counts: Vec<_> = counts.into_iter().filter(|(word, _)| words::is_telling(word)).collect();
        counts.sort_unstable_by_key(|(word, (count, _))| (std::cmp::Reverse(*count), *word));
        profile.glossary = counts.into_iter().take(GLOSSARY_SIZE).collect();
        profile
    }

    pub fn terms(&self) -> BTreeMap<Thread, BTreeSet<String>> {
        fn keys<T>(map: &BTreeMap<&str, T>) -> BTreeSet<String> {
            map.keys().map(|key| (*key).into()).collect()
        }
        [
            (Thread::Glossary, keys(&self.glossary)),
            (Thread::Dependencies, keys(&self.needs)),
            (Thread::Philosophy, keys(&self.values)),
        ]
        .into()
    }
}
