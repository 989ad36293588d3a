"""Every system, as data: its candidate sources and its chooser."""

from dataclasses import dataclass

from .choosers.default import BestFit, Shortlist
from .choosers.paper import Likelihood, PostRanking
from .pool import Pool
from .sources import Generation, SiameseRetrieval, TfIdfRetrieval
from .turn import Chooser, Source


@dataclass(frozen=True)
class System:
    sources: tuple[Source, ...]
    chooser: Chooser
    generator: str | None = "generator"  # the network that it writes with


SYSTEMS = {
    "default": System((Pool(), Shortlist()), BestFit(), None),
    "paper": System((SiameseRetrieval(), Generation()), PostRanking()),
    "transformer": System((Generation(),), Likelihood()),
    "tfidf": System((TfIdfRetrieval(k=1),), PostRanking(), None),
    "seq2seq": System((Generation("seq2seq"),), Likelihood("seq2seq"), "seq2seq"),
    "tfidf-seq2seq": System((TfIdfRetrieval(), Generation("seq2seq")), PostRanking(), "seq2seq"),
}
