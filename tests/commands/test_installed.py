"""From a wheel, outside the checkout."""

import subprocess
import sys
import sysconfig
import venv
import zipfile

import yaml

from tests.support import ROOT, TINY_ARM, TINY_DATA, command, table


def test_a_wheel_carries_the_workflow_and_makes_a_report_in_a_folder_with_spaces(tmp_path):
    command("python", "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    assert "harness/bundled/workflow/profiles/slurm/config.yaml" in zipfile.ZipFile(wheel).namelist()
    # The new environment borrows the dependencies, but not the editable install, which is a .pth file.
    venv.create(home := tmp_path / "new env")
    (site,) = home.glob("lib/*/site-packages")
    install = [sys.executable, "-m", "pip", "--python", home / "bin" / "python", "install", "--no-deps", wheel]
    subprocess.run(install, check=True, capture_output=True)
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    def run(*arguments):
        return subprocess.run(arguments, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    assert run(home / "bin" / "python", "-c", "import harness; print(harness.__file__)").startswith(str(site))
    run(home / "bin" / "harness", "init", "my study")
    path = tmp_path / "my study" / "config.yaml"
    path.write_text(
        yaml.safe_dump(yaml.safe_load(path.read_text()) | {"seeds": 1, "data": TINY_DATA, "baseline": TINY_ARM})
    )
    assert "Report: my study/reports/my-study/index.html" in run(
        home / "bin" / "harness", "run", path, "--out", "my study"
    )
    assert len(table(path.parent, study="my-study")) == 4
