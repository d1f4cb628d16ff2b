"""Files made to exhaust a reader are refused by the real command, under a cap on memory."""

import gzip
import resource
import subprocess
import zipfile

import pytest

from goldgate.textfiles import read_jsonl, read_lines
from support.processes import GOLDGATE

MEGABYTE = b"\n" * 1_000_000
LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))


def sparse(path):
    with path.open("wb") as file:
        file.truncate(3_000_000_000)


def packed(path, start=b"", megabytes=3000):
    path.write_bytes(gzip.compress(start) + gzip.compress(MEGABYTE) * megabytes)


def zipped(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book, book.open("sheet.xml", "w") as part:
        for _ in range(260):
            part.write(MEGABYTE)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("huge.csv", sparse, "limit of 256 MB"),
        ("bomb.csv.gz", packed, "unpacks to more than"),
        ("bomb.jsonl.gz", packed, "unpacks to more than"),
        ("bomb.xlsx", zipped, "limit of 256 MB"),
        ("long.csv.gz", lambda path: packed(path, b"case_id\n", 60), "50,000,000 cells"),
        ("deep.json", "[" * 100_000, "200 levels"),
        ("closed.json", "[" * 300 + "]" * 300, "200 levels"),
        ("deep.yaml", "[" * 100_000, "200 levels"),
        ("laughs.yaml", LAUGHS, "aliases repeat more than"),
        ("loop.yaml", "&a [*a]", "no earlier anchor"),
        ("pattern.csv", "case_id,input,must_match\na,b,((ab){9999}){9999}", "more than 100,000 times"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value else "",
)
def test_input_past_a_limit_is_refused(tmp_path, name, content, cause):
    content(tmp_path / name) if callable(content) else (tmp_path / name).write_text(content)
    done = subprocess.run(
        [*GOLDGATE, "dataset", "add", name],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30)),
    )
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / ".goldgate").exists()


def test_a_legacy_encoding_is_found_far_into_a_file(tmp_path):
    path = tmp_path / "late.txt"
    path.write_bytes((b"plain " * 100 + b"\r\n") * 4000 + "환불해 주세요".encode("cp949"))
    assert list(read_lines(path))[-1] == "환불해 주세요"


def test_half_an_emoji_in_json_becomes_the_replacement_character(tmp_path):
    path = tmp_path / "cut.jsonl"
    path.write_text('\n["\\ud83d\\ude00 \\ud83d", "\\\\ud83d"]\n')
    assert list(read_jsonl(path)) == [(2, ["😀 \ufffd", "\\ud83d"])]
