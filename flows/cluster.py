"""Build shards on a Dask cluster.

A shard is a plain Dask task inside its stage's Prefect task. As a Prefect task of its own it would
need the server, which listens on loopback, and would carry the server's password to every host.
"""

import logging
import time
import warnings
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Any

import cloudpickle

from ..pipeline.corpus.named_files import plan
from ..pipeline.graph import Stage
from ..pipeline.readers.streams import is_url
from ..pipeline.runtime import remote
from ..pipeline.runtime.run import Result, Run
from ..pipeline.runtime.workers import scratch_folder
from ..storage.cache import Output, Work
from ..storage.errors import TransientError, UserError
from ..storage.workspace import Sources

CONNECT_SECONDS = 5
WORKER_SECONDS = 20  # for a worker to join, or to be restarted
ANSWER_SECONDS = 60  # for every worker to answer


def on_cluster(stage: Stage) -> Stage:
    """The stage with its shards built on the Dask cluster, if the settings name one."""

    @wraps(stage.function)
    def function(run: Run, **inputs: Result) -> Result:
        if stage.name == "read":  # after the crawl, which a cluster that is down must not stop
            check_cluster(run)
        return stage.function(with_cluster(run), **inputs)

    return replace(stage, function=function)


def with_cluster(run: Run) -> Run:
    address = run.settings.cluster.dask
    return replace(run, pool=Cluster(address, run).pool) if address else run


def check_cluster(run: Run) -> None:
    """Find out now what would otherwise stop the first shard, perhaps after hours of training."""
    if address := run.settings.cluster.dask:
        with (
            scratch_folder(run.workspace.stage("read")) as scratch,
            Cluster(address, run).ready(scratch),
        ):
            pass


def named_files(run: Run) -> list[Path]:
    corpus, curated = (
        tuple(name for name in names if not is_url(name))
        for names in (run.sources.corpus, run.sources.curated)
    )
    planned = plan(Sources(corpus, curated), run.settings, remote=False)[0]
    files = [Path(document.location) for _, source in planned for document in source.documents]
    dictionary = run.settings.segment.dictionary
    return [*files, dictionary.expanduser().resolve()] if dictionary else files


@dataclass(frozen=True)
class Cluster:
    address: str
    run: Run

    def pool(
        self, scratch: Path, works: Sequence[Work]
    ) -> Generator[tuple[int, Output], None, None]:
        """A `Pool` on the cluster. Each call connects anew, so it may be restarted in between."""
        with self.ready(scratch) as client:
            from distributed import as_completed

            pickled = [cloudpickle.dumps(work) for work in works]
            futures = client.map(remote.build, pickled, scratch=scratch, pure=False)
            numbers = {future.key: number for number, future in enumerate(futures)}
            pending = as_completed(futures, loop=client.loop)
            while numbers:
                for future in pending.next_batch(block=False):
                    try:
                        output = future.result(timeout=CONNECT_SECONDS)
                    except TimeoutError:  # it died holding the result, so the shard runs again
                        if future.status == "error":
                            raise
                        pending.add(future)
                    else:
                        yield numbers.pop(future.key), output
                        future.release()
                if numbers and not pending.has_ready():
                    self.await_worker(client)
                    time.sleep(0.1)

    @contextmanager
    def ready(self, scratch: Path) -> Iterator[Any]:
        """A client, once every worker has shown that it can work in this folder."""
        with self.connected() as client:
            self.await_worker(client)
            # Only `read` and `segment` open the user's files, which may change during training.
            reads = scratch.parent.name in ("read", "segment")
            remote.write_terms(scratch, named_files(self.run) if reads else ())
            try:
                client.run_on_scheduler(remote.versions)  # it unpickles each task's function
                client.run(remote.check_terms, scratch, callback_timeout=ANSWER_SECONDS)
            except (ImportError, AttributeError) as error:
                raise UserError(
                    f"A host of the Dask cluster at {self.address} cannot run Huiying ({error}). "
                    f"{remote.SAME_EVERYWHERE}"
                ) from None
            yield client

    @contextmanager
    def connected(self) -> Iterator[Any]:
        try:
            from distributed import KilledWorker
            from distributed.comm import CommClosedError
            from prefect_dask import DaskTaskRunner
        except ImportError:
            raise UserError(
                "cluster.dask is set, but Dask is not installed. "
                "Install Huiying's extra, as `pip install '.[dask]'` does, on every host."
            ) from None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its errors are raised too
        runner = DaskTaskRunner(address=self.address, client_kwargs={"timeout": CONNECT_SECONDS})
        with runner:
            client = self.client_of(runner)
            try:
                yield client
            except KilledWorker:
                raise UserError(
                    "One shard has killed several Dask workers, perhaps for want of memory. "
                    "Start them with a higher --memory-limit."
                ) from None
            except (CancelledError, CommClosedError, TimeoutError, OSError) as error:
                if isinstance(error, OSError) and error.errno:  # a disk's, not the network's
                    raise
                raise self.lost() from None

    def client_of(self, runner: Any) -> Any:
        try:
            with warnings.catch_warnings(action="ignore"):  # versions are checked here
                return runner.client
        except (OSError, EOFError):
            raise TransientError(
                f"No Dask scheduler answers at {self.address}. Start it with `dask scheduler`, "
                "or mend cluster.dask; empty, it means this machine."
            ) from None
        except (TypeError, RuntimeError) as error:
            raise UserError(
                f"Dask cannot connect to {self.address}: {str(error).splitlines()[0]:.200} Check "
                "its version there and, for tls://, the DASK_DISTRIBUTED__COMM__TLS__* variables."
            ) from None

    def await_worker(self, client: Any) -> None:
        deadline = time.monotonic() + WORKER_SECONDS
        while client.status == "running":
            if client.nthreads():
                return
            if time.monotonic() > deadline:
                raise TransientError(
                    f"The Dask scheduler at {self.address} has no workers. Start some with "
                    f"`dask worker {self.address}`, and run again."
                )
            time.sleep(0.2)
        raise self.lost()

    def lost(self) -> TransientError:
        return TransientError(
            f"The Dask cluster at {self.address} stopped answering. Restart its scheduler and "
            "workers, and run again: the finished shards are kept."
        )
