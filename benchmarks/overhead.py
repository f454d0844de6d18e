"""What an agent loop itself costs, against its peers, with one scripted Chat Completions server (not a model)."""

import argparse
import json
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median
from typing import Any

from systems import System

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "examples/reservo/docs"
PEERS = ("haystack", "pydantic_ai", "langchain", "llamaindex")
ANSWER = "All six have shipped."
MOST_CALLS = 120


class ScriptedModel(BaseHTTPRequestHandler):
    """Three turns of two calls and then an answer; or, asked to search, the same search for ever."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    searches = 0

    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        turn = sum(message["role"] == "assistant" for message in messages)
        if "Search for ever" in json.dumps(messages[:2]):
            ScriptedModel.searches += 1
            if ScriptedModel.searches > MOST_CALLS:
                return self._send(400, {"error": {"message": "enough"}})
            calls = [("search_docs", {"query": "refunds"})]
        else:
            calls = [("get_record", {"key": f"{turn}{letter}"}) for letter in "ab"] if turn < 3 else []
        message: dict[str, Any] = {"role": "assistant", "content": None if calls else ANSWER}
        for at, (name, arguments) in enumerate(calls):
            function = {"name": name, "arguments": json.dumps(arguments)}
            message.setdefault("tool_calls", []).append(
                {"id": f"c{turn}_{at}", "type": "function", "function": function}
            )
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
        usage = {"prompt_tokens": 900, "completion_tokens": 20, "total_tokens": 920}
        about = {"id": "x", "object": "chat.completion", "created": 1, "model": "scripted"}
        return self._send(200, {**about, "choices": [choice], "usage": usage})

    def _send(self, status: int, body: object) -> None:
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_: object) -> None:
        pass


def four_turns(url: str, home: str, runs: int) -> None:
    ways = {"citehop, in memory": ("citehop",), "citehop, durable": ("citehop", home)} | {p: (p,) for p in PEERS}
    print("| Four turns | CPU time a run | Import, build and first run |")
    with ExitStack() as stack:
        systems, first = {way: stack.enter_context(System(name)) for way, (name, *_) in ways.items()}, {}
        for way, system in systems.items():
            first[way] = system("agent", url, *ways[way][1:]).seconds + system("call", "Have they shipped?").seconds
        rounds = [[system("call", "Have they shipped?") for system in systems.values()] for _ in range(runs)]
    for way, replies in zip(systems, zip(*rounds, strict=True), strict=True):
        assert all(ANSWER in reply.result for reply in replies), replies[0]
        print(f"| {way} | {median(reply.cpu for reply in replies) * 1e3:.1f} ms | {first[way]:.1f} s |", flush=True)


def runaway(url: str, home: str) -> None:
    print("| One search for ever | Model calls | Ends with |")
    for name, *options in (("citehop", home, DOCS), *((peer,) for peer in PEERS)):
        ScriptedModel.searches, ending = 0, "an exception"
        with System(name) as system:
            system("agent", url, *options)
            with suppress(ChildProcessError):
                ending = "no text" if system("call", "Search for ever.").result == "None" else "a result"
        calls = ScriptedModel.searches if ScriptedModel.searches <= MOST_CALLS else f"over {MOST_CALLS}"
        print(f"| {name} | {calls} | {ending} |", flush=True)


def start_up(home: str) -> None:
    question = "What is the cancellation window for pro members?"
    commands = {
        "import citehop": ["-c", "import citehop"],
        "citehop --help": ["-m", "citehop", "--help"],
        "A cold ask": ["-m", "citehop", "ask", question, "--docs", DOCS, "--home", home],
    }
    for name, arguments in commands.items():
        seconds = []
        for _ in range(8):
            started = time.perf_counter()
            subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
            seconds.append(time.perf_counter() - started)
        print(f"| {name} | {median(seconds[1:]):.2f} s |", flush=True)


def install_size(folder: str) -> None:
    """The packages as installed from a wheel, with no pip; then with the bytecode that pip would also write."""
    install = ["-m", "pip", "install", "--quiet", "--no-compile", "--constraint", ROOT / "requirements.lock"]
    for step, arguments in (
        ("Install", [*install, "--target", folder, ROOT]),
        ("With bytecode", ["-m", "compileall", "-qq", folder]),
    ):
        subprocess.run([sys.executable, *arguments], check=step == "Install", capture_output=True)
        print(f"| {step} | {sum(f.stat().st_size for f in Path(folder).rglob('*') if f.is_file()) / 1e6:.0f} MB |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=["turns", "runaway", "start-up", "install"])
    parser.add_argument("--runs", type=int, default=200)
    options = parser.parse_args()
    with ThreadingHTTPServer(("127.0.0.1", 0), ScriptedModel) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        parts = {
            "turns": lambda folder: four_turns(url, folder, options.runs),
            "runaway": lambda folder: runaway(url, folder),
            "start-up": start_up,
            "install": install_size,
        }
        for part in options.parts:
            with tempfile.TemporaryDirectory() as folder:
                parts[part](folder)
        server.shutdown()


if __name__ == "__main__":
    main()
