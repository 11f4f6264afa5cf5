"""The annotations that mark starts, completions and new generations on a dashboard's graphs."""

from panels import SOURCE
from queries import KEY, Rollouts

# After this long, --metrics.compact drops a rollout's start (src/metrics/compact.rs).
SETTLING_SECONDS = 15 * 60


def marks(rollouts: Rollouts, step: str) -> list[dict[str, object]]:
    """A mark's time is exact where the exporter states it. Of several in one step, only the last is shown."""

    def mark(name: str, colour: str, promql: str, has_own_time: bool = True) -> dict[str, object]:
        return {
            "name": name,
            "datasource": SOURCE,
            "enable": True,
            "iconColor": colour,
            "expr": promql,
            "step": step,
            "titleFormat": name.removesuffix("s"),
            "textFormat": "{{kind}} {{rollout}}",
            "tagKeys": "system,rollout_namespace",
            "useValueForTime": has_own_time,
        }

    def stated(family: str) -> str:
        # A replica that has restarted can date a start later than it was.
        return f"1000 * min by ({KEY}) ({rollouts.raw(family)} > time() - {SETTLING_SECONDS})"

    edits = f"max by ({KEY}) ({rollouts.raw('generation')} > {rollouts.raw('generation')} offset {step})"
    return [
        mark("Starts", "blue", stated("start_timestamp_seconds")),
        mark("Completions", "green", stated("completed_timestamp_seconds")),
        mark("New generations", "purple", edits, has_own_time=False),
    ]
