"""Checks a JSON value against a pydantic model, and explains the first fault in one line."""

from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from vtc.errors import InputError

Item = TypeVar("Item")
Model = TypeVar("Model", bound=BaseModel)
Label = Annotated[
    str, Field(min_length=1), BeforeValidator(lambda v: str(v) if type(v) is int else v)
]
"""A label is text that is not empty. A whole number is taken as its digits."""


def validate(model: type[Model], fields: object, place: str) -> Model:
    """Returns some fields as a model, or raises `InputError` that names `place` and the field."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(str(part) for part in first["loc"])
        if first["type"] == "missing":
            raise InputError(f"{place}: The field '{field}' is missing.") from error
        cause = first["msg"].removeprefix("Value error, ")
        if field:
            cause = f"'{field}' is {first['input']!r:.60}: {cause}"
        raise InputError(f"{place}: {cause}") from error


def add_once(known: dict[str, Item], name: str, item: Item, place: str, noun: str) -> None:
    """Adds an item under its id, and refuses an id that is taken. `noun` says what it is."""
    if known.setdefault(name, item) is not item:
        raise InputError(
            f"{place}: A second {noun} has the id {name!r}. Give each an id of its own."
        )
