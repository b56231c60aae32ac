"""The validator agrees with a JSON Schema library on the schemas that the model is sent."""
import json
import random

import jsonschema
import pytest

from harness import call

STRINGS = ["", "a", "src/a.c", "é😀", "pending", "done", "Done", "a\0b", "/a", "1", "true",
           "https://example.test/", "ftp://example.test/", "x" * 64, "x" * 65, "é" * 33]
OTHERS = [None, True, False, 0, 1, -1, 1.0, 1.5, -0.0, 200, 2000, 2001, 2e3, 1e300, 2 ** 63,
          -2 ** 63 - 1, 10 ** 30, [], ["a"], {}, {"path": "a"}]
LISTS = ("edits", "items")
BYTES_MAX = {"id": 64}  # no string above comes near any other bound


def published(ws, *statements):
    ws.configure("model gpt-5", *statements)
    ws.task()
    return {tool["function"]["name"]: tool["function"]["parameters"]
            for tool in ws.model.requests[0]["tools"]}


def within_unpublished_bounds(tool, name, value):
    """What the schemas leave out, because local servers would compile it into a grammar."""
    if name in LISTS and isinstance(value, list):
        return all(within_unpublished_bounds(tool, *pair)
                   for item in value for pair in item.items())
    if name == "choices" and isinstance(value, list):
        return all(word and "\0" not in word for word in value)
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
    if schema["type"] == "array":
        return [(random_arguments if schema["items"]["type"] == "object" else random_value)(
            rng, schema["items"]) for _ in range(rng.randint(1, 2))]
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


def in_one_form(schema, arguments):
    """A call gives either a list or one item's arguments, which the schemas cannot say."""
    for name in set(LISTS) & set(schema["properties"]):
        item = schema["properties"][name]["items"]
        if arguments.get(name):
            return not set(item["properties"]) & set(arguments)
        return set(item["required"]) <= set(arguments)
    return True


def may_be_normalised(schema, value):
    """Whether it holds something that the validator rewrites, and so may take against the schema.

    tests/unit/test_tools.c says what each becomes.
    """
    if schema.get("type") == "object" and isinstance(value, dict):
        return any(one is None or one in ("", []) or one is False
                   or may_be_normalised(schema["properties"].get(name, {}), one)
                   or (name == "timeout" and isinstance(one, (int, float)) and one > 1800)
                   or (name == "id" and isinstance(one, (int, float)))
                   for name, one in value.items())
    if schema.get("type") == "array":
        return isinstance(value, dict) or isinstance(value, list) and any(
            may_be_normalised(schema["items"], item) for item in value)
    return value in {"integer": (0, "1"), "boolean": (0, 1, "true")}.get(
        schema.get("type"), ("Done",) if "enum" in schema else ())


def test_the_validator_agrees_with_jsonschema(ws):
    rng, cases = random.Random(1), []
    schemas = published(ws)
    assert len(schemas) == 15
    for tool, schema in schemas.items():
        jsonschema.Draft202012Validator.check_schema(schema)
        oracle = jsonschema.Draft202012Validator(schema)
        for _ in range(400 if tool != "apply_patch" else 0):
            arguments = random_arguments(rng, schema)
            valid = oracle.is_valid(arguments) and in_one_form(schema, arguments) and all(
                within_unpublished_bounds(tool, *item) for item in arguments.items())
            if valid or not may_be_normalised(schema, arguments):
                cases.append((json.dumps({"tool": tool, "args": arguments}), valid))
    assert len(cases) > 4000 and 0.3 < sum(valid for _, valid in cases) / len(cases) < 0.7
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


@pytest.mark.parametrize("statements, default, cap", [
    ([], 120, 1800), (["limit tool-time 45"], 45, 45)])
def test_the_schema_has_the_real_cap_on_a_timeout(ws, statements, default, cap):
    timeout = published(ws, *statements)["run_bash"]["properties"]["timeout"]
    assert timeout["maximum"] == cap and timeout["description"].endswith(f"default {default}")


def test_the_log_has_what_ran(ws):
    ws.write("a", "one\ntwo\n")
    read, _, added = ws.task(
        call("read_file", path="a", limit="1", offset=0, description="Look at a"),
        call("run_bash", command="true", timeout=120_000, background=None),
        call("todo_append", items='[{"id": 1, "content": "x"}]'))
    assert read.startswith("1\tone\n[2 lines in all") and added.startswith('Added "1"')
    assert [record["args"] for record in ws.log("permission_decision")] == [
        {"path": "a", "limit": 1, "offset": 1}, {"command": "true", "timeout": 1800},
        {"items": [{"id": "1", "content": "x"}]}]
