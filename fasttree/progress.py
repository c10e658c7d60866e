"""The progress bar of `verbose=True`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(
    is_shown: bool, total: int, unit: str, action: str = "Growing"
) -> Iterator[Callable[[int], object]]:
    """Yields a function that any thread may call with the number of units just done."""
    if not is_shown:
        yield lambda n_done: None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit=unit, unit_scale=total >= 10_000, desc=action) as bar:
        yield bar.update
