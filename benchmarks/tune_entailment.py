"""Tune the default entailment model to check a chat model's sentences against their evidence.

It fits low-rank changes (LoRA) to the upper layers, and writes src/citehop/encoders/support_tuning.safetensors.
It needs PyTorch and transformers. Run `claims.py DATA --fit` afterwards. One process runs on each core,
and all update the same parameters without a lock, so two runs differ a little.
"""

import argparse
import hashlib
import multiprocessing
import os
import random
import time
from pathlib import Path
from statistics import mean

import torch
from claim_sets import claims_in, tunes_entailment
from safetensors.torch import save_file
from transformers import AutoModelForSequenceClassification

from citehop import Settings
from citehop.core.moves import DraftClaim
from citehop.encoders import tuning
from citehop.encoders.checkpoint import WEIGHTS, fetch
from citehop.encoders.graph import MODEL_TYPES, as_bert
from citehop.encoders.model import Model
from citehop.judge.checks.evidence import lines_for
from citehop.judge.checks.support import covering, pair_for, statements_in

RANK, FIRST_TUNED, RATE, BATCH, LONGEST = 16, 2, 1e-3, 16, 200
TEMPERATURE = 2.0
"""The checkpoint is far too sure of itself on text like this."""
TRUE_KEPT = {"ragtruth-qa": 0.35, "ragtruth-records": 0.25}
Example = tuple[list[int], bool]


class Adapted(torch.nn.Module):
    def __init__(self, fixed: torch.nn.Linear) -> None:
        super().__init__()
        self.fixed = fixed
        self.down = torch.nn.Parameter(torch.randn(RANK, fixed.in_features) / fixed.in_features**0.5)
        self.up = torch.nn.Parameter(torch.zeros(fixed.out_features, RANK))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.fixed(x) + x @ self.down.T @ self.up.T


def examples_in(data: Path, encoder: Model, draws: random.Random) -> list[Example]:
    examples = []
    for row in filter(tunes_entailment, claims_in(data)):
        said = statements_in(DraftClaim(text=row["claim"]))
        if len(said) != 1 or (row["supported"] and draws.random() > TRUE_KEPT.get(row["set"], 1)):
            continue
        pair = pair_for(said[0], covering(said[0], lines_for(said[0], row["sources"])))
        examples.append((encoder.encode(*pair, limit=LONGEST).ids, row["supported"]))
    return examples


def batches_of(examples: list[Example], draws: random.Random) -> list[list[Example]]:
    """Of like lengths, so that little time goes on padding. Twins mostly stay together."""
    ordered = sorted(examples, key=lambda example: len(example[0]) // 16)
    batches = [ordered[at : at + BATCH] for at in range(0, len(ordered), BATCH)]
    return draws.sample(batches, len(batches))


def adapt(network: torch.nn.Module) -> dict[str, Adapted]:
    layers = tuple(f".layer.{number}." for number in range(FIRST_TUNED, network.config.num_hidden_layers))
    adapted = {}
    for name, module in list(network.requires_grad_(False).named_modules()):
        if isinstance(module, torch.nn.Linear) and (name == "pooler.dense" or any(one in name for one in layers)):
            network.set_submodule(name, adapted.setdefault(name, Adapted(module)))
    return adapted


def train(network: torch.nn.Module, batches: list[list[Example]], minutes: float) -> None:
    """The rate falls to nothing as the batches or the time run out."""
    entailed = network.config.label2id["entailment"]
    fitted = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser, started, losses = torch.optim.AdamW(fitted, RATE, (0.9, 0.98), weight_decay=0), time.monotonic(), []
    for step, batch in enumerate(batches):
        if (done := max(step / len(batches), (time.monotonic() - started) / 60 / minutes)) >= 1:
            break
        optimiser.param_groups[0]["lr"] = RATE * min((step + 1) / 15, 1 - done)
        ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(ids) for ids, _ in batch], batch_first=True)
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(ids, attention_mask=ids > 0).logits.float()
        odds = logits[:, entailed] - logits.index_fill(1, torch.tensor(entailed), -1e4).logsumexp(1)
        odds = odds / TEMPERATURE
        loss = torch.nn.functional.binary_cross_entropy_with_logits(odds, torch.tensor([float(y) for _, y in batch]))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(fitted, 2)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        if step % 20 == 4:
            print(f"{step + 1}/{len(batches)}: {mean(losses[-20:]):.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--minutes", type=float, default=60)
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    name, draws = Settings().encoders.entailment, random.Random(0)
    checkpoint, examples = fetch(name, MODEL_TYPES), examples_in(options.data, Model(name, "classify"), draws)
    print(len(examples), "claims", flush=True)
    network = AutoModelForSequenceClassification.from_pretrained(checkpoint).eval()
    adapted = adapt(network)
    batches = [batch for _ in range(options.epochs) for batch in batches_of(examples, draws)]
    cores, forking = os.cpu_count() or 1, multiprocessing.get_context("fork")
    for module in adapted.values():
        module.down.share_memory_()
        module.up.share_memory_()
    workers = [forking.Process(target=train, args=(network, batches[n::cores], options.minutes)) for n in range(cores)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    if any(worker.exitcode for worker in workers):
        raise SystemExit("A worker failed.")
    changes = {
        f"{as_bert(f'{layer}.weight').removesuffix('.weight')}.{part}": getattr(module, part).detach().half()
        for layer, module in adapted.items()
        for part in ("down", "up")
    }
    digest = hashlib.sha256((checkpoint / WEIGHTS).read_bytes()).hexdigest()[:16]
    save_file(changes, tuning.FILES["support"], {"checkpoint": digest})


if __name__ == "__main__":
    main()
