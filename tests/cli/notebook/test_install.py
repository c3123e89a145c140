"""Step 1 with real subprocesses, and the code that runs on Colab's older Python."""

import ast
import html
import os
import shlex
import shutil
import site
import subprocess
import sys
import zipfile
from io import BytesIO
from pathlib import Path

import pytest

from tests.cli.notebook.fake_colab import FakeColab, read_code_cells
from tests.helpers import EXPECTED, ROOT

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Colab runs Linux")

KERNEL_VERSION = (3, 12)
PACKAGE_DIRECTORY = ROOT / "service/talkrank"
KERNEL_PATHS = [
    path for path in PACKAGE_DIRECTORY.glob("cli/notebook/*.py") if path.name != "command.py"
]
IMPORT_BY_PATH = """
import importlib.util, sys
spec = importlib.util.spec_from_file_location("talkrank_steps", sys.argv[1])
steps = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(steps)
steps.Notebook("python", "files", steps.Colab(print, print, print, print)).make_final(False)
"""


def build_wheel(name, files):
    """Return a wheel of version 0 with no dependencies. `files` has the content for each path."""
    files = files | {
        f"{name}-0.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 0\n",
        f"{name}-0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
    }
    files[f"{name}-0.dist-info/RECORD"] = "".join(f"{path},,\n" for path in files)
    content = BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path, data in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100755 << 16  # an executable regular file
            archive.writestr(entry, data)
    return content.getvalue()


def build_talkrank_wheel():
    """Return the working tree's package, with a .pth file that finds the tests' libraries."""
    paths = [path for path in PACKAGE_DIRECTORY.rglob("*.*") if path.suffix != ".pyc"]
    files = {str(path.relative_to(ROOT / "service")): path.read_bytes() for path in paths}
    return build_wheel("talkrank", files | {"libraries.pth": "\n".join(site.getsitepackages())})


def find_kernel_python():
    """Return a working Python 3.12 or 3.13 from PATH, or None. A pyenv shim may not work."""
    for path in filter(None, map(shutil.which, ["python3.12", "python3.13"])):
        if not subprocess.run([path, "--version"], capture_output=True).returncode:
            return path
    return None


@pytest.fixture
def offline_uv(monkeypatch):
    """Make `pip install uv` install a script that runs the local uv offline, on this Python."""
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    uv = shutil.which("uv", path=search_path) or pytest.skip("step 1 needs uv on PATH")
    python_directory = Path(sys.executable).resolve().parent  # outside any virtual environment
    script = (
        "#!/bin/sh\n"
        f"export UV_PYTHON_SEARCH_PATH={shlex.quote(str(python_directory))}\n"
        f'exec {shlex.quote(uv)} --offline --no-python-downloads --no-cache "$@"\n'
    )
    wheel = build_wheel("uv", {"uv-0.data/scripts/uv": script})
    Path("wheels").mkdir()
    Path("wheels/uv-0-py3-none-any.whl").write_bytes(wheel)
    monkeypatch.setenv("PIP_FIND_LINKS", str(Path("wheels").absolute()))


def test_an_uploaded_wheel_installs_and_runs_despite_colabs_pins_and_packages(
    offline_uv, emulator, monkeypatch, capsys
):
    Path("pins.txt").write_text("talkrank==99\nuv==99")
    Path("pinned").mkdir()
    for name in ("numpy", "pandas"):
        Path(f"pinned/{name}.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(Path("pinned").absolute()))
    monkeypatch.setenv("PIP_CONSTRAINT", "pins.txt")
    monkeypatch.setenv("UV_CONSTRAINT", "pins.txt")
    monkeypatch.setenv("UV_SYSTEM_PYTHON", "true")
    colab = FakeColab(monkeypatch, emulator)
    colab.uploads = [{"talkrank-0-py3-none-any (1).whl": build_talkrank_wheel()}]
    colab.run_steps(1, 2, 3)
    assert emulator.get_ranking() == list(EXPECTED)
    assert "Delta" in html.unescape(colab.displayed[-1])
    assert "ok    writing" in capsys.readouterr().out


def test_a_repository_is_installed_through_git_and_a_failure_is_reported(
    offline_uv, monkeypatch, capsys
):
    subprocess.run(["git", "init", "--quiet", "empty"], check=True)
    colab = FakeColab(monkeypatch)
    colab.fields["REPOSITORY"] = Path("empty").absolute().as_uri()
    with pytest.raises(SystemExit, match="was not installed"):
        colab.run_steps(1)
    assert "git" in capsys.readouterr().out


def test_the_notebook_is_stored_without_outputs_or_field_values():
    for cell in read_code_cells():
        assert cell["outputs"] == []
        fields = [line for line in cell["source"] if "# @param" in line]
        assert {line.split()[2] for line in fields} <= {'""', "0", "False"}


def test_the_code_for_the_kernel_has_valid_syntax_on_its_python():
    cells = ["".join(cell["source"]) for cell in read_code_cells()]
    for source in cells + [path.read_text("utf-8") for path in KERNEL_PATHS]:
        tree = ast.parse(source, feature_version=KERNEL_VERSION)
        assert not any(getattr(node, "is_lazy", False) for node in ast.walk(tree))


def test_the_steps_load_on_the_kernels_python_with_only_its_standard_library():
    python = find_kernel_python() or pytest.skip("there is no Python 3.12 or 3.13 on PATH")
    path = PACKAGE_DIRECTORY / "cli/notebook/__init__.py"
    subprocess.run([python, "-I", "-S", "-B", "-c", IMPORT_BY_PATH, path], check=True)
