//! Joins a promotion with its stages. One that has been passed the spec is judged as its profile is, and the clusters
//! of the others wait.

use std::time::Duration;

use kube::core::SelectorExt;

use super::{
    CLUSTER_PROFILE, CLUSTER_PROFILES, PROFILES, PROMOTION, PROMOTIONS, SUMMARIES, SVELTOS_CLUSTERS, Sveltos,
    profile::Profile,
    promotion::{Promotion, Stage},
    rollout,
    sources::SOURCES,
    target::Reason,
    unlisted::candidates,
};
use crate::{
    model::{Fault, IdMap, Message, Need, Observed, Rollout, State, Target, Targets, Time},
    store::Unreadable,
    systems::capi_cluster::CAPI_CLUSTERS,
};

/// The controller looks at a stage every two minutes, so a healthy promotion can stand still for this long.
const PATIENCE: Duration = Duration::from_mins(3);

/// What the clusters of a stage that lacks the spec are waiting for.
#[derive(Clone, Copy)]
struct Wait<'a> {
    state: State,
    reason: Reason,
    since: Option<Time>,
    after: Option<&'a Stage>,
}

pub fn evaluate(sveltos: &Sveltos, promotion: &Promotion, now: Time) -> Rollout {
    let mut whole = Rollout::new(&PROMOTION, &promotion.header, Targets::NotReported);
    // Each stage that is judged raises these to what its profile needs.
    for resource in [&CLUSTER_PROFILES, &SUMMARIES, &SVELTOS_CLUSTERS, &CAPI_CLUSTERS] {
        whole.set_need(resource, Need::IfPresent);
    }
    whole.set_need(&PROFILES, Need::Unused);
    SOURCES.into_iter().for_each(|source| whole.set_need(source, Need::Unused));
    let edited = promotion.generation.changed;
    let mut wait = Wait { state: State::Waiting, reason: Reason::AwaitingPromotion, since: edited, after: None };
    let (mut targets, mut is_observed, mut is_passed_on) = (IdMap::<Target>::default(), true, true);
    for stage in &promotion.stages {
        whole.depends_on.push(stage.profile.id());
        whole.dates = whole.dates.activity([stage.reached, stage.provisioned, edited]);
        whole.borrowed_progress = whole.borrowed_progress.max(stage.reached).max(stage.provisioned);
        let own = match sveltos.cluster_profiles.get(stage.profile.id()) {
            Some(Err(Unreadable(name))) => vec![Target::unreadable(name)],
            Some(Ok(profile)) if promotion.has_passed_on(stage, profile) => {
                let own = deploy(sveltos, stage, profile, &mut whole, now);
                // A later stage can still hold this spec from an earlier run.
                if is_passed_on && (stage.reached.is_some() || wait.after.is_none()) {
                    wait = Wait::after(stage, &own, edited.and(whole.dates.last_activity), now);
                }
                own
            }
            profile => {
                if profile.is_none() && stage.reached.is_some() {
                    whole.set_need(&CLUSTER_PROFILES, Need::Required);
                }
                (is_observed, is_passed_on) = (wait.after.is_some(), false);
                wait.targets(sveltos, stage, &mut whole)
            }
        };
        // A cluster that is in two stages counts once, by the first that it has not finished.
        for target in own {
            if targets.get(&target.name.id()).is_none_or(|earlier| !earlier.is_blocker()) {
                targets.insert(target.name.id(), target);
            }
        }
    }
    if promotion.lacks_license && !is_passed_on {
        whole.error = Some(Fault::new(Reason::LicenseRequired, None));
    }
    Rollout {
        targets: Targets::Named(targets.into_values().collect()),
        observed: if is_observed { promotion.header.generation.map(Observed::At) } else { Some(Observed::Behind) },
        revision: promotion.revision,
        dates: whole.dates.or_started(promotion.stages.first().and_then(|stage| stage.reached)),
        ..whole
    }
}

