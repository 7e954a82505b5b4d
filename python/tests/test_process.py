"""What the module and the program do to the process around them."""

import os
import pty
import signal
import subprocess
import sys
import threading
import time

import pytest

import cuxray_sql as cx

SPILLS = "cubins/spills.sm_90a.cubin"
ENDLESS = "select sum(value % 7) from generate_series(1, 1000000000000)"
OPENING = f"import cuxray_sql as cx, os, signal, sys\ndb = cx.open({SPILLS!r})\n"


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60, check=False)


def read_until(terminal, wanted):
    seen = b""
    while wanted not in seen:
        seen += os.read(terminal, 4096)


def wait_until_idle():
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.2)
        if time.process_time() - before < 0.02:
            return
    pytest.fail("the work goes on")


def test_other_threads_run_and_ctrl_c_ends_the_query(spills):
    # The timer can fire only if the query has let go of the GIL.
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        spills.sql(ENDLESS)
    wait_until_idle()
    assert len(spills.ls()) == 6


def test_ctrl_c_starts_no_more_compilers(tmp_path, monkeypatch):
    nvcc, runs = tmp_path / "nvcc", tmp_path / "runs"
    nvcc.write_text(f"#!/bin/sh\necho >> {runs}\nmkdir {tmp_path}/once && kill -INT {os.getpid()}\nsleep 0.3\nexit 1\n")
    nvcc.chmod(0o755)
    monkeypatch.setenv("CUXRAY_NVCC", str(nvcc))
    with pytest.raises(KeyboardInterrupt):
        cx.open("tune/pressure.cu").tune(define={"N": range(5000)}, threads=32)
    for _ in range(10):
        count = len(runs.read_text())
        time.sleep(1)
        if len(runs.read_text()) == count:
            return
    pytest.fail("it still compiles")


def test_the_signals_stay_pythons():
    done = python(
        "import re\n"
        "caught = lambda: int(re.search(r'SigCgt:\\s*(\\w+)', open('/proc/self/status').read())[1], 16)\n"
        f"before = caught()\n{OPENING}db.gate('regs<=8')\n"
        "print([it.name for it in signal.Signals if (caught() ^ before) >> it - 1 & 1], flush=True)\n"
        "os.kill(os.getpid(), signal.SIGBUS); signal.pause()"
    )
    # That one guards mapped files, and passes on every other cause.
    assert (done.stdout, done.returncode) == ("['SIGBUS']\n", -signal.SIGBUS)


def test_a_forked_child_is_refused_and_does_not_hang():
    done = python(f"{OPENING}result = db.ls()\nif os.fork(): sys.exit(os.wait()[1] >> 8)\nprint(len(result))\ndb.ls()")
    assert (done.stdout, done.returncode) == ("6\n", 1)
    assert "method `spawn`" in done.stderr


def test_no_other_package_is_imported():
    done = python(
        f"import sys\nbefore = set(sys.modules)\n{OPENING}db.ls().to_pylist()\n"
        "print({it.split('.')[0] for it in sys.modules.keys() - before} - sys.stdlib_module_names)"
    )
    assert done.stdout == "{'cuxray_sql'}\n"


def test_a_terminal_shows_progress():
    ours, theirs = pty.openpty()
    with subprocess.Popen([sys.executable, "-c", f"{OPENING}db.sql({ENDLESS!r})"], stderr=theirs) as child:
        os.close(theirs)
        read_until(ours, b"working")
        child.send_signal(signal.SIGINT)
        read_until(ours, b"KeyboardInterrupt")
    assert child.returncode == -signal.SIGINT


def test_the_program_has_its_exit_codes_and_rewrites_reports(program, tmp_path):
    report = tmp_path / "junit.xml"
    for clauses, code in [("regs<=32", 0), ("regs<=8", 1), ("colour<=8", 2)]:
        done = subprocess.run([program, "gate", SPILLS, clauses, "--junit", report], capture_output=True, check=False)
        assert done.returncode == code
    assert "colour" in report.read_text()
    done = python(
        "import runpy, sys; sys.argv[1:] = [b'--\\xff'.decode(errors='surrogateescape')]; runpy.run_module('cuxray_sql', run_name='__main__')"
    )
    assert done.returncode == 2
    assert "Usage: cuxray" in done.stderr


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGTERM])
def test_the_program_ends_quietly_on_a_signal_or_a_closed_pipe(program, ending):
    command = [program, "sql", "from generate_series(1, 1000000000000)", SPILLS, "-f", "csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"value\n"
        child.send_signal(ending) if ending else child.stdout.close()
        assert (child.wait(60), child.stderr.read()) == (-(ending or 0), b"")


def test_at_the_prompt_ctrl_c_ends_only_the_query(program):
    ours, theirs = pty.openpty()
    with subprocess.Popen([program, "repl", SPILLS], stdin=theirs, stdout=theirs, stderr=theirs) as child:
        os.close(theirs)
        read_until(ours, b"> ")
        os.write(ours, f"{ENDLESS};\n".encode())
        read_until(ours, b"working")
        child.send_signal(signal.SIGINT)
        read_until(ours, b"> ")
        os.write(ours, b"select 6 * 7 + 1000;\n")
        read_until(ours, b"1042")
        read_until(ours, b"> ")
        os.write(ours, b"\x04")
    assert child.returncode == 0
