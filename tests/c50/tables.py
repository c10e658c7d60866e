import numpy as np
import polars as pl

FORMS = {
    "tree": {},
    "rules": {"rules": True},
    "boosted": {"trials": 4},
    "boosted rules": {"trials": 4, "rules": True},
}


def mixed(seed, n_rows=600, n_classes=3, missing=0.05):
    """Numbers, categories and times, with gaps, and noisy classes that depend on all of them."""
    random = np.random.default_rng(seed)
    size, count = random.normal(size=n_rows), random.integers(0, 30, n_rows)
    kind, days = random.integers(0, 7, n_rows), random.integers(0, 1000, n_rows)
    score = size + (count > 20) + (kind % 3 == 0) * 1.5 + (days > 600)
    score += random.normal(scale=0.5, size=n_rows)
    y = np.searchsorted(np.quantile(score, np.arange(1, n_classes) / n_classes), score)
    frame = pl.DataFrame(
        {
            "size": size,
            "count": count,
            "kind": np.array(list("abcdefg"))[kind],
            "day": np.datetime64("2020-01-01") + days,
            "noise": random.random(n_rows),
        }
    )
    gaps = {name: pl.Series(random.random(n_rows) >= missing) for name in frame.columns}
    frame = frame.select(pl.when(is_known).then(name) for name, is_known in gaps.items())
    return frame, np.array([f"class {label}" for label in y])
