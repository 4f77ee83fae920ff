import gzip
import re
from textwrap import fill

import numpy as np
import pytest

from harness import HarnessError
from harness.tasks.diffusion.data import reading, splits
from harness.tasks.diffusion.data.reading import read_sequences
from harness.tasks.diffusion.data.settings import DataSettings
from harness.tasks.diffusion.data.splits import from_files
from tests.support import SHARED, needs_real_data

RNG = np.random.default_rng(0)
DNA = ["".join(RNG.choice(list("ACGT"), RNG.integers(20, 41))) for _ in range(100)]


def fasta(texts):
    return "".join(f">s{n} a description\n{text}\n" for n, text in enumerate(texts))


def load(folder, text, name="data.fa", **settings):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return from_files(DataSettings(path=folder / name, **settings))


def tokens(data):
    return [split.tokens.tolist() for split in (data.train, data.validation, data.test)]


SPELLINGS = {
    "wrapped.fa": fasta(fill(text, 15) for text in DNA),
    "lower.fa": fasta(text.lower() for text in DNA),
    "soft-masked.fa": fasta(text[:7] + text[7:].lower() for text in DNA),
    "crlf.fa": fasta(DNA).replace("\n", "\r\n"),
    "cr.fa": fasta(DNA).replace("\n", "\r"),
    "bom.fa": "\ufeff" + fasta(DNA),
    "latin-1.fa": fasta(DNA).replace("a description", "Müller").encode("latin-1"),
    "comments.fa": "My sequences\n# made today\n" + fasta(f"; a remark\n{text}\n" for text in DNA),
    "spaces.fa": fasta(f" {text[:10]} {text[10:]} " for text in DNA),
    "rna.fa": fasta(text.replace("T", "U") for text in DNA),
    "reversed.fa": fasta(DNA[::-1]),
    "repeated.fa": fasta(DNA + DNA[::2]),
    "packed.fa.gz": gzip.compress(fasta(DNA).encode()),
    "lines.txt": "\n".join(DNA),
    "titled-lines.txt": "Promoters of 2026\n\n" + "\n\n".join(DNA),
    "headed-lines.txt": "Promoter\n" + "\n".join(DNA),
    "table.csv": "id,Sequence,label\n" + "".join(f"s{n},{text},good\n" for n, text in enumerate(DNA)),
    "odd-header.csv": "label;PROMOTER;score\n" + "".join(f"good;{text};0,5\n" for text in DNA),
    "titled.tsv": "Library A\n\t\t\nname\tdna\tx\n" + "".join(f"s{n}\t{text}\t1\n" for n, text in enumerate(DNA)),
    "headerless.data": "".join(f"EI,   s-{n},   {text}\n" for n, text in enumerate(DNA)),
    "quoted.csv": '"note","seq"\n' + "".join(f'"a, b","{text}"\n' for text in DNA),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_same_splits(tmp_path, name):
    assert tokens(load(tmp_path, SPELLINGS[name], name)) == tokens(load(tmp_path, fasta(DNA)))


def test_every_sequence_is_in_exactly_one_split_and_the_rest_is_counted(tmp_path):
    data = load(tmp_path, fasta([*DNA, *DNA[:7], "ACGTNACGT", "ACGRT", ""]))
    assert sorted([*data.train, *data.validation, *data.test]) == sorted(DNA)
    assert (len(data.validation), len(data.test), data.alphabet, data.span) == (10, 10, "ACGT", "20 to 40")
    assert re.findall(r": (\d+)", data.notes[0]) == ["2", "1", "7"]


def test_the_alphabet_comes_from_the_data(tmp_path):
    assert load(tmp_path, SPELLINGS["rna.fa"]).alphabet == "ACGU"
    protein = load(tmp_path, fasta(text.replace("T", "W") + "*" for text in DNA))
    assert protein.alphabet == "ACDEFGHIKLMNPQRSTVWY"
    assert len(protein.train) == 80
    assert len(load(tmp_path, fasta(DNA), alphabet="Protein").alphabet) == 20


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (">a\nAC..GT\n>b\nA-ccGT\n", ["ACGT", "A-GT"]),
        (">a3m\nACGT\n>b\nA-ccGT\n", ["ACGT", "A-GT"]),
        (">lower case is no insert\nac-t\n>b\na-gt\n", ["AC-T", "A-GT"]),
        (">dots as gaps\nAC.T\n>b\nA..T\n", ["AC-T", "A--T"]),
        ("# STOCKHOLM 1.0\na AC.G\nb A-cG\n#=GC RF xx.x\n\na T\nb T\n#=GC RF x\n//\n", ["ACGT", "A-GT"]),
        ("# STOCKHOLM 1.0\na AC..GT\nb A-ccGT\n//\n", ["ACGT", "A-GT"]),
        ("# STOCKHOLM 1.0\na AC.T\nb A..T\n//\n", ["AC-T", "A--T"]),
    ],
)
def test_alignments_keep_their_match_columns(tmp_path, text, expected):
    (tmp_path / "file").write_text(text)
    assert read_sequences(tmp_path / "file") == expected


def test_a_gap_is_a_letter_in_an_alignment_and_nothing_elsewhere(tmp_path):
    aligned = [f"{text[:9]}-{text[9:20]}" for text in DNA]
    data = load(tmp_path, fasta([*(f"{text[:5]}.{text[5:]}" for text in aligned), "ACG"]))
    assert {*data.train, *data.validation, *data.test} == set(aligned)
    assert "not as long as the alignment: 1" in data.notes[0]
    assert tokens(load(tmp_path, fasta(f"{text[:9]}-{text[9:]}" for text in DNA))) == tokens(load(tmp_path, fasta(DNA)))


