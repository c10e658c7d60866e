"""C5.0's trees, rule sets and boosting, against the original program."""

import pytest

import fasttree
from bench import programs, workloads

FORMS = {
    "tree": ({}, "trials = 1"),
    "rules": ({"rules": True}, "rules = TRUE"),
    "10 trials": ({"trials": 10}, "trials = 10"),
}


@pytest.mark.parametrize("contestant", ["fasttree", "C5.0"])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["covertype", "adult"])
def test_c50(race, name, form, contestant, tmp_path):
    """C5.0 on 100,000 covertype rows and on adult; the original by its own clock."""
    if name == "covertype":
        workload = workloads.get(name).head(workloads.scaled(100_000))
    else:
        workload = workloads.frame(name)
    parameters, arguments = FORMS[form]
    if contestant == "fasttree":
        race.fit(fasttree.C50Classifier(**parameters), workload)
    else:
        seconds, score = programs.c50(workload, tmp_path, arguments)
        race.record(seconds)
        race.check(score, workload.tolerance)
