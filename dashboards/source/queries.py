"""PromQL about rollouts. Each query gives one answer per rollout, however many replicas report it."""

from dataclasses import dataclass

KEY = "cluster, job, system, kind, rollout_namespace, rollout"

# Higher is worse.
PHASE_RANKS = {"complete": 1, "empty": 2, "held": 3, "progressing": 4, "unknown": 5, "stalled": 6}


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
        return self.raw("phase", f'phase=~"{pattern}"') + " == 1"

    def phase(self) -> str:
        """The rank, labelled with its phase: the worst that a replica sees, and unknown only if all say so."""
        ranked = {name: f"({self.in_phase(name)}) * {rank}" for name, rank in PHASE_RANKS.items()}
        unknown = ranked.pop("unknown")
        worst = f"topk by ({KEY}) (1, {' or '.join(ranked.values())})"
        return f"max by ({KEY}, phase) ({worst} or on ({KEY}) {unknown})"

    def rank(self) -> str:
        return f"max by ({KEY}) ({self.phase()})"

    def targets(self) -> str:
        """By state, all from the replica that knows the most, so that they sum to the total."""
        unknown = self.raw("targets", 'state="unknown"')
        best = f"bottomk by ({KEY}) (1, {unknown})"
        return f"max by ({KEY}, state) ({self.raw('targets')} and on ({KEY}, instance) {best})"

    def total(self) -> str:
        return f"max by ({KEY}) (sum without (state) ({self.raw('targets')}))"

    def ratio(self) -> str:
        """The lowest, rounded down to the tenth of a percent that is shown, so that nothing reads 100% early."""
        return f"floor(1000 * min by ({KEY}) ({self.raw('up_to_date_ratio')}) + 1e-9) / 1000"

    def time_without_progress(self) -> str:
        """While work remains. A restart can only shorten it, so the longest is the truest."""
        progress = f"{self.raw('last_progress_timestamp_seconds')} and on ({KEY}, instance)"
        return f"time() - min by ({KEY}) ({progress} {self.in_phase('stalled|progressing')})"

    def blockers(self) -> str:
        return f"time() - min by ({KEY}, target, state, reason) ({self.raw('blocker_since_timestamp_seconds')})"

    def errors(self) -> str:
        return f"max by ({KEY}, reason) ({self.raw('error')})"
