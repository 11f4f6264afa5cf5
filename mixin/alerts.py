"""The alerts.

One starts on what an exporter says now, and ends only on evidence of recovery. Missing data is no evidence, so an alert
that is firing reads itself back from ALERTS. Nothing is recorded and nothing is read from the same evaluation, which
some rulers store only later.
"""

import re
from dataclasses import dataclass

from queries import JOB, KEY, SYSTEM
from settings import CLUSTER, ROUTING, THRESHOLD

UP = "rollout_exporter_build_info"
UNREAD = 'rollout_exporter_resource_status{status=~"forbidden|stale|syncing"}'
BLIND = f"min by ({SYSTEM}) (max by ({SYSTEM}, instance) ({UNREAD})) == 1"
# A rollout has no series until its optional resources have answered too.
LISTING = 'rollout_exporter_optional_resource_status{status="syncing"} == 1'
# A ruler can add labels of its own to ALERTS. Such an alert matches no exporter here, and so is not kept for ever.
DOWN = f'(present_over_time({UP}[1h]) or ALERTS{{alertname="RolloutExporterDown"}}) unless on ({JOB}) {UP}'
UNKNOWN = 'fleet_rollout_phase{phase="unknown"} == 1'
# With --metrics.compact, a settled rollout has few other series.
COMPLETE = 'fleet_rollout_phase{phase="complete"} == 1'
# This reads three series for each rollout, where the phases would be five.
HAS_PHASE = f"(fleet_rollout_labels unless on ({KEY}, instance) {UNKNOWN}) or {COMPLETE}"
# One unknown target makes the phase unknown, but the other figures still hold.
HAS_FIGURES = f"fleet_rollout_targets_up_to_date or {COMPLETE}"
BY_CLUSTER = "target_namespace, target_cluster"


@dataclass(frozen=True)
class Alert:
    name: str
    severity: str
    expr: str
    # Reads on from the name of the rollout or the exporter.
    summary: str
    first_step: str
    pending_for: str | None = None
    # The default of THRESHOLD.
    threshold: int | None = None

    @property
    def is_about_a_rollout(self) -> bool:
        return not self.name.startswith("RolloutExporter")


def group(expr: str) -> str:
    """In brackets, on lines of its own if it is long."""
    if "\n" not in expr and len(expr) < 100:
        return f"({expr})"
    return "(\n  " + expr.replace("\n", "\n  ") + "\n)"


def operand(expr: str) -> str:
    return expr if re.fullmatch(r"\w+(\{[^}]*\})?( offset \w+)?( [=>]=? \d)?", expr) else group(expr)


def either(*exprs: str, on: str = KEY) -> str:
    return f"\nor on ({on}) ".join(map(operand, exprs))


def where(expr: str, *conditions: str, on: str = KEY) -> str:
    return f"\nand on ({on}) ".join(map(operand, [expr, *conditions]))


def unless(expr: str, exception: str, on: str = KEY) -> str:
    return f"{operand(expr)}\nunless on ({on}) {operand(exception)}"


def firing(name: str) -> str:
    return f'ALERTS{{alertname="{name}", alertstate="firing"}}'


def active(name: str) -> str:
    """Pending or firing."""
    return f'ALERTS{{alertname="{name}"}}'


def out_of_sight(alerts: str, verdict: str = HAS_FIGURES) -> str:
    """Those whose rollout no replica can judge. One that is missing from a system in full view has been deleted."""
    hidden = either(
        where(alerts, UNKNOWN),
        where(alerts, either(BLIND, LISTING, on=SYSTEM), on=SYSTEM),
        where(alerts, DOWN, on=JOB),
    )
    return unless(hidden, verdict)


def carried(name: str, recently: str, verdict: str = HAS_FIGURES) -> str:
    """A pending alert is carried only briefly, so that a blip before an outage does not become an alert."""
    return out_of_sight(either(firing(name), where(active(name), recently)), verdict)


