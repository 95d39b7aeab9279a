"""Compares nearest-neighbour indexes on a 16-D table: the time to build, and to search at a recall of 0.9.

    pip install usearch
    python benchmarks/neighbours.py [--rows 100000]

Each runs on one thread, and finds 10 neighbours for 64 points at a time. Times are those of the processor.
"""

import argparse
import time
from collections.abc import Callable

import faiss
import numpy as np
import torch
import usearch.index

from hrl_lightning.actions.table import Table, recall_of

K, BATCH, RECALL = 10, 64, 0.9
Search = Callable[[np.ndarray, int], np.ndarray]
"""Finds the neighbours of some points, with an effort that widens the search."""


def ours(table: np.ndarray, recall: float = RECALL) -> Search:
    actions = Table(table, len(table), recall)
    actions.prepare(K)
    return lambda points, effort: actions.index.search(points, K)[1]


def faiss_graph(table: np.ndarray) -> Search:
    index = faiss.IndexHNSWFlat(table.shape[1], 16)
    index.add(table)
    return lambda points, effort: index.search(points, K, params=faiss.SearchParametersHNSW(efSearch=effort))[1]


def usearch_graph(table: np.ndarray) -> Search:
    index = usearch.index.Index(ndim=table.shape[1], metric="l2sq", dtype="f32", connectivity=16, expansion_add=40)
    index.add(np.arange(len(table)), table, threads=1)

    def search(points: np.ndarray, effort: int) -> np.ndarray:
        index.expansion_search = effort
        return index.search(points, K, threads=1).keys

    return search


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=100_000)
    torch.set_num_threads(1)
    faiss.omp_set_num_threads(1)
    rng = np.random.default_rng(1)
    table = rng.standard_normal((parser.parse_args().rows, 16), np.float32)
    table -= (table.max(0) + table.min(0)) / 2  # As `Table` centres it.
    points = rng.standard_normal((16 * BATCH, 16), np.float32)
    truth = faiss.knn(points, table, K)[1]
    print("| Index | Build (s) | Search (ms) | Recall |\n|---|---|---|---|")
    builders = {
        "faiss, clusters of 4-bit codes (ours)": ours,
        "faiss, HNSW": faiss_graph,
        "USearch, HNSW": usearch_graph,
    }
    for name, build in (builders | {"faiss, exact": lambda table: ours(table, recall=1)}).items():
        start = time.process_time()
        search = build(table)
        built = time.process_time() - start
        for effort in np.geomspace(K, 32 * K, 16).astype(int).tolist():
            start = time.process_time()
            found = np.concatenate([search(batch, effort) for batch in np.split(points, 16)])
            milliseconds = 1e3 * (time.process_time() - start) / 16
            if (recall := recall_of(found, truth)) >= RECALL:
                break
        print(f"| {name} | {built:.1f} | {milliseconds:.2f} | {recall:.2f} |", flush=True)


if __name__ == "__main__":
    main()
