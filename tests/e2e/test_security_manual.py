"""agentd-security(7) and docs/ say only what the source bears out."""
import re

from harness.workspace import SOURCE

MANUAL = (SOURCE / "man/agentd-security.7").read_text()
SYSTEM_CALLS = MANUAL.partition(".Sh SYSTEM CALLS")[2].partition("\n.Sh ")[0]


def groups_in_source():
    """For each group: the calls that run, starred if only with some arguments; and the rest."""
    groups = {}
    for path in SOURCE.glob("sandbox/group*.c"):
        for name, body in re.findall(r"group_(\w+)\[\] = \{(.*?)\n\};", path.read_text(), re.S):
            rules = re.findall(r"\b(ALLOW|ANSWER)(_\w+)?\(\s*(\w+)", body)
            groups[name] = tuple({call + "*" * bool(some) for kind, some, call in rules
                                  if kind == wanted} for wanted in ("ALLOW", "ANSWER"))
    return groups


def test_the_system_calls_are_those_of_the_source():
    listed = {}
    for name, text in re.findall(r"(?sm)^\.It Cm (\w+)\n(.*?)(?=^\.It|^\.El)", SYSTEM_CALLS):
        listed[name] = tuple(set(" ".join(re.findall(label + r":([^.]*)\.", text)).split())
                             for label in ("Runs", "Answers"))
    assert listed == groups_in_source()


def test_each_process_has_the_groups_of_the_source():
    header = (SOURCE / "sandbox/confine.h").read_text()
    source = {name.lower(): groups for name, groups in re.findall(r'CONFINE_(\w+) "(.*)"', header)}
    rows = re.findall(r"^\.It (?:agentd-)?(.*?) Ta (.*)", SYSTEM_CALLS, re.M)
    assert {re.sub(r"\W+", "_", name): groups for name, groups in rows} == source


def test_every_test_that_is_cited_exists():
    defined = set()
    for path in [*SOURCE.glob("tests/e2e/test_*.py"), *SOURCE.glob("tests/unit/test_*.c")]:
        defined |= {path.stem, *re.findall(r"^(?:def )?(test_\w+)\(", path.read_text(), re.M)}
    documents = [MANUAL, *(path.read_text() for path in SOURCE.glob("docs/*.md"))]
    cited = {name for text in documents for name in re.findall(r"\btest_\w+[a-z0-9]\b", text)}
    assert len(cited) > 50
    assert cited - defined == set()
