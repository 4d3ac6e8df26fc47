"""Checks each job's answer, and then times it. Nothing here asserts a time."""

import ctypes
import functools
import time
from pathlib import Path

import pytest

from jobs import JOBS

SECONDS_PER_ROUND = 0.05


def extra_memory(call):
    """The call's result, and the most memory that it added to this process."""

    def kilobytes(key):
        return int(Path("/proc/self/status").read_text().split(f"{key}:")[1].split()[0])

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before, result = kilobytes("VmRSS"), call()
    return result, 1024 * (kilobytes("VmHWM") - before)


def duration(seconds):
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return (
        f"{seconds * scale:.0f} {unit}"
        if seconds * scale >= 100
        else f"{seconds * scale:.3g} {unit}"
    )


@pytest.mark.parametrize(("name", "target", "set_up"), JOBS, ids=[job[0] for job in JOBS])
def test_job(benchmark, rows, name, target, set_up):
    job = set_up()
    if job.own_process:
        answer, peak = job.ours(job.threads)
    else:
        job.ours(1)
        answer, peak = extra_memory(lambda: job.ours(1))
    for peer, call in job.peers.items():
        assert job.agree(answer, call()), peer
    del answer

    calls = {threads: functools.partial(job.ours, threads) for threads in (1, 2)}
    calls |= job.peers | ({"floor": job.floor} if job.floor else {})
    best = dict.fromkeys(calls, float("inf"))

    def by_turns():
        """The contenders alternate, so that a slow spell of the machine falls on all alike."""
        for key, call in calls.items():
            end = time.perf_counter() + SECONDS_PER_ROUND * (20 if job.threads > 1 else 1)
            while (start := time.perf_counter()) < end:
                call()
                best[key] = min(best[key], time.perf_counter() - start)

    benchmark.pedantic(by_turns, rounds=2 if job.threads > 1 else 15)
    benchmark.extra_info["seconds"] = {str(key): value for key, value in best.items()}

    peer, ours = min(job.peers, key=best.get), best[job.threads]
    theirs = best[peer] * job.peer_repeats
    verdict = "" if target is None or theirs / ours >= target else " (short)"
    if verdict and 0 < ours - theirs < 1e-5:
        verdict = " (within 10 µs)"
    rows.append(
        {
            "Job": name,
            "Time": duration(ours),
            "Fastest peer": f"{peer}, {duration(theirs)}",
            "Ratio": f"{theirs / ours:.3g}",
            "Target": "" if target is None else f"{target:.3g}{verdict}",
            "Share of floor": f"{best['floor'] / ours:.0%}" if job.floor else "",
            "Two threads": f"{best[1] / best[2]:.2f}",
            "Peak MB": f"{peak / 1e6:.0f}"
            + (f" (peer {job.peer_peak() / 1e6:.0f})" if job.peer_peak else ""),
        }
    )
