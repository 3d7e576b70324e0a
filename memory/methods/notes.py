"""Files that the model keeps for itself through tools, during an episode and after it."""

import contextlib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from mulligan.agents.models.faults import BadReply
from mulligan.agents.protocols import Actor, Ask, Message, Move, View
from mulligan.memory.entries import Entry
from mulligan.memory.methods.base import ModelMemory
from mulligan.memory.note_tools import Folder, WithTools
from mulligan.records import Episode, Verdict

HEADING = (
    "You keep files of notes, which are all that lasts from one task to the next. Your tools "
    "search, read and write them. You may call those before any move, and it costs no action. Look "
    "up what you know before you choose. Once the task is over, you can write what you learnt."
)
_FILE = re.compile(r"File ([^\n]+):\n(.*)", re.DOTALL)


class Notes(ModelMemory):
    ranks, recalls_from, lessons_recalled, calls_an_episode = False, "files", 5, 4

    def recall(self, episode: Episode) -> list[str | Entry]:
        """Every file, so that the episode's record has them. `equip` keeps them out of sight."""
        return [HEADING, *(e.shown_as(f"File {name}:\n{e}") for name, e in self._files().items())]

    @staticmethod
    def equip(build: Callable[[Ask], Actor], model: Ask, episode: Episode, room: int) -> Actor:
        files = {found[1]: found[2] for found in map(_FILE.match, episode.lessons) if found}
        folder = Folder(files, room)
        shown = [lesson for lesson in episode.lessons if not _FILE.match(lesson)]
        actor = build(WithTools(model, folder))
        return _Equipped(actor, [*shown, folder.listing()], folder, episode)

    def remember(self, episode: Episode) -> None:
        folder = Folder({name: e.text for name, e in self._files().items()}, self.entries.tokens)
        for edit in episode.edits:  # Again, since others in its batch may have written too.
            folder.use(edit["tool"], **edit)
        model = WithTools(self.model, folder, must_use=True)

        def write(prompt: str | Sequence[Message], **how: Any) -> str:
            with contextlib.suppress(BadReply):  # Some models end their turn with no word.
                model(prompt)
            return "Done" if model.exchanges or episode.edits else "It called no tool."

        try:
            self.prompts.ask(write, "notes", episode, str, _done, listing=folder.listing())
        finally:
            self._keep(folder.files)

    def _files(self) -> dict[str, Entry]:
        """An entry that a person wrote may have no name, or another's."""
        files: dict[str, Entry] = {}
        for entry in self.entries:
            name = " ".join(entry.key.split())
            files[name if name and name not in files else f"{name or 'note'}-{entry.id}"] = entry
        return files

    def _keep(self, files: dict[str, str]) -> None:
        before = self._files()
        for name in before | files:
            if name not in files:
                self.entries.remove(before[name])
            elif name in before:
                self.entries.update(before[name], files[name])
            else:
                self.entries.add(files[name], key=name)


def _done(said: str) -> str:
    if said != "Done":
        raise BadReply(said)
    return said


class _Equipped:
    """An actor that is shown the files' names, and whose use of them goes on record."""

    def __init__(self, actor: Actor, lessons: list[str], folder: Folder, episode: Episode) -> None:
        self._actor, self._lessons, self._folder, self._episode = actor, lessons, folder, episode

    def act(self, view: View) -> Move | str | Verdict:
        move = self._actor.act(replace(view, lessons=self._lessons, latest_is_last=False))
        self._episode.edits, self._episode.dropped = self._folder.edits, self._folder.dropped
        return move

    def end_episode(self, episode: Episode) -> None:
        getattr(self._actor, "end_episode", lambda episode: None)(episode)
