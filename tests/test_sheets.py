import csv

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mer_prep.errors import InputError
from mer_prep.readers.manifest import COLUMNS
from mer_prep.readers.sheets import read_sheet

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
        (b"subject,clip,path\n\xe9,b,c", "CSV UTF-8"),
    ],
)
def test_an_ambiguous_sheet_names_the_cause(tmp_path, content, message):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        [row.frame("onset") for row in read_sheet(tmp_path / "a.csv", COLUMNS)]