/// The targets of a stage that has the spec. All else that its profile says goes into the whole.
fn deploy(sveltos: &Sveltos, stage: &Stage, profile: &Profile, whole: &mut Rollout, now: Time) -> Vec<Target> {
    let own = rollout::evaluate(sveltos, &CLUSTER_PROFILE, profile, now);
    for input in own
        .inputs
        .iter()
        .filter(|input| input.resource != &PROMOTIONS && !matches!(input.need, Need::Unused | Need::IfPresent))
    {
        whole.set_need(input.resource, input.need);
    }
    // Without managedFields, only the promotion dates the moment in which a summary keeps its old `Provisioned`.
    let doubted_until =
        stage.reached.filter(|_| stage.provisioned.is_none()).map(|at| at.plus(PATIENCE)).filter(|at| *at > now);
    let name_stage = |target: &Target| match target {
        Target { state: State::Updated, .. } if doubted_until.is_some() && target.since < stage.reached => {
            Target::new(&target.name, State::Updating, Reason::Deploying).blocked_by(&in_words(stage))
        }
        _ if own.paused && target.state.is_work() => {
            Target::new(&target.name, State::Paused, Reason::ProfilePaused).blocked_by(&in_words(stage))
        }
        Target { blocked_by: Some(what), .. } => {
            target.clone().blocked_by(&format!("{} in {}", what.as_str(), in_words(stage)))
        }
        _ if target.is_blocker() => target.clone().blocked_by(&in_words(stage)),
        _ => target.clone(),
    };
    let targets = Vec::from_iter(own.named_targets().iter().map(name_stage));
    let has_work = own.error.is_some() || targets.iter().any(|target| target.state.is_work());
    whole.dates = whole.dates.work(has_work.then(|| own.dates.started.time())).activity([own.dates.last_activity]);
    whole.error = whole.error.take().or(own.error);
    whole.may_be_outdated |= own.may_be_outdated;
    whole.recheck_at = [whole.recheck_at, own.recheck_at, doubted_until].into_iter().flatten().min();
    whole.borrowed_progress = whole.borrowed_progress.max(own.borrowed_progress);
    whole.depends_on.extend(own.depends_on);
    whole.configuration = own.configuration;
    targets
}

fn in_words(stage: &Stage) -> String {
    format!("stage {}", &*stage.name)
}

impl<'a> Wait<'a> {
    /// The controller takes these gates in this order.
    fn after(stage: &'a Stage, targets: &[Target], last_activity: Option<Time>, now: Time) -> Self {
        let due = stage.provisioned.map(|at| at.plus(stage.delay));
        let (state, reason) = if targets.iter().any(|target| target.state.is_work()) {
            (State::Waiting, Reason::EarlierStage)
        } else if due.is_none() && targets.iter().any(Target::is_blocker) {
            (State::Paused, Reason::EarlierStageHeld)
        } else if due > Some(now) {
            (State::Paused, Reason::PromotionDelay)
        } else if due.is_some() && stage.lacks_approval {
            (State::Paused, Reason::AwaitingApproval)
        } else if stage.has_window && stage.is_window_closed {
            (State::Paused, Reason::PromotionWindow)
        } else {
            (State::Waiting, Reason::AwaitingPromotion)
        };
        // An approval is an edit, and nothing dates the opening of a window.
        let since = last_activity.filter(|_| !stage.has_window).map(|at| due.map_or(at, |due| at.max(due.min(now))));
        Self { state, reason, since, after: Some(stage) }
    }

    fn targets(self, sveltos: &Sveltos, stage: &Stage, whole: &mut Rollout) -> Vec<Target> {
        let selector = stage.selector.as_ref();
        let mut clusters = candidates(&sveltos.sveltos_clusters, "", selector, &mut whole.depends_on);
        clusters.extend(candidates(&sveltos.capi_clusters, "", selector, &mut whole.depends_on));
        clusters.retain(|cluster| selector.is_some_and(|selector| selector.matches(&cluster.labels.to_map())));
        if self.reason == Reason::AwaitingPromotion && !clusters.is_empty() {
            whole.dates = whole.dates.work([self.since]).activity([self.since]);
            whole.no_stall_before = self.since.map(|since| since.plus(PATIENCE));
        }
        if let Some(after) = self.after.filter(|_| self.reason == Reason::PromotionDelay) {
            whole.recheck_at = Time::earliest(whole.recheck_at, after.provisioned.map(|at| at.plus(after.delay)));
        }
        let words = self.after.and_then(|after| Message::own(&in_words(after)));
        let target = |name| Target::new(name, self.state, self.reason).since(self.since).held_up_by(words.as_ref());
        clusters.into_iter().map(|cluster| target(&cluster.name)).collect()
    }
}

/// A stage's profile can have its own spec everywhere while its promotion has a newer one. That is a hold, since the
/// promotion is what stalls.
pub fn hold_if_behind(sveltos: &Sveltos, profile: &Profile, rollout: &mut Rollout) {
    let Some((name, _)) = profile.promotion.as_deref() else { return rollout.set_need(&PROMOTIONS, Need::Unused) };
    rollout.depends_on.push(name.id());
    let Some(promotion) = sveltos.promotions.available().and_then(|table| table.find(name.id())) else { return };
    let stage = promotion.stages.iter().find(|stage| stage.profile == profile.header.name);
    if let Targets::Named(targets) = &mut rollout.targets
        && stage.is_some_and(|stage| !promotion.has_passed_on(stage, profile))
    {
        for target in targets.iter_mut().filter(|target| target.is_up_to_date()) {
            let held = Target::new(&target.name, State::Paused, Reason::AwaitingPromotion);
            *target = held.blocked_by(&name.in_words()).since(promotion.generation.changed);
        }
    }
}
