//! The metadata of a MachineConfig. Its spec holds credentials, and is never asked for.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;

use super::MACHINE_CONFIGS;
use crate::{
    model::{Id, Name, Time},
    store::{Reader, Tracked},
    wire::{Meta, Object, Raw, Text, Undecodable},
};

#[derive(PartialEq)]
pub struct MachineConfig {
    pub name: Name,
    pub labels: BTreeMap<String, String>,
    /// No earlier than it got its labels.
    pub labelled: Option<Time>,
    pub generation: Tracked<Option<i64>>,
    /// For a rendered one, the release that it was rendered for.
    pub release: Option<Text>,
}

pub fn named(name: &str) -> Id {
    Id::of(MACHINE_CONFIGS.kind, "", name)
}

/// The key that they are all filed under.
pub fn every_machine_config() -> Id {
    Id::of(MACHINE_CONFIGS.kind, "", "")
}

pub struct MachineConfigReader;

impl Reader for MachineConfigReader {
    type Facts = MachineConfig;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, MachineConfig), Undecodable> {
        let Object::<IgnoredAny, IgnoredAny> { metadata, .. } = raw.decode()?;
        let release = metadata.annotations.get("machineconfiguration.openshift.io/release-image-version");
        let config = MachineConfig {
            name: metadata.name(MACHINE_CONFIGS.kind),
            labels: metadata.labels.to_map(),
            labelled: metadata.created().max(metadata.metadata_written()),
            generation: Tracked { value: metadata.generation, changed: metadata.spec_written() },
            release: release.map(|version| Text(version.into())),
        };
        Ok((metadata, config))
    }

    fn parent(&self, _: &Meta, _: Option<&MachineConfig>) -> Option<Id> {
        Some(every_machine_config())
    }

    fn inherit(&self, config: &mut MachineConfig, previous: &MachineConfig, now: Time) {
        config.generation.inherit(&previous.generation, now);
    }
}
