"""The example notebook, in a real kernel."""

import nbformat
from conftest import ROOT
from nbclient import NotebookClient

INTERRUPTED = """
import signal, threading
threading.Timer(1.5, signal.raise_signal, [signal.SIGINT]).start()
try:
    db.sql("select sum(value % 7) from generate_series(1, 1000000000000)")
except KeyboardInterrupt:
    print("interrupted")
"""


def test_the_example_runs_and_a_long_query_shows_progress():
    folder, updates = ROOT / "examples/python", []
    notebook = nbformat.read(folder / "tour.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_code_cell(INTERRUPTED))

    class Client(NotebookClient):
        def process_message(self, message, cell, index):
            if message["msg_type"] == "update_display_data" and cell is notebook.cells[-1]:
                updates.append(message["content"]["data"]["text/plain"])
            return super().process_message(message, cell, index)

    Client(notebook, timeout=120, resources={"metadata": {"path": folder}}).execute()
    last = [cell.outputs[-1] for cell in notebook.cells if cell.cell_type == "code"]
    spills, report, joined, advice, ranked, interrupted = last
    assert "spill_bytes" in spills.data["text/html"]
    assert report.data["text/html"].startswith("<iframe")
    assert "<td>106.0</td>" in joined.data["text/html"]
    assert "bank_conflict" in advice.text
    assert ranked.data["text/plain"].splitlines()[1].split()[1] == "1024"
    assert interrupted.text == "interrupted\n"
    assert updates[0].startswith("working")
    assert updates[-1] == ""
