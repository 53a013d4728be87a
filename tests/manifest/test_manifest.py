import csv
import io
import json
import pickle
from dataclasses import replace

import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from ctcdiac import InputError
from ctcdiac.manifest import open_manifest, read_manifest

CLIPS = [("a.wav", "كتب الولد"), ("b.wav", "ذهب, ثم عاد")]
JSON_LINES = "".join(json.dumps({"audio_filepath": a, "text": t}, ensure_ascii=False) + "\n" for a, t in CLIPS)
CSV = 'file_name,transcription\na.wav,كتب الولد\nb.wav,"ذهب, ثم عاد"\n'
SEMICOLONS = "path;sentence\na.wav;كتب الولد\nb.wav;ذهب, ثم عاد\n"


@pytest.fixture
def saved(tmp_path):
    def save(content, name="corpus.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def clips(path, **columns):
    folder = path if path.is_dir() else path.parent
    return [(row.audio.relative_to(folder).as_posix(), row.text) for row in read_manifest(path, **columns)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.jsonl", JSON_LINES),
        ("m.json", JSON_LINES),
        ("m.txt", JSON_LINES),
        ("m.jsonl", "\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n\ufeff", 1).rstrip()),
        ("m.json", json.dumps([{"Audio": a, "TEXT": t} for a, t in CLIPS], indent=2)),
        ("m.csv", CSV),
        ("m.csv", "\ufeff" + CSV.replace("\n", "\r\n")),
        ("m.csv", CSV.replace("\n", "\r")),
        ("m.csv", CSV.replace("file_name,transcription", "File Name ,TRANSCRIPTION")),
        ("m.csv", "My corpus,\nFile,export.csv\n,\n" + CSV + ",\n,\n"),
        ("m.csv", CSV.replace("\n", ",\n")),
        ("m.csv", 'path, text\na.wav, كتب الولد\nb.wav, "ذهب, ثم عاد"\n'),
        ("m.csv", SEMICOLONS),
        ("m.csv", "sep=;\n" + SEMICOLONS),
        ("m.csv", SEMICOLONS.replace("b.wav", "\npath;sentence\nb.wav")),
        ("m.tsv", SEMICOLONS.replace(";", "\t")),
        ("m.csv", SEMICOLONS.replace(";", "|")),
    ],
)
def test_each_way_of_saving_gives_the_same_rows(saved, name, content):
    assert clips(saved(content, name)) == CLIPS


def test_common_voice_has_a_clips_folder_and_no_quoting(saved):
    saved("", "clips/a.mp3")
    path = saved('client_id\tpath\tsentence\n1\ta.mp3\t"كتب"\n2\ta.mp3\t"ذهب\n3\ta.mp3\tعاد"\n', "dev.tsv")
    assert clips(path) == [("clips/a.mp3", '"كتب"'), ("clips/a.mp3", '"ذهب'), ("clips/a.mp3", 'عاد"')]


def test_common_voice_as_a_spreadsheet_saves_it(saved):
    assert clips(saved('client_id\tpath\tsentence\n1\ta\t"قال ""نعم"""\n')) == [("a", 'قال "نعم"')]


@pytest.mark.parametrize(
    "content",
    [
        'a|"كتب" الولد\nb|ذهب, ثم عاد\n',
        'a|"كتب" الولد|\nb|ذهب, 2 عاد|ذهب, ثم عاد\n',
        'My corpus\n\na|"كتب" الولد||\nb|ذهب, ثم عاد|ذهب, ثم عاد|\n',
        '"a"|"""كتب"" الولد"\n"b"|"ذهب, ثم عاد"\n',
        'a| "كتب" الولد\nb| ذهب, ثم عاد\n',
        'a;"""كتب"" الولد"\nb;ذهب, ثم عاد\n',
        'a.wav\t"كتب" الولد\nb.wav\tذهب, ثم عاد\n',
        'wavs/a.wav|"كتب" الولد|7\nwavs/b.wav|ذهب, ثم عاد|7\n',
        '"كتب" الولد|a\nذهب, ثم عاد|b\n',
        '"كتب" الولد|"كتب" الولد|a\nذهب, 2 عاد|ذهب, ثم عاد|b\n',
        '0,wavs/a.wav,"""كتب"" الولد"\n1,wavs/b.wav,"ذهب, ثم عاد"\n',
        'File Name|Text\na|"كتب" الولد\nb.wav|ذهب, ثم عاد\n',
    ],
)
def test_ljspeech(saved, content):
    saved("", "wavs/a.wav"), saved("", "wavs/b.wav")
    assert clips(saved(content)) == [("wavs/a.wav", '"كتب" الولد'), ("wavs/b.wav", "ذهب, ثم عاد")]


