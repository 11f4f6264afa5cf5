"""What a user can choose. The rules and dashboards are built once with placeholders, which the chart fills in too."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

CLUSTER = "__CLUSTER_LABEL__"
# Continues a list of labels, so it is empty or starts with a comma.
ROUTING = "__ROUTING_LABELS__"
GRAFANA_URL = "__GRAFANA_URL__"
EXTERNAL_URL = "__EXTERNAL_URL__"
RUNBOOK_BASE_URL = "__RUNBOOK_BASE_URL__"
# In seconds, for an alert that has its time in its expression.
THRESHOLD = "__THRESHOLD__"


def label_name(key: str) -> str:
    """As the exporter names a key of --label-allowlist."""
    return "label_" + re.sub("[^a-z0-9]", "_", re.sub("([a-z0-9])([A-Z])", r"\1_\2", key).lower())


@dataclass(frozen=True)
class Settings:
    cluster_label: str
    label_allowlist: Sequence[str]
    grafana_url: str
    external_url: str
    runbook_base_url: str

    def values(self) -> dict[str, str]:
        return {
            CLUSTER: self.cluster_label,
            ROUTING: "".join(f", {label_name(key)}" for key in self.label_allowlist),
            GRAFANA_URL: self.grafana_url.removesuffix("/"),
            EXTERNAL_URL: self.external_url.removesuffix("/"),
            RUNBOOK_BASE_URL: self.runbook_base_url.removesuffix("/"),
        }

    def fill(self, text: str) -> str:
        for placeholder, value in self.values().items():
            text = text.replace(placeholder, value)
        return text
