"""`citehop serve` under bounded load, on loopback. It reads /proc, so it needs Linux.

clients: many clients ask a question set, against `ask --batch` on the same questions.
waiting: many runs at once wait on a scripted model that takes a fixed time a call.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median
from typing import Any

from common import QuestionSet

CITEHOP = [sys.executable, "-m", "citehop"]
RESERVO = Path(__file__).parent.parent / "examples/reservo/docs"
QUESTION = "How long before the start can a pro member cancel for free?"
ANSWER = "Pro members cancel free up to 4 hours before the start. [e1]"


@dataclass
class Server:
    port: int
    pid: int

    def call(self, path: str, body: object = None) -> Any:
        """Of a stream, its last event's result."""
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=600)) as connection:
            connection.request("GET" if body is None else "POST", path, body and json.dumps(body))
            response = connection.getresponse()
            text = response.read().decode()
        if response.status != 200:
            raise SystemExit(f"A request was lost: {response.status} {text}")
        return json.loads(text) if text.startswith("{") else json.loads(text.rpartition("\ndata: ")[2])["result"]

    def ask_all(self, questions: Sequence[str], clients: int) -> tuple[list[Any], float]:
        """Every other one is streamed."""
        bodies = [{"question": question, "stream": bool(n % 2)} for n, question in enumerate(questions)]
        started = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            answers = list(pool.map(lambda body: self.call("/v1/ask", body), bodies))
        return answers, time.perf_counter() - started

    def stored(self) -> int:
        """The runs that ended by themselves."""
        endings = ("answered", "partial", "unanswered", "needs_clarification")
        return sum(self.call(f"/v1/runs?limit=1&status={status}")["total"] for status in endings)

    @property
    def megabytes(self) -> float:
        return int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6

    @property
    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def serving(home: Path, *flags: object) -> Iterator[Server]:
    with (log := home / "server.log").open("w") as errors:
        process = subprocess.Popen([*CITEHOP, "serve", "--port", "0", "--home", home, *map(str, flags)], stderr=errors)
    try:
        while not (found := re.search(r"http://127.0.0.1:(\d+)", log.read_text())):
            if process.poll() is not None:
                raise SystemExit(log.read_text())
            time.sleep(0.1)
        yield Server(int(found[1]), process.pid)
    finally:
        process.terminate()
        process.wait()


@contextmanager
def probing(server: Server) -> Iterator[None]:
    """Ask /healthz 20 times a second, each time on a new connection."""
    waits: list[float] = []
    done = threading.Event()

    def probe() -> None:
        while not done.wait(0.05):
            started = time.perf_counter()
            server.call("/healthz")
            waits.append(1000 * (time.perf_counter() - started))

    with ThreadPoolExecutor(1) as pool:
        prober = pool.submit(probe)
        try:
            yield
        finally:
            done.set()
    prober.result()
    p99, late = sorted(waits)[int(0.99 * len(waits))], sum(wait > 100 for wait in waits)
    spread = f"median {median(waits):.0f} ms, p99 {p99:.0f} ms, slowest {max(waits):.0f} ms"
    print(f"  /healthz: {spread}; {late} of {len(waits)} over 100 ms", flush=True)


def batch_rate(home: Path, warm_up: Sequence[str], questions: Sequence[str]) -> float:
    """Questions a second, counted from when the warm-up is done."""
    rows = "".join(f"{json.dumps({'question': question})}\n" for question in (*warm_up, *questions))
    (file := home / "batch.jsonl").write_text(rows)
    command = [*CITEHOP, "ask", "--batch", file, "--home", home]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        times = [time.perf_counter() for _ in process.stdout or ()]
    if len(times) != len(warm_up) + len(questions):
        raise SystemExit("ask --batch failed.")
    return len(questions) / (times[-1] - times[len(warm_up) - 1])


def many_clients(options: argparse.Namespace, home: Path) -> None:
    question_set = QuestionSet(options.data, options.set)
    (home / "index").symlink_to(question_set.index().home / "index")
    every = [row["question"] for row in question_set.questions]
    questions, warm_up = every[: options.first], every[-3:]
    batch = batch_rate(home, warm_up, questions)
    with serving(home) as server:
        server.ask_all(warm_up, 1)
        before, memory = server.stored(), [server.megabytes]
        print(f"{options.clients} clients, {len(questions)} questions of {options.set}", flush=True)
        with probing(server):
            answers, seconds = server.ask_all(questions, options.clients)
            memory.append(server.megabytes)
        rate = len(questions) / seconds
        print(f"  {rate:.2f} answers a second, {rate / batch:.0%} of ask --batch ({batch:.2f})")
        print(f"Then {options.rounds} rounds of the first {options.clients}, whose encoder outputs are cached")
        with probing(server):
            for _ in range(options.rounds):
                answers += server.ask_all(questions[: options.clients] * 2, options.clients)[0]
                memory.append(server.megabytes)
        print(f"  memory before, and after each round: {', '.join(f'{size:.0f}' for size in memory)} MB")
        late = sum(answer["stop_reason"] == "time_limit" for answer in answers)
        print(f"  {len(answers)} requests answered, {server.stored() - before} runs stored, {late} out of time")


class SlowModel(ThreadingHTTPServer):
    """A scripted stand-in for a chat model: it waits, and then searches or answers."""

    request_queue_size = 2048

    def __init__(self, seconds: float) -> None:
        super().__init__(("127.0.0.1", 0), SlowTurn)
        self.seconds = seconds
        threading.Thread(target=self.serve_forever, daemon=True).start()


class SlowTurn(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    server: SlowModel

    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"]
        time.sleep(self.server.seconds)
        search = {"id": "c1", "function": {"name": "search_docs", "arguments": json.dumps({"query": QUESTION})}}
        said = {"content": ANSWER} if messages[-1]["role"] == "tool" else {"tool_calls": [search]}
        body = json.dumps({"choices": [{"message": {"role": "assistant", **said}, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def many_waiting(options: argparse.Namespace, home: Path) -> None:
    model = SlowModel(options.model_seconds)
    url = f"http://127.0.0.1:{model.server_port}/v1"
    (config := home / "citehop.toml").write_text(
        f'[model]\nname = "chat:slow"\nbase_url = "{url}"\nhead_start = false\n'
    )
    with serving(home, "--docs", RESERVO, "--config", config) as server:
        server.ask_all([QUESTION], 1)
        (one,), alone = server.ask_all([QUESTION], 1)
        print(f"{options.runs} runs at once, each with {one['usage']['model_calls']} calls to a scripted model")
        cpu = server.cpu_seconds
        with probing(server):
            answers, seconds = server.ask_all([QUESTION] * options.runs, options.runs)
        cpu = server.cpu_seconds - cpu
        print(f"  {seconds:.1f} s, where one takes {alone:.1f} s and their CPU work is {cpu:.1f} s")
        answered = sum(answer["status"] == "answered" and not answer["errors"] for answer in answers)
        print(f"  {answered} answered, {server.stored() - 2} runs stored")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parts = parser.add_subparsers(required=True)
    (clients := parts.add_parser("clients")).set_defaults(run=many_clients)
    clients.add_argument("data", type=Path)
    clients.add_argument("set")
    clients.add_argument("--first", type=int, default=96)
    clients.add_argument("--clients", type=int, default=32)
    clients.add_argument("--rounds", type=int, default=8)
    (waiting := parts.add_parser("waiting")).set_defaults(run=many_waiting)
    waiting.add_argument("--runs", type=int, default=200)
    waiting.add_argument("--model-seconds", type=float, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        options.run(options, Path(home))


if __name__ == "__main__":
    main()
