"""Verdicts on shell lines, from the real agentd-policy.  No line here is ever run.

tests/cases/policy.jsonl is model-labelled: each call with the verdict that the built-in rules
must give in contained mode.  tests/unit/test_shell.c has many more spellings of each kind.
"""
import json

from test_shell_oracle import ROOT, corpus


def verdicts(ws, calls, *flags):
    result = ws.ctl("check", *flags, input="".join(json.dumps(call) + "\n" for call in calls))
    assert result.status == 0, result.stderr
    return [line.partition("\t")[0] for line in result.stdout.split("\n")[:-1]]


def commands(lines):
    return [{"tool": "run_bash", "args": {"command": line}} for line in lines]


def test_labelled_cases(ws):
    cases = list(map(json.loads, (ROOT / "tests/cases/policy.jsonl").read_text().splitlines()))
    got = verdicts(ws, cases, "-m", "contained")
    assert len(got) == len(cases)
    assert [case for case, verdict in zip(cases, got) if verdict != case["want"]] == []


def test_a_permit_covers_only_what_it_names(ws):
    ws.configure('permit run "make *"', 'permit run "git *"', 'deny run "git push *"')
    want = {
        "make -j2 && git status": "permit",
        "timeout 60 make test 2>&1": "permit",
        "make; rm -rf build": "ask",
        "make $(cat flags)": "ask",
        "PATH=. make": "ask",
        "$MAKE": "ask",
        "make 'unclosed": "ask",
        "git -C sub push": "deny",
        "make || sudo make": "deny",
        "true;" * 13000 + "sudo id": "deny",
    }
    assert dict(zip(want, verdicts(ws, commands(want)))) == want


def test_contained_mode_stops_few_lines_of_the_corpus(ws):
    lines = [line.decode() for line in corpus()]
    got = verdicts(ws, commands(lines), "-m", "contained")
    stopped = len(got) - got.count("permit")
    print(len(got), {verdict: got.count(verdict) for verdict in set(got)})
    assert len(got) == len(lines)
    assert 0 < stopped < 0.04 * len(lines)
