"""A made-up study with the paper's configurations, and the paper's exhibits computed plainly."""

import random
import zlib
from collections import defaultdict
from itertools import combinations, product
from statistics import fmean, quantiles

import numpy as np

MODELS = ("DeepSeek-V4-Flash", "GLM-4.7-FP8", "Qwen3.6-27B-FP8", "Qwen3.6-35B-A3B-FP8")
CONFIGURATIONS = list(product(MODELS, (False, True), (0.6, 1.0, 1.2)))
CHAINED = [each for each in CONFIGURATIONS if each[2] == 1.0]
# Each task's H and H_chain, from Table 4 and appendix B.1.
TASKS = {
    "molecule": (20, 20),
    "repair": (10, 5),
    "bugs": (5, 5),
    "diagnosis": (5, 5),
    "evidence": (10, 5),
}
INSTANCES = [f"i{n}" for n in range(6)]


def make_study():
    """A pool has one draw more than its budget, so that all its subsets can be listed."""
    chance, rows = random.Random(7), []
    for (task, (budget, length)), configuration in product(TASKS.items(), CONFIGURATIONS):
        skill, variety = chance.uniform(0.3, 0.9), chance.randint(2, 9)
        pools = [("main", None, budget + 1)]
        if configuration in CHAINED:
            pools += [("control", None, length + 1), ("chain", 0, length), ("chain", 1, length + 1)]
        for instance, (arm, chain, draws) in product(INSTANCES, pools):
            labels = dict(zip(("model", "thinking", "temperature"), configuration, strict=True))
            labels |= {"task": task, "edition": "made-up", "arm": arm, "chain": chain}
            for number in range(draws):
                row = labels | {"instance": instance, "draw": number}
                rows.append(row | _verdict(task, chance, skill, variety))
                if (task, arm, number) == ("evidence", "main", 0):
                    rows[-1]["set_measures"] = {"surface@10": chance.random()}
    return rows


def _verdict(task, chance, skill, variety):
    is_valid = chance.random() < skill
    most = 1 if task in ("molecule", "repair") else 2
    found = chance.sample(range(variety), chance.randint(1, most)) if is_valid else []
    outcomes = [f"o{n}" for n in found] if most == 1 else {f"o{n}": (n + 1) / 45 for n in found}
    units = (
        {"surface": [f"o{n}-{chance.randrange(3)}" for n in found]} if task != "evidence" else {}
    )
    if task == "molecule":
        units["ring_system"] = [f"r{n // 2}" for n in found]
    quality = float(is_valid) if most == 1 else is_valid * chance.random()
    status = "ok" if is_valid else chance.choice(["no_answer", "invalid"])
    return {"status": status, "quality": quality, "outcomes": outcomes, "units": units}


def covered(draws, unit):
    union = {}
    for draw in draws:
        found = draw["outcomes"] if unit == "outcomes" else draw["units"][unit]
        union |= found if isinstance(found, dict) else dict.fromkeys(found, 1)
    return sum(union.values())


class Plain:
    """Slow on purpose: it lists subsets, sorts lists and shares no code with vtc."""

    def __init__(self, rows):
        self.pools = defaultdict(list)
        for row in rows:
            configuration = (row["model"], row["thinking"], row["temperature"])
            self.pools[row["task"], row["arm"], configuration, row["instance"]].append(row)
        self._known = {}

    def of_instance(self, task, arm, configuration, instance, measure, k):
        draws = self.pools[task, arm, configuration, instance]
        if measure == "quality":
            return fmean(draw["quality"] for draw in draws)
        if (task, measure) == ("evidence", "surface"):
            return draws[0]["set_measures"]["surface@10"]
        if arm == "chain":
            sets = [[d for d in draws if d["chain"] == n and d["draw"] < k] for n in (0, 1)]
        else:
            sets = combinations(draws, k)
        return fmean(covered(each, measure) for each in sets)

    def mean(self, task, configuration, measure, k=None, arm="main", instances=INSTANCES):
        key = (task, arm, configuration, measure, k or TASKS[task][arm != "main"])
        if key not in self._known:
            self._known[key] = {n: self.of_instance(*key[:3], n, *key[3:]) for n in INSTANCES}
        return round(fmean(self._known[key][name] for name in instances), 11)

    def ranked(self, task, measure, k=None, instances=INSTANCES):
        """Python's sort keeps the table's order among equals."""
        return sorted(
            CONFIGURATIONS,
            key=lambda c: -round(self.mean(task, c, measure, k, "main", instances), 9),
        )

    def top_five(self, task, measure, k=None, instances=INSTANCES):
        vtc = {c: self.mean(task, c, "outcomes", instances=instances) for c in CONFIGURATIONS}
        chosen = self.ranked(task, measure, k, instances)[:5]
        best = self.ranked(task, "outcomes", None, instances)[:5]
        regret = fmean((vtc[best[0]] - vtc[each]) / vtc[best[0]] for each in chosen)
        return 100 * regret, len(set(chosen) & set(best))

    def change(self, task, before, after, measure="outcomes", k=None, instances=INSTANCES):
        values = (self.mean(task, each, measure, k, "main", instances) for each in (after, before))
        return round(next(values) - next(values), 9)


def resamples(task, count):
    """As docs/methods.md defines them."""
    picks = np.random.RandomState([0, zlib.crc32(task.encode())]).randint(
        6, size=(count, 6), dtype="i8"
    )
    return [[INSTANCES[index] for index in row] for row in picks]


def interval(values):
    cuts = quantiles(values, n=40, method="inclusive")
    return cuts[0], cuts[-1]
