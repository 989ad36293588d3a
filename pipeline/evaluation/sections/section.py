"""What a section of the report is made of."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ....text.wording import Wording
from ..charts import Chart

Found = Mapping[str, Any]  # from `findings`, or a part of it
Row = dict[str, str]  # the cells, by their column's title


class Section(NamedTuple):
    title: Wording
    note: Wording
    rows: Sequence[Row] = ()
    charts: Sequence[Chart] = ()
    style: str = "figures"  # or "prose", or "corpus" where the cells are the user's text
