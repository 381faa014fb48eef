"""An interactive shell on a real terminal."""

import os
import select
import subprocess
import sys
import termios

from support.command import wait_until

CTRL_C, CTRL_Z = "\x03", "\x1a"
LOG_IN = "import os; os.login_tty(0); os.execvp('bash', ['bash', '--norc', '--noediting', '-i'])"


class Shell:
    def __init__(self, reliq):
        self._terminal, theirs = os.openpty()
        env = reliq.environment({"PS1": "ready> ", "HISTFILE": ""})
        argv = [sys.executable, "-S", "-c", LOG_IN]
        self._bash = subprocess.Popen(argv, stdin=theirs, env=env, cwd=reliq.folder)
        modes = termios.tcgetattr(theirs)
        modes[3] &= ~termios.ECHO
        termios.tcsetattr(theirs, termios.TCSANOW, modes)
        os.close(theirs)
        self._unseen = ""
        self.expect("ready> ")

    def type(self, text):
        os.write(self._terminal, text.encode())

    def expect(self, text):
        """Returns what came before it."""
        while text not in self._unseen:
            assert select.select([self._terminal], [], [], 60)[0], self._unseen
            self._unseen += os.read(self._terminal, 4096).decode()
        before, _, self._unseen = self._unseen.partition(text)
        return before

    def status(self):
        self.expect("ready> ")
        self.type("echo $?\n")
        return int(self.expect("ready> "))

    def wait_for_lending(self, reliq):
        """Until the command that wrote the file `pid` has the terminal."""
        group = int((reliq.folder / "pid").read_text())
        wait_until(lambda: os.tcgetpgrp(self._terminal) == group)

    def close(self):
        os.close(self._terminal)
        self._bash.kill()
        self._bash.wait()
