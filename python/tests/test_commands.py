"""The methods are the program's commands: the same names, options and answers."""

import inspect
import json
import pickle
import re
import runpy
import shlex
import subprocess
import sys
from html.parser import HTMLParser

import pytest
from conftest import ROOT

import cuxray_sql as cx

GENERATOR = runpy.run_path(str(ROOT / "python/tools/generate.py"))
SPILLS, TRANSPOSE = "cubins/spills.sm_90a.cubin", "timing/transpose.pad0.cubin"
LAUNCH = {"grid": (128, 128), "threads": (32, 8), "arg": {2: 4096}, "device": "H100"}
FLAGS = "--grid 128,128 --threads 32,8 --arg 2=4096 --device H100"

# For each command: its input, its keywords, and the rest of the command line that says the same.
CALLS = {
    "ls": (SPILLS, {"kernel": "spills_"}, "-k spills_"),
    "report": (SPILLS, {"fast": True, "threads": 256}, "--fast --threads 256"),
    "sass": (TRANSPOSE, {}, ""),
    "triton": ("triton/cache", {"group": True}, "--group"),
    "size": ("containers/demo.fatbin", {"top": 2, "sort": "regs", "device": "H100"}, "-n 2 -s regs -d H100"),
    "loads": ("containers/demo.fatbin", {"device": ["H100", "sm_75"]}, "-d H100,sm_75"),
    "hot": ("profiles/small.json", {"top": 2}, "-n 2"),
    "advise": (TRANSPOSE, {"threads": "32,8"}, "--threads 32,8"),
    "survey": (SPILLS, {"all": True}, "--all"),
    "estimate": (TRANSPOSE, LAUNCH, FLAGS),
    "roofline": (SPILLS, {"device": "A100", "peak_gbs": 1e3}, "-d A100 --peak-gbs 1000"),
    "solve": (TRANSPOSE, {"threads": [32, 8]}, "--threads 32,8"),
    "why": ("slices/addresses.fatbin", {"threads": 256, "arch": "sm_90"}, "--threads 256 -a sm_90"),
    "sched": (SPILLS, {"arch": ["sm_90"]}, "-a sm_90"),
    "tune": ("triton/cache", {"kernel": "product", "where": "num_warps < 8"}, "-k product --where 'num_warps < 8'"),
    "diff": ("page/old.cubin", {"new": "page/new.cubin", "fast": True}, "page/new.cubin --fast"),
    "compare": ("page/old.cubin", {"new": "page/new.cubin"}, "page/new.cubin"),
    "gate": (SPILLS, {"stock": "register_cap", "param": {"max_regs": 8}}, "--stock register_cap --max-regs 8"),
    "occupancy": ("", {"arch": "sm_120", "regs": 168, "threads": 256}, "-a sm_120 --regs 168 --threads 256"),
    "queries": ("", {"all": True}, "--all"),
    "schema": ("", {"table": "kernels"}, "kernels"),
    "caches": ("", {}, ""),
    "doctor": ("", {}, ""),
}


def printed(program, line):
    return subprocess.run([program, *shlex.split(line)], capture_output=True, text=True, check=False).stdout


def test_the_methods_are_up_to_date():
    assert GENERATOR["TARGET"].read_text() == GENERATOR["source"](), "run python/tools/generate.py"


def test_each_command_and_flag_in_the_help_has_its_method_and_keyword(program):
    names = set(re.findall(r"(?m)^  ([a-z][a-z-]+)  ", printed(program, "--help"))) - {"help"}
    assert names > CALLS.keys()
    # The tests below have these.
    assert names - CALLS.keys() - GENERATOR["LEFT_OUT"] == {"sql", "run", "demo", "export", "setup", "tune-regs"}
    for name in names - GENERATOR["LEFT_OUT"] - GENERATOR["BY_HAND"]:
        method = getattr(cx.Database, name.replace("-", "_"))
        keywords = set(inspect.signature(method).parameters)
        keywords |= cx.Options.__optional_keys__ if "options" in keywords else set()
        flags = re.findall(r"(?m)^ {2,6}(?:-\w, )?--([a-z-]+)", printed(program, f"{name} -h"))
        assert {it.replace("-", "_") for it in flags} - keywords <= GENERATOR["ELSEWHERE"] | {"help"}, name
        assert method.__doc__


