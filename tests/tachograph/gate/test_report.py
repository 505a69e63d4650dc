import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tachograph.errors import TachographError
from tachograph.gate.merging import merge, read
from tachograph.gate.report import Finding, Report
from tachograph.model import Gain
from tachograph.report import markdown, terminal


def worse(name="suite.time_a", **fields):
    return Finding(
        name, [], "worse", 1.1, 1.05, 1.15, 1e-3, 1.1e-3, **{"unit": "seconds", **fields}, regression=True
    )


def report(*cases, **fields):
    return Report("a" * 40, "b" * 40, list(cases), **fields)


def test_markdown_leads_with_the_conclusion_and_fits_a_comment():
    same = [Finding(f"suite.time_{i}", ["'" + "é" * 200 + "'"], "same", 1.0, 0.99, 1.01) for i in range(5000)]
    text = markdown.render(report(*same, worse(), errors=["x" * 9000] * 99, unused_accepts=["y" * 9000] * 99))
    assert text.startswith("## Failed: 1 regression\n")
    assert "| **worse** | `suite.time_a` | 1 ms | 1.1 ms | 1.100 | 1.050 to 1.150 |" in text
    assert "more cases do not fit" in text
    assert len(text.encode()) < markdown.LIMIT


def test_unsure_is_said_plainly():
    text = markdown.render(report(Finding("suite.time_a", [], "unsure", 1.02, 0.9, 1.2)))
    assert text.startswith("## Passed: no regression found, but unsure of 1 case\n")


@given(st.lists(st.sampled_from([*"`|\\\n\r*[]()& ", "<img>", "@team", "\x1b[2J", "\u2028"])).map("".join))
def test_a_users_text_stays_text(text):
    text = f"{text}word{text}"
    case = worse(text, unit=text, note=text, gains=[Gain(1, text, text, 1, text)], returned_note=text)
    tokens = MarkdownIt("commonmark").enable("table").parse(markdown.render(report(case, errors=[text])))
    assert sum(token.type == "td_open" for token in tokens) == 6
    for child in (child for token in tokens for child in token.children or ()):
        assert child.type == "code_inline" or not any(s in child.content for s in ("word", "<img>", "@team"))


def test_the_terminal_gets_no_markup_or_escape(capsys):
    terminal.show(report(worse("[bold]a\x1b[2J")))
    output = capsys.readouterr().out
    assert "[bold]a" in output
    assert "\x1b" not in output


def test_accepting_by_name():
    found = report(worse("suite.A.time_a"), worse("suite.AB.time_b"))
    found.accept(["suite.A", "typo"])
    assert ([case.accepted for case in found.cases], found.unused_accepts) == ([True, False], ["typo"])
    assert found.exit_status == 1
    found.accept(["suite.AB.time_b"])
    assert found.exit_status == 0
    assert "worse (accepted)" in markdown.render(found)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"worse"', '"<img>"', "cases: 0: verdict"),
        ("1.05", "NaN", "cases: 0: low"),
        ('"version": 1', '"version": 2', "upgrade"),
        ("}\n", "", "line"),
    ],
)
def test_a_report_is_checked_as_it_is_read(tmp_path, old, new, message):
    path, original = tmp_path / "report.json", report(worse())
    path.write_text(original.to_json().replace("\n", "\r\n"), encoding="utf-8-sig")
    assert read(path) == original
    path.write_text(original.to_json().replace(old, new))
    with pytest.raises(TachographError, match=f"report.json.*{message}"):
        read(path)


def test_the_first_line_counts_what_was_not_compared(capsys):
    same, broken = Finding("a", [], "same", 1.0), Finding("b", [], "broken")
    terminal.show(report(same, broken))
    assert capsys.readouterr().out.startswith(
        "Passed: no regression found; 1 of 2 cases could not be compared"
    )
    assert (report(same, broken).exit_status, report(broken).exit_status) == (0, 2)


def test_merged_shards_keep_their_notes():
    shards = [report(worse(), shard=(1, 2), notes=["a"]), report(shard=(2, 2), notes=["a", "b"])]
    assert merge(shards).notes == ["a", "b"]
