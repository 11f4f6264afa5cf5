//! What only a watch can know about a pool: which edits changed its template, and how it came to be short.

use super::{
    pool::{PROPAGATION, Pool},
    spec::Template,
};
use crate::model::Time;

#[derive(Clone, Copy, PartialEq)]
pub struct PoolHistory {
    pub edit: Option<Edit>,
    pub shortfall: Shortfall,
}

impl PoolHistory {
    pub fn at_first_sight(pool: &Pool) -> Self {
        Self { edit: Edit::at_first_sight(pool), shortfall: Shortfall::at_first_sight(pool) }
    }

    pub fn after(self, previous: &Pool, pool: &Pool, now: Time) -> Self {
        Self { edit: Edit::after(self.edit, previous, pool, now), shortfall: self.shortfall.after(previous, pool) }
    }
}

/// An edit that the Machines' verdicts and the counters may not reflect yet.
#[derive(Clone, Copy, PartialEq)]
pub struct Edit {
    /// The template that they may still describe. `None` for an edit from before the watch began,
    /// which may have been of the replicas alone.
    pub from: Option<Template>,
    pub made: Option<Time>,
    /// When the verdicts are believed again, although no rollout has begun. Set once it is observed.
    pub expires: Option<Time>,
}

impl Edit {
    pub fn at_first_sight(pool: &Pool) -> Option<Self> {
        let made = pool.writes.spec;
        // One that has been observed can still be on its way to the Machines.
        let expires = made.filter(|_| !pool.lags()).map(|made| made.plus(PROPAGATION));
        let may_be_awaited = pool.lags() || (expires.is_some() && !pool.is_rolling() && pool.rolling_out.since < made);
        (may_be_awaited && pool.header.generation > Some(1)).then_some(Self { from: None, made, expires })
    }

    fn after(mut edit: Option<Self>, previous: &Pool, pool: &Pool, now: Time) -> Option<Self> {
        // The same generation reads differently when the served version changes.
        if pool.template != previous.template && pool.header.generation != previous.header.generation {
            let unobserved = edit.filter(|edit| edit.expires.is_none());
            let from = unobserved.map_or(Some(previous.template), |edit| edit.from);
            let is_undone = from == Some(pool.template);
            edit = (!is_undone).then_some(Self { from, made: Some(now), expires: None });
        }
        let edit = edit.filter(|edit| edit.is_in_force(now))?;
        if pool.lags() {
            return Some(edit);
        }
        let is_awaited = (edit.from.is_some() || edit.expires.is_some()) && !pool.is_rolling();
        is_awaited.then(|| Self { expires: edit.expires.or(Some(now.plus(PROPAGATION))), ..edit })
    }

    pub fn is_in_force(self, now: Time) -> bool {
        self.expires.is_none_or(|expires| now < expires)
    }
}

/// Old Machines can go before their replacements work. Those that a scale-up adds are owed to no rollout.
#[derive(Clone, Copy, PartialEq)]
pub enum Shortfall {
    /// The pool has been whole since its last rollout.
    Settled,
    /// It has had a rollout, and has not had this many ready Machines since.
    Machines(u32),
    /// The same, going by conditions that say it has been short ever since.
    Likely(u32),
    /// It was short of ready Machines when first seen.
    Unknown,
}

impl Shortfall {
    pub fn at_first_sight(pool: &Pool) -> Self {
        let desired = pool.desired.unwrap_or(0);
        let short_since_rollout = pool.short_since.is_some_and(|since| pool.belongs_to_last_rollout(since));
        if pool.is_rolling() {
            Self::Machines(desired)
        } else if pool.has_ready(desired) {
            Self::Settled
        } else if short_since_rollout {
            Self::Likely(desired)
        } else {
            Self::Unknown
        }
    }

    fn after(self, previous: &Pool, pool: &Pool) -> Self {
        let desired = pool.desired.unwrap_or(0);
        // Or a whole rollout went by while the watch was broken.
        let saw_it_all = previous.is_rolling() || previous.rolling_out.since == pool.rolling_out.since;
        match self {
            _ if pool.is_rolling() || !saw_it_all => Self::at_first_sight(pool),
            Self::Machines(owed) if !pool.has_ready(owed.min(desired)) => Self::Machines(owed.min(desired)),
            Self::Likely(owed) if !pool.has_ready(owed.min(desired)) => Self::Likely(owed.min(desired)),
            Self::Machines(_) | Self::Likely(_) | Self::Settled => Self::Settled,
            Self::Unknown => Self::at_first_sight(pool),
        }
    }
}
