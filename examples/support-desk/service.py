"""A small order service: bulky records, paged listings, bearer auth, and refunds that honour an idempotency key."""

import json
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

PAGE = 50
Reply = tuple[int, Any, dict[str, str]]


def order(number: int, customer: str) -> dict[str, Any]:
    return {
        "order_id": f"A-{number}",
        "customer_id": customer,
        "status": "late" if number % 100 == 0 else "delivered",
        "total_cents": 2500 if number % 2 == 0 else 18000,
        "currency": "USD",
        "delivered_on": (date.today() - timedelta(days=12)).isoformat(),
        "shipping": {"carrier": "post", "depot": "north", "weight_grams": 1800},
        "scans": [{"step": step, "depot": "north", "note": "Scanned at the sorting belt."} for step in range(54)],
    }


class OrderService:
    def __init__(self, token: str) -> None:
        self.token = token
        self.orders = [*(order(number, "c-17") for number in range(1001, 1501)), order(2002, "c-99")]
        self.refunds: list[dict[str, Any]] = []
        self.hangs = 0
        """How many of the next replies are held back until the client has given up. Their work is still done."""
        self._keys: dict[str, tuple[bytes, Reply]] = {}
        self._lock = threading.Lock()

    def handle(self, method: str, target: str, headers: Any, body: bytes) -> Reply:
        url = urlsplit(target)
        if headers.get("Authorization") != f"Bearer {self.token}":
            return 401, {"error": "bad token"}, {}
        if not (route := re.fullmatch(r"/customers/([\w-]+)/(orders|refunds)(?:/([\w-]+))?", url.path)):
            return 404, {"error": "no such path"}, {}
        theirs = {order["order_id"]: order for order in self.orders if order["customer_id"] == route[1]}
        if method == "POST":
            return self._refund(theirs, headers.get("Idempotency-Key"), body)
        if route[3]:
            return (200, theirs[route[3]], {}) if route[3] in theirs else (404, {"error": "no such order"}, {})
        query = dict(parse_qsl(url.query))
        found = [order for order in theirs.values() if query.get("status", order["status"]) == order["status"]]
        end = int(query.get("after", 0)) + PAGE
        more = {"Link": f'<?{urlencode(query | {"after": end})}>; rel="next"'} if end < len(found) else {}
        return 200, {"orders": found[end - PAGE : end], "total": len(found)}, more

    def _refund(self, theirs: dict[str, Any], key: str | None, body: bytes) -> Reply:
        asked = json.loads(body)
        with self._lock:
            if key in self._keys:
                first, reply = self._keys[key]
                return reply if first == body else (422, {"error": "this idempotency key had other parameters"}, {})
            if asked["order_id"] not in theirs:
                return 404, {"error": "no such order"}, {}
            self.refunds.append({"refund_id": f"R-{len(self.refunds) + 1}", **asked})
            if key:
                self._keys[key] = body, (201, self.refunds[-1], {})
            return 201, self.refunds[-1], {}


@contextmanager
def serving(service: OrderService) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def respond(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
            status, data, headers = service.handle(self.command, self.path, self.headers, body)
            if service.hangs:
                service.hangs -= 1
                time.sleep(3)
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in {"Content-Type": "application/json", **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(json.dumps(data).encode())

        do_GET = do_POST = respond

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
