"""The exporter itself. Replicas are shown apart, since each has its own connection and its own costs."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from panels import AGE, BADGE, STATUS_COLOURS, AnyPanel, Column, board, graph, listing, named, selectors
from settings import CLUSTER

REPLICA = f"{CLUSTER}, job, instance"
RESOURCE = f"{REPLICA}, system, group, resource"
STATUS_RANKS = {name: rank for rank, name in enumerate(STATUS_COLOURS, start=1)}
LEGEND = "{{" + CLUSTER + "}} {{instance}}"


def build() -> Dashboard:
    labels = [CLUSTER, "job", "instance", "system"]
    variables, systems = selectors("rollout_exporter_resource_status", labels, several=True)
    _, replicas = selectors("rollout_exporter_resource_status", labels[:-1], several=True)

    def resources(family: str) -> str:
        return f"max by ({RESOURCE}) (rollout_exporter_resource_{family}{{{systems}}})"

    def per_replica(promql: str) -> dict[str, str]:
        # Every other program has process metrics too, and the job may be All.
        ours = f"rollout_exporter_build_info{{{replicas}}}"
        return {LEGEND: f"max by ({REPLICA}) ({promql} and on ({REPLICA}) {ours})"}

    status = " or ".join(
        f'rollout_exporter_resource_status{{{systems}, status="{name}"}} * {rank}'
        for name, rank in STATUS_RANKS.items()
    )
    silence = f"time() - {resources('last_contact_timestamp_seconds')}"
    requests = f"rate(rollout_exporter_api_requests_total{{{replicas}}}[$__rate_interval])"
    panels: list[AnyPanel] = [
        listing(
            "Resources",
            "What each replica can read, worst first. Absent means that the API server does not have the resource.",
            RESOURCE.split(", "),
            [
                Column(
                    "Status",
                    f"max by ({RESOURCE}) ({status})",
                    {**BADGE, "mappings": named(STATUS_COLOURS, STATUS_RANKS)},
                ),
                Column("Since contact", silence, AGE),
                Column("Objects", resources("objects")),
                Column("Undecodable", resources("undecodable_objects")),
            ],
        ).height(12),
        graph(
            "Time since last contact",
            "For each replica's most silent resource.",
            {LEGEND: f"max by ({REPLICA}) ({silence})"},
            "s",
        ),
        graph(
            "API requests",
            "By verb and HTTP status. The code is error when no answer came. Dumps and the demo make none.",
            {LEGEND + " {{verb}} {{code}}": f"sum by ({REPLICA}, verb, code) ({requests})"},
            "reqps",
        ),
        graph("Memory", "Resident memory.", per_replica(f"process_resident_memory_bytes{{{replicas}}}"), "bytes", 8),
        graph(
            "CPU",
            "As a share of one core.",
            per_replica(f"rate(process_cpu_seconds_total{{{replicas}}}[$__rate_interval])"),
            "percentunit",
            8,
        ),
        graph(
            "Scrape duration",
            "How long a scrape took to evaluate and encode.",
            {LEGEND: f"max by ({REPLICA}) (rollout_exporter_scrape_duration_seconds{{{replicas}}})"},
            "s",
            8,
        ),
        listing(
            "Replicas",
            "The version that each runs, and for how long it has run.",
            [*REPLICA.split(", "), "version"],
            [
                Column(
                    "Uptime",
                    f"max by ({REPLICA}, version) (rollout_exporter_build_info{{{replicas}}}) * on ({REPLICA}) "
                    f"group_left () (time() - max by ({REPLICA}) (process_start_time_seconds{{{replicas}}}))",
                    AGE,
                )
            ],
        ),
    ]
    return board("Exporter", "What the exporter can see, and what it costs.", variables, panels)
