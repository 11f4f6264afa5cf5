//! What the machine config operator says of a drain that fails. It names pods, and never their budget.
//! <https://github.com/openshift/machine-config-operator/blob/7ff337a4ffac/pkg/controller/drain/drain_controller.go>

use serde::{Deserialize, de::IgnoredAny};

use crate::{
    model::{Message, Time, is_object_name},
    store::Reader,
    systems::mentions::{named, words},
    wire::{Conditions, Meta, Object, Raw, Undecodable},
};

/// From kubectl's `pods/"NAME" -n "NS"` and `pod "NAME" in namespace "NS"`, however often they were quoted.
pub fn pods(text: &str) -> Option<Message> {
    let text = text.replace('\\', "");
    let words = Vec::from_iter(words(&text));
    let pods = words.iter().enumerate().filter_map(|(at, _)| match words[at..] {
        ["pods/", name, "-n", namespace, ..] | ["pod", name, "in", "namespace", namespace, ..] => {
            (is_object_name(namespace) && is_object_name(name)).then(|| format!("{namespace}/{name}"))
        }
        _ => None,
    });
    named("pod", pods)
}

/// The facts of a MachineConfigNode, which has the name of its node.
#[derive(PartialEq)]
pub struct Drain {
    is_under_way: bool,
    /// The pods that the last attempt could not evict, and its error.
    pub failure: Option<(Message, Option<Message>)>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Conditions,
}

pub struct DrainReader;

impl Reader for DrainReader {
    type Facts = Drain;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Drain), Undecodable> {
        let Object::<IgnoredAny, Status> { metadata, status, .. } = raw.decode()?;
        let draining = status.conditions.find("Drained").filter(|drained| drained.status == "Unknown");
        let failure = draining.and_then(|drained| Some((pods(drained.raw_message())?, drained.message())));
        Ok((metadata, Drain { is_under_way: draining.is_some(), failure }))
    }

    /// Each retry replaces the error with a plain message.
    fn inherit(&self, drain: &mut Drain, previous: &Drain, _: Time) {
        if drain.is_under_way && drain.failure.is_none() {
            drain.failure.clone_from(&previous.failure);
        }
    }
}
