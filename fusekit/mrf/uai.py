"""Models in the UAI format. A factor's cost is −ln of its entry, so an entry of 0 costs +∞."""

import gzip
import io
import lzma
import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import numpy as np

from fusekit.arrays import Floats, Ints
from fusekit.errors import InputError, ModelError, OutputError
from fusekit.mrf.cliques import Cliques
from fusekit.mrf.edges import EdgePairs
from fusekit.mrf.energy import Energy
from fusekit.mrf.evidence import observing, parse_evidence
from fusekit.mrf.tabulation import as_cliques
from fusekit.mrf.words import OPENERS, unpacked, whole_number, words_of
from fusekit.runtime.atomic import replacing
from fusekit.runtime.progress import log, track

# The limits of a model, which keep it within a few GB. All are checked before any table is read.
MAX_VARIABLES = 2_000_000
MAX_FACTORS = 10_000_000
MAX_SCOPE = 32
# Of all tables together, and also of the variables times the largest label count.
MAX_ENTRIES = 100_000_000

# Beyond this cost, in either direction, exp(−cost) leaves the normal range of float64.
ORDINARY_COST = 700.0
# Words handled at once.
BATCH = 2**16

# For each of `OPENERS`. With no name or time in it, one model always gives the same bytes.
_PACKERS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": lambda stored: gzip.GzipFile("", "wb", fileobj=stored, mtime=0),
    ".xz": lambda stored: lzma.LZMAFile(stored, "wb"),  # noqa: SIM115
}

Scopes = dict[tuple[int, ...], list[int]]


def is_model_file(path: Path) -> bool:
    return unpacked(path).suffix.lower() in (".uai", ".lg") and not path.is_dir()


def _holds_logarithms(path: Path) -> bool:
    return unpacked(path).suffix.lower() == ".lg"


def evidence_beside(path: Path) -> Path | None:
    """`MODEL.evid` if it exists. Either of the two files may be compressed."""
    stems = dict.fromkeys((path, unpacked(path)))
    names = (Path(f"{stem}.evid{suffix}") for stem in stems for suffix in ("", *OPENERS))
    return next(filter(os.path.isfile, names), None)


def read_uai(
    path: str | os.PathLike[str], evidence: str | os.PathLike[str] | bool = True
) -> Energy:
    """The energy of a MARKOV or BAYES file. Entries may lie beyond float64's range, as 1e-4000.

    A `.LG` file holds their natural logarithms, and `.gz` and `.xz` files are unpacked. `evidence`
    is the file of observed labels, True for `PATH.evid` if there is one, or False for none.
    """
    path = Path(path)
    with words_of(path) as words:
        energy = _parse(words, _negated if _holds_logarithms(path) else _cost)
    source = evidence_beside(path) if evidence is True else evidence
    if source is None or source is False:
        return energy
    with words_of(Path(source)) as words:
        observed = parse_evidence(words, energy)
    log.info(f"Applied the evidence in {source}, which fixes {len(observed)} of the variables.")
    return observing(energy, observed)


def _parse(words: Iterator[str], cost: Callable[[str], float]) -> Energy:
    if (kind := next(words, "")).upper() not in ("MARKOV", "BAYES"):
        raise InputError(f"a UAI model begins with MARKOV or BAYES, not {kind[:30]!r}.")
    n = whole_number(words, "the number of variables", 1, MAX_VARIABLES)
    most_labels = MAX_ENTRIES // n
    counts = [
        whole_number(words, f"the label count of variable {p}", 1, most_labels) for p in range(n)
    ]
    scopes, sizes = _read_scopes(words, counts)
    # Each table is its size and then its entries.
    starts = np.cumsum(sizes + 1) - sizes
    costs = _read_costs(words, starts, sizes, cost)
    if (extra := next(words, None)) is not None:
        raise InputError(f"{extra[:30]!r} follows the last table.")

    unary = np.zeros((n, max(counts)))
    terms = []
    for shape, numbers in scopes.items():
        rows = np.reshape(numbers, (-1, 1 + len(shape)))
        tables = costs[starts[rows[:, :1]] + np.arange(math.prod(shape))]
        if len(shape) == 0:
            unary[0] += tables.sum()
        elif len(shape) == 1:
            np.add.at(unary[:, : shape[0]], rows[:, 1], tables)
        else:
            term = EdgePairs if len(shape) == 2 else Cliques
            terms.append(term(rows[:, 1:], tables.reshape(-1, *shape)))
    return Energy(unary, terms, counts)


def _read_scopes(words: Iterator[str], counts: list[int]) -> tuple[Scopes, Ints]:
    """For each shape of table, its factors' numbers, each followed by its variables; and sizes."""
    scopes: Scopes = defaultdict(list)
    sizes, entries = [], 0
    for factor in range(whole_number(words, "the number of factors", 0, MAX_FACTORS)):
        size = whole_number(words, f"the scope size of factor {factor}", 0, MAX_SCOPE)
        what = f"a variable of factor {factor}"
        scope = [whole_number(words, what, 0, len(counts) - 1) for _ in range(size)]
        if len(set(scope)) < size:
            raise InputError(f"factor {factor} names one variable twice.")
        shape = tuple(counts[p] for p in scope)
        scopes[shape] += [factor, *scope]
        sizes.append(math.prod(shape))
        if (entries := entries + sizes[-1]) > MAX_ENTRIES:
            raise InputError(f"the tables have more than the limit of {MAX_ENTRIES:,} entries.")
    return scopes, np.array(sizes, np.int64)


