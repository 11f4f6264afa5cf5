"""PromQL about rollouts.

Each query gives one answer per rollout, however many replicas report it, and the same with --metrics.compact.
"""

from dataclasses import dataclass

from settings import CLUSTER

JOB = f"{CLUSTER}, job"
SYSTEM = f"{JOB}, system"
KEY = f"{SYSTEM}, kind, rollout_namespace, rollout"

# Higher is worse.
PHASE_RANKS = {"complete": 1, "empty": 2, "held": 3, "progressing": 4, "unknown": 5, "stalled": 6}


def variable_of(label: str) -> str:
    """The name of the dashboards' variable, and the heading of the label's column."""
    return "cluster" if label == CLUSTER else label.removeprefix("rollout_")


def among(query: str, rollouts: str) -> str:
    return f"({query}) and on ({KEY}) ({rollouts})"


@dataclass(frozen=True)
class Rollouts:
    """The rollouts that some label matchers select."""

    matchers: str

    def raw(self, family: str, *matchers: str) -> str:
        return f"fleet_rollout_{family}{{{', '.join([self.matchers, *matchers])}}}"

    def highest(self, family: str, *matchers: str) -> str:
        return f"max by ({KEY}) ({self.raw(family, *matchers)})"

    def in_phase(self, pattern: str) -> str:
        return self.raw("phase", f'phase{"=~" if "|" in pattern else "="}"{pattern}"') + " == 1"

    def rank(self, *phases: str) -> str:
        """Of the worst phase that a replica sees, or of these phases only. It is unknown only if all say so."""
        ranked = {name: f"({self.in_phase(name)}) * {PHASE_RANKS[name]}" for name in phases or PHASE_RANKS}
        unknown = f" or on ({KEY}) {ranked.pop('unknown')}" if "unknown" in ranked else ""
        return f"max by ({KEY}) (({' or '.join(ranked.values())}){unknown})"

    def up_to_date(self) -> str:
        settled = self.raw("targets", 'state="updated"')
        return f"max by ({KEY}) ({self.raw('targets_up_to_date')} or on ({KEY}, instance) {settled})"

    def while_unfinished(self, family: str) -> str:
        return f"max by ({KEY}) ({self.raw(family)} unless on ({KEY}, instance) {self.in_phase('complete')})"

    def cause(self) -> str:
        """Labelled with one reason. Only a stalled, held or unknown rollout states its own."""
        failed = self.raw("blocker_since_timestamp_seconds", 'state="failed"')
        unready = self.raw("blocker_since_timestamp_seconds", 'state="notReady"')
        counted = [
            f"""label_replace({self.raw("targets", f'state="{state}"')} > 0, "reason", "{reason}", "", "")"""
            for state, reason in [("failed", "TargetsFailed"), ("notReady", "TargetsNotReady")]
        ]
        likeliest_first = [self.raw("error"), self.raw("blocked"), failed, counted[0], unready, counted[1]]
        return f"bottomk by ({KEY}) (1, min by ({KEY}, reason) ({f' or on ({KEY}) '.join(likeliest_first)}))"

    def targets(self) -> str:
        """By state, all from the replica that knows the most, so that they sum to the total."""
        unknown = self.raw("targets", 'state="unknown"')
        none = f"0 * sum without (state) ({self.raw('targets')})"
        best = f"bottomk by ({KEY}) (1, {unknown} or on ({KEY}, instance) {none})"
        return f"max by ({KEY}, state) ({self.raw('targets')} > 0 and on ({KEY}, instance) {best})"

    def total(self) -> str:
        return f"max by ({KEY}) (sum without (state) ({self.raw('targets')}))"

    def ratio(self) -> str:
        """The lowest, rounded down to the tenth of a percent that is shown, so that nothing reads 100% early."""
        settled = f" or on ({KEY}, instance) {self.in_phase('complete')}"
        return f"floor(1000 * min by ({KEY}) ({self.raw('up_to_date_ratio')}{settled}) + 1e-9) / 1000"

    def time_without_progress(self) -> str:
        """While work remains. A restart can only shorten it, so the longest is the truest."""
        progress = f"{self.raw('last_progress_timestamp_seconds')} and on ({KEY}, instance)"
        return f"time() - min by ({KEY}) ({progress} {self.in_phase('stalled|progressing')})"

    def blockers(self) -> str:
        return f"time() - min by ({KEY}, target, state, reason) ({self.raw('blocker_since_timestamp_seconds')})"

    def errors(self) -> str:
        return f"max by ({KEY}, reason) ({self.raw('error')})"


def phase_counts(systems: str, rollouts: Rollouts | None = None) -> str:
    """Of these systems, or of some of their rollouts. Those are unknown only as far as all replicas say so."""

    def by_replica(phase: str) -> str:
        added = f"sum by ({JOB}, instance, phase)"
        everywhere = f"{added} (fleet_rollout_in_phase{{{systems}, {phase}}})"
        return f"{added} ({rollouts.raw('phase', phase)}) or 0 * {everywhere}" if rollouts else everywhere

    known, unknown = by_replica('phase!="unknown"'), by_replica('phase="unknown"')
    return f"sum by (phase) (max by ({JOB}, phase) ({known}) or min by ({JOB}, phase) ({unknown}))"
