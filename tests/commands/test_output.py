import re
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from tvnn.results.text import table_text
from tvnn_cli.main import build_app
from tvnn_cli.output import write_output


def test_a_write_that_fails_halfway_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("kept")
    program = (
        "import resource, sys, pathlib; from tvnn_cli.output import write_output;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000));"
        "write_output(pathlib.Path(sys.argv[1]), b'x' * 100_000)"
    )
    ended = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True)
    assert "File too large" in ended.stderr
    assert path.read_text() == "kept"
    assert list(tmp_path.iterdir()) == [path]


def test_a_replaced_file_keeps_its_permissions_and_its_links(tmp_path):
    path, link = tmp_path / "private.csv", tmp_path / "link.csv"
    path.write_text("old")
    path.chmod(0o600)
    link.symlink_to(path)
    write_output(link, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777, link.is_symlink()) == (
        "new",
        0o600,
        True,
    )


def test_tables_align_wide_letters_and_show_control_characters():
    text = table_text(["name", "value"], [["流感", 123456.7], ["a\nb", 1e-9], ["[b]", None]])
    lines = ["name   value", "流感  123457", "a\\nb   1e-09", "[b]        -"]
    assert text.splitlines() == lines


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("train", "--recipe --segment --no-global --no-local --alpha --mask --epochs"),
        ("forecast", "--recipe"),
        ("backtest", "--recipe"),
        ("finetune", "--forecaster --prompt"),
        ("pretrain", "--no-global --no-local"),
    ],
)
def test_the_papers_options_have_the_last_panel_of_the_help(command, flags):
    text = CliRunner().invoke(build_app(), [command, "--help"]).stdout
    panel = text.partition("\nThe paper's options:\n")[2]
    assert re.findall(r"^  (--[\w-]+)", panel, re.MULTILINE) == flags.split()
