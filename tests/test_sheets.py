import csv
import os
import re
import zipfile
from contextlib import suppress
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mer_cache._shared.errors import InputError
from mer_prep.datasets.readers import manifest
from mer_prep.datasets.readers.manifest import COLUMNS
from mer_prep.datasets.sheets import read_sheet
from mer_prep.video.limits import MAX_TABLE_BYTES

TEXT = st.text("abcé王 ,;\"'$4+", min_size=1, max_size=8).map(str.strip).filter(bool)


@given(
    rows=st.lists(st.tuples(TEXT, TEXT, st.integers(0, 10**8)), min_size=1, max_size=4),
    form=st.sampled_from([",", ";", "\t", "xlsx"]),
    title=st.booleans(),
    spell=st.sampled_from([str.upper, str.title, " {} ".format]),
    number=st.sampled_from([int, float, "{:04}".format]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_a_sheet_reads_the_same_however_it_is_saved(tmp_path_factory, rows, form, title, spell, number, encoding):
    table = [["My clips"], []] * title + [[spell(name) for name in ("subject", "clip", "path", "onset")]]
    for subject, clip, onset in rows:
        table += [[subject, clip, "p", number(onset)], []]
    path = tmp_path_factory.mktemp("sheet") / ("a.xlsx" if form == "xlsx" else "a.csv")
    if form == "xlsx":
        book = openpyxl.Workbook()
        for row in table:
            book.active.append(row)
        book.save(path)
    else:
        with path.open("w", newline="", encoding=encoding) as file:
            csv.writer(file, delimiter=form).writerows(table)
    assert [(r.text("subject"), r.text("clip"), r.frame("onset")) for r in read_sheet(path, COLUMNS)] == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"subject,clip\na,b", "no column path"),
        (b"subject,clip,path,onsett\na,b,c,1", "'onsett' meant to be 'onset'"),
        (b"subject,clip,path,onset,Onset Frame\na,b,c,1,2", "more than one column"),
        (b"subject,clip,path,onset\na,b,c,4.5", "row 2: the onset is '4.5'"),
        (b"subject,clip,path,onset\na,b,c,1.000", "not a frame number"),
        (b"subject,clip,path,onset\na,b,c,1,000", "more cells than the header"),
        (b'subject,clip,path\na,b,"c\nd,e,f', "quotation mark"),
        (b'subject,clip,path,note\na,b,c,"x\nd,e,f,y', "quotation mark"),
        (b"subject,clip,path\n\xe9,b,c", "CSV UTF-8"),
    ],
)
def test_an_ambiguous_sheet_names_the_cause(tmp_path, content, message):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        [row.frame("onset") for row in read_sheet(tmp_path / "a.csv", COLUMNS)]


