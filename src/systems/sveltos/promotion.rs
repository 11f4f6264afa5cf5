//! ClusterPromotion: one spec, which the controller copies into a ClusterProfile for each stage in turn.
//! <https://github.com/projectsveltos/addon-controller/blob/0e80ac88/controllers/clusterpromotion_controller.go>

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::Selector;
use serde::{Deserialize, de::IgnoredAny};

use super::{
    CLUSTER_PROFILES, PROMOTIONS,
    fingerprint::{ProfileSpec, Promoted},
    profile::Profile,
};
use crate::{
    model::{Header, Name, Time, digest},
    store::{Reader, Tracked},
    systems::labels,
    wire::{List, Meta, Object, Raw, Stamp, Text, Undecodable, or_default, parse_go_duration},
};

#[derive(PartialEq)]
pub struct Promotion {
    pub header: Header,
    content: Promoted,
    /// Of the content, and of the stages' names and selectors. A change starts again from the first stage.
    pub revision: u64,
    /// An approval is an edit too.
    pub generation: Tracked<Option<i64>>,
    pub stages: Box<[Stage]>,
    pub lacks_license: bool,
}

#[derive(PartialEq)]
pub struct Stage {
    pub name: Text,
    pub profile: Name,
    pub selector: Option<Selector>,
    /// When the present run came to it.
    pub reached: Option<Time>,
    /// When the controller found it deployed.
    pub provisioned: Option<Time>,
    pub delay: Duration,
    pub lacks_approval: bool,
    pub has_window: bool,
    pub is_window_closed: bool,
    adds_checks: bool,
}

impl Promotion {
    /// Whether the stage's profile holds the present spec.
    pub fn has_passed_on(&self, stage: &Stage, profile: &Profile) -> bool {
        let Some((_, copy)) = profile.promotion.as_deref() else { return false };
        // The rest cannot always be compared, but an edit to it takes the later stages out of the status.
        let is_reached = stage.reached.is_some();
        copy.common == self.content.common
            && profile.selector == stage.selector
            && (copy.checks == self.content.checks || (is_reached && stage.adds_checks))
            && (copy.unknown == self.content.unknown || is_reached)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    #[serde(deserialize_with = "or_default")]
    profile_spec: ProfileSpec,
    stages: List<StageSpec>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StageSpec {
    name: Text,
    cluster_selector: Option<LabelSelector>,
    #[serde(deserialize_with = "or_default")]
    trigger: Triggers,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Triggers {
    auto: Option<Trigger>,
    manual: Option<Trigger>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Trigger {
    delay: Text,
    approved: Option<bool>,
    promotion_window: Option<IgnoredAny>,
    post_delay_health_checks: List<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    stages: List<StageStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StageStatus {
    name: Text,
    last_update_reconciled_time: Stamp,
    last_successful_applied_time: Stamp,
    failure_message: Text,
    current_status_description: Text,
}

impl StageSpec {
    fn read(&self, promotion: &str, status: Option<&StageStatus>) -> Stage {
        let Triggers { auto, manual } = &self.trigger;
        let trigger = auto.as_ref().or(manual.as_ref());
        let delay = trigger.and_then(|it| u64::try_from(parse_go_duration(&it.delay)?).ok());
        Stage {
            name: self.name.clone(),
            profile: Name::new(CLUSTER_PROFILES.kind, "", &format!("{promotion}-{}", &*self.name)),
            selector: labels::unless_empty(self.cluster_selector.as_ref()),
            reached: status.and_then(|it| it.last_update_reconciled_time.0),
            provisioned: status.and_then(|it| it.last_successful_applied_time.0),
            delay: Duration::from_nanos(delay.unwrap_or(0)),
            lacks_approval: auto.is_none() && manual.as_ref().is_some_and(|it| it.approved != Some(true)),
            has_window: auto.as_ref().is_some_and(|it| it.promotion_window.is_some()),
            is_window_closed: status.is_some_and(|it| it.current_status_description.starts_with("Window Closed")),
            adds_checks: trigger.is_some_and(|it| !it.post_delay_health_checks.is_empty()),
        }
    }
}

pub struct PromotionReader;

impl Reader for PromotionReader {
    type Facts = Promotion;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, Promotion), Undecodable> {
        let Object::<Spec, Status> { metadata, spec, status } = raw.decode()?;
        let (header, content) = (metadata.header(PROMOTIONS.kind), spec.profile_spec.promoted());
        let stages = Box::<[Stage]>::from_iter(spec.stages.iter().map(|stage| {
            stage.read(header.name.name(), status.stages.iter().find(|status| status.name == stage.name))
        }));
        let layout = Vec::from_iter(stages.iter().map(|it| (&it.name, it.selector.as_ref().map(Selector::to_string))));
        let promotion = Promotion {
            content,
            revision: digest((content, layout)),
            generation: Tracked { value: header.generation, changed: metadata.spec_written() },
            header,
            stages,
            lacks_license: status.stages.iter().any(|it| it.failure_message.starts_with("license is required")),
        };
        Ok((metadata, promotion))
    }

    fn inherit(&self, promotion: &mut Promotion, previous: &Promotion, now: Time) {
        promotion.generation.inherit(&previous.generation, now);
    }
}
