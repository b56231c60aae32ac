"""agentd-schema agrees with a JSON Schema library, and no schema can stall or stop it."""
import json
import random
import socket
import subprocess

import jsonschema
import pytest

from harness.audit import Peer
from harness.workspace import BUILD

NAMES = ["a", "b", "ab"]
SCALARS = [None, True, False, 0, 1, 1.0, 2, 2.5, -3, 2 ** 53 + 1, "", "a", "ab", "é😀", "1"]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]


@pytest.fixture
def check():
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen([BUILD / "libexec/agentd/agentd-schema"], stdin=theirs)
    peer = Peer(ours)

    def ask(schema, arguments):
        peer.send("schema_check", schema=json.dumps(schema), arguments=json.dumps(arguments))
        verdict = peer.receive()[1]
        assert bool(verdict["fits"]) != bool(verdict["error"])
        return verdict["error"].decode()
    yield ask
    peer.close()
    assert process.wait() == 0


def some_value(dice, depth=2):
    kind = dice.randrange(4 if depth else 2)
    if kind == 2:
        return [some_value(dice, depth - 1) for _ in range(dice.randrange(4))]
    if kind == 3:
        return {name: some_value(dice, depth - 1) for name in dice.sample(NAMES, dice.randrange(4))}
    return dice.choice(SCALARS)


def some_schema(dice, depth=2):
    if depth < 0:
        return dice.choice([True, False, {"$ref": "#/$defs/a~1b"}, {"type": dice.choice(TYPES)}])

    def one():
        return some_schema(dice, depth - 1)
    makers = {
        "type": lambda: dice.choice([dice.choice(TYPES), dice.sample(TYPES, 3)]),
        "enum": lambda: dice.sample(SCALARS, 5), "const": lambda: dice.choice(SCALARS),
        "pattern": lambda: dice.choice(["^a", "b$", "^.{2}$"]),
        "multipleOf": lambda: dice.choice([2, 3]), "required": lambda: dice.sample(NAMES, 1),
        "properties": lambda: {name: one() for name in dice.sample(NAMES, 2)},
        "patternProperties": lambda: {"^a": one()}, "dependentSchemas": lambda: {"a": one()},
        "dependentRequired": lambda: {"a": ["b"]},
        **dict.fromkeys(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength",
                         "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"],
                        lambda: dice.randrange(3)),
        **dict.fromkeys(["items", "contains", "additionalProperties", "propertyNames", "not", "if",
                         "then", "else"], one),
        **dict.fromkeys(["anyOf", "oneOf", "allOf", "prefixItems"], lambda: [one(), one()])}
    return {word: makers[word]() for word in dice.sample(sorted(makers), dice.randrange(1, 5))}


def test_verdicts_agree_with_the_library(check):
    dice, verdicts = random.Random(1), []
    for _ in range(800):
        schema = {"properties": {"x": some_schema(dice)}, "$defs": {"a/b": {"minLength": 2}}}
        arguments = {"x": some_value(dice)}
        verdicts.append(jsonschema.Draft202012Validator(schema).is_valid(arguments))
        assert (check(schema, arguments) == "") == verdicts[-1], (schema, arguments)
    assert 200 < sum(verdicts) < 600


@pytest.mark.parametrize("schema, good, bad, error", [
    ({"uniqueItems": True}, [1, True], [1, 1.0], '"x" must not repeat an item'),
    ({"multipleOf": 0.1}, 0.3, 0.35, '"x" must be a multiple of 0.1'),
    ({"minimum": 1, "exclusiveMinimum": True}, 2, 1, '"x" must be more than 1'),
    ({"items": [{}], "additionalItems": False}, [1], [1, 2], '"x[1]" must not be given'),
    ({"type": "string", "nullable": True}, None, 1, '"x" must be of type "string"')])
def test_older_drafts_and_close_cases(check, schema, good, bad, error):
    whole = {"properties": {"x": schema}}
    assert (check(whole, {"x": good}), check(whole, {"x": bad})) == ("", error)


def test_a_schema_without_end_refuses_its_call_and_no_other(check):
    doubling = {f"n{n}": {"allOf": [{"$ref": f"#/$defs/n{n + 1}"}] * 2} for n in range(60)}
    for schema in ({"$ref": "#"}, {"not": {"$ref": "#"}},
                   {"$ref": "#/$defs/n0", "$defs": doubling}):
        assert "cannot be checked" in check(schema, {})
    assert check({"$ref": "https://site.test/schema.json"}, {}) == ""
