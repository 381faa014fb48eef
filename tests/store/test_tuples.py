"""reliq's named tuples must act as the standard ones, which the type checker takes them for."""

import copy
import itertools
import pickle
import typing

import pytest

from reliq_store import tuples


class Ours(tuples.NamedTuple):
    a: int
    b: int
    c: int = 3
    d: int | None = None


class Standard(typing.NamedTuple):
    a: int
    b: int
    c: int = 3
    d: int | None = None


def made(kind, values, named):
    try:
        return repr(kind(*values, **named)).removeprefix(kind.__name__)
    except TypeError:
        return "refused"


def test_every_call_makes_the_same_tuple_or_is_refused_alike():
    for count, size in itertools.product(range(6), range(6)):
        for names in itertools.permutations("abcdx", size):
            call = range(count), {name: name for name in names}
            assert made(Ours, *call) == made(Standard, *call), call


def test_it_has_the_standard_methods():
    ours, standard = Ours(1, 2), Standard(1, 2)
    assert (ours.a, ours.c, ours._asdict()) == (1, 3, standard._asdict())
    assert (Ours._fields, Ours._field_defaults) == (Standard._fields, Standard._field_defaults)
    for same in Ours._make([1, 2, 3, 4]), ours._replace(d=4):
        assert (type(same), same) == (Ours, (1, 2, 3, 4))
    for same in pickle.loads(pickle.dumps(ours)), copy.deepcopy(ours):
        assert (type(same), same) == (Ours, ours)


def test_a_subclass_keeps_the_fields():
    class Summed(Ours):
        scale: int = 10

        def total(self):
            return self.scale * (self.a + self.b + self.c)

    assert (Summed._fields, Summed(1, b=2)._replace(c=4).total()) == (Ours._fields, 70)


def test_it_refuses_what_is_not_a_field_and_any_change():
    with pytest.raises(TypeError):
        Ours._make([1, 2])
    with pytest.raises(TypeError):
        Ours(1, 2)._replace(x=1)
    for name in "ax":
        with pytest.raises(AttributeError):
            setattr(Ours(1, 2), name, 0)