@given(st.text('ab1.,;"\n\r\t \0#/', max_size=40))
def test_any_text_gives_named_clips_or_a_message(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("noise") / "a.csv"
    path.write_text("subject,clip,path,onset,fps\ns,c,p,1,25\n" + text)
    with suppress(InputError):
        clips = manifest.read(path.parent, path)
        assert (clips[0].name, clips[0].onset) == ("s/c", 1)
        assert all(clip.subject and clip.clip for clip in clips)


def test_an_xls_workbook():
    [row] = read_sheet(Path(__file__).parent / "data/clips.xls", COLUMNS)
    assert (row.text("subject"), row.text("clip"), row.frame("onset")) == ("01", "微笑", 46)


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    for row in (["subject", "clip", "path", "onset", "label"], ["s", "a", "p", 1, "fear"], [None, "b", "p", 2]):
        book.active.append(row)
    return book


def saved(book, folder):
    book.save(folder / "a.xlsx")
    return manifest.read(folder, folder / "a.xlsx")


def test_a_merged_cell_counts_for_all_its_rows(book, tmp_path):
    book.active.merge_cells("A2:A3")
    book.active.merge_cells("E2:E3")
    assert [(clip.name, clip.label) for clip in saved(book, tmp_path)] == [("s/a", "fear"), ("s/b", "fear")]


@pytest.mark.parametrize(("cell", "column"), [("D2", "onset"), ("E2", "label")])
def test_a_broken_formula_is_not_an_empty_cell(book, tmp_path, cell, column):
    book.active[cell] = "#REF!"
    with pytest.raises(InputError, match=f"row 2: the {column} is '#REF!'"):
        saved(book, tmp_path)


@pytest.mark.parametrize(("cell", "column"), [("D2", "onset"), ("E2", "label"), ("A4", "subject")])
def test_a_formula_with_no_saved_value_is_not_an_empty_cell(book, tmp_path, cell, column):
    book.active["A3"], book.active[cell] = "s", "=D3+1"
    with pytest.raises(InputError, match=f"row {cell[1]}: the {column} is a formula with no saved value"):
        saved(book, tmp_path)


@pytest.mark.parametrize(("stored", "onset"), [("><f>1</f><v>7</v>", 7), (' t="str"><f>1</f><v/>', None)])
def test_a_formulas_saved_value_is_read_unless_it_is_a_scripts_zero(book, tmp_path, stored, onset):
    def onset_of(xml):
        with zipfile.ZipFile(tmp_path / "a.xlsx") as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
            for name in old.namelist():
                new.writestr(name, re.sub(rb"><f>1</f><v ?(/>|></v>)", xml.encode(), old.read(name)))
        return manifest.read(tmp_path, tmp_path / "b.xlsx")[0].onset

    book.active["A3"], book.active["D2"] = "s", "=1"
    book.save(tmp_path / "a.xlsx")
    assert onset_of(stored) == onset
    with pytest.raises(InputError, match="no saved value"):
        onset_of("><f>1</f><v>0</v>")


def test_an_unsaved_formula_in_an_ods_workbook(tmp_path):
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    rows = [
        map(cell, ["subject", "clip", "path", "apex"]),
        [*map(cell, "scp"), '<table:table-cell table:formula="of:=1"/>'],
    ]
    table = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    body = f'<office:spreadsheet><table:table table:name="a">{table}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest/>")
        file.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body>{body}</office:body></office:document-content>",
        )
    with pytest.raises(InputError, match="row 2: the apex is a formula with no saved value"):
        manifest.read(tmp_path, tmp_path / "a.ods")


@pytest.mark.parametrize("heading", ["label", "Emotion", "Behavior"])
def test_a_blank_is_no_class(tmp_path, heading):
    cells = ["NA", "-", "n/a", "NaN", "?", "/", "None", "joy"]
    rows = [f"NA,{number},p,{cell},{cell},NA,-" for number, cell in enumerate(cells)]
    (tmp_path / "a.csv").write_text("\n".join([f"subject,clip,path,{heading},aus,landmarks,face", *rows]))
    clips = manifest.read(tmp_path, tmp_path / "a.csv")
    assert [clip.label for clip in clips] == [clip.aus for clip in clips] == [*[None] * 6, "None", "joy"]
    assert all((c.subject, c.landmarks, c.face, c.own_columns) == ("NA", None, None, {}) for c in clips)


@pytest.mark.parametrize(("label", "expected"), [("good", ("good", {"emotion": "joy"})), ("", ("joy", {}))])
def test_a_filled_label_column_comes_before_emotion(tmp_path, label, expected):
    (tmp_path / "a.csv").write_text(f"subject,clip,path,label,emotion\ns,c,p,{label},joy")
    [clip] = manifest.read(tmp_path, tmp_path / "a.csv")
    assert (clip.label, clip.own_columns) == expected


def test_a_second_worksheet_of_clips_is_not_passed_over(book, tmp_path):
    book.copy_worksheet(book.active)["B2"] = "c"
    with pytest.raises(InputError, match="worksheets Sheet and Sheet Copy"):
        saved(book, tmp_path)


def test_a_sheet_past_the_limit_is_not_read(tmp_path):
    (tmp_path / "a.csv").touch()
    os.truncate(tmp_path / "a.csv", MAX_TABLE_BYTES + 1)
    with pytest.raises(InputError, match="larger than 50 MB"):
        read_sheet(tmp_path / "a.csv", COLUMNS)
