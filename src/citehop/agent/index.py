"""The embedded index, as users hold it."""

from collections.abc import Sequence

from citehop.agent.settings import PathLike, Settings, default_home, expanded
from citehop.core.errors import InputError
from citehop.encoders.suite import shared_embedder
from citehop.engines.embedded.engine import EmbeddedEngine
from citehop.engines.embedded.writer import open_writer
from citehop.ingest.readers import READERS
from citehop.ingest.sync import Progress, Sync, SyncReport
from citehop.ingest.walk import list_files


class Index(EmbeddedEngine):
    """Folders and files, searchable by keyword and by meaning. Nothing is written until the first `sync`."""

    def __init__(
        self,
        home: PathLike | None = None,
        *,
        settings: Settings | None = None,
        name: str = "docs",
        description: str = "The indexed documents.",
    ) -> None:
        self.home = expanded(default_home() if home is None else home).absolute()
        self.settings = settings or Settings()
        embedder = shared_embedder(self.settings.encoders.embedder) if self.settings.index.vectors else None
        super().__init__(self.home / "index", embedder, name, description)

    def sync(
        self,
        path: PathLike,
        groups: Sequence[str] | None = None,
        progress: Progress | None = None,
        *,
        embed: bool = True,
    ) -> SyncReport:
        """Follow what was added, changed or deleted under `path`. It keeps its groups unless `groups` is given.

        Without `embed`, keywords find the new passages at once, and the next sync gives them their vectors.
        """
        embedder = self._embedder if embed else None
        root = expanded(path)
        listing = list_files(root, skip=self.home)
        if not listing.files and root.resolve() not in self.source_paths().values():
            cause = next(iter(listing.unreadable.values()), f"the supported kinds are {', '.join(READERS)}")
            raise InputError(f"There are no files to index in {root}: {cause}.")
        if listing.files and embedder:
            embedder.model.prepare()  # a failed download should come before any change
        with open_writer(self._folder, embedder, self.settings.index.language) as writer:
            return Sync(writer, root, listing, [groups] if isinstance(groups, str) else groups).run(progress)

    def require_contents(self) -> int:
        """The version of the contents. Raises if there are none, since every answer would then be "not found"."""
        if (version := self.version()) is None:
            raise InputError(f"Nothing is indexed in {self.home}. Run `citehop index PATH`, or ask with --docs PATH.")
        return version
