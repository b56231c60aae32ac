"""Sum llvm-cov's export by folder, and fail if a critical one is under 90% of lines."""
import collections
import json
import os
import sys

CRITICAL = ("imsg", "policy-proc")

covered, total = collections.Counter(), collections.Counter()
for file in json.load(sys.stdin)["data"][0]["files"]:
    path = os.path.relpath(file["filename"])
    folder = "tool-proc/runner" if path.startswith("tool-proc/runner") else path.split("/")[0]
    if folder not in ("tests", ".."):
        covered[folder] += file["summary"]["lines"]["covered"]
        total[folder] += file["summary"]["lines"]["count"]
for folder in sorted(total):
    print(f"{folder:20}{covered[folder] / total[folder]:7.1%} of {total[folder]} lines")
sys.exit(any(covered[folder] <= 0.9 * total[folder] for folder in CRITICAL))
