"""Which rows are variables, when time runs across the columns."""

import pytest

GENES = ["gene,CT0,CT4,CT8,CT12", "Per1,1,2,3,4", "Cry1,5,2,7,1", "Max,4,4,1,2"]


@pytest.mark.parametrize("word", ["Total", "TOTAL:", "Grand total", "Mean"])
def test_a_row_of_totals_is_not_a_variable(read, word):
    table = read([*GENES, f"{word},10,8,11,7"])
    assert table.frames[0].columns == ("Per1", "Cry1", "Max")
    assert any(word in notice.message for notice in table.notices)


def test_a_row_of_totals_can_be_asked_for(read):
    table = read([*GENES, "Total,10,8,11,7"], columns=["Total"])
    assert table.frames[0].values[:, 0].tolist() == [10, 8, 11, 7]


def test_a_first_gene_that_rises_evenly_is_not_the_time(read):
    table = read(["gene,S1,S2,S3,S4", *GENES[1:]], transpose=True)
    assert table.frames[0].columns == ("Per1", "Cry1", "Max")


def test_names_may_be_on_the_right(read):
    rows = [
        ["Cycle Nr.", 1, 2, 3, 4, 5],
        ["Time [s]", 0, 600, 1200, 1800, 2400],
        ["A1", 0.11, 0.13, 0.19, 0.31, 0.52],
        ["A2", 0.12, 0.12, 0.15, 0.22, 0.37],
    ]
    usual, mirrored = (
        read([",".join(map(str, row[::way])) for row in rows]).frames[0] for way in (1, -1)
    )
    assert usual.columns == ("A1", "A2")
    assert mirrored.to_series() == usual.to_series()


def test_a_gene_in_two_rows_keeps_both(read):
    table = read([*GENES, "Per1,9,8,7,1"])
    assert table.frames[0].columns == ("Per1 1", "Cry1", "Max", "Per1 2")
    assert table.frames[0].values[0].tolist() == [1, 5, 4, 9]
    assert "names_numbered" in {notice.code for notice in table.notices}
