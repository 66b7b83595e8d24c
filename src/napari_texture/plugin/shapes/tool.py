"""The Shapes widget's part of the workspace: the trees, and updates that keep up with a drag."""

from collections.abc import Callable
from typing import Any

from ..._core.progress import Progress, portion
from ..source import Source
from ..tool import WholeImageTool
from ..workspace import Workspace
from .criteria import Explored


class ShapesTool(WholeImageTool):
    """Keeps each image's shapes from one click or drag to the next."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._explored: tuple[Source | None, list[Explored]] = (None, [])
        self._following = False
        self._next: Callable[[], None] | None = None
        self.runner.idle.connect(self._catch_up)
        workspace.scene.image.changed.connect(self.free)

    def explore(
        self,
        source: Source,
        work: Callable[[list[Explored], Progress], Any],
        show: Callable[[Any], object],
        text: str = "Finding shapes",
    ) -> None:
        """Run `work` on the shapes of each image of `source`, which are kept for the next time."""

        def job(progress: Progress) -> Any:
            known, images = self._explored
            if known != source:
                self._explored = (None, [])
                images = source.map(lambda image, _: Explored(image), portion(progress, 0, 0.3))
                self._explored = (source, images)
            return work(images, portion(progress, 0.3, 1))

        self.stop_following()
        self.run(job, show, source=source, text=text)

    def follow(self, update: Callable[[], None]) -> None:
        """Call `update`, which explores, now or as soon as the last such update is on show.

        Were each move of a drag to supersede the one before, nothing would show until it ended.
        """
        if self._following:
            self._next = update
        else:
            with self.explaining():
                update()
            self._following = self.busy

    def stop_following(self) -> None:
        """Drop the update that waits."""
        self._following, self._next = False, None

    def cancel(self) -> None:
        """Stop the running work, and the update that waits."""
        self.stop_following()
        super().cancel()

    def free(self) -> None:
        """Let go of the trees."""
        self.stop_following()
        self._explored = (None, [])

    def _catch_up(self) -> None:
        update = self._next
        self.stop_following()
        if update is not None:
            self.follow(update)
