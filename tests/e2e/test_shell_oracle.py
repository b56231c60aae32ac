"""The shell analysis on a public corpus, and against shfmt's parser.  Nothing here is run.

The corpus is NL2Bash (Lin, Wang, Zettlemoyer and Ernst, 2018), a command a line.  It is not
part of the project: name it in AGENTD_NL2BASH.  Use pytest's -s to see the figures.
"""
import collections
import json
import os
import pathlib
import re
import shutil
import subprocess

import pytest

ROOT = pathlib.Path(__file__).resolve().parents[2]
DUMP = pathlib.Path(os.environ.get("AGENTD_BUILD", ROOT / "build")) / "tools/shell_dump"
CORPUS = pathlib.Path(os.environ.get("AGENTD_NL2BASH", ROOT.parent / "shared/cases/nl2bash.txt"))
# shfmt takes a process for each line, so the suite compares a sample; 1 compares them all.
STRIDE = int(os.environ.get("AGENTD_SHFMT_STRIDE", "20"))

SCRIPTS = [
    "if a; then b 1; elif c; then d; else e; fi > out",
    "while read -r x; do a \"$x\" & done < <(b | c)",
    "case $(a) in (x|y) b;; z) c;& *) d;;& esac",
    "for ((i = $(a); i < 3; i++)); do b; done; for x in $(c) `d`; do e; done",
    "f() { a; }; function g { b; }; function h() ( c ); f",
    "cat <<E1 <<-'E2' | a\n$(b)\nE1\n\t$(not)\n\tE2\nc",
    "x=$(cat <<'E'\nit's )\nE\n) a",
    "[[ $(a) =~ ^(b|c d)$ && -f `e` ]] || f",
    "echo $((1 + $(a))) $( (b) ) ${x:-$(c)} \"${y#\"$(d)\"}\"",
    "a \\\n b # c; d\ne 'f;' \"g|\" h\\&",
    "x=(1 $(a) [2]=3) y[1 + 2]=4; ! b |& c; time d",
    "echo `a \\`b\\``; echo \"$(c \")\")\" a#b",
    "{ a; b; } 2>&1 | (c; d) >>log && e <<< \"$(f)\"",
]


def analyse(lines):
    text = b"".join(line + b"\0" for line in lines)
    output = subprocess.run([DUMP], input=text, capture_output=True, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def corpus():
    if not CORPUS.exists():
        pytest.skip(f"no NL2Bash corpus at {CORPUS}; set AGENTD_NL2BASH")
    return CORPUS.read_bytes().splitlines()


def literal(parts, quoted=False):
    """The value of one of shfmt's words, or None if it has an expansion."""
    value = ""
    for part in parts:
        if part["Type"] == "Lit":
            value += re.sub(r'\\([$`"\\])' if quoted else r"\\(.)", r"\1", part["Value"])
        elif part["Type"] == "SglQuoted" and not part.get("Dollar"):
            value += part.get("Value", "")
        elif part["Type"] == "DblQuoted" and (
                inner := literal(part.get("Parts") or [], True)) is not None:
            value += inner
        else:
            return None
    return value


def has_braces(word):
    plain = "".join(part["Value"] if part["Type"] == "Lit" else "x" for part in word["Parts"])
    return re.search(r"\{.*,.*\}", plain)


def their_commands(node):
    """Each simple command as its words: None is any word, and ... is any more words."""
    if isinstance(node, dict):
        if node.get("Type") == "CallExpr" and node.get("Args"):
            words = []
            for word in node["Args"]:
                if has_braces(word):  # we expand them, and shfmt does not
                    words.append(...)
                    break
                words.append(literal(word["Parts"]))
            yield words
        elif node.get("Type") == "DeclClause":
            yield [node["Variant"]["Value"]] + [None] * len(node.get("Args") or [])
        elif node.get("Type") == "LetClause":
            yield ["let", ...]
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from their_commands(child)


def same_words(ours, theirs):
    if theirs[-1] is ...:
        ours, theirs = ours[:len(theirs) - 1], theirs[:-1]
    return len(ours) == len(theirs) and all(
        want is None or word.encode("latin-1") == want.encode()
        for word, want in zip(ours, theirs))


def compare(line, analysis):
    parsed = subprocess.run(["shfmt", "-ln", "bash", "--to-json"], input=line,
                            capture_output=True)
    if parsed.returncode != 0:
        return "both reject" if analysis["unanalysed"] else "only shfmt rejects"
    ours = [c["words"] for c in analysis["commands"] if c["words"] and not c["wrapped"]]
    theirs = sorted(their_commands(json.loads(parsed.stdout)),
                    key=lambda words: words.count(None) + 99 * words.count(...))
    for words in theirs:
        match = next((mine for mine in ours if same_words(mine, words)), None)
        if match is None:
            return "differ"
        ours.remove(match)
    return "differ" if ours else "agree"


needs_shfmt = pytest.mark.skipif(not shutil.which("shfmt"), reason="shfmt is not installed")


@needs_shfmt
@pytest.mark.parametrize("script", SCRIPTS)
def test_grammar_agrees_with_shfmt(script):
    [analysis] = analyse([script.encode()])
    assert not analysis["unanalysed"]
    assert compare(script.encode(), analysis) == "agree"


@needs_shfmt
def test_corpus_agrees_with_shfmt():
    lines = corpus()[::STRIDE]
    counts = collections.Counter()
    for line, analysis in zip(lines, analyse(lines)):
        outcome = compare(line, analysis)
        counts[outcome] += 1
        if outcome not in ("agree", "both reject"):
            print(outcome, line)
    print(dict(counts))
    assert counts["agree"] + counts["both reject"] > 0.99 * len(lines)
