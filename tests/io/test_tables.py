import numpy as np
import openpyxl
import pandas as pd
import pytest

import hsmap
from hsmap.io.tables import as_numbers, read_table

CLEAN = "plot,cab,site\n001,41.5,S\u00fcdfeld\n002,,N\u00f6rdlicher Acker\n010,1234.25,S\u00fcdfeld\n"
EXPECTED = {
    "plot": ["001", "002", "010"],
    "cab": [41.5, -1, 1234.25],
    "site": ["S\u00fcdfeld", "N\u00f6rdlicher Acker", "S\u00fcdfeld"],
}


def table(tmp_path, text, encoding="utf-8"):
    (tmp_path / "lab.csv").write_bytes(text.encode(encoding))
    return read_table(tmp_path / "lab.csv", key="plot")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        "Trial 7, June\n\n" + CLEAN.replace("\n", "\n,,\n"),
        "sep=;\n" + CLEAN.replace(",", " ; "),
        CLEAN.replace(",,", ",n.d.,").replace("1234.25", '"1,234.25"'),
        CLEAN.replace("site\n", "site\n,ug/cm2,\n"),
    ],
)
def test_a_sheet_reads_alike_however_it_is_saved(tmp_path, text, encoding):
    assert table(tmp_path, text, encoding).fillna(-1).to_dict("list") == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('plot,cab\na,"1,234"\nb,12\n', "1.234 or 1234"),
        ("plot;cab;lai\na;1.234;2,5\nb;12;3,5\n", "1.234 or 1234"),
        ("plot,cab\na,41,5\nb,40,5\n", "more cells than the header"),
        ('plot,cab\na,"41\nb,40\n', "never closed"),
        ("plot,cab,cab\na,1,2\n", "more than one column"),
        ("\n\n", "empty"),
    ],
)
def test_an_ambiguous_sheet_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(hsmap.HsmapError, match=cause):
        table(tmp_path, text)


def test_a_stray_word_among_numbers_is_named(tmp_path):
    with pytest.raises(hsmap.HsmapError, match="'<0\\.5'"):
        as_numbers(table(tmp_path, "plot,cab\na,1\nb,<0.5\n")["cab"])


def test_a_workbook_s_sheet_is_found_by_its_id_column(tmp_path):
    with pd.ExcelWriter(tmp_path / "lab.xlsx") as book:
        pd.DataFrame({"notes": ["rain"]}).to_excel(book, sheet_name="Notes")
        pd.DataFrame({"Plot": [1, 2], "cab": [1.234, 40]}).to_excel(book, sheet_name="June", startrow=2, index=False)
    assert read_table(tmp_path / "lab.xlsx", key="plot").to_dict("list") == {"Plot": ["1", "2"], "cab": [1.234, 40]}


@pytest.mark.parametrize(
    "text",
    [
        "id,550,600.5\na,0.1,0.2\nb,0.3,0.4\n",
        "id,X600.5,550 nm\na,0.2,0.1\nb,0.4,0.3\n",
        "id;0,55;0,6005\na;0,1;0,2\nb;0,3;0,4\n",
        "id,Wave_550,R600.5\na,0.1,0.2\nb,0.3,0.4\n",
        "Wavelength,a,b\n550,0.1,0.3\n600.5,0.2,0.4\n",
    ],
)
def test_spectra_read_alike_however_their_bands_are_named(tmp_path, text):
    (tmp_path / "x.csv").write_text(text)
    assert hsmap.read_spectra(tmp_path / "x.csv").to_dict("list") == {
        "id": ["a", "b"], "550": [0.1, 0.3], "600.5": [0.2, 0.4],
    }  # fmt: skip


def test_plots_numbered_like_wavelengths_stay_rows(tmp_path):
    (tmp_path / "x.csv").write_text("plot,cab,lai,n,550,600\n401,30,2,1,0.1,0.2\n402,40,3,2,0.3,0.4\n")
    assert hsmap.read_spectra(tmp_path / "x.csv")["550"].tolist() == [0.1, 0.3]


def test_text_stays_text_in_a_spreadsheet_and_comes_back_as_typed(tmp_path):
    frame = pd.DataFrame({"id": ["=1+1", "@a", "b"], "=name": [-1.5, 2, np.nan]})
    for name in ("x.csv", "x.xlsx"):
        hsmap.write(frame, tmp_path / name)
        pd.testing.assert_frame_equal(read_table(tmp_path / name), frame, check_dtype=False)
    assert (tmp_path / "x.csv").read_text().splitlines()[:2] == ["id,'=name", "'=1+1,-1.5"]
    assert openpyxl.load_workbook(tmp_path / "x.xlsx").active["A2"].data_type == "s"
