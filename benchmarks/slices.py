"""Whether `find_slices` finds planted slices, how often it raises a false alarm, and its cost.

pip install sliceline pysubgroup  # optional: they are timed beside it
python -m benchmarks.slices [planted|even|harmed|million] [first seed]
"""

import resource
import subprocess
import sys
import time
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from cod_lib import diff
from cod_lib.toolkit.updates.slices import find_slices

ROWS, SEEDS, ALPHA = 5000, 100, 0.025  # alpha is shared between changes and breakages
MOST_GB, MOST_SECONDS = 4, 60  # of address space and CPU time, for a million rows
PLANTED = {  # each on about 8% of the rows
    "numeric × nominal": 'age > 61 and plan == "basic"',
    "numeric × numeric": "income > 33000 and score <= -0.52",
    "numeric × set of values": 'score > 0.62 and region in ["r1", "r4", "r7"]',
    "nominal × nominal": 'plan == "plus" and member',
    "missing × numeric": "debt.isna() and age <= 42",
    "numeric or missing × nominal": '(debt > 0.85 or debt.isna()) and plan == "basic"',
    "numeric with gaps × numeric": "debt <= 0.4 and score > 0.67",
    "range": "age > 40 and age <= 45",
}


def patterns(rng, rows=ROWS):
    def nominal(levels):
        return pd.Categorical.from_codes(rng.integers(len(levels), size=rows), levels)

    return pd.DataFrame(
        {
            "age": rng.integers(18, 82, rows),
            "income": rng.lognormal(9.8, 1, rows),
            "score": rng.normal(size=rows),
            "debt": np.where(rng.random(rows) < 0.2, np.nan, rng.random(rows)),
            "visits": rng.poisson(3, rows),
            "tenure": rng.exponential(5, rows),
            "plan": nominal(["basic", "plus", "pro", "team"]),
            "region": nominal([f"r{i}" for i in range(10)]),
            "shop": nominal([f"s{i}" for i in range(40)]),
            "member": rng.random(rows) < 0.32,
        }
    )


def changes(rng, inside):
    return rng.random(len(inside)) < np.where(inside, 0.4, 0.05)


def overlap(a, b):
    return (a & b).sum() / (a | b).sum()


def plain(rng, about, inside):
    """The values, their expectations, and the groups."""
    return changes(rng, inside), np.where(inside, 0.4, 0.05), None


def heavy_tailed(rng, about, inside):
    return 2 * inside + rng.standard_t(2, ROWS), 2.0 * inside, None


def grouped(rng, about, inside):
    """Ten rows of one age share their luck."""
    groups = np.argsort(np.argsort(about.age.to_numpy(), kind="stable")) // 10
    luck = np.where(rng.random(ROWS) < 0.7, rng.random(ROWS)[groups], rng.random(ROWS))
    rates = np.where(inside, 0.4, 0.05)
    return luck < rates, rates, groups


def planted(seeds):
    print("| Planted slice | Rows | First, with Jaccard ≥ 0.8 | Interval holds | Further slices |")
    cases = [(kind, rule, plain) for kind, rule in PLANTED.items()]
    cases += [(f"the first, {d.__name__}", cases[0][1], d) for d in (heavy_tailed, grouped)]
    for kind, rule, draw in cases:
        share = found = held = further = 0
        for seed in seeds:
            rng = np.random.default_rng([seed, *rule.encode()])
            about = patterns(rng)
            inside = about.eval(rule).to_numpy()
            values, expected, groups = draw(rng, about, inside)
            slices = find_slices(about, values, groups, alpha=ALPHA)
            share += inside.mean() / len(seeds)
            for first in slices.head(1).itertuples():
                selected = about.eval(first.rule)
                found += overlap(selected, inside) >= 0.8
                held += first.low <= expected[selected].mean() <= first.high
                further += len(slices) > 1
        print(f"| {kind} | {share:.1%} | {found} | {held} | {further} |")


def even_cases(rng):
    """Name, columns, the two measures, groups."""
    about, draws = patterns(rng), rng.random((2, ROWS))

    def flips(rate):
        return draws[0] < rate, (draws[0] < rate) & (draws[1] < 0.4)

    yield "5% change", about, flips(0.05), None
    yield "95% change", about, flips(0.95), None
    old, new = rng.standard_t(2, (2, ROWS)) * [[3], [1]]
    yield "regression with heavy tails", about, (abs(new - old), abs(new) - abs(old)), None
    for number in (500, 40):
        sizes = rng.lognormal(size=number)
        groups = rng.choice(number, ROWS, p=sizes / sizes.sum())
        mixed = about.assign(**about.iloc[groups, ::2].reset_index(drop=True))
        rates = rng.beta(0.1, 1.9, number)[groups]
        yield f"{number} uneven groups with rates of their own", mixed, flips(rates), groups


