//! Reads what `kubectl get -o yaml` or `-o json` wrote.

mod yaml;

use std::{
    collections::HashSet,
    fs::File,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::framing::{Piece, Splitter};
use crate::{
    engine::{Engine, Feed, FeedId, Health},
    model::Time,
    wire::{Raw, Text},
};

pub fn load(engine: &mut Engine, paths: &[PathBuf], now: Time) -> Result<()> {
    let mut loader = Loader { feeds: engine.feeds(), engine, seen: HashSet::new(), now };
    for path in paths {
        loader.read(path).with_context(|| format!("cannot read {}", path.display()))?;
    }
    let Loader { engine, feeds, seen, .. } = loader;
    for feed in feeds {
        engine.set_health(feed.id, if seen.contains(&feed.id) { Health::Synced } else { Health::NotInDump }, now);
    }
    Ok(())
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Envelope {
    api_version: Text,
    kind: Text,
    metadata: Place,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Place {
    namespace: Text,
}

struct Loader<'a> {
    engine: &'a mut Engine,
    feeds: Vec<Feed>,
    seen: HashSet<FeedId>,
    now: Time,
}

impl Loader<'_> {
    fn read(&mut self, path: &Path) -> Result<()> {
        let mut input = BufReader::new(File::open(path)?);
        let mut splitter = Splitter::default();
        let mut deliver =
            |json: &[u8]| splitter.feed(json, |(Piece::Item(json) | Piece::Document(json))| self.deliver(json));
        if input.fill_buf()?.trim_ascii_start().starts_with(b"{") {
            while let chunk @ [_, ..] = input.fill_buf()? {
                let length = chunk.len();
                deliver(chunk)?;
                input.consume(length);
            }
        } else {
            yaml::to_json(input, deliver)?;
        }
        Ok(splitter.finish()?)
    }

    fn deliver(&mut self, json: &[u8]) -> Result<()> {
        let envelope: Envelope = Raw { json, version: "" }.decode().map_err(|error| anyhow::anyhow!("{error}"))?;
        let (group, version) = envelope.api_version.split_once('/').unwrap_or(("", &envelope.api_version));
        let kind = envelope.kind.strip_suffix("List").unwrap_or(&envelope.kind);
        for feed in self.feeds.iter().filter(|feed| feed.resource.kind == kind && feed.resource.group == group) {
            self.seen.insert(feed.id);
            if envelope.kind == kind
                && feed.namespace.as_deref().is_none_or(|namespace| envelope.metadata.namespace == namespace)
            {
                self.engine.apply(feed.id, Raw { json, version }, self.now);
            }
        }
        Ok(())
    }
}
