"""Named tuples whose classes are quick to define. Type checkers see `typing.NamedTuple`.

That one compiles a constructor for each class and checks each annotation, and a short command
loads forty classes. These all share one constructor.
"""

from collections.abc import Iterable
from itertools import repeat
from typing import TYPE_CHECKING, TypeVar

T = TypeVar("T", bound=tuple[object, ...])


def many(kind: type[T], rows: Iterable[Iterable[object]]) -> list[T]:
    """One of each row, which has all the fields. It runs no Python code for each."""
    return list(map(tuple.__new__, repeat(kind), rows))


if TYPE_CHECKING:
    from typing import NamedTuple as NamedTuple
else:
    from collections import _tuplegetter  # `property(itemgetter(n))` takes twice as long to read.

    _new = tuple.__new__

    class _WithoutDict(type):
        def __new__(cls, name, bases, namespace):
            return super().__new__(cls, name, bases, {**namespace, "__slots__": ()})

    class NamedTuple(tuple, metaclass=_WithoutDict):
        def __init_subclass__(cls):
            super().__init_subclass__()
            if cls.__base__ is not NamedTuple:  # It only adds methods to another's fields.
                return
            cls._fields = cls.__match_args__ = fields = tuple(cls.__annotations__)
            cls._field_defaults = {name: vars(cls)[name] for name in fields if name in vars(cls)}
            cls._required = len(fields) - len(cls._field_defaults)
            cls._defaults = tuple(map(cls._field_defaults.get, fields))
            for index, name in enumerate(fields):
                setattr(cls, name, _tuplegetter(index, None))

        def __new__(cls, /, *values, **named):
            given = len(values)
            if not named and cls._required <= given <= len(cls._fields):
                return _new(cls, values + cls._defaults[given:])
            is_whole = all(map(named.__contains__, cls._fields[given : cls._required]))
            values += tuple(map(named.pop, cls._fields[given:], cls._defaults[given:]))
            if named or not is_whole or given > len(cls._fields):
                raise TypeError(f"{cls.__name__} has the fields {', '.join(cls._fields)}")
            return _new(cls, values)

        @classmethod
        def _make(cls, values):
            made = _new(cls, values)
            if len(made) != len(cls._fields):
                raise TypeError(f"{cls.__name__} has {len(cls._fields)} fields, not {len(made)}")
            return made

        def _replace(self, /, **changes):
            changed = _new(type(self), map(changes.pop, self._fields, self))
            if changes:
                raise TypeError(f"{type(self).__name__} has no field {', '.join(changes)}")
            return changed

        def _asdict(self):
            return dict(zip(self._fields, self, strict=True))

        def __getnewargs__(self):
            return tuple(self)

        def __repr__(self):
            fields = (f"{name}={value!r}" for name, value in self._asdict().items())
            return f"{type(self).__name__}({', '.join(fields)})"
