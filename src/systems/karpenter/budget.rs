//! How many drifted nodes a pool's disruption budgets let go at once, and when that changes.
//! <https://github.com/kubernetes-sigs/karpenter/blob/2266468/pkg/apis/v1/nodepool.go>

use std::time::Duration;

use serde::Deserialize;

use crate::{
    model::{Message, Time},
    systems::cron::Schedule,
    wire::{IntOrString, Text, parse_go_duration},
};

/// Bounds the walk through past windows. Those beyond it count as closed, which can only delay a stall.
const MOST_WINDOW_CHANGES: usize = 200;
const DEFAULT_PERCENT: u64 = 10;
/// Karpenter's own word for no limit.
const UNLIMITED: u64 = i32::MAX as u64;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BudgetSpec {
    nodes: Option<IntOrString>,
    reasons: Option<Vec<Text>>,
    schedule: Option<Text>,
    duration: Option<Text>,
}

#[derive(PartialEq)]
pub struct Budgets(Vec<Budget>);

#[derive(PartialEq)]
struct Budget {
    /// `None` when it cannot be parsed.
    size: Option<Size>,
    covers_drift: bool,
    /// `None` for one that is always in force.
    window: Result<Option<Window>, String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Size {
    Nodes(u64),
    Percent(u64),
}

#[derive(PartialEq)]
struct Window {
    schedule: Schedule,
    seconds: i64,
}

/// What the budgets say at one moment.
#[derive(Default)]
pub struct Allowance {
    /// `None` when there is no limit.
    pub nodes: Option<u64>,
    /// Why Karpenter cannot read one of them. It then allows nothing.
    pub fault: Option<Message>,
    /// When a window that allows nothing last began or ended.
    pub changed: Option<Time>,
    pub next_change: Option<Time>,
}

impl Budgets {
    /// No list means one default budget, and an empty list no limit.
    pub fn parse(specs: Option<Vec<BudgetSpec>>) -> Self {
        Self(specs.unwrap_or_else(|| vec![BudgetSpec::default()]).iter().map(Budget::parse).collect())
    }

    /// How long they have let no node go between the two times.
    pub fn closed_for(&self, pool_size: u64, from: Time, until: Time) -> Duration {
        let (mut at, mut open) = (from, Duration::ZERO);
        for _ in 0..MOST_WINDOW_CHANGES {
            let allowance = self.allowance(pool_size, at);
            let next = allowance.next_change.map_or(until, |next| next.min(until));
            if allowance.nodes != Some(0) || allowance.fault.is_some() {
                open += next.since(at);
            }
            if next == until {
                break;
            }
            at = next;
        }
        until.since(from).saturating_sub(open)
    }

    pub fn allowance(&self, pool_size: u64, now: Time) -> Allowance {
        let mut allowance = Allowance::default();
        for (index, budget) in self.0.iter().enumerate() {
            if let Err(problem) = budget.restrict(&mut allowance, pool_size, now) {
                allowance.nodes = Some(0);
                allowance.fault = allowance.fault.or_else(|| Message::own(&format!("budgets[{index}]: {problem}")));
            }
        }
        allowance
    }
}

impl Budget {
    fn parse(spec: &BudgetSpec) -> Self {
        Self {
            size: spec.nodes.as_ref().map_or(Some(Size::Percent(DEFAULT_PERCENT)), Size::parse),
            covers_drift: spec.reasons.as_ref().is_none_or(|reasons| reasons.iter().any(|reason| *reason == "Drifted")),
            window: Window::parse(spec),
        }
    }

    /// An error counts whatever reasons the budget lists.
    fn restrict(&self, allowance: &mut Allowance, pool_size: u64, now: Time) -> Result<(), &str> {
        let nodes = self.size.map(|size| size.of(pool_size));
        if let Some(window) = self.window.as_ref().map_err(String::as_str)? {
            if nodes.is_some() && !self.covers_drift {
                return Ok(());
            }
            let position = window.at(now.unix());
            let next_change = position.until.and_then(Time::from_unix).filter(|at| *at > now);
            allowance.next_change = Time::earliest(allowance.next_change, next_change);
            if nodes == Some(0) {
                allowance.changed = allowance.changed.max(position.since.and_then(Time::from_unix));
            }
            if !position.in_force {
                return Ok(());
            }
        }
        let nodes = nodes.ok_or("nodes is neither a count nor a percentage")?;
        if self.covers_drift && nodes < allowance.nodes.unwrap_or(UNLIMITED) {
            allowance.nodes = Some(nodes);
        }
        Ok(())
    }
}

impl Size {
    fn parse(nodes: &IntOrString) -> Option<Self> {
        // Karpenter cuts the count to 32 bits, so a huge one can come out as nothing.
        let count = nodes.count().and_then(|count| i64::try_from(count).ok());
        let count = count.map(|count| u64::try_from(count as i32).unwrap_or(0));
        count.map(Self::Nodes).or_else(|| nodes.percent().map(Self::Percent))
    }

    fn of(self, pool_size: u64) -> u64 {
        match self {
            Self::Nodes(count) => count,
            Self::Percent(percent) => percent.saturating_mul(pool_size).div_ceil(100),
        }
    }
}

/// Where a moment lies among a schedule's windows. Where windows overlap, `since` is late and `until` early.
struct Position {
    in_force: bool,
    since: Option<i64>,
    until: Option<i64>,
}

impl Window {
    fn parse(spec: &BudgetSpec) -> Result<Option<Self>, String> {
        if spec.schedule.is_none() && spec.duration.is_none() {
            return Ok(None);
        }
        let schedule =
            Schedule::parse(spec.schedule.as_deref().unwrap_or_default()).map_err(|error| error.to_string())?;
        let nanoseconds = spec.duration.as_deref().map_or(Some(0), parse_go_duration);
        let nanoseconds = nanoseconds.ok_or("Karpenter cannot parse the duration")?;
        Ok(Some(Self { schedule, seconds: nanoseconds / 1_000_000_000 }))
    }

    fn at(&self, now: i64) -> Position {
        // Karpenter takes a schedule that never fires for one that fired long ago, and is still in force.
        let Some(hit) = self.schedule.next_after(now - self.seconds) else {
            return Position { in_force: true, since: None, until: None };
        };
        let began = self.schedule.last_until(now).filter(|_| self.seconds > 0);
        let ends = began.map(|began| began + self.seconds);
        if hit <= now {
            Position { in_force: true, since: began, until: ends }
        } else {
            Position { in_force: false, since: ends, until: Some(hit) }
        }
    }
}
