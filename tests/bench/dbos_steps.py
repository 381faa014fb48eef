"""Prints how many steps a second one DBOS workflow takes: python -m bench.dbos_steps PATH COUNT"""

import sys

from dbos import DBOS

from bench.measuring import require, seconds_of

path, count = sys.argv[1], int(sys.argv[2])
config = {"system_database_url": f"sqlite:///{path}", "run_admin_server": False}
DBOS(config={"name": "bench", "log_level": "ERROR", **config})


@DBOS.step()
def add(number):
    return number


@DBOS.workflow()
def workflow():
    return sum(add(number) for number in range(count))


DBOS.launch()
print(count / seconds_of(lambda: require("the sum", workflow(), sum(range(count)))))
DBOS.destroy()