@pytest.mark.parametrize("name", CALLS)
def test_a_method_gives_the_rows_that_its_command_prints(name, program, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", "triton/cache")
    path, keywords, flags = CALLS[name]
    result = getattr(cx.open(path or SPILLS), name)(**keywords)
    expected = [json.loads(it) for it in printed(program, f"{name} {path} {flags} -f jsonl").splitlines()]
    assert expected
    assert result.to_pylist() == expected
    assert len(result.to_pandas()) == len(expected)


def test_other_formats_are_those_of_the_program(program, tmp_path):
    result = cx.open(TRANSPOSE, **LAUNCH).estimate()
    assert result.render() == printed(program, f"estimate {TRANSPOSE} {FLAGS}")
    assert "bound by l1" in str(result)
    assert cx.open(TRANSPOSE).sql(result.sql).to_pylist() == result.to_pylist()
    result.write(tmp_path / "rows.csv")
    assert (tmp_path / "rows.csv").read_text() == result.render("csv")
    with pytest.raises(cx.Error, match="cannot be written as sarif"):
        result.render("sarif")
    binary = tmp_path / "k.cubin"
    binary.write_bytes((ROOT / "fixtures" / SPILLS).read_bytes())
    with pytest.raises(cx.Error, match="will not write over an input"):
        result.write(binary)


def test_a_notebook_gets_the_page_in_a_sandbox(spills, tmp_path):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    report = spills.report(top=1, fast=True)
    parser.feed(report._repr_html_())
    [(tag, attributes)] = tags
    assert (tag, attributes["sandbox"]) == ("iframe", "allow-scripts")
    report.write(tmp_path / "report.html")
    before, after = attributes["srcdoc"].split('<base href="about:srcdoc">')
    assert before + after == (tmp_path / "report.html").read_text()
    assert "<script>" not in spills.sql("select '<script>' as \"<script>\"")._repr_html_()


def test_options_of_open_apply_until_a_call_gives_its_own():
    db = cx.open("containers/demo.fatbin", arch="sm_80")
    assert {it["arch"] for it in db.ls()} == {"sm_80"}
    assert {it["arch"] for it in db.ls(arch="sm_90")} == {"sm_90"}
    assert {it["arch"] for it in db.ls(arch=None)} == {"sm_80", "sm_90"}
    assert {it["arch"] for it in db.run("register_cap", max_regs=31)} == {"sm_80"}
    assert not db.run("register_cap", max_regs=255)


def test_an_offset_is_a_number():
    db = cx.open(TRANSPOSE, threads=(32, 8))
    [access] = db.sql("select max(pc) as pc from accesses")
    assert db.why(addr=access["pc"]).to_pylist() == db.why(addr=f"{access['pc']:x}").to_pylist() != []


def test_wrong_options_are_refused_in_the_words_of_python(spills):
    for call, error, words in [
        (lambda: spills.ls(kernal="a"), TypeError, "unexpected keyword argument 'kernal'"),
        (lambda: cx.open(SPILLS, thread=3), TypeError, "'thread'"),
        (lambda: cx.open(SPILLS, threads="many"), cx.Error, "for `threads`: `many` is not a shape"),
        (lambda: spills.report(top=1, all=True), cx.Error, "`top` cannot be used with `all`"),
        (lambda: spills.size(sort="colour"), cx.Error, "possible values: file"),
        (lambda: spills.tune_regs(caps=[32, 3]), cx.Error, "3 is not in 16..=255"),
        (lambda: cx.setup("gcc"), cx.Error, "possible values"),
        (lambda: cx.open().gate("regs<1"), cx.Error, "INPUT"),
        (lambda: spills.gate("regs<1", "stack<1"), TypeError, "positional"),
        (lambda: spills.gate("regs<1", kernel="absent", allow_empty="false"), TypeError, "True or False"),
        (lambda: spills.ls(kernel=["floats", "doubles"]), TypeError, "one regular expression"),
        (lambda: spills.ls(kernel=re.compile("floats")), TypeError, "as a string"),
        (lambda: spills.ls(threads={32, 8}), TypeError, "in order"),
        (lambda: spills.gate("regs<1", baseline=["a", "b"]), TypeError, "one value"),
    ]:
        with pytest.raises(error, match=re.escape(words)):
            call()


def test_a_gate_is_true_only_if_it_passed(spills):
    assert spills.gate("regs<=32")
    spills.gate("regs<=32").check()
    failed = spills.gate("spill_bytes==0")
    assert not failed
    assert not failed.passed
    assert {it["name"] for it in failed} == {"spills_floats", "spills_doubles", "array_and_spills"}
    assert "<failure" in failed.render("junit")
    assert not spills.gate(rule="select name, 'a call' as message from instructions where opcode = 'CALL'")
    assert spills.gate(rule="select name from kernels where regs > $most", param={"most": 32})


def test_the_parameters_of_a_gate_keep_their_types(spills):
    assert not spills.gate(rule="select name from kernels where length($text) = 3", param={"text": "1e3"})
    assert spills.gate(rule="select name from kernels where name = $text", param={"text": "12"})
    assert not spills.gate(stock="register_cap", param={"max_regs": "8"})
    with pytest.raises(TypeError, match="is a list"):
        spills.gate(rule="select name from kernels where name = $it", param={"it": ["spills_floats", "other"]})
    with pytest.raises(cx.Error, match="NAME=VALUE"):
        spills.gate(stock="register_cap", param={"max_regs": None})


def test_a_call_that_cannot_fail_does_not_pass(spills):
    for unjudged in [spills.loads(device="A100", fail_on=[]), cx.diff("page/old.cubin", "page/new.cubin", fast=True)]:
        for ask in [bool, cx.Verdict.check]:
            with pytest.raises(cx.Error, match="judges nothing without `fail_on"):
                ask(unjudged)
        assert "passed" not in repr(unjudged)
    assert not spills.loads(device="A100", fail_on="missing")


def test_any_path_may_start_at_home(spills, tmp_path):
    (tmp_path / "k.cubin").write_bytes((ROOT / "fixtures" / SPILLS).read_bytes())
    (tmp_path / "all.sql").write_text("select name from kernels")
    assert not spills.gate(sql="~/all.sql")
    result = cx.open("~/k.cubin").run("~/all.sql")
    result.write("~/names.csv")
    assert "spills_floats" in (tmp_path / "names.csv").read_text()
    with pytest.raises(cx.Error, match="will not write over"):
        result.write("~/k.cubin")


def test_a_gate_that_could_not_tell_is_an_exception(spills):
    with pytest.raises(cx.CouldNotTell, match="allow_empty=True allows this") as caught:
        spills.gate("regs<=32", kernel="absent")
    assert not caught.value.result
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    with pytest.warns(cx.CuxrayWarning, match="no kernel matches"):
        assert spills.gate("regs<=32", kernel="absent", allow_empty=True)


def test_a_failed_gate_reads_well_in_pytest(tmp_path):
    opening = f"import cuxray_sql\ngate = cuxray_sql.open({str(ROOT / 'fixtures' / SPILLS)!r}).gate('spill_bytes==0')\n"
    (tmp_path / "test_it.py").write_text(opening + "def test_a(): gate.check()\ndef test_b(): assert gate\n")
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
    assert re.search(r"E +spill_bytes==0 +spills_doubles +sm_90a +spill_bytes is \d+", said)
    assert re.search(r"E +assert <gate failed: \w+: spill_bytes is \d+, and 2 more>", said)
    assert "_result.py" not in said


def test_a_baseline_is_written_once(spills, tmp_path):
    baseline = tmp_path / "accepted.json"
    written = spills.gate("spill_bytes==0", baseline=baseline, update_baseline=True)
    assert spills.gate("spill_bytes==0", baseline=baseline)
    with pytest.raises(cx.Error, match="will not write over"):
        written.write(baseline)
    baseline.unlink()
    assert "Wrote" in str(written)
    assert not baseline.exists()


def test_diff_takes_any_inputs_and_judges_on_request():
    loose, tight = "diff/a_loose.fatbin", (ROOT / "fixtures/diff/a_tight.fatbin").read_bytes()
    assert cx.diff(cx.open(loose), cx.open(loose), fail_on_change=True)
    with pytest.raises(cx.Failure, match="diff failed"):
        cx.diff(loose, tight, fail_on_regression=True).check()
    with pytest.raises(cx.Error, match="same options"):
        cx.diff(cx.open(loose), cx.open(loose, threads=32))


def test_bytes_can_be_exported(tmp_path):
    [row] = cx.demo().export(to=tmp_path / "fleet", label={"build": 7})
    assert row["status"] == "exported"
    export = cx.open(tmp_path / "fleet")
    assert export.sql("select count(*) as n from kernels").to_pylist() == [{"n": 12}]
    assert export.sql("select label_value as value from labels where label = 'build'").to_pylist() == [{"value": "7"}]
