"""An axis holds its values, and its labels can be told apart."""

from hypothesis import given
from hypothesis import strategies as st

from tickerbook.console.axes import value_axis

SCALES = {"M": 1e6, "B": 1e9, "T": 1e12}


@given(st.integers(-(10**10), 10**10), st.integers(0, 10**6), st.integers(-8, 5))
def test_each_label_is_its_ticks_value(low, spread, power):
    values = [float(f"{each}e{power}") for each in (low, low + spread)]
    axis = value_axis(values)
    assert all(0 <= axis.at(value) <= 100 for value in values)
    assert len({tick.label for tick in axis.ticks}) == len(axis.ticks) <= 7
    for value, label, _ in axis.ticks:
        meant = float(label.rstrip("MBT").replace(",", "")) * SCALES.get(label[-1], 1)
        assert abs(meant - value) <= abs(value) * 1e-14
