"""Every setting, with its default and one line of help. The docs are generated from these."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1, le=2**62)]
Whole = Annotated[int, Field(ge=0, le=2**62)]
Schedule = Annotated[
    tuple[Weight, Weight], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else (v, v))
]
"""A value at the start and at the end of the budget. One number means a constant."""

BUILT_IN_REFERENCES = ("fixed", "uniform", "initial")


def check_name(name: str) -> str:
    """Refuses names that leaguectl gives out itself, or that cannot be shown."""
    if name in (*BUILT_IN_REFERENCES, "best") or "@" in name:
        raise ValueError(f"the name {name!r} is reserved, like any with '@'; choose another")
    if not name.strip() or not name.isprintable() or len(name) > 100:
        raise ValueError(f"the name {name!r} must be 1 to 100 printable characters")
    return name


Name = Annotated[str, AfterValidator(check_name)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )


class GameSettings(Section):
    """The game. `game = "NAME"` is short for `game.name`."""

    name: str
    """A built-in game, `pettingzoo:ID`, `openspiel:STRING`, `file.py:env` or `module:env`."""
    args: dict[str, Any] = {}
    """Keyword arguments for the game."""
    matrix: list[list[float]] | None = None
    """For the game `matrix`: the row player's payoffs."""
    column_matrix: list[list[float]] | None = None
    """For the game `matrix`: the column player's payoffs, if not the negative of `matrix`."""
    sides: tuple[list[str], list[str]] | None = None
    """The seats of each side, by name. Inferred from the names if unset."""
    fixed: str | None = None
    """A bot or model to use as the `fixed` player."""
    max_moves: Count = 10_000
    """An episode is truncated after this many moves."""
    paired: bool = False
    """Score two episodes, sides swapped, as one game: for games where the side decides who wins."""
    worker_timeout: Positive = 60
    """Seconds that a worker may spend on one move before it is replaced."""
