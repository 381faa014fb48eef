"""Feeds each parser new random input, and then long input of many shapes."""

import argparse
import random
import sys

from fuzz.growth import steep_shapes
from fuzz.parsers import PARSERS

options = argparse.ArgumentParser(prog="fuzz", description=__doc__)
options.add_argument("parsers", nargs="*", default=list(PARSERS), help=", ".join(PARSERS))
options.add_argument("--inputs", type=int, default=50_000, help="random ones, for each parser")
given = options.parse_args()

faults = 0
for name in given.parsers:
    parser, accepted = PARSERS[name], 0
    for _ in range(given.inputs):
        accepted += parser.try_on(parser.sample(random))
    print(f"{name}: {given.inputs:,} inputs, {accepted:,} accepted", flush=True)
    for shape, (shorter, longer) in steep_shapes(name, parser):
        print(f"  {shape}: {shorter:.3f} s, and {longer:.3f} s at four times the size", flush=True)
        faults += 1
sys.exit(faults > 0)
