"""The pieces of an exported module that are the same for every model."""

HEADER = '''"""A model exported by fasttree. Call predict(row)."""

'''

NUMBER = '''def _is_missing(value):
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas' NA
        return True


def _number(value):
    """As Python's own number: NumPy's float32 would round the cuts that it is compared with."""
    if isinstance(value, (str, bytes)):
        raise TypeError(f"The model learnt numbers where this row has the text {value!r}.")
    return int(value) if hasattr(value, "__index__") else float(value)
'''

READERS = {
    "_category": """def _category(value):
    if isinstance(value, (str, bytes)):
        return value.decode() if isinstance(value, bytes) else str.__str__(value)
    return _number(value) if hasattr(value, "__float__") else str(value)
""",
    "_time": '''def _time(value):
    """Nanoseconds: the length of a duration, or the time since 1970, in UTC if there is a zone."""
    value = getattr(value, "asm8", value)  # pandas keeps its nanoseconds there
    if hasattr(value, "astype"):  # NumPy's
        kind = value.dtype.kind
        seconds = value.astype(kind + "8[s]")
        rest = (value - seconds).astype("m8[ns]")
        return int(seconds.astype("i8")) * 10**9 + int(rest.astype("i8"))
    if isinstance(value, datetime.datetime):
        offset = value.utcoffset() or datetime.timedelta()
        value = value.replace(tzinfo=None) - datetime.datetime(1970, 1, 1) - offset
    elif isinstance(value, datetime.date):
        value -= datetime.date(1970, 1, 1)
    return value // datetime.timedelta(microseconds=1) * 1000
''',
}

READ = '''def _read(row):
    return {
        name: nan if _is_missing(row[name]) else read(row[name]) for name, read in _COLUMNS.items()
    }


def _name(key):
    """The name of a column whose key is not a string, such as 2019."""
    return key if isinstance(key, str) else _PREFIX + str(key)
'''

PREDICT = '''def predict(row):
    """The prediction for a dict of values by column name. None or NaN is a missing value."""
    try:
        row = _read(row)
    except KeyError:
        row = _read({_name(key): value for key, value in row.items()})
'''

MIX = '''def _mix(row):
    """The mean scores of the nodes where a row ends, and those nodes' labels.

    A step is a function that gives the next step, a list of (share, step) among which the row is
    shared, or an end: (label, {class or output: score}).
    """
    scores, labels = [0.0] * _N_SCORES, []
    steps = [(1.0, tree) for tree in reversed(_TREES)]
    while steps:
        part, step = steps.pop()
        while callable(step):
            step = step(row)
        if isinstance(step, list):
            steps += [(part * share, branch) for share, branch in step]
            continue
        labels.append(step[0])
        for number, score in step[1].items():
            scores[number] += part * score
    return [score / len(_TREES) for score in scores], labels
'''

PREDICT_MEANS = """    means, _ = _mix(row)
    return means if len(means) > 1 else means[0]
"""

PREDICT_CLASSES = """    scores, labels = _mix(row)
    if len(labels) == len(_CLASSES) == 1:
        return _CLASSES[0][labels[0]]
    likeliest = []
    for classes in _CLASSES:
        shares, scores = scores[: len(classes)], scores[len(classes) :]
        least = max(shares) * _TIED
        likeliest.append(next(label for label, share in zip(classes, shares) if share >= least))
    return likeliest if len(likeliest) > 1 else likeliest[0]
"""

PREDICT_BY_RULES = """    scores = [0.0] * len(_CLASSES)
    for rule_set in _RULE_SETS:
        votes = rule_set(row)
        for place, confidence in votes:
            scores[place] += confidence / len(votes)
    least = max(scores) * _TIED
    return next(label for label, score in zip(_CLASSES, scores) if score >= least)
"""
