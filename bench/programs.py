"""Weka's J48 and R's C50, timed by their own clocks. Each returns its seconds and test accuracy.

Set WEKA_JAR and RSCRIPT where they are not /usr/share/java/weka.jar and the Rscript on PATH.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests import datasets

WEKA_JAR = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))
RSCRIPT = os.environ.get("RSCRIPT", "Rscript")

C50_SCRIPT = """
rows <- read.csv("rows.csv", stringsAsFactors = TRUE)
train <- rows[1:{n_rows}, ]
test <- rows[-(1:{n_rows}), ]
model <- C50::C5.0(train[-ncol(train)], train$label, {arguments})
cat(model$output, "Accuracy:", mean(predict(model, test) == test$label), "\\n")
"""


def j48(workload, folder):
    if not (WEKA_JAR.exists() and shutil.which("java")):
        pytest.skip("needs Java and Weka; set WEKA_JAR")
    rows = _plain_rows(workload)
    header = ["@relation bench"]
    for name, column in rows.items():
        is_numeric = pd.api.types.is_numeric_dtype(column)
        kind = "numeric" if is_numeric else "{" + ",".join(sorted(column.dropna().unique())) + "}"
        header.append(f"@attribute {name} {kind}")
    for name, part in ("train", rows[: len(workload.y)]), ("test", rows[len(workload.y) :]):
        cells = part.to_csv(header=False, index=False, na_rep="?")
        (folder / f"{name}.arff").write_text("\n".join([*header, "@data", cells]))
    java = ["java", "-Xss64m", "-cp", WEKA_JAR, "weka.classifiers.trees.J48"]
    output = _run([*java, "-t", "train.arff", "-T", "test.arff", "-o"], folder)
    n_right = _last_number(r"\nCorrectly Classified Instances", output)
    return _last_number("Time taken to build model:", output), n_right / len(workload.y_test)


def c50(workload, folder, arguments="trials = 1"):
    check = [RSCRIPT, "-e", "library(C50)"]
    if not shutil.which(RSCRIPT) or subprocess.run(check, capture_output=True).returncode:
        pytest.skip("needs R with the package C50; set RSCRIPT")
    _plain_rows(workload).to_csv(folder / "rows.csv", index=False, na_rep="NA")
    (folder / "fit.R").write_text(C50_SCRIPT.format(n_rows=len(workload.y), arguments=arguments))
    output = _run([RSCRIPT, "fit.R"], folder)
    seconds = max(_last_number("Time:", output), 0.05)  # its clock shows tenths
    return seconds, _last_number("Accuracy:", output)


def _plain_rows(workload):
    """The training rows, then the test rows, with names and categories that need no quoting."""
    rows = pd.concat(map(pd.DataFrame, (workload.X, workload.X_test)), ignore_index=True)
    rows.columns = [f"x{index}" for index in range(rows.shape[1])]
    rows["label"] = pd.Categorical(np.concatenate([workload.y, workload.y_test]))
    for name in rows.select_dtypes(exclude="number"):
        codes = pd.Series(datasets.as_numbers(rows[name]))
        rows[name] = codes.map("v{:05.0f}".format, na_action="ignore")
    return rows


def _run(command, folder):
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout


def _last_number(label, output):
    return float(re.findall(label + r"\s+([\d.]+)", output)[-1])