@pytest.mark.parametrize(
    "content",
    [
        'a|speaker1|"كتب" الولد\nb|speaker1|ذهب, ثم عاد\n',
        'a|عمر علي|ar|"كتب" الولد\nb|عمر علي|ar|ذهب, ثم عاد\n',
        'a|9f1c2b7e-55aa-4c1d-8e0f|"كتب" الولد\nb|1c2b7e9f-aa55-1d4c-0f8e|ذهب, ثم عاد\n',
        'a|"كتب" الولد|kataba Alowaladu\nb|ذهب, ثم عاد|*ahaba, vum~a EaAda\n',
        'a|The boy wrote|"كتب" الولد\nb|He went|ذهب, ثم عاد\n',
        'a|أحمد علي|"كتب" الولد\nb|عمر حسن|ذهب, ثم عاد\n',
    ],
)
def test_with_no_header_a_text_in_doubt_is_asked_for(saved, content):
    saved("", "wavs/a.wav"), saved("", "wavs/b.wav")
    column = "column_{}".format(content.splitlines()[0].split("|").index('"كتب" الولد') + 1)
    with pytest.raises(InputError, match=f"pass --text-column .*{column} for '\"كتب"):
        read_manifest(saved(content))
    assert clips(saved(content), text_column=column) == [("wavs/a.wav", '"كتب" الولد'), ("wavs/b.wav", "ذهب, ثم عاد")]


def test_with_no_header_audio_in_doubt_is_asked_for(saved):
    saved("", "1.wav"), saved("", "2.wav")
    with pytest.raises(InputError, match="--audio-column"):
        read_manifest(saved("1|2|كتب\n"))
    assert clips(saved("1|2|كتب\n"), audio_column="column_2") == [("2.wav", "كتب")]


def test_a_long_cell_is_whole_and_the_callers_limit_stays(saved):
    text, limit = "كتب الولد\n" * 20_000, csv.field_size_limit()
    assert clips(saved(f'path,text\na,"{text}"\nb,ذهب\n')) == [("a", text), ("b", "ذهب")]
    assert csv.field_size_limit() == limit < len(text)


