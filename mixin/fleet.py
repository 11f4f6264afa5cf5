"""Every rollout, worst first."""

from collections.abc import Sequence

from grafana_foundation_sdk.builders import table
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models.dashboard import Dashboard

from changes import marks
from panels import (
    AGE,
    BADGE,
    HIDDEN,
    PHASE_COLOURS,
    PHASES,
    STATE_COLOURS,
    TAG,
    AnyPanel,
    Column,
    board,
    coloured,
    figure,
    fixed,
    graph,
    listing,
    selectors,
    settings,
    stacked,
)
from queries import JOB, KEY, SYSTEM, Rollouts, among, phase_counts, variable_of
from settings import CLUSTER

LABELS = KEY.split(", ")
BAR = {
    "unit": "percentunit",
    "min": 0,
    "max": 1,
    "decimals": 1,
    "color": fixed(STATE_COLOURS["updated"]).build(),
    "custom.cellOptions": {"type": "gauge", "mode": "basic"},
}


def rollout_table(title: str, description: str, columns: Sequence[Column], labels: Sequence[str] = ()) -> table.Panel:
    """Each rollout's name leads to its own dashboard."""
    chosen = "".join(f"&var-{variable_of(label)}=${{__data.fields.{label}:percentencode}}" for label in LABELS)
    link = {"title": "Open", "url": f"/d/{TAG}-rollout?${{datasource:queryparam}}&${{__url_time_range}}{chosen}"}
    others = ["rollout_namespace", "kind", "system", CLUSTER, "job"]
    panel = listing(title, description, others, columns, leading=["rollout", *labels], first_decides=True)
    return panel.override_by_name("rollout", settings({"links": [link]}))


def clusters() -> table.Panel:
    _, chosen = selectors("", JOB.split(", "), several=True)
    cluster = f"{JOB}, target_namespace, target_cluster"
    targets = f"fleet_rollout_cluster_targets{{{chosen}}}"

    def in_state(pattern: str) -> str:
        matching = f'fleet_rollout_cluster_targets{{{chosen}, state=~"{pattern}"}}'
        return f"max by ({cluster}) (sum without (state) ({matching}))"

    blocking = f"fleet_rollout_blocked_by_cluster{{{chosen}}}"
    return listing(
        "Clusters",
        "Managed clusters that are behind or unready, over all systems and namespaces. Names joined by commas block "
        "those rollouts together.",
        ["target_namespace", CLUSTER, "job"],
        [
            Column("Unfinished targets", f"min by ({cluster}) (sum without (state) ({targets}))"),
            Column("Blocks rollouts", f"max by ({cluster}) (sum by ({cluster}, instance) ({blocking}))"),
            Column("Failed", in_state("failed")),
            Column("Not ready", in_state("notReady")),
            Column("Paused", in_state("paused")),
        ],
        leading=["target_cluster"],
    )


def durations(systems: str) -> table.Panel:
    def within_range(series: str, by: str = "") -> str:
        """Every replica counts every rollout, and one that has restarted has missed some."""
        increase = f"sum by ({SYSTEM}, kind, instance{by}) (increase({series}[$__range]))"
        return f"sum by (system, kind{by}) (max by ({SYSTEM}, kind{by}) ({increase}))"

    def ended(matcher: str) -> str:
        return f"round({within_range(f'fleet_rollout_ended_total{{{systems}, {matcher}}}')})"

    buckets = within_range(f"fleet_rollout_completion_seconds_bucket{{{systems}}}", ", le")
    return listing(
        "Durations",
        "The rollouts that ended in the chosen time, in all namespaces. Percentiles are estimated from buckets.",
        ["kind", "system"],
        [
            Column("Completed", ended('outcome="completed"')),
            Column("Superseded", ended('outcome="superseded"')),
            Column("Stalled on the way", ended('stalled="true"')),
            Column("Median", f"histogram_quantile(0.5, {buckets}) >= 0", AGE),
            Column("90th percentile", f"histogram_quantile(0.9, {buckets}) >= 0", AGE),
        ],
    )