def even(seeds):
    alarms = pd.DataFrame(
        {
            name: any(len(find_slices(about, v, groups, alpha=ALPHA)) for v in measures)
            for name, about, measures, groups in even_cases(np.random.default_rng(seed))
        }
        for seed in seeds
    )
    print(f"| Nothing planted | Seeds with any slice, of {len(seeds)} |")
    for name, count in alarms.sum().items():
        print(f"| {name} | {count} |")


def update(rng, broken, fixed):
    """8,000 rows with a tenth to harm, and a larger segment that changes more and gains."""
    about = patterns(rng, 8000)
    is_tenth, is_helped = about["region"] == "r3", about["age"] <= 40
    breaks, fixes = (
        np.select([is_tenth, is_helped], [tenth, helped], 0.02)
        for tenth, helped in [(broken, 0.22), (fixed, 0.34)]
    )
    draw, truth = rng.random(len(about)), rng.integers(2, size=len(about))
    old, new = truth ^ (draw < fixes), truth ^ (draw > 1 - breaks)
    slices = diff(old, new, truth, about).slices.query("measure == 'worse'")
    return [overlap(about.eval(rule), is_tenth) for rule in slices["rule"]]


def harmed(seeds):
    print(f"| The tenth | Seeds that find it, of {len(seeds)} | Seeds with another slice |")
    for broken, fixed in [(0.2, 0.02), (0.1, 0.02), (0.02, 0.02), (0.2, 0.2)]:
        found = [update(np.random.default_rng(seed), broken, fixed) for seed in seeds]
        right = sum(any(share >= 0.8 for share in own) for own in found)
        wrong = sum(any(share < 0.8 for share in own) for own in found)
        print(f"| {broken:.0%} broken, {fixed:.0%} fixed | {right} | {wrong} |", flush=True)


def ours(about, changed):
    import scipy.stats  # noqa: F401

    yield
    yield about.eval(find_slices(about, changed, alpha=ALPHA).rule[0]).to_numpy()


def sliceline(about, changed):
    from sliceline.slicefinder import Slicefinder

    finder = Slicefinder(alpha=0.95, k=3, max_l=2, min_sup=10)
    finder.fit(np.random.default_rng(0).integers(3, size=(500, 3)), changed[:500])  # compiles
    yield
    # It takes only nominal columns.
    codes = np.column_stack(
        [
            pd.factorize(pd.qcut(c, 4, duplicates="drop") if c.dtype.kind in "if" else c)[0] + 1
            for _, c in about.items()
        ]
    ).astype(np.int8)
    best = finder.fit(codes, changed.astype(float)).top_slices_[0]
    yield np.all([codes[:, i] == code for i, code in enumerate(best) if code is not None], axis=0)


def pysubgroup(about, changed):
    import pysubgroup as ps

    yield
    selectors = ps.create_selectors(about, nbins=4)
    table, target = about.assign(changed=changed), ps.BinaryTarget("changed", True)
    task = ps.SubgroupDiscoveryTask(table, target, selectors, ps.StandardQF(0.5), 3, depth=2)
    yield ps.DFS(ps.BitSetRepresentation).execute(task).results[0][1].covers(table)


def one_million(tool, seed):
    resource.setrlimit(resource.RLIMIT_AS, (MOST_GB << 30,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS,) * 2)
    rng = np.random.default_rng(seed)
    about = patterns(rng, 10**6).join(patterns(rng, 10**6).add_suffix("2"))
    inside = about.eval(PLANTED["numeric × nominal"]).to_numpy()
    steps = tool(about, changes(rng, inside).astype(float))
    next(steps)  # imports are not timed
    start = time.process_time()
    try:
        result = f"{overlap(next(steps), inside):.2f}"
    except MemoryError:
        result = f"stopped: asked for over {MOST_GB} GB"
    seconds = time.process_time() - start
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) // 1024
    name = "cod-lib" if tool is ours else f"{tool.__name__} {version(tool.__name__)}"
    print(f"| {name} | {seconds:.1f} | {peak} | {result} |")


def million(seeds):
    print("| A million rows of 20 columns | CPU s | Peak MB | Jaccard |", flush=True)
    for tool in TOOLS:
        command = [sys.executable, "-m", __spec__.name, tool, str(seeds[0])]  # for its own peak
        if tool != "ours" and not find_spec(tool):
            print(f"| {tool} is not installed | | | |", flush=True)
        elif status := subprocess.run(command, check=False).returncode:
            print(f"| {tool} ended with status {status} | | | |", flush=True)


TOOLS = {tool.__name__: tool for tool in (ours, sliceline, pysubgroup)}
PARTS = {part.__name__: part for part in (planted, even, harmed, million)}

if __name__ == "__main__":
    names, first = sys.argv[1:2] or PARTS, int(sys.argv[2]) if sys.argv[2:] else 0
    with threadpool_limits(1):
        for name in names:
            if name in TOOLS:
                one_million(TOOLS[name], first)
            else:
                PARTS[name](range(first, first + SEEDS))