def about_rollouts(holds: str, *kept: str, by_cluster: bool = False) -> str:
    """One series for each rollout for which something holds now, or whose alert is kept with the labels that it had."""
    own = KEY + ROUTING
    bare = f"group by ({KEY}) {group(holds)}"
    # Replicas can disagree about these labels for a moment.
    now = either(f"topk by ({KEY}) (1, max by ({own}) {group(where('fleet_rollout_labels', holds))})", bare)
    if by_cluster:
        own += f", {BY_CLUSTER}"
        blocked, cluster = "fleet_rollout_blocked_by_cluster", f"{JOB}, {BY_CLUSTER}"
        # The value becomes the number of rollouts that the cluster blocks, for the alert's text.
        how_many = f"count by ({cluster}, instance) ({blocked})"
        counted = f"{blocked}\n* on ({cluster}, instance) group_left () {how_many}"
        clusters = f"topk by ({KEY}) (1, max by ({KEY}, {BY_CLUSTER}) {group(counted)})"
        now = f"{group(now)}\n* on ({KEY}) group_left ({BY_CLUSTER}) {group(either(clusters, bare))}"
    return f"max by ({own}) {group(either(now, *kept))}"


def lingering(name: str, a_minute_ago: str) -> str:
    """Does the job of keep_firing_for, which older rulers refuse."""
    return where(firing(name), a_minute_ago)


def stalled(name: str = "RolloutStalled") -> Alert:
    holds = 'fleet_rollout_phase{phase="stalled"}'
    deadline = "fleet_rollout_progress_deadline_seconds"
    # A restart or an outage resets a replica's clock. That is no progress, though a longer deadline ends the alert.
    no_progress = where(
        firing(name),
        f"max by ({KEY}) (fleet_rollout_progress_seen) == 0",
        f"max by ({KEY}) ({deadline}) <= min by ({KEY}) (min_over_time({deadline}[15m]))",
    )
    kept = [no_progress, out_of_sight(firing(name), HAS_PHASE), lingering(name, f"{holds} offset 1m == 1")]
    return Alert(
        name,
        "critical",
        about_rollouts(f"{holds} == 1", *kept, by_cluster=True),
        "has stalled",
        "repair the worst blocker, or revert the change if most targets fail",
        pending_for="2m",
    )


def lasted(state: str, offset: str = "") -> str:
    return f'time() - fleet_rollout_state_since_timestamp_seconds{{state="{state}"}}{offset} >= {THRESHOLD}'


def failing(name: str = "RolloutFailing") -> Alert:
    # A target that is being retried is updating or waiting.
    retried = where(
        firing(name),
        'fleet_rollout_targets{state=~"failed|updating|waiting"} > 0',
        'max_over_time(fleet_rollout_targets{state="failed"}[15m]) > 0',
    )
    kept = [retried, out_of_sight(firing(name)), lingering(name, 'fleet_rollout_targets{state="failed"} offset 1m > 0')]
    return Alert(
        name,
        "warning",
        about_rollouts(lasted("failed"), *kept, by_cluster=True),
        "has a target that keeps failing",
        "read the failed target's message",
        threshold=15 * 60,
    )


def blocked(name: str = "RolloutBlocked") -> Alert:
    error = "fleet_rollout_error"
    kept = [carried(name, f"present_over_time({error}[5m])"), lingering(name, f"{error} offset 1m")]
    return Alert(
        name,
        "warning",
        about_rollouts(error, *kept),
        "is blocked by an error",
        "read the error's message, and correct the spec or the source that it names",
        pending_for="10m",
    )


def generation_lag(name: str = "RolloutGenerationLag") -> Alert:
    lag = "fleet_rollout_generation_lag"
    held = 'fleet_rollout_phase{phase="held"}'
    kept = [
        carried(name, f"max_over_time({lag}[5m]) > 0"),
        lingering(name, unless(f"{lag} offset 1m > 0", f"{held} offset 1m == 1")),
    ]
    return Alert(
        name,
        "warning",
        about_rollouts(unless(f"{lag} > 0", f"{held} == 1"), *kept),
        "has an edit that its controller has not picked up",
        "check that the controller runs, and read its log",
        pending_for="15m",
    )


