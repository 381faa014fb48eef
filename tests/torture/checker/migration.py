"""The rules for a migration, on looks at the store before it and after each try at it."""

from itertools import pairwise


def is_whole(looks):
    old = looks[0]
    for before, look in pairwise(looks):
        is_new = look.format != old.format
        if is_new == (look.tables == old.tables) or look.work is None:
            yield f"format {look.format} has other tables: {set(look.tables) ^ set(old.tables)}"
        elif not is_new and (look.after.status == 0 or before.format != old.format):
            yield f"the store has its old format again, after {look.after}"


def keeps_work(looks):
    for look in looks[1:]:
        if look.work is not None and look.work != looks[0].work:
            changed = set(map(str, look.work)) ^ set(map(str, looks[0].work))
            yield f"in format {look.format}, these differ: {sorted(changed)[:10]}"
