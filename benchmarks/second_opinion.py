"""Replay recorded drafts with a second opinion whose replies come from a file.

  second_opinion.py record REPLAY_DRAFTS.py DRAFTS.jsonl REQUESTS.jsonl
  second_opinion.py play   REPLAY_DRAFTS.py DRAFTS.jsonl REPLIES.jsonl [--out RESULTS.jsonl]

`record` writes a line of {"key", "system", "user"} for each request, with no label or case id, in order of key. A model
that has not seen the labels answers each one, as a line of {"key", "reply"}, where the reply is its text or the JSON
object in it. `play` serves those replies and scores what the user receives. Its figures are model-played: no hosted
model is called.
"""

import argparse
import hashlib
import importlib.util
import json
import logging
import sys
import threading
from collections.abc import Iterable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import ModuleType


def key_of(user: str) -> str:
    """Of the claims and what they are judged by, so that neither the date nor the prompt's wording changes it."""
    request = json.loads(user)
    claims = [[claim["number"], " ".join(claim["text"].split())] for claim in request["claims"]]
    evidence = sorted(json.dumps(item.get("record", item.get("text")), sort_keys=True) for item in request["evidence"])
    return hashlib.sha256(json.dumps([request["question"], claims, evidence]).encode()).hexdigest()[:12]


class Relay(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        system, user = (message["content"] for message in body["messages"])
        key = key_of(user)
        self.server.requests[key] = {"key": key, "system": system, "user": user}
        reply = self.server.replies.get(key)
        message = {"role": "assistant", "content": reply if isinstance(reply, str) else json.dumps(reply)}
        self.send_response(400 if reply is None else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        answer = {"error": {"message": "No reply on file"}} if reply is None else {"choices": [{"message": message}]}
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *args: object) -> None:
        pass


def serve(handler: type[BaseHTTPRequestHandler]) -> ThreadingHTTPServer:
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def load(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def read_lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line.strip()]


def write_lines(path: Path, rows: Iterable[dict]) -> None:
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=["record", "play"])
    parser.add_argument("replayer", type=Path, help="replay_drafts.py, which plays the drafts and scores them")
    parser.add_argument("cases", type=Path)
    parser.add_argument("file", type=Path, help="the requests to write, or the replies to read")
    parser.add_argument("--first", type=int, metavar="N", help="replay only the first N cases")
    parser.add_argument("--out", type=Path, help="with play, write each case's scores, text and claims here")
    args = parser.parse_args()
    logging.getLogger("citehop.llm.opinion_call").setLevel(logging.ERROR if args.mode == "record" else logging.WARNING)
    replayer = load(args.replayer)
    drafter, relay = serve(replayer.Mock), serve(Relay)
    relay.requests = {}
    relay.replies = {row["key"]: row["reply"] for row in read_lines(args.file)} if args.mode == "play" else {}
    settings = {"judge": {"name": "chat:model-played", "base_url": f"http://127.0.0.1:{relay.server_port}/v1"}}
    rows = [replayer.replay(case, drafter, settings) for case in read_lines(args.cases)[: args.first]]
    if args.mode == "record":
        write_lines(args.file, (relay.requests[key] for key in sorted(relay.requests)))
        print(f"{len(relay.requests)} requests from {len(rows)} drafts, to be model-played")
        return
    if args.out:
        write_lines(args.out, rows)
    for kind in sorted({row["kind"] for row in rows}):
        group = [row for row in rows if row["kind"] == kind]
        print(f"{kind:20}{len(group):3}", replayer.summary(group), file=sys.stderr)
    missing = sorted(relay.requests.keys() - relay.replies.keys())
    counts = {"drafts": len(rows), "requests": len(relay.requests), "without_reply": len(missing)}
    print(json.dumps({"second_opinion": "model-played", **counts, **json.loads(replayer.summary(rows))}))
    if missing:
        sys.exit(f"The local verdicts stood for requests with no reply on file: {', '.join(missing)}")


if __name__ == "__main__":
    main()
