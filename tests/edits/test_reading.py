import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import HarnessError
from harness.tasks.edits.reading import read_records
from tests.support import SHARED, needs_real_data

TEXTS = [f"Camera {n} is fine, I think; or {'not' * (n % 2)}so." for n in range(30)]
TEXTS += ['"Superb", they said.', 'A 3" screen | at most', "Très élégant", "no comma here", "NA"]
ROWS = [(n, "pos" if n % 3 else "neg", text) for n, text in enumerate(TEXTS)]


def table(rows=ROWS, header=("id", "label", "text"), separator=",", **options):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, **{"lineterminator": "\n"} | options).writerows(
        [*[header] * bool(header), *rows]
    )
    return file.getvalue()


def read(folder, text, name="t.csv", column=None, label=None):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_records(folder / name, column, label)[0]


FORMS = {
    "clean.csv": table(),
    "semicolons.csv": table(separator=";"),
    "tabs.tsv": table(separator="\t"),
    "tabs-unquoted.txt": "".join("\t".join(map(str, row)) + "\n" for row in ROWS),
    "commas.txt": table(),
    "excel.csv": "\ufeff" + table(lineterminator="\r\n", quoting=csv.QUOTE_ALL) + ",,\r\n\r\n",
    "title.csv": "Reviews of 2024\n\n" + table(header=("ID", "Label", "TEXT")),
    "padded-title.csv": "Reviews of 2024,,\n,,\n" + table(header=None),
    "other-header.csv": table(header=("number", "mood", "what they wrote")),
    "reversed.csv": table(ROWS[::-1]),
    "pasted-twice.csv": table() + table(),
    "line-breaks.csv": table([(n, label, text.replace(" is ", "\nis ")) for n, label, text in ROWS]),
    "line-breaks.tsv": table([(n, label, text.replace(" is ", "\nis ")) for n, label, text in ROWS], separator="\t"),
    "empty-text.csv": table([*ROWS, (99, "pos", "")]),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, name):
    records = read(tmp_path, FORMS[name], name, label="2")
    assert {(record.label, record.text) for record in records} == {row[1:] for row in ROWS}
    assert records == read(tmp_path, table(), label="label")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.txt", "\n".join(TEXTS)),
        ("t.txt", "text\n" + "\n\n".join(TEXTS)),
        ("t.csv", table([[t] for t in TEXTS], ["Text"])),
    ],
)
def test_a_text_a_line_keeps_its_commas(tmp_path, name, text):
    assert {record.text for record in read(tmp_path, text, name)} == set(TEXTS)


def test_an_unclosed_quote_in_a_tab_file_swallows_no_row(tmp_path):
    texts = ['"it opens a quote', "this is between them", 'and this one ends in a quote"', *TEXTS[:20]]
    records = read(tmp_path, "".join(f"{n}\t{text}\n\n" for n, text in enumerate(texts)), "t.tsv")
    assert {record.text for record in records} == set(texts)


@given(st.lists(st.text(' ab,;"|\n', max_size=12), min_size=12, max_size=20), st.sampled_from(",;\t"))
def test_any_text_that_the_csv_module_wrote_comes_back(tmp_path_factory, cells, separator):
    rows = [(n, "x", f"{n} of {cell}") for n, cell in enumerate(cells)]
    records = read(tmp_path_factory.getbasetemp(), table(rows, separator=separator))
    assert {record.text for record in records} == {" ".join(text.split()) for *_, text in rows}


def test_copies_count_once_and_labels_have_one_spelling(tmp_path):
    rows = [*ROWS, (40, "POS", "a new one"), (41, "pos", TEXTS[0].upper()), (42, "pos", f" {TEXTS[1]} ")]
    labels = {record.text.lower(): record.label for record in read(tmp_path, table(rows), label="LABEL")}
    assert len(labels) == len(ROWS) + 1
    assert [labels[text.lower()] for text in ("a new one", TEXTS[0], TEXTS[1])] == ["pos", "", "pos"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (table(), {"column": "txet"}, r"t.csv:1: unknown column 'txet'; did you mean 'text'\?"),
        (table(), {"column": "7"}, "t.csv: has no column 7, only 3"),
        (table(header=None), {"label": "label"}, "t.csv: has no header with 'label'"),
        (table(), {"label": "text"}, "cannot be both"),
        (table([(t, t) for t in TEXTS], ("question", "answer")), {}, "the columns 1, 2 could each hold the texts"),
        (table() + "40,pos,one, two\n", {}, "t.csv:37: 4 cell.s. where other rows have 3"),
        (table() + '40,pos,"open\n41,neg,next\n', {}, "t.csv:37: a quote is not closed"),
        ("text\n" + "\n".join(TEXTS[:30]), {}, "t.csv:2: 2 cell.s. where other rows have 1"),
        ("\n".join([*TEXTS[:30], "no comma"]).replace(";", ""), {}, "t.csv:31: 1 cell"),
        (table().encode("cp1252"), {}, "t.csv:34: not UTF-8"),
        (table().encode("utf-16-le"), {}, "not UTF-8|not plain text"),
        ('{"text": "a"}\n', {}, "this is JSON"),
        ("".join(f"{n}_1,-0.{n},\n" for n in range(20)), {}, "no column holds texts"),
        (table([(n, label, "") for n, label, _ in ROWS]), {}, "the text column, 3, is empty"),
        ("a\n" * 2_000_001, {}, "more than the limit of 2,000,000 lines"),
        ("", {}, "has no rows"),
        ("id,text\n", {}, "has no rows"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) and "\n" not in value else "",
)
def test_a_fault_is_named(tmp_path, text, options, message):
    with pytest.raises(HarnessError, match=message):
        read(tmp_path, text, **options)


@needs_real_data
@pytest.mark.parametrize("name", ["amazon", "movie"])
def test_the_review_snippets_are_read_whole(name):
    path = SHARED / "text" / f"{name}ReviewSnippets_GroundTruth.txt"
    lines = path.read_text().split("\n")
    expected = {" ".join(line.split("\t")[2].replace('"', " ").split()) for line in lines if line}
    assert {" ".join(record.text.replace('"', " ").split()) for record in read_records(path, None, None)[0]} == expected
