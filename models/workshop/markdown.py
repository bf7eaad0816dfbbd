"""The reports that the workshop prints and keeps."""

from collections.abc import Iterable, Sequence
from pathlib import Path


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def publish(sections: Iterable[str], path: Path) -> None:
    report = "\n\n".join(sections) + "\n"
    path.write_text(report, encoding="utf-8")
    print(report, end="")