def build() -> Dashboard:
    # The resource status has every system, even one that has no rollouts because it cannot be read.
    variables, systems = selectors("rollout_exporter_resource_status", SYSTEM.split(", "), several=True)
    (*_, namespace), matchers = selectors(
        "fleet_rollout_phase", [*SYSTEM.split(", "), "rollout_namespace"], several=True
    )
    rollouts = Rollouts(matchers)

    unread = f'rollout_exporter_resource_status{{{systems}, status=~"forbidden|stale|syncing"}}'
    blind = f"sum(min by ({SYSTEM}) (max by ({SYSTEM}, instance) ({unread})))"
    failed = rollouts.highest("targets", 'state="failed"')
    not_ready = rollouts.highest("targets", 'state="notReady"')
    not_ready_since = rollouts.raw("state_since_timestamp_seconds", 'state="notReady"')
    unknown = rollouts.in_phase("unknown")
    judged = f"({rollouts.raw('labels')} unless on ({KEY}, instance) {unknown}) or {rollouts.in_phase('complete')}"
    troubled = " or ".join(
        [
            rollouts.in_phase("stalled"),
            f"({unknown} unless on ({KEY}) ({judged}))",
            f"{failed} > 0",
            rollouts.raw("error"),
            f"time() - {not_ready_since} >= 3600",
        ]
    )
    complete = f"{rollouts.in_phase('complete')} unless on ({KEY}) {rollouts.in_phase('stalled|progressing|held')}"

    def rows(rank: str, counts: dict[str, str]) -> list[Column]:
        return [
            Column("Phase", rank, {**BADGE, "mappings": PHASES}),
            Column("Up to date", rollouts.ratio(), BAR),
            *(Column(title, count) for title, count in counts.items()),
            Column("No progress for", rollouts.time_without_progress(), AGE),
        ]

    phases = phase_counts(systems, rollouts)
    by_phase = figure("Phases", "How many rollouts are in each phase.", phases, width=20, legend="{{phase}}")
    history = graph(
        "Phases over time",
        "How many rollouts were in each phase, in all namespaces.",
        {"{{phase}}": phase_counts(systems)},
        "none",
        24,
    )
    panels: list[AnyPanel] = [
        coloured(by_phase.text_mode(common.BigValueTextMode.VALUE_AND_NAME), PHASE_COLOURS),
        figure(
            "Blind systems",
            "Systems that no replica can read in full. Their rollouts are unknown or missing here.",
            blind,
        ),
        rollout_table(
            "Needs attention",
            "Rollouts that are stalled or unknown, or have an error, a failed target or one unready for an hour.",
            [
                *rows(among(rollouts.rank(), troubled), {"Failed": f"{failed} > 0", "Not ready": f"{not_ready} > 0"}),
                Column("Cause", rollouts.cause(), HIDDEN),
            ],
            ["reason"],
        ),
        clusters(),
        rollout_table(
            "Progress",
            "Rollouts that are under way, stalled or held.",
            rows(
                rollouts.rank("stalled", "progressing", "held"),
                {"Done": rollouts.up_to_date(), "Targets": rollouts.total()},
            ),
        ),
        rollout_table(
            "Blockers",
            "The worst targets of each rollout, longest-standing first.",
            [Column("For", rollouts.blockers(), AGE)],
            ["target", "state", "reason"],
        ),
        rollout_table(
            "Errors",
            "Faults that block a rollout and belong to no single target.",
            [Column("Present", rollouts.errors(), HIDDEN)],
            ["reason"],
        ),
        rollout_table(
            "Complete",
            "Rollouts that have reached every target. The times are absent where no exporter saw them.",
            [
                Column("Targets", among(rollouts.up_to_date(), complete)),
                Column("Finished ago", f"time() - {rollouts.highest('completed_timestamp_seconds')}", AGE),
                Column("Took", rollouts.highest("duration_seconds"), AGE),
            ],
        ),
        coloured(stacked(history), PHASE_COLOURS),
        durations(systems),
    ]
    return board(
        "Fleet",
        "What needs attention now, and how far every rollout has come.",
        [*variables, namespace],
        panels,
        marks(rollouts, "5m"),
    )
