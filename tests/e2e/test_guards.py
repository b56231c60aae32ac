"""The table for "make test-guards" stays true of the source."""
import tomllib

from harness.workspace import SOURCE


def test_each_guard_is_in_the_source_once_and_has_its_test():
    for guard in tomllib.loads((SOURCE / "tests/guards/guards.toml").read_text())["guard"]:
        file, _, test = guard["test"].partition("::")
        assert (SOURCE / guard["file"]).read_text().count(guard["text"]) == 1, guard["name"]
        assert f"def {test.partition('[')[0]}(" in (SOURCE / "tests/e2e" / file).read_text()
