"""The validator agrees with a JSON Schema library on the schemas that the model is sent."""
import json
import random

import jsonschema

STRINGS = ["", "a", "src/a.c", "é😀", "pending", "done", "Done", "a\0b", "/a", "1", "true",
           "https://example.test/", "ftp://example.test/", "x" * 64, "x" * 65, "é" * 33]
OTHERS = [None, True, False, 0, 1, -1, 1.0, 1.5, -0.0, 200, 2000, 2001, 2e3, 1e300, 2 ** 63,
          -2 ** 63 - 1, 10 ** 30, [], ["a"], {}, {"path": "a"}]
BYTES_MAX = {"id": 64}  # no string above comes near any other bound


def published(ws):
    ws.task()
    return json.loads(ws.model.bodies[0])["tools"]


def within_unpublished_bounds(tool, name, value):
    """What the schemas leave out, because local servers would compile it into a grammar."""
    if not isinstance(value, str):
        return True
    may_hold_nul = tool in ("write_file", "edit_file") and name != "path"
    is_glob = (tool, name) in (("glob_files", "pattern"), ("grep", "include"))
    return (len(value.encode()) <= BYTES_MAX.get(name, 1024)
            and (may_hold_nul or "\0" not in value)
            and not (is_glob and value.startswith("/"))
            and (name != "url" or value.startswith("https://")))


def random_value(rng, schema):
    if rng.random() < 0.15:
        return rng.choice(STRINGS + OTHERS)
    if schema["type"] == "integer":
        edge = schema[rng.choice(["minimum", "maximum"])]
        return rng.choice([int, float])(edge + rng.randint(-1, 1))
    if schema["type"] == "boolean":
        return rng.random() < 0.5
    return rng.choice(schema.get("enum", STRINGS))


def random_arguments(rng, schema):
    arguments = [(name, random_value(rng, one)) for name, one in schema["properties"].items()
                 if rng.random() < (0.93 if name in schema.get("required", []) else 0.5)]
    if rng.random() < 0.1:
        arguments.append((rng.choice(["", "Path", "path ", "extra"]), rng.choice(OTHERS)))
    rng.shuffle(arguments)
    return dict(arguments)


def test_the_validator_agrees_with_jsonschema(ws):
    rng, cases = random.Random(1), []
    for function in (tool["function"] for tool in published(ws)):
        tool, schema = function["name"], function["parameters"]
        jsonschema.Draft202012Validator.check_schema(schema)
        oracle = jsonschema.Draft202012Validator(schema)
        for _ in range(400):
            arguments = random_arguments(rng, schema)
            valid = oracle.is_valid(arguments) and all(
                within_unpublished_bounds(tool, *item) for item in arguments.items())
            cases.append((json.dumps({"tool": tool, "args": arguments}), valid))
    assert len(cases) == 13 * 400 and 0.3 < sum(valid for _, valid in cases) / len(cases) < 0.7
    answers = ws.ctl("check", input="\n".join(line for line, _ in cases)).stdout.splitlines()
    assert len(answers) == len(cases)
    assert [(line, answer) for (line, valid), answer in zip(cases, answers)
            if valid == answer.startswith("invalid\t")] == []


def test_strings_are_bounded_in_bytes(ws):
    bounds = [("write_file", "content", 1 << 20, {"path": "a"}),
              ("run_bash", "command", 64 << 10, {}), ("ask_question", "question", 4 << 10, {})]
    lines = [json.dumps({"tool": tool, "args": {name: "é" * (size // 2) + more, **rest}})
             for tool, name, size, rest in bounds for more in ("", "x")]
    answers = ws.ctl("check", input="\n".join(lines)).stdout.splitlines()
    assert [answer.startswith("invalid") for answer in answers] == [False, True] * 3


def test_the_tools_take_few_bytes(ws):
    assert len(json.dumps(published(ws), separators=(",", ":"))) <= 4400
