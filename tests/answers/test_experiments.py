"""Designs, and the comparison of groups."""

import io
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tvnn
from benchmarks.growth import CURVES
from benchmarks.rhythms import cosinor, interaction, liver_groups
from tvnn.errors import InputError, TooLargeError
from tvnn.tables.design import read_design

HOURS = np.repeat(np.arange(0, 24, 4), 3)
CHANGES = {"same": (3, 6), "lost": (0, 6), "shifted": (3, 12), "weaker": (1.5, 6)}


def two_strains():
    """Row A doubles at 0.8 an hour and row B at 0.5, and row C holds blanks."""
    random, hours = np.random.default_rng(0), np.arange(0, 20, 0.5)
    table, design = {"time_h": hours}, []
    for row, strain, rate in (("A", "mutant", 0.8), ("B", "WT", 0.5), ("C", "", 0)):
        for column in range(1, 6):
            cells = np.exp(
                CURVES["Logistic after a lag"](hours, rate * random.normal(1, 0.02), 4, 2)
            )
            table[f"{row}{column}"] = random.normal(0.09 + cells * (rate > 0), 0.001)
            design.append({"well": f"{row}0{column}", "strain": strain, "medium": "LB"})
    return pd.DataFrame(table), pd.DataFrame(design)


def two_genotypes():
    """Genes by samples, and the sample sheet. Each gene of the KO changes as its name says."""
    random, waves = np.random.default_rng(0), CHANGES | {"gained": (3, 6), "flat": (0, 0)}
    rows = {}
    for gene, (amplitude, peak) in waves.items():
        usual = 3 * (gene not in ("gained", "flat")) * np.cos((HOURS - 6) * np.pi / 12)
        changed = amplitude * np.cos((HOURS - peak) * np.pi / 12)
        rows[gene] = random.normal(10 + np.r_[changed, usual], 0.3)
    sheet = pd.DataFrame({"genotype": np.repeat(["KO", "WT"], 18), "ZT": np.tile(HOURS, 2)})
    sheet.insert(0, "sample", [f"GSM{100 + n}" for n in range(36)])
    return pd.DataFrame(rows, sheet["sample"].tolist()).T.rename_axis("gene"), sheet


def changes_of(result):
    return {each.column: each.change for each in result.comparisons}


RIGHT = {"same": "same", "lost": "lost", "shifted": "changed", "weaker": "changed"}
RIGHT |= {"gained": "gained", "flat": "same"}


def test_a_plate_map_gives_blanks_groups_and_their_difference(client):
    table, design = two_strains()
    result = tvnn.growth(table, design=design, by="strain")
    assert [each.reason for each in result.growth[10:]] == ["It is a blank."] * 5
    assert [(each.group, each.n) for each in result.groups] == [("mutant", 5), ("WT", 5)]
    assert [each.max_rate for each in result.groups] == pytest.approx([0.79, 0.49], rel=0.05)
    rates = result.to_frame().groupby("group")["max_rate"]
    oracle = stats.ttest_ind(rates.get_group("mutant"), rates.get_group("WT"))
    faster = result.comparisons[0]
    assert (faster.groups, faster.measure, faster.q < 1e-6) == (("WT", "mutant"), "max_rate", True)
    interval = faster.difference_low, faster.difference_high
    assert interval == pytest.approx(oracle.confidence_interval(), rel=0.02)
    area = np.trapezoid(table["A1"] - 0.09, table["time_h"])
    assert result.growth[0].auc == pytest.approx(area, rel=0.01)
    assert client.growth(table, design=design, by=["strain"]).model_dump() == result.model_dump()
    assert len(result.plot().axes) == 6 and set(result.groups_frame()["time_unit"]) == {"hour"}


def test_a_long_table_is_grouped_by_its_own_columns():
    table, _ = two_strains()
    long = table.iloc[:, :11].melt("time_h", var_name="well", value_name="od")
    long["dose"] = np.where(long["well"] < "B", 0.5, 0.0)
    for data in (long, long.drop(columns="well")):
        result = tvnn.growth(data, by="dose", control=0.5, blank=0.09)
        assert [(each.column, each.n) for each in result.groups] == [("od", 5)] * 2
        assert result.comparisons[0].difference == pytest.approx(-0.3, abs=0.03)


def test_equal_groups_are_seldom_called_different():
    random = np.random.default_rng(0)
    levels = random.normal(10, np.repeat(random.uniform(0.5, 1.5, 40), 3))
    table = pd.DataFrame([levels] * 8, columns=[f"s{n // 3}x_{n % 3}" for n in range(120)])
    found = tvnn.growth(table, by="group", time_column="none").comparisons_frame()
    assert 0.01 < (found.query("measure == 'auc'")["p"] < 0.05).mean() < 0.09


