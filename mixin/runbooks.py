"""The runbooks as text panels, which need no wiki, no exporter and no data source."""

import os
import re
from pathlib import Path

from grafana_foundation_sdk.builders import text
from grafana_foundation_sdk.models.dashboard import Dashboard

from alerts import ALERTS
from panels import TAG, board

FOLDER = Path(__file__).parent.parent / "docs" / "runbooks"
PANELS = {f"{alert.name}.md": number for number, alert in enumerate(ALERTS, start=1)}


def relink(link: re.Match[str]) -> str:
    words, page = link[1], link[2]
    if page in PANELS:
        return f"[{words}](d/{TAG}-runbooks?viewPanel={PANELS[page]})"
    return f"{words} (`{os.path.normpath(f'docs/runbooks/{page}')}`)" if page else words


def panel(name: str) -> text.Panel:
    _, markdown = (FOLDER / f"{name}.md").read_text(encoding="utf-8").split("\n", 1)
    markdown = re.sub(r"\[([^\]]+)\]\(([^)#]*)[^)]*\)", relink, markdown)
    return text.Panel().title(name).content(markdown.strip()).span(24).height(16)


def build() -> Dashboard:
    return board("Runbooks", "What each alert means, and what to do.", [], [panel(alert.name) for alert in ALERTS])
