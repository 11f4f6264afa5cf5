"""The look that the dashboards share: colours, variables and a few kinds of panel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from grafana_foundation_sdk.builders import common as options
from grafana_foundation_sdk.builders import dashboard, prometheus, stat, statetimeline, table, text, timeseries
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from queries import PHASE_RANKS, variable_of

SOURCE = common.DataSourceRef(type_val="prometheus", uid="${datasource}")
TAG = "rollout-exporter"
GREY = "#8e8e8e"

STATE_COLOURS = {
    "updated": "green",
    "updating": "blue",
    "waiting": "super-light-blue",
    "failed": "red",
    "paused": "yellow",
    "notReady": "orange",
    "unknown": "purple",
}
PHASE_COLOURS = {
    "complete": "green",
    "empty": GREY,
    "held": "yellow",
    "progressing": "blue",
    "unknown": "purple",
    "stalled": "red",
}
STATUS_COLOURS = {"absent": GREY, "synced": "green", "syncing": "blue", "stale": "orange", "forbidden": "red"}

Panel = TypeVar("Panel", stat.Panel, statetimeline.Panel, table.Panel, timeseries.Panel)
AnyPanel = stat.Panel | statetimeline.Panel | table.Panel | timeseries.Panel


def named(colours: Mapping[str, str], ranks: Mapping[str, int] | None = None) -> list[model.ValueMapping]:
    """Shows each name, or the rank that stands for it, as that name in its colour."""
    results = {
        str(ranks[name]) if ranks else name: model.ValueMappingResult(text=name, color=colour)
        for name, colour in colours.items()
    }
    return [model.ValueMap(options=results)]


PHASES = named(PHASE_COLOURS, PHASE_RANKS)


def fixed(colour: str) -> dashboard.FieldColor:
    return dashboard.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color(colour)


def settings(values: Mapping[str, object]) -> list[model.DynamicConfigValue]:
    return [model.DynamicConfigValue(id_val=key, value=value) for key, value in values.items()]


def base(panel: Panel, title: str, description: str, unit: str, width: int, height: int) -> Panel:
    return panel.title(title).description(description).unit(unit).span(width).height(height).datasource(SOURCE)


def query(index: int, promql: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().ref_id(chr(ord("A") + index)).expr(promql).datasource(SOURCE)


def coloured(panel: Panel, colours: Mapping[str, str]) -> Panel:
    for name, colour in colours.items():
        panel = panel.override_by_name(name, settings({"color": fixed(colour).build()}))
    return panel


def figure(
    title: str, description: str, promql: str, unit: str = "none", width: int = 4, legend: str = ""
) -> stat.Panel:
    """The present value. An instant query, so that a series that has gone shows no old number."""
    return (
        base(stat.Panel(), title, description, unit, width, 4)
        .with_target(query(0, promql).instant().legend_format(legend or title))
        .reduce_options(options.ReduceDataOptions().calcs(["lastNotNull"]))
        .graph_mode(common.BigValueGraphMode.NONE)
        .color_scheme(fixed("text"))
        .no_value("-")
    )


def graph(title: str, description: str, by_legend: Mapping[str, str], unit: str, width: int = 12) -> timeseries.Panel:
    queries = [
        query(index, promql).range().legend_format(name) for index, (name, promql) in enumerate(by_legend.items())
    ]
    return (
        base(timeseries.Panel(), title, description, unit, width, 8)
        .targets([*queries])
        .max_data_points(360)
        .min(0)
        .show_points(common.VisibilityMode.NEVER)
        .legend(options.VizLegendOptions().show_legend(True).placement(common.LegendPlacement.BOTTOM))
        .tooltip(options.VizTooltipOptions().mode(common.TooltipDisplayMode.MULTI))
    )


def stacked(panel: timeseries.Panel) -> timeseries.Panel:
    # With no line, a count of zero draws nothing on top of the stack.
    return (
        panel.stacking(options.StackingConfig().mode(common.StackingMode.NORMAL))
        .line_interpolation(common.LineInterpolation.STEP_AFTER)
        .line_width(0)
        .fill_opacity(80)
        .decimals(0)
    )


@dataclass(frozen=True)
class Column:
    title: str
    promql: str
    look: Mapping[str, object] | None = None


AGE = {"unit": "s"}
BADGE = {"custom.cellOptions": {"type": "color-text"}}
HIDDEN = {"custom.hidden": True, "custom.hideFrom.viz": True}


# Without the unit, Grafana shows and links a name such as 007 as a number. A link gets what the cell shows.
NAME = {"unit": "string", "noValue": ""}


def listing(
    title: str,
    description: str,
    labels: Sequence[str],
    columns: Sequence[Column],
    width: int = 24,
    leading: Sequence[str] = (),
    first_decides: bool = False,
) -> table.Panel:
    """A row for each set of labels, with the highest values of the first column on top.

    Where some labels are `leading`, the others come after the columns. With `first_decides` only the rows of the first
    column are shown, which is much cheaper than having each query pick the same rows.
    """
    panel = base(table.Panel(), title, description, "none", width, 8).filterable(True).no_value("None found")
    # Grafana adds a query's name to its column only when several have answered.
    titles = {"Value": columns[0].title}
    for index, column in enumerate(columns):
        target = query(index, column.promql).instant().format(PromQueryFormat.TABLE)
        titles[f"Value #{target.build().ref_id}"] = column.title
        panel.with_target(target).override_by_name(column.title, settings({"noValue": "-", **(column.look or {})}))
    for label in [*leading, *labels]:
        look = {**BADGE, "mappings": named(STATE_COLOURS)} if label == "state" else {}
        panel.override_by_name(label, settings({**NAME, **look}))
    shown = [*leading, *titles, *labels] if leading else [*labels, *titles]
    present = {"fieldName": columns[0].title, "config": {"id": "isNotNull", "options": {}}}
    steps: dict[str, object] = {
        "merge": {},
        "filterFieldsByName": {"include": {"names": shown}},
        "organize": {"indexByName": {name: index for index, name in enumerate(shown)}, "renameByName": titles},
        **({"filterByValue": {"type": "include", "match": "all", "filters": [present]}} if first_decides else {}),
        "sortBy": {"sort": [{"field": columns[0].title, "desc": True}]},
    }
    return panel.transformations(
        [model.DataTransformerConfig(id_val=key, options=value) for key, value in steps.items()]
    )


def selectors(metric: str, labels: Sequence[str], several: bool) -> tuple[list[dashboard.QueryVariable], str]:
    """A variable for each label, narrowed by those before it, and the matchers that apply them all."""
    variables: list[dashboard.QueryVariable] = []
    matchers: list[str] = []
    for label in labels:
        name = variable_of(label)
        selector = f"{metric}{{{', '.join(matchers)}}}" if matchers else metric
        variable = (
            dashboard.QueryVariable(name)
            .label(name.capitalize())
            .datasource(SOURCE)
            .query(f"label_values({selector}, {label})")
            .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
            .sort(model.VariableSort.ALPHABETICAL_ASC)
        )
        if several:
            # Unlike a list of all values, .* also matches where the label is missing.
            variable.multi(True).include_all(True).all_value(".*")
            variable.current(model.VariableOption(text="All", value="$__all"))
        variables.append(variable)
        matchers.append(f'{label}{"=~" if several else "="}"${name}"')
    return variables, ", ".join(matchers)


def board(
    name: str,
    description: str,
    variables: Sequence[dashboard.QueryVariable],
    panels: Sequence[AnyPanel | text.Panel],
    annotations: Sequence[Mapping[str, object]] = (),
) -> model.Dashboard:
    others = dashboard.DashboardLink("Rollouts").type(model.DashboardLinkType.DASHBOARDS).tags([TAG])
    # The SDK's default folds the links away into a menu.
    others.build().placement = None  # type: ignore[assignment]
    builder = (
        dashboard.Dashboard(f"Rollouts / {name}")
        .uid(f"{TAG}-{name.lower()}")
        .description(description)
        .tags([TAG])
        .time("now-6h", "now")
        .refresh("1m")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(others.include_vars(True).keep_time(True))
        .variables([dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"), *variables])
    )
    for number, panel in enumerate(panels, start=1):
        builder.with_panel(panel.id(number))
    built = builder.build()
    # The SDK has no type for the fields that the Prometheus data source reads.
    built.annotations = {"list": list(annotations)}  # type: ignore[assignment]
    return built