def _read_costs(
    words: Iterator[str], starts: Ints, sizes: Ints, cost: Callable[[str], float]
) -> Floats:
    """The cost of every word of the tables, with their sizes checked."""
    total, done, batches = int((sizes + 1).sum()), 0, [np.empty(0)]
    while done < total:
        batch = list(islice(words, min(BATCH, total - done)))
        if not batch:
            factor = np.searchsorted(starts + sizes, done, "right")
            raise InputError(f"the file ends before the table of factor {factor} does.")
        costs = np.array(list(map(cost, batch)))
        expected = slice(*np.searchsorted(starts, [done + 1, done + len(batch) + 1]))
        heads = starts[expected] - 1 - done
        faulty = np.isnan(costs)
        faulty[heads] = [_negated(batch[head]) for head in heads] != -sizes[expected]
        if faulty.any():
            place = int(faulty.argmax())
            factor = np.searchsorted(starts + sizes, done + place, "right")
            rule = f"begin with its size, {sizes[factor]}"
            rule = rule if place in heads else f"hold {ENTRIES[cost]}"
            word = batch[place][:30]
            raise InputError(f"the table of factor {factor} must {rule}, not {word!r}.")
        batches.append(costs)
        done += len(batch)
    return np.concatenate(batches)


@lru_cache(maxsize=1024)
def _cost(word: str) -> float:
    """−ln of an entry, or NaN if it is none. The exponent is kept apart, so any size serves."""
    digits, has_exponent, exponent = word.lower().partition("e")
    try:
        mantissa, power = float(digits), int(exponent) if has_exponent else 0
        if "_" in word or mantissa == math.inf:
            return math.nan
        if mantissa == 0:
            return math.nan if digits.strip("+-0.") else math.inf
        cost = -math.log(mantissa) - power * math.log(10)
        return cost if math.isfinite(cost) else math.nan
    except (ValueError, OverflowError):
        return math.nan


def _negated(word: str) -> float:
    """The cost of an entry that is a logarithm, or NaN if it is none."""
    try:
        cost = -float(word)
    except ValueError:
        return math.nan
    return math.nan if "_" in word or cost == -math.inf else cost


# What each kind of table may hold.
ENTRIES: dict[Callable[[str], float], str] = {
    _cost: "finite numbers of 0 or more, such as 0.25 (logarithms belong in a .LG file)",
    _negated: "logarithms, such as -1.5 or -inf",
}


# How many factors are written between two reports of progress.
_RUN = 4096


def write_uai(energy: Energy, path: str | os.PathLike[str]) -> None:
    """Write a MARKOV file that gives every labelling, in row-major order, the same energy.

    Its name tells whether it holds logarithms and how it is packed, as for `read_uai`.
    """
    path = Path(path)
    counts = energy.label_counts.ravel()
    try:
        terms = [term for term in as_cliques(energy) if len(term.members)]
    except ModelError as error:
        raise OutputError(f"{path}: UAI holds only tables, and {error}") from None
    n_factors = len(counts) + sum(len(term.members) for term in terms)
    entries = energy.unary.size + sum(len(term.members) * term.tables[0].size for term in terms)
    for what, count, limit in [
        ("variables", len(counts), MAX_VARIABLES),
        ("factors", n_factors, MAX_FACTORS),
        ("table entries", entries, MAX_ENTRIES),
        ("variables in a factor", max((term.size for term in terms), default=0), MAX_SCOPE),
    ]:
        if count > limit:
            raise OutputError(f"{path}: a UAI model has at most {limit:,} {what}, not {count:,}.")

    largest, entry = 0.0, _logarithm if _holds_logarithms(path) else _entry
    with replacing(path) as draft, _packing(draft, path.suffix) as file:
        print("MARKOV", len(counts), " ".join(map(str, counts)), n_factors, sep="\n", file=file)
        file.writelines(f"1 {p}\n" for p in range(len(counts)))
        scopes = (
            np.insert(term.members[start : start + _RUN], 0, term.size, axis=1)
            for term in terms
            for start in range(0, len(term.members), _RUN)
        )
        tables, runs = _tables(energy, terms), range(0, n_factors, _RUN)
        for run in track(scopes, "Listing the model's factors", len(runs)):
            np.savetxt(file, run, "%d")
        for _ in track(runs, "Writing the model's tables", len(runs)):
            for costs in islice(tables, _RUN):
                file.write(f"\n{len(costs)}\n{' '.join(map(entry, costs))}\n")
                largest = max([largest, *(abs(cost) for cost in costs if cost < math.inf)])
    if largest > ORDINARY_COST and not _holds_logarithms(path):
        log.warning(
            f"{path} has costs up to {largest:.4g}, whose entries lie beyond float64's range. "
            "fusekit reads them back, but other programs may take them for 0 or infinity."
        )


@contextmanager
def _packing(draft: Path, suffix: str) -> Iterator[TextIO]:
    with draft.open("wb") as stored:
        packer = _PACKERS.get(suffix.lower())
        with io.TextIOWrapper(packer(stored) if packer else stored, "ascii", newline="") as file:
            yield file


def _tables(energy: Energy, terms: list[Cliques]) -> Iterator[list[float]]:
    unary = energy.unary.reshape(-1, energy.n_labels)
    for costs, count in zip(unary, energy.label_counts.ravel(), strict=True):
        yield costs[:count].tolist()
    for term in terms:
        tables = term.tables.reshape(len(term.tables), -1)
        for clique, weight in enumerate(term.weights.tolist()):
            costs = tables[clique % len(tables)].tolist()
            yield [weight * cost if weight else 0.0 for cost in costs]


def _logarithm(cost: float) -> str:
    return repr(-cost)


def _entry(cost: float) -> str:
    if abs(cost) <= ORDINARY_COST or cost == math.inf:
        return repr(math.exp(-cost))
    power, fraction = divmod(-cost / math.log(10), 1)
    return f"{10**fraction!r}e{int(power)}"
