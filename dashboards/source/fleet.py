"""Every rollout, worst first."""

from collections.abc import Sequence

from grafana_foundation_sdk.builders import table
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models.dashboard import Dashboard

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
from queries import KEY, Rollouts, among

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
    chosen = "".join(f"&var-{label.removeprefix('rollout_')}=${{__data.fields.{label}}}" for label in LABELS)
    link = {"title": "Open", "url": f"/d/{TAG}-rollout?${{datasource:queryparam}}&${{__url_time_range}}{chosen}"}
    panel = listing(title, description, [*LABELS, *labels], columns)
    return panel.override_by_name("rollout", settings({"links": [link]}))


def build() -> Dashboard:
    # The resource status has every system, even one that has no rollouts because it cannot be read.
    variables, systems = selectors("rollout_exporter_resource_status", ["cluster", "job", "system"], several=True)
    (*_, namespace), matchers = selectors(
        "fleet_rollout_phase", ["cluster", "job", "system", "rollout_namespace"], several=True
    )
    rollouts = Rollouts(matchers)

    phases = f"count by (phase) ({rollouts.phase()}) or 0 * max by (phase) ({rollouts.raw('phase')})"
    unread = f'rollout_exporter_resource_status{{{systems}, status=~"forbidden|stale|syncing"}}'
    blind = f"sum(min by (cluster, job, system) (max by (cluster, job, system, instance) ({unread})))"
    failed = rollouts.highest("targets", 'state="failed"')
    not_ready = rollouts.highest("targets", 'state="notReady"')
    not_ready_since = rollouts.raw("state_since_timestamp_seconds", 'state="notReady"')
    judged = rollouts.raw("phase", 'phase!="unknown"')
    troubled = " or ".join(
        [
            rollouts.in_phase("stalled"),
            f"({rollouts.in_phase('unknown')} unless on ({KEY}) {judged} == 1)",
            f"{failed} > 0",
            rollouts.raw("error"),
            f"time() - {not_ready_since} >= 3600",
        ]
    )
    unfinished = rollouts.in_phase("stalled|progressing|held")

    def rows(which: str, counts: dict[str, str]) -> list[Column]:
        return [
            Column("Phase", among(rollouts.rank(), which), {**BADGE, "mappings": PHASES}),
            Column("Up to date", among(rollouts.ratio(), which), BAR),
            *(Column(title, among(count, which)) for title, count in counts.items()),
            Column("No progress for", among(rollouts.time_without_progress(), which), AGE),
        ]

    by_phase = figure("Phases", "How many rollouts are in each phase.", phases, width=20, legend="{{phase}}")
    history = graph("Phases over time", "How many rollouts were in each phase.", {"{{phase}}": phases}, "none", 24)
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
            rows(troubled, {"Failed": failed, "Not ready": not_ready}),
        ),
        rollout_table(
            "Progress",
            "Rollouts that are under way, stalled or held.",
            rows(unfinished, {"Done": rollouts.highest("targets_up_to_date"), "Targets": rollouts.total()}),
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
        coloured(stacked(history), PHASE_COLOURS),
    ]
    return board(
        "Fleet", "What needs attention now, and how far every rollout has come.", [*variables, namespace], panels
    )
