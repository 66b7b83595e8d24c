import csv
from pathlib import Path

import pandas as pd

from napari_texture import write_csv


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    names = ["=A1", "+1", "-x", "@sum", "\t=1", 'a,"b"\nc', "樹皮"]
    table = pd.DataFrame({"=name": names, "area (µm²)": -0.1 / 3})
    table["kind"] = pd.Categorical(["=k"] * 7)
    table["mixed"] = [Path("=f.png"), -3, None, "a", "b", "c", "d"]
    before = table.copy()
    write_csv(table, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "area (µm²)", "kind", "mixed"]
    assert [row[0] for row in rows] == [f"'{name}" for name in names[:5]] + names[5:]
    assert {(float(row[1]), row[2]) for row in rows} == {(-0.1 / 3, "'=k")}
    assert [row[3] for row in rows[:3]] == ["'=f.png", "-3", ""]
    pd.testing.assert_frame_equal(table, before)
