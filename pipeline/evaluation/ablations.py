"""The `paper` system, with one thing changed at a time."""

from ...chat.choosers.paper import PostRanking
from ...chat.sources import Generation, SiameseRetrieval, TfIdfRetrieval
from ...chat.systems import System

BOTH = (SiameseRetrieval(), Generation())

# The paper's ranking with no network at all: the bar that its networks have to clear.
NO_NETWORK = System((TfIdfRetrieval(k=5),), PostRanking(), None)

ABLATIONS = {
    **{f"k-{k}": System((SiameseRetrieval(k), Generation()), PostRanking()) for k in (1, 5, 10)},
    "query-only": System((SiameseRetrieval(), Generation(from_contexts=False)), PostRanking()),
    "or": System(BOTH, PostRanking(either=True)),
    "stop-words": System(BOTH, PostRanking(remove_stop_words=False)),
}
