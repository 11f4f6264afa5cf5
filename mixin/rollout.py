"""One rollout."""

from grafana_foundation_sdk.builders import common as options
from grafana_foundation_sdk.builders import statetimeline
from grafana_foundation_sdk.models.common import BigValueTextMode
from grafana_foundation_sdk.models.dashboard import Dashboard

from changes import marks
from panels import (
    AGE,
    HIDDEN,
    PHASES,
    STATE_COLOURS,
    AnyPanel,
    Column,
    base,
    board,
    coloured,
    figure,
    fixed,
    graph,
    listing,
    query,
    selectors,
    stacked,
)
from queries import KEY, Rollouts


def build() -> Dashboard:
    variables, matchers = selectors("fleet_rollout_phase", KEY.split(", "), several=False)
    rollout = Rollouts(matchers)
    ratio_help = "The share of targets that have the current spec. Absent with no targets, or when it is unknown."
    lag_help = "Edits that the controller has not yet observed. Shown while there are any."
    lag = f"{rollout.highest('generation_lag')} > 0"
    clock = {
        "without progress": rollout.time_without_progress(),
        "deadline": rollout.while_unfinished("progress_deadline_seconds"),
    }
    states = graph("Targets by state", "The states sum to the total.", {"{{state}}": rollout.targets()}, "none", 24)
    panels: list[AnyPanel] = [
        figure("Phase", "The worst phase that a replica sees.", rollout.rank()).mappings(PHASES),
        figure("Up to date", ratio_help, rollout.ratio(), "percentunit").decimals(1),
        figure("Cause", "What is most in the way.", rollout.cause(), legend="{{reason}}").text_mode(
            BigValueTextMode.NAME
        ),
        figure("Targets", "How many targets it has, in any state.", rollout.total(), width=2),
        figure("No progress for", "Shown while work remains.", rollout.time_without_progress(), "s"),
        figure("Generation lag", lag_help, lag, width=2),
        figure(
            "Max concurrent",
            "How many targets may be updated at once. Absent if unlimited, and once the rollout is complete.",
            rollout.while_unfinished("max_concurrent"),
            width=2,
        ),
        figure("Last took", "How long the latest finished rollout took.", rollout.highest("duration_seconds"), "s", 2),
        base(statetimeline.Panel(), "Phase over time", "A gap is a time with no scrape.", "none", 24, 3)
        .with_target(query(0, rollout.rank()).range().legend_format("phase"))
        .mappings(PHASES)
        .color_scheme(fixed("text"))
        .legend(options.VizLegendOptions().show_legend(False)),
        coloured(stacked(states), STATE_COLOURS),
        listing(
            "Blockers",
            "Failed targets, and others that have been in the way for five minutes, up to --max-blockers. "
            "Kinds that publish only counters name none.",
            ["target", "state", "reason"],
            [Column("For", rollout.blockers(), AGE)],
            16,
        ),
        listing(
            "Error",
            "A fault that belongs to no single target. rollout-exporter status prints its message.",
            ["reason"],
            [Column("Present", rollout.errors(), HIDDEN)],
            8,
        ),
        coloured(
            graph("Time without progress", "The rollout is stalled once this passes the deadline.", clock, "s", 8),
            {"without progress": "blue", "deadline": "red"},
        ),
        graph("Up to date over time", ratio_help, {"up to date": rollout.ratio()}, "percentunit", 8).max(1),
        graph("Generation lag over time", lag_help, {"lag": lag}, "none", 8).decimals(0),
        listing(
            "Versions",
            "The desired version and the last one that was fully applied, where the system has versions.",
            ["desired", "last_completed"],
            [Column("Present", f"max by (desired, last_completed) ({rollout.raw('version_info')})", HIDDEN)],
            12,
        ),
        graph(
            "Outdated nodes by cause",
            "NodePool only: spec when the pool was edited, provider for a new image and the like.",
            {"{{cause}}": f"max by (cause) ({rollout.raw('targets_outdated')} > 0)"},
            "none",
        ).decimals(0),
    ]
    return board(
        "Rollout", "How far one rollout has come, and what is in its way.", variables, panels, marks(rollout, "1m")
    )
