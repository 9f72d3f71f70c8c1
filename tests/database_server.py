"""The life of a throw-away database server. A subclass has `_create`, `start` and `stop`."""

import shutil
import tempfile
from pathlib import Path


class DatabaseServer:
    host = "127.0.0.1"
    user = "tester"

    def __enter__(self):
        # Not under pytest's own temporary folder, which only its owner may enter, and is too long for a socket.
        self._folder = Path(tempfile.mkdtemp(prefix=f"powerdag-{type(self).__name__.lower()}-"))
        try:
            self._create()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        try:
            self.stop("immediate")
        finally:
            shutil.rmtree(self._folder)

    def restart(self, mode="fast"):
        """Drop every connection, and come back on the same port with the same data."""
        self.stop(mode)
        self.start()
