"""Findings on a target that does not lie where the spec says."""

import numpy as np
import pandas as pd
import pytest

import dprime as dp

LESION = (12, 20, 41)


def in_volumes(center, seed=1, amplitude=0.9):
    lesion = dp.signals.nodule((20, 48, 64), 8, center=LESION, spacing=(2, 1, 1))
    absent, present = dp.noise.white(1200, (48, 64), seed=seed).reshape(2, 30, 20, 48, 64)
    classes = {"absent": absent, "present": present + amplitude * lesion}
    images = {name: each.reshape(-1, 48, 64) for name, each in classes.items()}
    images |= {"slices_per_case": 20, "spacing_mm": 1, "slice_mm": 2}
    target = {"center": list(center), "diameter": 8, "profile": "nodule", "region": 24}
    return dp.run({"kind": "detectability", "sets": [images], "targets": [target]})


def test_a_volumes_target_has_its_slice_and_three_planes_through_it():
    result = in_volumes(LESION)
    assert list(result.tables["targets"][["slice", "row", "column"]].iloc[0]) == list(LESION)
    assert "unseen" not in result.tables
    for axis in range(3):
        plane = result.arrays[f"plane_0_0_{axis}"]
        assert plane[tuple(np.delete(LESION, axis))] == pytest.approx(0.9, abs=0.6)
        assert plane.shape == tuple(np.delete((20, 48, 64), axis))
    middle = np.s_[19:22, 40:43]
    assert result.arrays["picture_0"][middle].mean() > 0.6
    assert abs(in_volumes((4, 20, 41)).arrays["picture_0"][middle].mean()) < 0.3


@pytest.mark.parametrize("center", [(10, 20, 41), (4, 20, 41), (12, 24, 41), (6, 33, 14)])
def test_a_wrong_centre_in_a_volume_is_told_the_right_one(center):
    assert "differ most at slice 12, row 20, column 41" in in_volumes(center).summary[1]


@pytest.mark.long
def test_a_right_centre_is_never_doubted():
    for seed, amplitude in enumerate(np.linspace(0.3, 3, 60)):
        table = in_volumes(LESION, seed, amplitude).tables.get("unseen")
        assert table is None or not table["seen"].any()


def in_slices(target, centers=((20, 55),), **keys):
    absent, present = dp.noise.white(120, 80, seed=2).reshape(2, 60, 80, 80)
    sets = [
        {
            "name": f"set {n}",
            "absent": absent,
            "present": present + 0.6 * dp.signals.disk(80, 6, center=at),
        }
        for n, at in enumerate(centers)
    ]
    targets = [target | {"diameter": 6}]
    return dp.run({"kind": "detectability", "sets": sets, "targets": targets} | keys)


def test_swapped_rows_and_columns_are_named():
    assert "row and column seem to be swapped" in in_slices({"center": [55, 20]}).summary[1]
    table = pd.DataFrame({"slice": range(60), "row": 55, "column": 20})
    assert "rows and columns are swapped" in in_slices({"positions": table}).summary[1]


def test_a_centre_beside_the_lesion_is_pointed_out_in_slices_too():
    assert "is off its centre" in in_slices({"center": [20, 52]}).summary[1]
    assert len(in_slices({"center": [20, 55]}).summary) == 1


def test_a_lesion_that_lies_elsewhere_in_one_set_is_pointed_out():
    result = in_slices({"center": [20, 55]}, [(20, 55), (23, 55)])
    assert "in set 1 is off its centre" in result.summary[1]
    assert "row 23, column 55" in result.summary[1]


def test_a_lesion_of_the_other_sign_is_not_called_misplaced():
    assert "unseen" not in in_slices({"center": [20, 55], "contrast": -1}).tables


def test_a_search_names_swapped_rows_and_columns_too():
    assert "are swapped" in in_slices({"center": [55, 20]}, search=True).summary[1]
