"""Box plots of the benchmark's indicators."""

import altair as alt
import pandas as pd


def box_plots(table: pd.DataFrame, indicator: str) -> alt.FacetChart:
    """A panel per problem, and a box per method and batch size."""
    # An indicator is zero for a run that is the whole reference set, which a log scale cannot show.
    shown = table[["problem", "method", "points"]].assign(value=table[indicator].clip(lower=1e-6))
    boxes = (
        alt.Chart(shown, width=230, height=230)
        .mark_boxplot(size=8, outliers={"size": 8})
        .encode(
            x=alt.X(
                "value:Q", title=f"{indicator} (lower is better)", scale=alt.Scale(type="log", nice=False)
            ),
            y=alt.Y("method:N", title=None, sort=list(shown["method"].unique())),
            yOffset="points:N",
            color=alt.Color("points:N", title="points per batch", legend=alt.Legend(orient="top")),
        )
    )
    panels = alt.Facet("problem:N", title=None, sort=list(shown["problem"].unique()))
    chart: alt.FacetChart = boxes.facet(panels, columns=3).resolve_scale(x="independent")
    return chart