def test_windows_are_cut_on_request_and_only_the_ambiguous_ones_are_lost(tmp_path):
    chromosome = "".join(DNA) * 2 + "N" * 30
    with pytest.raises(HarnessError, match=r"data.fa: record 1 has .* set 'window'"):
        load(tmp_path, fasta([chromosome]))
    data = load(tmp_path, fasta([chromosome]), window=25)
    pieces = {chromosome[at : at + 25] for at in range(0, len(chromosome) - 24, 25)}
    assert {*data.train, *data.validation, *data.test} == {piece for piece in pieces if "N" not in piece}


def test_own_splits_are_kept_and_their_overlap_is_left_out(tmp_path):
    parts = {"train": DNA[:50], "validation": DNA[48:70], "test": DNA[:3] + DNA[69:]}
    for name, texts in parts.items():
        (tmp_path / name).write_text(fasta(texts))
    data = from_files(DataSettings(**{name: tmp_path / name for name in parts}))
    assert [set(data.train), set(data.validation), set(data.test)] == [set(DNA[:50]), set(DNA[50:70]), set(DNA[70:])]
    assert "test sequences that an earlier split also holds: 4" in data.notes[0]
    two = from_files(DataSettings(train=tmp_path / "train", test=tmp_path / "test"))
    assert {*two.train, *two.validation} == set(DNA[:50])
    assert set(two.test) == set(DNA[69:])


def test_two_sequence_columns_need_a_choice(tmp_path):
    text = "before,after\n" + "".join(f"{text},{text[::-1]}\n" for text in DNA)
    with pytest.raises(HarnessError, match="columns 1, 2 could each hold the sequences; set 'column'"):
        load(tmp_path, text)
    for column in ("After", 2):
        assert tokens(load(tmp_path, text, column=column)) == tokens(load(tmp_path, fasta(t[::-1] for t in DNA)))
    with pytest.raises(HarnessError, match=r"data.fa:1: unknown column 'aftr'; did you mean 'after'"):
        load(tmp_path, text, column="aftr")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no sequences"),
        ("1,2\n3,4\n", "no sequences found"),
        (fasta(DNA[:5]), "too few sequences to split: 5 distinct"),
        (fasta(DNA).encode("utf-16"), "save it as UTF-8"),
        (gzip.compress(fasta(DNA).encode()), "end a gzip file's name in .gz"),
        ("@read\nACGT\n+\nIIII\n", "FASTQ"),
        (
            fasta(f"1 {text}" for text in DNA),
            "100 of 100 sequences, from number 1 on, hold characters outside ACGT: '1'",
        ),
        ("# STOCKHOLM 1.0\na ACGT\nb AC\n//\n", "Stockholm"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, content, cause):
    with pytest.raises(HarnessError, match=f"^data.fa: .*{cause}"):
        load(tmp_path, content)


def test_a_truncated_gzip_file_is_refused(tmp_path):
    with pytest.raises(HarnessError, match=r"data.gz: cannot be read"):
        load(tmp_path, gzip.compress(fasta(DNA).encode())[:-30], "data.gz")


@pytest.mark.parametrize(
    ("module", "limit"), [(reading, "MAX_SEQUENCES"), (reading, "_MAX_CHARACTERS"), (splits, "MAX_LETTERS")]
)
def test_limits_are_enforced(tmp_path, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 50)
    with pytest.raises(HarnessError, match="the limit of"):
        load(tmp_path, fasta(DNA))


def test_the_ww_domains_have_their_31_match_columns():
    data = from_files(DataSettings(source="ww"))
    assert (data.span, data.alphabet[-2:]) == ("31", "Y-")
    assert len(data.train) + len(data.validation) + len(data.test) == pytest.approx(3_390, abs=10)


@needs_real_data
def test_the_splice_junctions_read_alike_as_fasta_and_as_a_table():
    data, table = (from_files(DataSettings(path=SHARED / "dna" / name)) for name in ("splice.fasta", "splice.data"))
    assert tokens(data) == tokens(table)
    assert len(data.train) + len(data.validation) + len(data.test) == 2_990
    assert "unknown character: 15;" in data.notes[0]


@needs_real_data
@pytest.mark.parametrize(
    ("name", "records", "lengths"),
    [
        ("dna/sortseq_data.csv.gz", 50_518, {75}),
        ("protein/ww_sequences.fa", 4_025, {31}),
        ("fasta/hmmer/MADE1.sto", 100, {80}),
        ("fasta/hmmer/fn3.sto", 98, {117}),
        ("fasta/pyfaidx/chr17.hg19.part.fa", 1, {40_000}),
        ("fasta/biopython/Fasta_aster_blast.pro", 1, {107}),
        ("fasta/biopython/Fasta_aster_pearson.pro", 1, {107}),
    ],
)
def test_real_files_have_their_known_shapes(name, records, lengths):
    found = read_sequences(SHARED / name)
    assert (len(found), set(map(len, found))) == (records, lengths)


@needs_real_data
def test_every_real_file_is_read_or_has_truly_too_few_sequences():
    files = [path for folder in ("fasta", "dna", "protein") for path in (SHARED / folder).rglob("*") if path.is_file()]
    for path in (path for path in files if "LICENSE" not in path.name):
        records = read_sequences(path)
        assert re.fullmatch("[A-Z-]+", "".join(records)), path
        if len(records) >= 30:
            assert len(from_files(DataSettings(path=path)).train) > len(set(records)) / 2, path
        else:
            with pytest.raises(HarnessError, match=r"too few sequences|set 'window'"):
                from_files(DataSettings(path=path))
