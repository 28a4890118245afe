"""How well and how fast `search` answers.

    python benchmarks/search.py recall
    python benchmarks/search.py speed [--chunks 10000 100000] [--queries 30]

The corpus is this project's manual, rendered as HTML and collected from loopback as a `document` source. The questions
in search_questions.tsv are model-labelled: a model wrote each with the page and a phrase that answer it. A question
counts if one of the first five hits is from that page and has that phrase.

For `speed`, the index is filled up with chunks that are not embedded: words drawn from the corpus, each with a fixed
vector plus noise. Vector search compares every vector, so its time does not depend on their values.
"""

import argparse
import csv
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from markdown_it import MarkdownIt

sys.path.insert(0, str(Path(__file__).parent.parent))

from catalog_crawler.documents.index import Index
from catalog_crawler.operations.search import Hit, search
from catalog_crawler.storage.workspace import Workspace
from tests.documents.samples import add_documents, library
from tests.support import ROOT, Site, Space

MODES = ("keyword", "vector", "combined")
# Generated from the code, or mostly sample data.
LEFT_OUT = ("reference", "cookbook")


def collect_manual(home: Path) -> Workspace:
    os.environ["CATALOG_HOME"] = str(home)
    space, render = Space(home), MarkdownIt().enable("table").render
    pages = sorted(page for page in (ROOT / "docs").glob("*.md") if page.stem not in LEFT_OUT)
    with Site() as site:
        url = library(site, {f"{page.stem}.html": render(page.read_text()) for page in pages})
        add_documents(space, "manual", url, discovery={"kind": "links"}, vectorize=True)
        space.run("manual")
    (status,) = space.cli("index", "--json").json
    print(f"{len(pages)} pages, {status['chunks']:,} chunks")
    return Workspace(home)


def answers(label: dict[str, str], url: str, text: str) -> bool:
    return url.endswith(f"/{label['page']}.html") and label["answer"] in " ".join(text.split())


def rank_of(label: dict[str, str], hits: list[Hit]) -> int | None:
    return next((rank for rank, hit in enumerate(hits, 1) if answers(label, hit.raw["url"], hit.chunk)), None)


def recall(workspace: Workspace, index: Index, labels: list[dict[str, str]]) -> None:
    chunks = [(json.loads(chunk["raw"])["url"], chunk["text"]) for chunk in index.chunks("true")]
    usable = [label for label in labels if any(answers(label, *chunk) for chunk in chunks)]
    for label in (label for label in labels if label not in usable):
        print(f"Left out, since no chunk of the manual has its answer now: {label['question']}")
    print("\n| Mode | Recall at 1 | Recall at 5 |\n|---|---|---|")
    for mode in MODES:
        ranks = [rank_of(label, search(workspace, label["question"], mode=mode, limit=5)) for label in usable]
        counts = ranks.count(1), len(ranks) - ranks.count(None)
        print(f"| {mode} | " + " | ".join(f"{n / len(ranks):.2f} ({n} of {len(ranks)})" for n in counts) + " |")


def speed(workspace: Workspace, index: Index, questions: list[str], sizes: list[int]) -> None:
    real, random = index.chunks("true"), np.random.default_rng(0)
    words = np.array(" ".join(chunk["text"] for chunk in real).split(), dtype=object)
    vectors = np.array([index.about["fingerprint"]], dtype=np.float32)
    count = len(real)
    print("\n| Chunks | Mode | Median, ms | Slowest, ms | Load |\n|---|---|---|---|---|")
    for size in sorted(sizes):
        while count < size:
            numbers = range(count, min(size, count + 5000))
            noisy = vectors + random.normal(0, 0.05, (len(numbers), vectors.shape[1])).astype(np.float32)
            index.add(
                [
                    real[0] | {"key": f"{n:032x}", "text": " ".join(random.choice(words, 110)), "vector": vector}
                    for n, vector in zip(numbers, noisy, strict=True)
                ]
            )
            count = numbers.stop
        index.tidy()
        for mode in MODES:
            # The first of them warms the caches, as in a server that is running.
            times = [timed(workspace, question, mode) for question in [questions[-1], *questions]][1:]
            figures = f"{statistics.median(times):.0f} | {max(times):.0f} | {os.getloadavg()[0]:.1f}"
            print(f"| {count:,} | {mode} | {figures} |", flush=True)


def timed(workspace: Workspace, question: str, mode: str) -> float:
    started = time.perf_counter()
    search(workspace, question, mode=mode, limit=5)
    return 1000 * (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=("recall", "speed"))
    parser.add_argument("--chunks", nargs="+", type=int, default=[10_000, 100_000])
    parser.add_argument("--queries", type=int, default=30)
    arguments = parser.parse_args()
    with Path(__file__).with_name("search_questions.tsv").open(encoding="utf-8") as lines:
        labels = list(csv.DictReader(lines, delimiter="\t"))
    with tempfile.TemporaryDirectory() as folder:
        workspace = collect_manual(Path(folder))
        index = Index.open(workspace)
        if "recall" in arguments.parts:
            recall(workspace, index, labels)
        if "speed" in arguments.parts:
            speed(workspace, index, [label["question"] for label in labels[: arguments.queries]], arguments.chunks)


if __name__ == "__main__":
    main()
