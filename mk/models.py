"""Rewrite the figures in lib/conf/models.def from LiteLLM's table.

    python3 mk/models.py model_prices_and_context_window.json "LiteLLM 1.2.3"

The models are those that the file already names.  To add one, add a line MODEL("name").
"""
import datetime
import json
import pathlib
import re
import sys

TARGET = pathlib.Path(__file__).resolve().parents[1] / "lib/conf/models.def"
PREFIXES = ["gemini/", "", "mistral/", "groq/openai/", "xai/", "moonshot/", "zai/"]
PRICES = ["input_cost_per_token", "output_cost_per_token", "cache_read_input_token_cost",
          "cache_creation_input_token_cost"]


def rows(name, facts):
    tiers = {int(found[1]) for key in facts
             if (found := re.fullmatch(PRICES[0] + r"_above_(\d+)k_tokens", key))}
    # For GPT-5.4 and 5.5 the table gives the whole window; models.dev has the room for input.
    context = {1050000: 922000}.get(facts["max_input_tokens"], facts["max_input_tokens"])
    for above in [0, *sorted(tiers)]:
        suffix = f"_above_{above}k_tokens" if above else ""
        prices = ", ".join(f"{facts.get(key + suffix, 0) * 1e6:g}" for key in PRICES)
        yield f'MODEL("{name}", {context}, {above * 1000}, {prices})\n'


def main(path, source):
    table = json.loads(pathlib.Path(path).read_text())
    head, _, body = TARGET.read_text().partition(" */\n")
    head = re.sub(r"Source: .*", f"Source: the table of {source}.", head)
    head += f' */\n#define MODELS_DATE "{datetime.date.today()}"\n'
    lines = [row for name in sorted(set(re.findall(r'MODEL\("(.*)"', body)))
             for row in rows(name, next(table[p + name] for p in PREFIXES if p + name in table))]
    TARGET.write_text(head + "".join(lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
