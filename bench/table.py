"""The rows that the benchmark prints, as Markdown."""


def head() -> None:
    print("| What | agentd | Against | At most |\n|---|---|---|---|", flush=True)


def row(what: str, ours: str, against: str = "", value: float = 0,
        most: float | None = None) -> None:
    verdict = "" if most is None else f"{most:g}: " + ("met" if value <= most else "MISSED")
    print(f"| {what} | {ours} | {against} | {verdict} |", flush=True)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def ratio(what: str, ours: float, name: str, theirs: float, most: float | None = None) -> None:
    row(what, duration(ours), f"{ours / theirs:.2f} × {name} ({duration(theirs)})",
        ours / theirs, most)


def skipped(what: str, why: str) -> None:
    row(what, f"not measured: {why}")
