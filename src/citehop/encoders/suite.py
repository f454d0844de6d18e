"""The encoders of one agent. Agents that name the same checkpoint share one copy."""

from dataclasses import dataclass
from functools import cache

from citehop.encoders.embedder import Embedder
from citehop.encoders.entailment import Entailment
from citehop.encoders.reader import Reader
from citehop.encoders.reranker import Reranker

shared_embedder = cache(Embedder)
shared_reranker = cache(Reranker)
shared_reader = cache(Reader)
shared_entailment = cache(Entailment)


@dataclass(frozen=True)
class Encoders:
    embedder: Embedder
    reranker: Reranker
    reader: Reader
    entailment: Entailment
