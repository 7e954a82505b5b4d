"""Times `cuxray lsp` from the rebuilding of a small cubin to its diagnostics.

    python benches/editor.py target/release/cuxray [--rebuilds N]

Two builds of one source take turns, of which one spills. The clock starts before the file is written.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import IO, Any

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures/page"


class Server:
    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self.requests, self.replies = requests, replies

    def send(self, method: str, params: object, **more: int) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.requests.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.requests.flush()

    def receive(self) -> dict[str, Any]:
        length = int(self.replies.readline().removeprefix(b"Content-Length:"))
        self.replies.readline()
        message: dict[str, Any] = json.loads(self.replies.read(length))
        return message

    def wait_for_findings(self, spills: bool) -> None:
        """Both builds have a bank conflict, so a half-written file passes for neither."""
        while True:
            rules = {it["code"] for it in self.receive().get("params", {}).get("diagnostics", [])}
            if "bank_conflict" in rules and ("spill_in_loop" in rules) == spills:
                return


def measure(server: Server, folder: Path, rebuilds: int) -> list[float]:
    """The first time is that from the start of the server."""
    source = folder / "kernels.cu"
    start = time.perf_counter()
    server.send("initialize", {"processId": None, "rootUri": folder.as_uri(), "capabilities": {}}, id=1)
    server.send("initialized", {})
    document = {"uri": source.as_uri(), "languageId": "cuda", "version": 1, "text": source.read_text()}
    server.send("textDocument/didOpen", {"textDocument": document})
    server.wait_for_findings(spills=False)
    times = [time.perf_counter() - start]
    for turn in range(rebuilds):
        spills = turn % 2 == 0
        time.sleep(0.2)
        start = time.perf_counter()
        shutil.copyfile(FIXTURES / ("new.cubin" if spills else "old.cubin"), folder / "kernels.cubin")
        server.wait_for_findings(spills)
        times.append(time.perf_counter() - start)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cuxray")
    parser.add_argument("--rebuilds", type=int, default=20)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copyfile(FIXTURES / "kernels.cu", folder / "kernels.cu")
        shutil.copyfile(FIXTURES / "old.cubin", folder / "kernels.cubin")
        # An empty home keeps this user's JIT caches out of it.
        env = {**os.environ, "HOME": name}
        with subprocess.Popen([args.cuxray, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as process:
            assert process.stdin and process.stdout
            try:
                first, *times = measure(Server(process.stdin, process.stdout), folder, args.rebuilds)
            finally:
                process.kill()
    print("| Time to the diagnostics | Median | Longest |\n|---|---|---|")
    print(f"| from the start of the server | {first:.3f} s | |")
    print(f"| from a rebuild, {len(times)} times | {statistics.median(times):.3f} s | {max(times):.3f} s |")


if __name__ == "__main__":
    main()
