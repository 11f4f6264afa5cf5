//! `--revision`: a commit, a chart's version or a release, as a pipeline knows it.

use std::{fmt, str::FromStr};

use crate::{engine::Report, model::printable};

const SHORTEST_PREFIX: usize = 7;
const COMMIT_LENGTH: usize = 40;

#[derive(Clone, Debug)]
pub struct Revision(String);

impl FromStr for Revision {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        if text.is_empty() || (is_hex(text) && text.len() < SHORTEST_PREFIX && text.contains(char::is_alphabetic)) {
            return Err("expected a version, or at least 7 characters of a commit");
        }
        Ok(Self(printable(text)))
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Revision {
    /// Why the rollout is not one of this revision.
    pub fn awaited_by(&self, report: &Report) -> Option<String> {
        match &report.versions {
            Some(versions) if versions.names().any(|name| self.is(name)) => None,
            Some(versions) => Some(format!("its revision is {}, and not {self}", versions.desired())),
            None => Some(format!("its targets have no one revision yet, so it is not {self}")),
        }
    }

    /// Flux writes `NAME@sha1:HASH`. A branch's name says nothing about a push, so only a name with a digit counts.
    fn is(&self, revision: &str) -> bool {
        let (name, digest) = revision.rsplit_once('@').unwrap_or((revision, revision));
        let hash = digest.rsplit([':', '/']).next().unwrap_or(digest);
        let is_prefix = self.0.len() >= SHORTEST_PREFIX && hash.to_lowercase().starts_with(&self.0.to_lowercase());
        // A chart's version may have build metadata after a plus.
        let name = name.strip_prefix("refs/tags/").unwrap_or(name);
        let versions = [name, name.split('+').next().unwrap_or(name)].map(|it| it.trim_start_matches('v'));
        [revision, digest].contains(&&*self.0)
            || (is_prefix && hash.len() >= COMMIT_LENGTH && is_hex(hash))
            || (name.contains(char::is_numeric) && versions.contains(&self.0.trim_start_matches('v')))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_matches_by_prefix_and_a_version_only_whole() {
        let hash = "0123abcd".repeat(5);
        for (wanted, revision, is_it) in [
            ("0123ABC", format!("main@sha1:{hash}"), true),
            (&hash, hash.clone(), true),
            ("123abcd", hash.clone(), false),
            ("main", format!("main@sha1:{hash}"), false),
            ("1.2.3", format!("refs/tags/v1.2.3@sha1:{hash}"), true),
            ("v1.2.3", "1.2.3+0123abcd0123".to_owned(), true),
            ("4.19.1", "4.19.10".to_owned(), false),
            ("10.20.30", "10.20.30-rc.1".to_owned(), false),
        ] {
            assert_eq!(wanted.parse::<Revision>().unwrap().is(&revision), is_it, "{wanted} in {revision}");
        }
        assert!(["", "0123ab"].iter().all(|text| text.parse::<Revision>().is_err()));
    }
}
