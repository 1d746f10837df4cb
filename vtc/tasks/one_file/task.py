"""Runs the user's file, and takes a task's prompts and its scorer from it."""

import hashlib
import sys
import traceback
from collections.abc import Mapping
from contextlib import AbstractContextManager, chdir, nullcontext, redirect_stdout
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from vtc.errors import Incomplete, InputError
from vtc.records.draws import OWN_LABELS
from vtc.settings.schema import TaskFile
from vtc.tasks.common.function_task import FunctionTask
from vtc.tasks.interface import Chat, Instance, Prepared, PrepareRequest, Submission
from vtc.utils.atomic import write_bytes
from vtc.utils.fingerprint import fingerprint

FILE_VERSION_PREFIX = "file-"
_ROLES = ("system", "user", "assistant")


class _Loaded(NamedTuple):
    read_at: int
    module: ModuleType
    keys: dict[str, object]  # those of PROMPTS, by the instances' ids


_loaded: dict[Path, _Loaded] = {}


@dataclass
class FileTask(FunctionTask):
    """Is the task that a user's Python file defines."""

    file: TaskFile = field(kw_only=True)

    is_built_in = False

    @property
    def caches_verdicts(self) -> bool:
        return getattr(self._load().module, "CACHE", False) is True

    @property
    def has_same(self) -> bool:
        """Tells whether the file says when two outcomes with different names are equal."""
        return callable(getattr(self._load().module, "same", None))

    @cached_property
    def scorer_version(self) -> str:
        digests = {name: hashlib.sha256(data).hexdigest() for name, data in self.file.data.items()}
        content = [self.file.text, digests] if digests else self.file.text
        return f"{FILE_VERSION_PREFIX}{fingerprint(content)}"

    def toolchain(self) -> dict[str, str]:
        if not callable(getattr(self._load().module, "outcomes", None)):
            raise InputError(f"{self.file.path} must define a function outcomes(instance, reply).")
        return dict(OWN_LABELS) if self.has_same else {}

    def prepare(self, request: PrepareRequest) -> Prepared:
        self.toolchain()  # so that nobody pays for draws that cannot be scored
        prompts = getattr(self._load().module, "PROMPTS", None)
        if not (prompts and isinstance(prompts, Mapping)):
            raise InputError(
                f"To draw, {self.file.path} needs PROMPTS: a dict from each instance's id to its "
                "prompt."
            )
        instances: dict[str, Instance] = {}
        for key, prompt in prompts.items():
            try:
                if (name := _checked_id(key)) in instances:
                    raise ValueError("another id is written in the same way")
                instances[name] = Instance(id=name, data=_checked_prompt(prompt))
            except ValueError as error:
                raise InputError(f"{self.file.path}, PROMPTS[{key!r:.80}]: {error}.") from error
        return Prepared(list(instances.values()), {})

    async def attempt(self, instance: Instance, chat: Chat) -> Submission:
        chat.begin_with(instance.data.get("earlier", ()))
        return await super().attempt(instance, chat)

    def outcomes(self, instance: str, reply: str) -> object:
        return self._call("outcomes", instance, reply)

    def same(self, instance: str, a: str, b: str) -> bool:
        """Asks the file whether two of an instance's outcomes are the same."""
        result = self._call("same", instance, a, b)
        if str(result) not in ("True", "False", "tensor(True)", "tensor(False)"):
            raise Incomplete(f"same() returned {result!r:.80}, but it must return True or False.")
        return bool(result)

    def keep_copy(self) -> Path:
        """Copies the file and its FILES to a folder that is named after them, and returns that."""
        folder = self.workspace / self.scorer_version
        for name, data in {**self.file.data, self.file.path.name: self.file.text.encode()}.items():
            if not ((path := folder / name).is_file() and path.read_bytes() == data):
                write_bytes(path, data)
        return folder

    def _call(self, function: str, instance: str, *texts: str) -> object:
        _, module, keys = self._load()
        try:
            with self._in_its_folder():
                return getattr(module, function)(keys.get(instance, instance), *texts)
        except Exception as error:
            error.add_note(f"It was given {' and '.join(f'{each!r:.200}' for each in texts)}")
            raise

    def _in_its_folder(self) -> AbstractContextManager[object]:
        """Moves into the copy of the task's FILES, so that it runs alike on every machine."""
        return chdir(self.workspace / self.scorer_version) if self.file.data else nullcontext()

    def _load(self) -> _Loaded:
        """Runs the text that was read, and not the path, which a cluster's workers do not have."""
        file = self.file
        if (loaded := _loaded.get(file.path)) and loaded.read_at == file.read_at:
            return loaded
        module = ModuleType(f"vtc_task_{fingerprint(file.text)}")
        module.__file__ = str(self.keep_copy() / file.path.name if file.data else file.path)
        sys.modules[module.__name__] = module  # as dataclasses and pickle expect
        try:
            with redirect_stdout(sys.stderr), self._in_its_folder():
                exec(compile(file.text, file.path, "exec"), module.__dict__)
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f", line {each.lineno}" for each in frames if each.filename == str(file.path)]
            advice = ". Name each file that it reads in FILES" if isinstance(error, OSError) else ""
            raise InputError(
                f"{file.path}{''.join(lines[-1:])}: {type(error).__name__}: {error}{advice}"
            ) from error
        prompts = getattr(module, "PROMPTS", None)
        keys = {str(key): key for key in prompts} if isinstance(prompts, Mapping) else {}
        _loaded[file.path] = _Loaded(file.read_at, module, keys)
        return _loaded[file.path]


def _checked_id(key: object) -> str:
    is_number = isinstance(key, Integral) and not isinstance(key, bool)
    if not (is_number or (isinstance(key, str) and key and key == key.strip())):
        raise ValueError("an id must be a whole number, or text with no space around it")
    return str(key)


def _checked_prompt(prompt: object) -> dict[str, Any]:
    """Returns an instance's data: the user's last message, and any that come before it."""
    messages: Any = prompt if isinstance(prompt, list) else [{"role": "user", "content": prompt}]
    for each in messages:
        has_both = isinstance(each, Mapping) and each.keys() == {"role", "content"}
        if not (has_both and each["role"] in _ROLES and isinstance(each["content"], str)):
            raise ValueError(
                "a prompt must be text, or a list of messages that each have a role (system, user "
                "or assistant) and text as their content"
            )
    if not (messages and messages[-1]["role"] == "user" and messages[-1]["content"].strip()):
        raise ValueError("a prompt must end with a user's message that is not empty")
    earlier = [dict(each) for each in messages[:-1]]
    return {"prompt": messages[-1]["content"]} | ({"earlier": earlier} if earlier else {})
