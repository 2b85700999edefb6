"""Our factors beside Ken French's, as `tickerbook factors --compare` last found them. The page asks no vendor."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Literal

from fastapi import APIRouter, Response

from tickerbook.console.access import Warehouse
from tickerbook.console.axes import day_axis, value_axis
from tickerbook.console.charts import Chart, ChartPoint, Line
from tickerbook.console.rendering import render
from tickerbook.factors.saved import CREDIT, ComparedDay, for_the_eye, saved_comparisons

router = APIRouter()
TITLES = {"market": "Market", "smb": "SMB: small less big", "hml": "HML: value less growth", "momentum": "Momentum"}


@router.get("/factors")
def factors(conn: Warehouse, every: Literal["day", "month"] | None = None) -> Response:
    saved = saved_comparisons(conn)
    found = saved.get(every or "") or next(iter(saved.values()), None)
    return render(
        "factors",
        found=found,
        choices=sorted(saved),
        scores=[for_the_eye(score) for score in found.scores] if found else [],
        charts={name: _chart(found.pairs[name]) for name in TITLES if found and found.pairs[name]},
        titles=TITLES,
        credit=CREDIT,
    )


def _chart(pairs: Sequence[ComparedDay]) -> Chart:
    """What 100 grew to, over the days that both have."""
    ours, his = _grown([pair.ours for pair in pairs]), _grown([pair.french for pair in pairs])
    titles = [
        f"{pair.day}: ours {own:.1f}, French's {other:.1f}" for pair, own, other in zip(pairs, ours, his, strict=True)
    ]
    places = [pair.day.toordinal() for pair in pairs]
    lines = [
        Line(label, list(map(ChartPoint, places, values, titles)))
        for label, values in (("Ours", ours), ("French's", his))
    ]
    return Chart(day_axis(pairs[0].day, pairs[-1].day), value_axis([*ours, *his]), lines)


def _grown(returns: Sequence[float]) -> list[float]:
    return list(accumulate(returns, lambda worth, gain: worth * (1 + gain), initial=100.0))[1:]
