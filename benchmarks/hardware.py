"""Large jobs: time for a product beside numpy.multiply, memory beside its forecast, and slices."""

import functools
import json
import logging
import time
from pathlib import Path

import numpy as np
from common import CORPUS, best_time, limited, print_head, print_row

import pgm
from pgm.api.model import engine_of
from pgm.inference.conditions import observed, read_given
from pgm.plugins import reports
from pgm_solvers.exact import solve
from pgm_solvers.exact.prepare import Task, job_for, prepare
from pgm_solvers.execution import drive, run
from pgm_solvers.planning.schedule import MARGINALS
from pgm_solvers.runtime.limits import within


def models():
    for name in ("barley", "link", "munin1"):
        answers = json.loads((CORPUS / "networks" / "answers" / f"{name}.json").read_text())
        yield name, pgm.load(CORPUS / "networks" / answers["network"]), answers["cases"][-1]
    instances = json.loads((CORPUS / "uai" / "answers.json").read_text())
    for name in ("DBN_11", "Grids_11", "ObjectDetection_74", "linkage_24"):
        yield name, pgm.load(CORPUS / "uai" / f"{name}.uai.gz"), instances[f"{name}.uai.gz"]


def resident(field):
    """Bytes, as Linux reports them."""
    return 1024 * int(Path("/proc/self/status").read_text().partition(field)[2].split()[0])


def peak(job):
    vars(drive._kept).clear()
    Path("/proc/self/clear_refs").write_text("5")  # starts the high-water mark afresh
    before = resident("VmRSS:")
    run.run(job)
    return resident("VmHWM:") - before


def peak_of_repeats(network, evidence):
    """The peak over four askings of a new model, and the forecast for them with its cache."""
    vars(drive._kept).clear()
    Path("/proc/self/clear_refs").write_text("5")
    before, model, forecasts = resident("VmRSS:"), pgm.Model(network), []
    engine = engine_of(model)
    planner, findings = engine.pose(read_given(network, evidence))
    for _ in range(4):
        question = prepare(planner, Task(MARGINALS), findings)
        solve.posteriors(question, findings)
        forecasts.append(drive.forecast(question.job(findings).tape) + engine.cache.nbytes)
    return max(forecasts), resident("VmHWM:") - before


def multiplying(cells):
    a, b, c = np.ones((3, int(cells)))
    return best_time(lambda _: np.multiply(a, b, out=c))[0] / cells


def main():
    logging.getLogger("pgm").setLevel(logging.ERROR)
    reports.compile()  # This loads every kernel.
    print_head(
        "All marginals of", "products", "one thread, ns", "all threads, ns", "numpy.multiply, ns",
        "forecast, MB", "peak, MB", "repeated: forecast, MB", "repeated: peak, MB",
        "whole, s", "within 64 MB, s",
    )  # fmt: skip
    for name, model, case in models():
        engine = engine_of(model)
        evidence = observed(read_given(engine.network, case["evidence"]))
        job = job_for(engine.planner(()), Task(MARGINALS), evidence)
        times = []
        for threads in (1, np.inf):
            with within(threads=threads):
                times.append(
                    best_time(run.run, functools.partial(job._replace))[0] / job.tape.total
                )
        memory = drive.forecast(job.tape), limited(functools.partial(peak, job), 60)
        memory += limited(functools.partial(peak_of_repeats, engine.network, case["evidence"]), 60)
        wall = []
        for budget in ("4G", "64M"):
            fresh, start = pgm.Model(engine.network), time.perf_counter()
            with pgm.limits(memory=budget):
                fresh.marginals(case["evidence"])
            wall.append(time.perf_counter() - start)
        print_row(
            name,
            f"{job.tape.total:.1e}",
            *(f"{1e9 * t:.2f}" for t in (*times, multiplying(job.tape.largest))),
            *(f"{size / 2**20:,.0f}" for size in memory),
            *(f"{seconds:.2f}" for seconds in wall),
        )


if __name__ == "__main__":
    main()