def test_a_tilde_is_the_home_folder(saved, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    saved("", "home/a.wav")
    assert clips(saved("path,text\n~/a.wav,كتب\n")) == [("home/a.wav", "كتب")]


@pytest.mark.parametrize(
    ("fields", "seconds"),
    [
        *[({"duration": stated}, 3.44) for stated in (0, 3, 3.0, 3.4, 3.44, 4, 3440, 55_040, 1e12, -1, None, "0:03")],
        ({"duration": 2}, 2),
        ({"duration": 2.9}, 2.9),
        ({"duration": "2.9"}, 2.9),
        ({"offset": 0, "duration": 3}, 3),
        ({"offset": 1, "duration": 2}, 2),
        ({"offset": 1, "duration": 0}, 2.44),
        ({"duration": 0.057, "seconds": 3.44, "row_hash": "0"}, 3.44),
    ],
)
def test_duration_is_nemos_but_rounding_cuts_nothing(saved, tmp_path, fields, seconds):
    soundfile.write(tmp_path / "a.wav", [0.1] * 27_520, 8000)
    (row,) = read_manifest(saved(json.dumps({"path": "a.wav", "text": "x"} | fields), "m.jsonl"))
    assert len(row.samples(8000)) == round(seconds * 8000)


def test_an_id_column_is_the_audio_only_if_it_names_files(saved):
    saved("", "wavs/a.wav")
    assert clips(saved("id|text|normalized_text\na|كتب|كتب\n")) == [("wavs/a.wav", "كتب")]
    with pytest.raises(InputError, match="no audio column"):
        read_manifest(saved("id,sound,text\n1,a.wav,كتب\n"))


def test_paths_from_the_current_folder_never_stand_in_for_a_missing_file(saved, tmp_path, monkeypatch):
    saved("", "wavs/a.wav"), saved("", "other/wavs/b.wav")
    monkeypatch.chdir(tmp_path)
    (listed,) = read_manifest(saved("wavs/a.wav|كتب\n", "filelists/train.txt"))
    (missing,) = read_manifest(saved("path,text\nwavs/a.wav,كتب\n", "other/m.csv"))
    assert listed.audio == tmp_path / "filelists/wavs/a.wav"
    assert missing.audio == tmp_path / "other/wavs/a.wav"


def test_a_quoted_text_may_hold_a_line_that_looks_like_a_row(saved):
    saved("", "a.wav"), saved("", "b.wav")
    path = saved('path,text\na.wav,"كتب\nذهب, ثم عاد"\na.wav,"قال\nb.wav,نعم"\n')
    assert clips(path) == [("a.wav", "كتب\nذهب, ثم عاد"), ("a.wav", '"قال'), ("b.wav", 'نعم"')]


@pytest.mark.parametrize(
    "content", ['"كتب\nالولد",a.wav\nذهب,a.wav\n', 'a|"كتب\nالولد"\na|ذهب\n', '1.5,"كتب\nالولد",a\n2.5,ذهب,a\n']
)
def test_a_table_with_no_header_may_begin_with_a_text_of_two_lines(saved, content):
    saved("", "a.wav")
    assert clips(saved(content)) == [("a.wav", "كتب\nالولد"), ("a.wav", "ذهب")]


def test_a_text_that_a_spreadsheet_split_at_its_comma_is_not_cut_short(saved):
    split, noted = read_manifest(saved("path,text,\na,ذهب, ثم عاد\nb,كتب,noisy\n"))
    with pytest.raises(InputError, match="more values than the 2 columns"):
        split.text  # noqa: B018
    assert noted.fields == {"path": "b", "text": "كتب", "column_3": "noisy"}


def test_a_text_too_long_for_a_files_name(saved):
    saved("", "a.wav")
    long = "كتب " * 99 + "و/أو ذهب"
    assert clips(saved(f"{long}|3.2|a\n")) == [("a.wav", long)]


def test_folder(saved, tmp_path):
    for name in ("b.WAV", "._b.WAV", "a/1.flac", "notes.pdf"):
        saved("", name)
    saved("\ufeffكتب \r\n  \r\n", "b.txt"), saved("ذهب", "a/1.txt")
    (tmp_path / "a/up").symlink_to(tmp_path)
    assert clips(tmp_path) == [("a/1.flac", "ذهب"), ("b.WAV", "كتب")]


def test_one_recording_is_a_corpus_and_its_text_is_not(saved):
    audio, text = saved("", "book.mp3"), saved("كتب، ثم ذهب\nوعاد\n", "book.txt")
    assert clips(audio) == [("book.mp3", "كتب، ثم ذهب\nوعاد")]
    with pytest.raises(InputError, match=r"text of book\.mp3, pass that recording"):
        read_manifest(text)


def test_options_name_other_columns(saved):
    path = saved("Export\nclip;text;Said\na.wav;x;كتب\n")
    assert clips(path, audio_column="clip", text_column="said") == [("a.wav", "كتب")]


def test_rows_need_no_audio_column(saved):
    rows = open_manifest(saved("gold,guess\nكَتَبَ,كُتِبَ\n"))
    assert [row.fields for row in rows] == [{"gold": "كَتَبَ", "guess": "كُتِبَ"}]


def test_windows_paths(saved):
    saved("", "wavs/a.wav")
    assert clips(saved("path,text\nwavs\\a.wav,كتب\n")) == [("wavs/a.wav", "كتب")]


def test_in_a_table_only_an_offset_column_makes_a_segment(saved):
    path = saved("path;text;offset;duration\na;x;;2\na;x;0;2\na;x;1,5;٢٫٥\na;x;3;\n")
    segments = [(row.offset, row.duration) for row in read_manifest(path)]
    assert segments == [(0, 2), (0, 2), (1.5, 2.5), (3, None)]
    assert [row.duration for row in read_manifest(saved("path;text;duration\na;x;2\n"))] == [None]


def test_a_stray_quote_swallows_no_row(saved):
    path = saved('path,text\na,"كتب\nb,ذهب\nc,عاد"\nd,"سطر\n\nوسطر"\n')
    assert clips(path) == [("a", '"كتب'), ("b", "ذهب"), ("c", 'عاد"'), ("d", "سطر\n\nوسطر")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"a,one, two,1", "more values than the 3 columns"),
        (b"a,,1", "'text' is empty"),
        (b" ,x,1", "'path' is empty"),
        (b"a,x,1:30", "'offset' must be a number"),
        (b"a,x,-1", "'offset' must be a number"),
        (b"a,x,1.234,5", "more values"),
        ("a,كتب,1".encode("cp1256"), "not UTF-8"),
    ],
)
def test_a_bad_row_raises_alone_and_names_its_line(saved, line, cause):
    bad, good = read_manifest(saved(b"path,text,offset\n" + line + b"\nb,x,1\n"))
    with pytest.raises(InputError, match=f"line 2: {cause}"):
        bad.audio, bad.text, bad.offset  # noqa: B018
    assert good.text == "x"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("m.csv", "\n", "is empty"),
        ("m.csv", "path,text\n", "no rows"),
        ("m.csv", CSV.encode("utf-16"), "not UTF-8"),
        ("m.csv", CSV.encode("cp1256"), "not UTF-8"),
        ("m.csv", "path,said\na,x\n", r"no text column .* \['path', 'said'\]; --text-column"),
        ("m.txt", '"a.wav" "x"\n"b.wav" "y"\n', "no audio column"),
        ("m.csv", "path,text,text\na,x,y\n", "two columns are named 'text'"),
        ("m.csv", "a.wav,x\npath,text\nb.wav,y\n", "line 2: the header is below the row on line 1"),
        ("m.jsonl", '{"text": "x"}\n', "no audio column"),
        ("m.json", '[{"text": "x"}]', "item 1: no audio column"),
        ("m.json", '{\n"text": "x"\n}\n', "not one JSON object on one line"),
        ("m.json", '[{"text": "x"},]', "not valid JSON"),
    ],
)
def test_a_bad_manifest_raises_at_once(saved, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read_manifest(saved(content, name))


@settings(max_examples=60)
@given(
    texts=st.lists(st.text('كت ",;|\t', min_size=1).filter(str.strip), min_size=1, max_size=4),
    delimiter=st.sampled_from(",;\t|"),
)
def test_tables_round_trip(tmp_path_factory, texts, delimiter):
    folder, file = tmp_path_factory.mktemp("table"), io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([("path", "text"), *(("a", text) for text in texts)])
    (folder / "in.csv").write_bytes(file.getvalue().encode())
    manifest = open_manifest(folder / "in.csv")
    assert [row.text for row in manifest] == texts
    manifest.write(folder / "out.csv", pickle.loads(pickle.dumps(list(manifest))))
    assert (folder / "out.csv").read_bytes() == file.getvalue().encode()


def test_a_format_with_no_quoting_refuses_a_text_that_would_break_it(saved, tmp_path):
    manifest = open_manifest(saved("a|كتب\n"))
    with pytest.raises(InputError, match="cannot hold"):
        manifest.write(tmp_path / "out", [replace(row, content={"id": "a", "text": "x|y"}) for row in manifest])


def outcomes(path):
    """Each row's clip and text, or None where it raises."""

    def outcome(row):
        try:
            return row.audio.stem, row.text
        except InputError:
            return None

    return list(map(outcome, read_manifest(path)))


@pytest.mark.parametrize("first", ["قال نعم|", "|قال نعم", "gone|", "a قال نعم", "قال نعم", "gone 1.wav"])
@pytest.mark.parametrize("rest", ["b|ذهب الولد\n", "ذهب الولد|b\n"])
def test_a_broken_first_row_is_no_title(saved, first, rest):
    saved("", "a.wav"), saved("", "b.wav")
    broken, *others = outcomes(saved(f"{first}\n{rest * 3}"))
    assert broken is None and others == [("b", "ذهب الولد")] * 3


def test_a_row_with_a_columns_name_in_it_is_no_header(saved):
    saved("", "a.wav"), saved("", "b.wav")
    assert clips(saved("a|كتب عمر|omar\nb|ذهب|audio\n"), text_column="column_2") == [
        ("a.wav", "كتب عمر"),
        ("b.wav", "ذهب"),
    ]


def test_another_sentence_is_no_normalized_text(saved):
    with pytest.raises(InputError, match="pass --text-column"):
        read_manifest(saved("a|كتب الولد الدرس|سبق للولد ان كتبه بدار\n"))


def test_joined_files_lose_their_second_header(saved):
    assert clips(saved(f"\ufeff{CSV}\ufeff{CSV}")) == CLIPS * 2


def test_a_quote_that_never_closes_swallows_no_line(saved):
    saved("", "a.wav")
    path = saved('path,text\na,"كتب\nb\ngone,ذهب\n\na,"ثم, عاد"\n')
    assert outcomes(path) == [("a", '"كتب'), None, ("gone", "ذهب"), ("a", "ثم, عاد")]


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    for name in "0123":
        (folder / f"{name}.wav").touch()
    return folder


@settings(max_examples=200)
@given(
    texts=st.lists(st.text('كت ",;|\t\n1', max_size=8).map("ذهب {}ثم".format), min_size=1, max_size=4),
    delimiter=st.sampled_from(",;\t|"),
    order=st.permutations(range(3)),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    end=st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_any_table_with_a_header_is_read_as_it_was_written(recordings, texts, delimiter, order, quoting, end):
    rows = [("path", "text", "speaker"), *((f"{n}.wav", text, "omar") for n, text in enumerate(texts))]
    with (recordings / "m.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, quoting=quoting, lineterminator=end)
        writer.writerows([row[index] for index in order] for row in rows)
    assert outcomes(recordings / "m.csv") == [(str(n), text) for n, text in enumerate(texts)]


@settings(max_examples=200)
@given(
    rows=st.lists(
        st.tuples(st.sampled_from(["0", "1.wav", "gone", ""]), st.sampled_from(["كتب عمر", '"قال', 'نعم" لا', ""])),
        max_size=4,
    ),
    delimiter=st.sampled_from(",;\t|"),
    step=st.sampled_from([1, -1]),
    header=st.booleans(),
)
def test_no_typed_row_is_lost_or_misread(recordings, rows, delimiter, step, header):
    rows = [*filter(any, rows), ("2", "ذهب الولد"), ("3", "ثم عاد")]
    lines = (delimiter.join(row[::step]) + "\n" for row in [("path", "text")] * header + rows)
    (recordings / "m.csv").write_text("".join(lines), encoding="utf-8")
    expected = [(name.removesuffix(".wav"), text) if name and text else None for name, text in rows]
    assert outcomes(recordings / "m.csv") == expected


@settings(max_examples=200)
@given(
    pieces=st.lists(st.sampled_from([*'",;|\t\n\r\0{}[]: \\/', "path", "text", "0", "كتب", "\udcff"]), max_size=20),
    name=st.sampled_from(["m.csv", "m.json"]),
)
def test_any_file_gives_rows_or_an_input_error(recordings, pieces, name):
    (recordings / name).write_bytes("".join(pieces).encode(errors="surrogateescape"))
    try:
        assert outcomes(recordings / name)
    except InputError as error:
        assert name in str(error)
