"""The alerts' annotations, in the part of the template language that Prometheus and vmalert share.

A ruler parses and runs each of them for every alert at every evaluation, at a cost for each token, spaces included.
So a description makes one query, which fetches all its figures, and is written out with no spare space.
"""

from dataclasses import dataclass

from alerts import ALERTS, BY_CLUSTER, UNREAD, Alert
from panels import TAG
from queries import KEY, variable_of
from settings import CLUSTER, EXTERNAL_URL, GRAFANA_URL, RUNBOOK_BASE_URL


def label(name: str) -> str:
    """Unlike $labels.name, this is an empty string in vmalert too when the label is missing."""
    return f'(index $labels "{name}")'


def matchers(names: list[str]) -> str:
    formats = ",".join(f"{name}=%q" for name in names)
    return f'printf "{formats}" {" ".join(map(label, names))}'


# The series of one Prometheus lack its external labels.
WHICH_CLUSTER = f'(or {label(CLUSTER)} (index $externalLabels "{CLUSTER}"))'
PLACE = "{{ with " + WHICH_CLUSTER + " }} in {{ . }}{{ end }}"
NAMESPACE = label("rollout_namespace")
ROLLOUT = "{{ $labels.kind }} {{ with " + NAMESPACE + " }}{{ . }}/{{ end }}{{ $labels.rollout }}"
EXPORTER_URL = f'(reReplaceAll "[{{]cluster[}}]" {WHICH_CLUSTER} "{EXTERNAL_URL}")'

PARTS = "phase|targets|targets_up_to_date|error|blocked|generation_lag|blocker_since_timestamp_seconds"
# The two rows that are worked out have no name, so only the second keeps the label `kind`.
FIGURES = " or ".join(
    [
        f"sort({{__name__=~'fleet_rollout_({PARTS})',%s}}!=0)",
        "sum by(instance)(fleet_rollout_targets{%[1]s})",
        "max by(instance,kind)(floor(time()-fleet_rollout_last_progress_timestamp_seconds{%[1]s}))",
    ]
)

# All figures come from one replica: one that sees the stall, else one that has a verdict, else any.
CHOOSE_REPLICA = """
{{ $phase := "unknown" }}
{{ range $rows }}{{ $row := .Labels }}{{ with $row.phase }}
  {{ if or (eq $phase "unknown") (eq . "stalled") }}{{ $one = $row }}{{ $phase = . }}{{ end }}
{{ end }}{{ end }}
"""

GATHER = """
{{ $done := 0.0 }}{{ $total := 0 }}{{ $idle := 0 }}{{ $error := "" }}{{ $cause := "" }}{{ $lag := 0 }}
{{ $states := "" }}{{ $failed := "" }}{{ $stuck := "" }}{{ $queued := "" }}
{{ range $rows }}{{ $n := .Value }}{{ with .Labels }}{{ if eq .instance $one.instance }}
  {{ if .target }}
    {{ $entry := printf "%s (%s: %s), " .target .state .reason }}
    {{ if eq .state "failed" }}{{ $failed = print $failed $entry }}
    {{ else if eq .state "waiting" "paused" }}{{ $queued = print $queued $entry }}
    {{ else }}{{ $stuck = print $stuck $entry }}{{ end }}
  {{ else if .state }}{{ if ne .state "updated" }}{{ $states = printf "%s, %.0f %s" $states $n .state }}{{ end }}
  {{ else if not .kind }}{{ $total = $n }}
  {{ else if not .rollout }}{{ $idle = humanizeDuration $n }}
  {{ else if eq .__name__ "fleet_rollout_error" }}{{ $error = .reason }}
  {{ else if .reason }}{{ $cause = .reason }}
  {{ else if eq .__name__ "fleet_rollout_generation_lag" }}{{ $lag = $n }}
  {{ else if not .phase }}{{ $done = $n }}{{ end }}
{{ end }}{{ end }}{{ end }}
"""

# Each sentence is left out when its figures are unknown.
SENTENCES = """
{{ if and $total (or $done (ne $phase "unknown")) }}
  {{ printf "%.0f of %.0f targets up to date%s. " $done $total $states }}
{{ end }}
{{ if and $idle (eq $phase "stalled" "progressing") }}No progress for at least {{ $idle }}. {{ end }}
{{ with $error }}Error: {{ . }}. {{ end }}
{{ if and $cause (ne $cause $error) }}Cause: {{ $cause }}. {{ end }}
{{ with $lag }}Generations not yet observed: {{ . }}. {{ end }}
{{ with print $failed $stuck $queued }}
  Worst blockers: {{ reReplaceAll "^((?:[^)]*[)], ){0,4}[^)]*[)]).*" "$1" . }}. {{ end }}
"""

