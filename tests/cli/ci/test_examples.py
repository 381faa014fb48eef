"""The pipelines in examples/ci: a rerun on a fresh runner goes on from the step that failed."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import yaml
from junitparser import JUnitXml

from support.tools import missing

ROOT = Path(__file__).parents[3]
EXAMPLES, TOOLS = ROOT / "examples/ci", ROOT / ".ci/pipelines/env/bin"
PATH = f"{TOOLS}{os.pathsep}{os.environ['PATH']}"
SECRET, VARIABLE = "hunter2-for-publishing", "a-value-of-the-first-runner"
MAKEFILE = """
dist:
\techo build >> $$WORLD/ran; mkdir dist; echo $(VERSION) > dist/app
\techo version=$(VERSION) >> $${GITHUB_OUTPUT:-/dev/null}
check:
\techo test >> $$WORLD/ran; echo "testing with $$PUBLISH_TOKEN"
publish:
\techo publish >> $$WORLD/ran; echo "sending $$PUBLISH_TOKEN" >&2
\ttest $(VERSION) = $$(cat dist/app); cp dist/app $$WORLD/registry/
"""


def require(tool):
    if not shutil.which(tool, path=PATH):
        missing(f"{tool} is not installed; .ci/run installs it")


def checkout(folder):
    folder.mkdir()
    (folder / "Makefile").write_text(MAKEFILE)
    shutil.copy(EXAMPLES / "release.sh", folder)
    return folder


def on_host(reliq, name):
    """The start of a command line, whose rest runs under that host name."""
    code = "import os, socket, sys; socket.sethostname(sys.argv[1]); os.execvp('env', sys.argv[2:])"
    words = ["unshare", "--map-root-user", "--uts", sys.executable, "-Sc", code, name, "env"]
    if reliq.shell(f"{shlex.join(words)} uname -n", status=None).out != f"{name}\n":
        missing("this host allows no namespace with another host name")
    return shlex.join(words)


def check_cache(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert any(path.name == "reliq.db" for path in files)
    data = b"".join(path.read_bytes() for path in files)
    assert b"sending ***" in data
    assert SECRET.encode() not in data
    assert VARIABLE.encode() not in data


def check_went_on(world, report):
    assert (world / "ran").read_text().split() == ["build", "test", "publish", "publish"]
    assert (world / "registry/app").exists()
    (suite,) = JUnitXml.fromfile(str(report))
    assert (suite.tests, suite.skipped, suite.failures) == (4, 3, 0)


def test_actionlint_accepts_the_workflow(reliq):
    require("actionlint")
    reliq.shell(f"actionlint {shlex.quote(str(EXAMPLES / 'github.yml'))}", env={"PATH": PATH})


def test_a_rerun_of_the_workflow_goes_on_from_the_failed_step(github, tmp_path):
    job = yaml.safe_load((EXAMPLES / "github.yml").read_text())["jobs"]["release"]
    restore, release, save = job["steps"][2:]
    assert save["if"] == "always()"
    assert restore["with"]["path"] == save["with"]["path"]

    def attempt(number, status):
        context = {"github.run_id": "7", "github.run_attempt": str(number)}
        context["secrets.PUBLISH_TOKEN"] = SECRET

        def value(text):
            return re.sub(r"\$\{\{ (\S+) }}", lambda found: context[found[1]], text)

        env = {name: value(text) for name, text in (job["env"] | release["env"]).items()}
        context |= {f"env.{name}": text for name, text in env.items()}
        env |= {"WORLD": str(tmp_path), "OTHER": VARIABLE}
        folder = checkout(tmp_path / f"workspace-{number}")
        for cache in sorted(tmp_path.glob(value(restore["with"]["restore-keys"]) + "*"))[-1:]:
            shutil.copytree(cache, folder, dirs_exist_ok=True)
        line = f"{on_host(github.reliq, f'runner-{number}')} bash -ec {shlex.quote(release['run'])}"
        done = github.run(line, env=env, cwd=folder, status=status)
        cache = tmp_path / value(save["with"]["key"])
        for path in save["with"]["path"].split():
            shutil.copytree(folder / path, cache / path)
        check_cache(cache)
        shutil.rmtree(folder / ".reliq")
        shutil.rmtree(tmp_path / f"runner-{number - 1}")  # with the saved variables
        return done

    first = attempt(1, status=2)
    assert [level for level, _ in first.notes] == ["error"]
    (tmp_path / "registry").mkdir()
    second = attempt(2, status=0)
    check_went_on(tmp_path, tmp_path / "workspace-2/report.xml")
    assert second.files["OUTPUT"] == b"version=" + (tmp_path / "registry/app").read_bytes()
    assert second.files["OUTPUT"] == first.files["OUTPUT"]


def test_gitlab_ci_local_goes_on_from_the_failed_step(reliq, tmp_path):
    require("gitlab-ci-local")
    variables = {"GITLAB_CI": "true", "CI_PIPELINE_ID": 7, "WORLD": tmp_path}
    variables |= {"PUBLISH_TOKEN": SECRET, "OTHER": VARIABLE}
    words = ["gitlab-ci-local", "--force-shell-executor", "--shell-isolation", "--no-color"]
    words += [f"--variable={name}={value}" for name, value in variables.items()]

    def attempt(number, status):
        folder = checkout(tmp_path / f"project-{number}")
        shutil.copy(EXAMPLES / "gitlab.yml", folder / ".gitlab-ci.yml")
        for cache in tmp_path.glob(f"project-{number - 1}/.gitlab-ci-local/cache"):
            check_cache(cache)
            shutil.copytree(cache, folder / ".gitlab-ci-local/cache")
            shutil.rmtree(cache.parents[1])
        (temporary := tmp_path / f"tmp-{number}").mkdir()
        env = {"PATH": f"{reliq.bin}{os.pathsep}{PATH}", "TMPDIR": str(temporary)}
        line = (
            f"git init -q && git add . && {on_host(reliq, f'runner-{number}')} {shlex.join(words)}"
        )
        done = reliq.shell(line, env=env, cwd=folder, status=status)
        shutil.rmtree(temporary)
        return done.out + done.err

    log = attempt(1, status=1)
    sections = re.findall(r" (\w+)\.\w{8} took ", log)  # It shows those that it could read.
    assert set(sections) == {"version", "build", "test", "publish"}
    assert "ERROR: release: step 'publish' failed with exit:2" in log
    (tmp_path / "registry").mkdir()
    assert "step 'build' is already done" in attempt(2, status=0)
    (report,) = tmp_path.glob("project-2/.gitlab-ci-local/artifacts/release/**/report.xml")
    check_went_on(tmp_path, report)