def targets_not_ready(name: str = "RolloutTargetsNotReady") -> Alert:
    # A restart forgets since when an undated target has been unready.
    inherited = where(firing(name), f"max by ({KEY}) (fleet_rollout_not_ready_start_seen) == 0")
    earlier = lingering(name, lasted("notReady", " offset 1m"))
    return Alert(
        name,
        "warning",
        about_rollouts(lasted("notReady"), inherited, out_of_sight(firing(name)), earlier, by_cluster=True),
        "has a target that stays unready",
        "check that the target is up and can be reached",
        threshold=60 * 60,
    )


def held_too_long(name: str = "RolloutHeldTooLong") -> Alert:
    held = 'fleet_rollout_phase{phase="held"}'
    deadline = "fleet_rollout_progress_deadline_seconds"
    # One empty evaluation would restart the week.
    kept = [
        carried(name, f"max_over_time({held}[1h]) == 1"),
        where(active(name), f"{held} offset 1m == 1", f"{deadline} offset 1m"),
    ]
    return Alert(
        name,
        "info",
        about_rollouts(where(f"{held} == 1", deadline), *kept),
        "has been held for a long time",
        "ask whoever paused it whether the hold is still wanted",
        pending_for="7d",
    )


def unknown(name: str = "RolloutUnknown") -> Alert:
    # With --namespace, a role that hides some targets is a choice and no fault.
    partial = where('fleet_rollout_blocked{reason="ResourceUnavailable"}', "fleet_rollout_targets_up_to_date")
    unjudged = unless(UNKNOWN, either(HAS_PHASE, partial))
    # RolloutExporterBlind speaks for a whole system.
    holds = unless(unjudged, BLIND, on=SYSTEM)
    kept = carried(name, 'max_over_time(fleet_rollout_phase{phase="unknown"}[5m]) == 1', HAS_PHASE)
    # Being unknown is itself out of sight, so only an outage may keep an alert pending.
    kept = where(kept, either(firing(name), where(active(name), DOWN, on=JOB)))
    return Alert(
        name,
        "warning",
        about_rollouts(holds, kept),
        "cannot be judged",
        "look in the exporter's log for an object that it cannot decode, and check that the CRDs are installed",
        pending_for="30m",
    )


def exporter_blind(name: str = "RolloutExporterBlind") -> Alert:
    recently = where(active(name), f"max_over_time({UNREAD}[5m]) == 1", on=SYSTEM)
    kept = where(either(firing(name), recently, on=SYSTEM), DOWN, on=JOB)
    earlier = where(firing(name), BLIND.replace(UNREAD, f"{UNREAD} offset 1m"), on=SYSTEM)
    return Alert(
        name,
        "warning",
        f"max by ({SYSTEM}) {group(either(BLIND, kept, earlier, on=SYSTEM))}",
        "cannot read what it needs for {{ $labels.system }}",
        "read the exporter's log, which names the missing permission or the failing request",
        pending_for="10m",
    )


def exporter_down(name: str = "RolloutExporterDown") -> Alert:
    # A longer range would cost much more, so after a day the alert remembers by itself. It gives up in the end,
    # since a cluster that was retired looks just the same.
    remembered = unless(firing(name), f'time() - ALERTS_FOR_STATE{{alertname="{name}"}} > 30 * 86400', on=JOB)
    # A ruler can give the alert a cluster label that the series lack, and it would then never find its exporter.
    bare = f'{UP}{{{CLUSTER}=""}}'
    is_bare = unless(f"present_over_time({bare}[1d])", f"{bare} offset 5m", on="job")
    known = either(f"present_over_time({UP}[1d])", unless(remembered, is_bare, on="job"), on=JOB)
    earlier = unless(where(firing(name), UP, on=JOB), f"{UP} offset 1m", on=JOB)
    return Alert(
        name,
        "warning",
        f"max by ({JOB}) {group(either(unless(known, UP, on=JOB), earlier, on=JOB))}",
        "is down",
        "check that its pods run and that they are scraped",
        pending_for="10m",
    )


# A runbook's panel has the number of its place here, so add at the end.
ALERTS = [
    stalled(),
    failing(),
    blocked(),
    generation_lag(),
    targets_not_ready(),
    held_too_long(),
    exporter_blind(),
    exporter_down(),
    unknown(),
]