# An alert's value is how many rollouts its cluster blocks. With so many, the cluster is the news, and the figures of
# each would keep the ruler busy for seconds.
ONE_OF_MANY = """
{{ if ge $value 100.0 }}
  {{ range printf "fleet_rollout_blocked_by_cluster{%s}" $key | query }}{{ $one = .Labels }}{{ end }}
  It is one of {{ $value }} rollouts that {{ $labels.target_cluster }} blocks. {{ else }}
"""

# The exporter itself is asked, since only it has the flags and the history that gave the verdict.
COMMAND = f"""
{{{{ if not $one }}}}rollout-exporter status
{{{{ else if "{EXTERNAL_URL}" }}}}rollout-exporter status --server {{{{ {EXPORTER_URL} }}}}
{{{{ else if and $one.namespace $one.pod }}}}
  kubectl exec -n {{{{ $one.namespace }}}} {{{{ $one.pod }}}} -- /rollout-exporter status --server 127.0.0.1:9849
{{{{ else }}}}rollout-exporter status --server {{{{ $one.instance }}}}
{{{{ end }}}} {{{{ $labels.kind }}}}/{{{{ $labels.rollout }}}}{{{{ with {NAMESPACE} }}}} -n {{{{ . }}}}{{{{ end }}}}
"""


def one_line(template: str) -> str:
    joined = "".join(line.lstrip() for line in template.splitlines())
    return joined.replace("{{ ", "{{").replace(" }}", "}}").replace(" := ", ":=").replace(" = ", " =")


def description(alert: Alert) -> str:
    first_step = f"First, {alert.first_step}."
    if alert.is_about_a_rollout:
        start = f"{{{{ $one := 0 }}}}{{{{ $key := {matchers(KEY.split(', '))} }}}}"
        rows = f'{{{{ $rows := printf "{FIGURES}" $key | query }}}}'
        unseen = "The exporter does not report it now, so it may have recovered. "
        figures = rows + CHOOSE_REPLICA + "{{ if $one }}" + GATHER + SENTENCES + "{{ else }}" + unseen + "{{ end }}"
        if BY_CLUSTER in alert.expr:
            figures = ONE_OF_MANY + figures + "{{ end }}"
        return one_line(f"{start}{figures}{first_step} Details: {COMMAND}")
    if alert.name == "RolloutExporterDown":
        return (
            f"No replica of the job {{{{ $labels.job }}}} can be scraped, so a stall would go unnoticed. {first_step}"
        )
    unread = UNREAD.replace('"', "'").replace("{", "{%s,")
    resources = f'printf "max by (group, resource, status) ({unread}) == 1" ({matchers([CLUSTER, "job", "system"])})'
    each = '{{ .Labels.resource }}{{ with index .Labels "group" }}.{{ . }}{{ end }} is {{ .Labels.status }}. '
    unnoticed = "A stall in the rollouts that depend on it would go unnoticed."
    return f"{{{{ range {resources} | query }}}}{each}{{{{ end }}}}{unnoticed} {first_step}"


def annotations(alert: Alert) -> dict[str, str]:
    subject = ROLLOUT if alert.is_about_a_rollout else "rollout-exporter"
    return {"summary": one_line(f"{subject}{PLACE} {alert.summary}."), "description": description(alert)}


@dataclass(frozen=True)
class Link:
    """An annotation that is there only if its placeholder has a value. A later one of the same name wins."""

    name: str
    needs: str
    url: str


def links(alert: Alert) -> list[Link]:
    def query(labels: dict[str, str]) -> str:
        return "&".join(f"{name}={{{{ urlquery {value} }}}}" for name, value in labels.items())

    panel = ALERTS.index(alert) + 1
    board, names = ("rollout", KEY.split(", ")) if alert.is_about_a_rollout else ("exporter", ["job"])
    # The data source may be this Prometheus or a global view, and a variable with no such value takes its first.
    variables = {f"var-{variable_of(name)}": WHICH_CLUSTER if name == CLUSTER else label(name) for name in names}
    found = [
        Link("runbook_url", GRAFANA_URL, f"{GRAFANA_URL}/d/{TAG}-runbooks?viewPanel={panel}"),
        Link("runbook_url", RUNBOOK_BASE_URL, f"{RUNBOOK_BASE_URL}/{alert.name}.md"),
        Link("dashboard_url", GRAFANA_URL, f"{GRAFANA_URL}/d/{TAG}-{board}?{query(variables)}"),
    ]
    if alert.is_about_a_rollout:
        view = query({"kind": label("kind"), "namespace": NAMESPACE, "name": label("rollout")})
        found.append(Link("status_url", EXTERNAL_URL, f"{{{{ {EXPORTER_URL} }}}}/#{view}"))
    return found
