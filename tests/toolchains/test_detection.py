"""What finding the toolchains of whoever runs this adds to the start."""
import statistics
import subprocess

from harness.workspace import BUILD


def test_detection_takes_under_two_milliseconds(tmp_path):
    runs = [subprocess.check_output([BUILD / "toolchains/detect"], text=True, cwd=tmp_path)
            .strip().split(" ", 1) for _ in range(21)]
    median = statistics.median(int(microseconds) for microseconds, _ in runs)
    print(f"{median} microseconds to find {runs[0][1]}")
    assert "rustup" in runs[0][1] and "pyenv" in runs[0][1]
    assert median < 2000
