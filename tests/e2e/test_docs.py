"""What HACKING.md says of the source is true."""
import re
import subprocess

from harness.workspace import SOURCE


def test_the_sizes_in_hacking_md_are_true():
    text = (SOURCE / "HACKING.md").read_text()
    rows = re.findall(r"^\| ([a-z-]+) \| (`.*`) \| ([\d,]+) \|$", text, re.M)
    promises = re.findall(r"^\.Ss ([a-z-]+)$", (SOURCE / "man/agentd-security.7").read_text(), re.M)
    assert [row[0] for row in rows] == ["all", *promises]
    for promise, files, stated in rows:
        command = "cat " + files.replace("`", "")
        lines = subprocess.check_output(["bash", "-c", command], cwd=SOURCE).count(b"\n")
        assert abs(lines - int(stated.replace(",", ""))) <= lines / 10, (promise, lines)
