"""A fault in the rows of one series refuses that series, and costs the others nothing."""

import numpy as np
import pandas as pd
import pytest

from tests.library.panels import counts
from tvnn.errors import InputError
from tvnn.tables.read import read_table

TABLE = counts(6).astype({"unique_id": "Int64"})
FAULTS = {
    "not_a_number": ("y", np.inf, "102"),
    "invalid_time": ("ds", pd.NaT, "102"),
    "missing_id": ("unique_id", pd.NA, None),
}


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize("code", FAULTS)
def test_a_faulty_cell_refuses_only_its_series(code, saved, tmp_path):
    (column, cell, id), source = FAULTS[code], TABLE.copy()
    source.loc[70, column] = cell
    if saved:
        source.to_csv(source := tmp_path / "in.csv", index=False)
    table = read_table(source, tolerance=0.5)
    assert {id: error.code for id, error in table.unread.items()} == {id: code}
    assert "row 72" in str(table.unread[id])
    others = [frame for frame in table.frames if frame.id != "102"]
    clean = [frame for frame in read_table(TABLE).frames if frame.id != "102"]
    assert [each.to_series() for each in others] == [each.to_series() for each in clean]
    with pytest.raises(InputError, match="row 72"):
        read_table(source)


def test_ids_on_only_the_first_row_of_each_series_refuse_the_table():
    table = TABLE.assign(unique_id=TABLE["unique_id"].where(TABLE.index % 30 == 0))
    with pytest.raises(InputError, match="no id in row 3"):
        read_table(table.rename(columns={"unique_id": "subject"}), tolerance=0.5)
