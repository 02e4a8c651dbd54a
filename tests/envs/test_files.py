"""Writing a file whole or not at all."""

import errno
import os
import subprocess
import sys

import pytest
from common import ROOT

from pursuit_env.files import replacing

posix = pytest.mark.skipif(os.name != "posix", reason="needs pipes and /dev")


def write(path, text="new"):
    with replacing(path) as scratch:
        scratch.write_text(text)


def test_it_writes_through_a_link_and_takes_the_longest_name(tmp_path):
    real = tmp_path / ("x" * 250 + ".csv")
    (tmp_path / "link").symlink_to(real)
    write(tmp_path / "link")
    assert (tmp_path / "link").is_symlink() and real.read_text() == "new"


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file_alone(tmp_path, failure):
    write(path := tmp_path / "out.csv", "old")
    with pytest.raises(type(failure)) as caught, replacing(path) as scratch:
        scratch.write_text("half")
        raise failure
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    if isinstance(failure, OSError):
        assert (caught.value.errno, caught.value.filename) == (errno.ENOSPC, str(path))


def test_an_error_names_the_file_that_it_is_about(tmp_path, monkeypatch):
    with pytest.raises(FileNotFoundError, match=r"missing.out\.csv'$"):
        write(tmp_path / "missing" / "out.csv")
    with pytest.raises(FileNotFoundError, match=r"input\.csv'$"), replacing(tmp_path / "out.csv"):
        (tmp_path / "input.csv").read_text()
    with pytest.raises(IsADirectoryError, match="is a folder"):
        write(tmp_path)

    def locked(source, destination):
        raise PermissionError(errno.EACCES, "Access is denied", str(source), None, str(destination))

    monkeypatch.setattr(os, "replace", locked)
    with pytest.raises(PermissionError, match=r"denied: '[^']*out\.csv'$"):
        write(tmp_path / "out.csv")
    assert not list(tmp_path.iterdir())


@posix
def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="a device, a pipe"):
        write(tmp_path / "pipe")
    assert (tmp_path / "pipe").is_fifo()


@posix
def test_a_log_that_the_shell_opened_is_not_replaced(tmp_path):
    write(log := tmp_path / "job.log", "so far\n")
    code = "from pursuit_env.files import replacing\nwith replacing('/dev/stdout') as path: path.write_text('new')"
    with log.open("a") as stream:
        done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, stdout=stream, stderr=subprocess.PIPE, text=True)
        with pytest.raises(OSError, match="open stream"):
            write(f"/dev/fd/{stream.fileno()}")
    assert "cannot write '/dev/stdout'" in done.stderr
    assert log.read_text() == "so far\n"
