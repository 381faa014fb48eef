"""The options of every verb that runs a command in the foreground."""

from reliq_cli.arguments.declarations import Call, switch
from reliq_cli.process.destination import Destination, of_stdout
from reliq_store import lazy

with lazy.imports():
    from reliq_cli.foreground import stdout


class StdoutOptions(Call):
    capture = switch("--capture", "Print only the stdout of a success, wherever stdout leads.")
    stream = switch("--stream", "Print every attempt's stdout as it comes, wherever it leads.")

    def destination(self) -> Destination:
        return of_stdout(captures=self.capture, streams=self.stream)

    def stdout(self) -> "stdout.Stdout":
        return stdout.Stdout(self.destination(), captures=self.capture)
