"""`citehop verify`."""

import json
from pathlib import Path
from typing import Any

from citehop.agent.settings import Settings
from citehop.agent.verification import verify
from citehop.cli.batch import read_rows, run_batch
from citehop.cli.terminal import line, out, show
from citehop.core.errors import InputError


def verify_claims(
    claim: str | None, evidence: list[str], batch: Path | None, as_json: bool, config: Path | None
) -> None:
    settings = Settings.load(config)

    def handle(row: dict[str, Any]) -> str:
        result = verify(row.get("claim", ""), row.get("evidence", 0), settings=settings)
        return json.dumps({"id": row["id"], **result.model_dump()})

    if batch and claim is None:
        run_batch(read_rows(batch), handle)
    elif batch or claim is None or not evidence:
        raise InputError("Give either a claim with --evidence, or --batch FILE.")
    elif as_json:
        print(handle({"id": None, "claim": claim, "evidence": evidence}))
    else:
        result = verify(claim, evidence, settings=settings)
        verdict = ("Supported", "bold green") if result.supported else (f"Not supported: {result.problem}", "bold red")
        show(out, line(verdict, (f" (score {result.score:.2f})", "dim")))