def test_grids_and_lists_are_the_same_design():
    grids = "strain,1,2,3\nA,WT,KO,\nB,WT,KO,blank\n\nsugar\n,1,2,3\nA,x,x,\nB,y,y,y\n"
    listed = "Row;Column;strain;sugar\nA;1;WT;x\nA;2;KO;x\nB;1;WT;y\nB;2;KO;y\nB;3;blank;y\n"
    first, second = (read_design(io.BytesIO(text.encode())) for text in (grids, listed))
    assert first == second and first[-1] == {"well": "B3", "strain": "blank", "sugar": "y"}
    bare = pd.DataFrame(np.arange(96).reshape(8, 12))
    assert read_design(bare)[13] == {"well": "B2", "group": "13"}
    narrow, headless = b",1,2\nA,WT,KO\nB,WT,KO\n", b"A1,WT\nA2,KO\nB1,WT\nB2,KO\n"
    first, second = (read_design(io.BytesIO(text)) for text in (narrow, headless))
    assert first == second and first[0] == {"well": "A1", "group": "WT"}
    assert read_design({"A1": "WT"}) == [{"name": "A1", "group": "WT"}]


def test_a_design_that_does_not_fit_lists_the_names():
    table, design = two_strains()
    table, design = table.iloc[:7], design.replace("A02", "A92")
    said = {each.code: each.message for each in tvnn.growth(table, design=design).notices}
    assert "'A2'" in said["not_in_design"] and "'A92'" in said["not_in_data"]
    assert "'strain', 'medium'" in said["no_groups"]
    for wrong, words in (
        ({"design": design.assign(well="x" + design["well"])}, "the data has none of them"),
        ({"design": design.assign(well="A1")}, "two different rows for 'A1'"),
        ({"design": design, "by": "sugar"}, "can be made from 'strain', 'medium'"),
        ({"design": design, "by": "strain", "control": "KO"}, "none of 'mutant', 'WT'"),
        ({"design": 3}, "must be a table"),
        ({"blank": "C1:C6"}, "names 'C6', which the data lacks"),
    ):
        with pytest.raises(InputError, match=words):
            tvnn.growth(table.reindex(range(8)).ffill().assign(time_h=range(8)), **wrong)
    with pytest.raises(TooLargeError, match="groups, and the most is"):
        tvnn.growth(pd.DataFrame(np.ones((3, 500))).add_prefix("c").add_suffix("x"), by="group")


@pytest.mark.parametrize("form", ["headers", "sheet", "rows", "long", "AnnData"])
def test_each_form_of_a_design_gives_the_same_changes(form, client):
    genes, sheet = two_genotypes()
    wide = sheet.join(genes.T, on="sample")
    names = [f"{g}_ZT{t}_{n % 3 + 1}" for n, (g, t) in enumerate(sheet.values[:, 1:])]
    annotated = SimpleNamespace(obs=sheet.set_index("sample"), to_df=lambda: genes.T)
    data, options = {
        "headers": (genes.set_axis(names, axis=1), {"by": "group"}),
        "sheet": (genes, {"design": sheet[::-1]}),
        "rows": (wide, {"by": "genotype"}),
        "long": (
            wide.drop(columns="sample").melt(["genotype", "ZT"], var_name="gene"),
            {"by": "genotype"},
        ),
        "AnnData": (annotated, {"by": "genotype"}),
    }[form]
    result = tvnn.rhythms(data, period=24, **options)
    assert changes_of(result) == RIGHT and result.comparisons[0].groups == ("WT", "KO")
    oracle = interaction(np.tile(HOURS, 2), genes.values.T, np.repeat([0, 1], 18))
    assert result.comparisons_frame().set_index("column")["p"][genes.index].values == pytest.approx(
        oracle, rel=1e-4
    )
    shifted = next(each for each in result.comparisons if each.column == "shifted")
    assert shifted.peak_difference_low < 6 < shifted.peak_difference_high
    assert [each.mesor for each in result.rhythms] == pytest.approx([10] * 12, abs=0.2)
    assert client.rhythms(data, period=24, **options).model_dump() == result.model_dump()


def test_samples_that_a_sheet_lacks_are_listed_and_left_out():
    genes, sheet = two_genotypes()
    result = tvnn.rhythms(genes, design=sheet.replace("GSM101", "GSM999"))
    said = {each.code: each.message for each in result.notices}
    assert "'GSM101'" in said["not_in_design"] and "'GSM999'" in said["not_in_data"]
    assert changes_of(result) == RIGHT and "period_assumed" in said
    assert "lost, q = " in " ".join(axes.get_title("left") for axes in result.plot().axes)


@pytest.mark.parametrize("period", [None, 24])
def test_replicates_may_be_taken_minutes_apart(period):
    genes, sheet = two_genotypes()
    sheet["ZT"] = sheet["ZT"] + np.random.default_rng(0).uniform(0, 0.6, 36).round(2)
    assert changes_of(tvnn.rhythms(genes, design=sheet, period=period)) == RIGHT


def test_samples_with_no_time_are_listed_and_left_out():
    genes, sheet = two_genotypes()
    sheet["ZT"] = sheet["ZT"].mask((sheet["ZT"] == 12) & (sheet["genotype"] == "KO"))
    result = tvnn.rhythms(genes, design=sheet, period=24)
    assert "no time for 3 samples" in result.notices[0].message and changes_of(result) == RIGHT


