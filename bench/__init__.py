"""Benchmarks: fasttree beside its peers, in one run. `scripts/bench` runs them.

A test function is a table, its `contestant` parameter a column and its other parameters a row.
List "fasttree" first; a row that has no `contestant` is fasttree's alone.

    @pytest.mark.parametrize("contestant", ["fasttree", "scikit-learn"])
    @pytest.mark.parametrize("name", ["synthetic", "covertype"])
    def test_entropy(race, name, contestant):
        "The table's caption."
        workload = workloads.get(name)
        race.fit(peers.tree(contestant, workload, criterion="entropy"), workload)

`race.time(function)` times anything else, and `race.record` takes a figure measured elsewhere.
"""
