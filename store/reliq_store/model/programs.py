"""Whether a program could start here, judged without starting it."""

import os
import shutil

from reliq_store.model.rows import StoredCommand


def why_command_fails(command: StoredCommand) -> str | None:
    if not os.path.isdir(command.folder):
        return f"the folder {command.folder} is missing"
    if command.env_file and not os.access(os.path.join(command.folder, command.env_file), os.R_OK):
        return f"the environment file {command.env_file} can't be read"
    search_path = (os.environ | command.env).get("PATH", os.defpath)
    return why_program_fails(command.argv[0], command.folder, search_path)


def why_program_fails(program: str, folder: str, search_path: str) -> str | None:
    if "/" not in program:
        folders = os.pathsep.join(os.path.join(folder, f) for f in search_path.split(os.pathsep))
        return None if shutil.which(program, path=folders) else f"{program} is not on the PATH"
    path = os.path.normpath(os.path.join(folder, program))
    if not os.path.isfile(path):
        return f"there is no file {path}"
    return None if os.access(path, os.X_OK) else f"{path} is not executable"