def test_a_sheet_that_gives_no_times_is_named_as_the_cause():
    genes, sheet = two_genotypes()
    for wrong in (sheet.drop(columns="ZT"), sheet.assign(sample="x" + sheet["sample"])):
        with pytest.raises(InputError, match=r"design's first column \('x?GSM100'.*'ZT' or"):
            tvnn.rhythms(genes, design=wrong)


def test_a_strain_keeps_its_number_where_pandas_numbered_its_replicates():
    table = pd.read_csv(io.StringIO("K12,K12,BL21,BL21\n" + "1,2,3,4\n" * 4))
    groups = tvnn.growth(table, by="group", time_column="none").groups
    assert [(each.group, each.n) for each in groups] == [("K12", 2), ("BL21", 2)]


def test_a_background_above_the_readings_is_pointed_out():
    table = two_strains()[0][["time_h", "A1"]]
    assert [each.code for each in tvnn.growth(table, blank=0.3).notices] == ["blank_too_high"]
    assert not tvnn.growth(table, blank=0.09).notices


@pytest.mark.parametrize("step", [1, 8])
def test_subjects_and_not_their_readings_are_the_replicates(step):
    """Each mouse has its own phase, which a test of pooled readings takes for a difference."""
    random, hours = np.random.default_rng(0), np.arange(0, 48, step / 2)[:, None]
    tables = []
    for mouse in range(12):
        peaks = random.normal(6, 1.5, 200) + 8 * (mouse >= 6) * (np.arange(200) < 5)
        values = random.normal(3 * np.cos((hours - peaks) * np.pi / 12), 0.5)
        labels = {"mouse": f"m{mouse}", "diet": "ab"[mouse // 6], "hour": hours[:, 0]}
        tables.append(pd.DataFrame(values).add_prefix("v").assign(**labels))
    result = tvnn.rhythms(pd.concat(tables), by="diet", period=24)
    found = result.comparisons_frame()
    assert set(found["change"][:5]) == {"changed"} and (found["p"][5:] < 0.05).mean() < 0.09
    assert all(each.q < 0.05 for each in result.rhythms) and len(result.rhythms) == 400


def test_replicate_traces_are_compared_in_period(tmp_path):
    random, hours = np.random.default_rng(0), np.arange(0, 120.0)
    periods = random.normal(np.repeat([24, 22.5], 4), 0.15)
    values = random.normal(np.cos(2 * np.pi * hours[:, None] / periods), 0.2)
    table = pd.DataFrame(values, pd.Index(hours, name="hour"), ["WT"] * 4 + ["tau"] * 4)
    table.to_csv(tmp_path / "traces.csv")
    [found] = tvnn.rhythms(tmp_path / "traces.csv", by="group").comparisons
    assert found.change == "changed" and found.period_difference == pytest.approx(-1.5, abs=0.3)


def test_liver_on_two_diets(shared_data):
    path = shared_data / "designs" / "liver_two_diets.csv"
    result, table = tvnn.rhythms(path, period=24), pd.read_csv(path, index_col=0)
    chow = result.to_frame().query("group == 'NC' and q < 0.05")["column"]
    assert len(chow) >= 1400 and {"Arntl", "Dbp", "Per2", "Nr1d1", "Cry1", "Rorc"} <= set(chow)
    hours, diet = liver_groups(table)
    plain = [cosinor(hours[diet == n], table.values.T[diet == n]) < 0.05 for n in (0, 1)]
    either = table[plain[0] | plain[1]]
    differing = stats.false_discovery_control(interaction(hours, either.values.T, diet)) < 0.05
    ours = result.comparisons_frame().set_index("column")["q"][either.index[differing]]
    assert differing.sum() == 87 and (ours < 0.05).sum() > 70


def test_only_some_isolates_grow_well_on_trehalose(shared_data):
    folder = shared_data / "designs"
    design = folder / "cdiff_plate_map.txt"
    result = tvnn.growth(folder / "cdiff_plate.asc", design=design, by="Isolate,Substrate")
    assert result.time_unit == "hour" and sum(e.curve is not None for e in result.growth) == 84
    rates = {each.groups: each for each in result.comparisons if each.measure == "max_rate"}
    assert rates["CD1007 / Trehalose", "CD2015 / Trehalose"].difference_low > 0.1
    assert rates["CD1007 / Glucose", "CD1015 / Glucose"].q > 0.05
    assert "Fastest rate, by Substrate" in result.to_text()


def test_only_names_are_numbered_as_replicates(tmp_path):
    rows = "".join(f"{n},1,2,3,{n % 3}\n" for n in range(8))
    (path := tmp_path / "in.csv").write_text("time,WT,WT,KO,KO\n" + rows)
    assert tvnn.read(path).columns == ("WT 1", "WT 2", "KO 1", "KO 2")
    path.write_text("time,*,*,KO,*\n" + rows)
    with pytest.raises(InputError, match="name is repeated"):
        tvnn.growth(path)
