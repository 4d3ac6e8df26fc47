"""Simulated reader studies, after Roe and Metz."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

READER_VARIANCE = 0.03


def as_table(ratings, truth):
    modality, reader, case = np.indices(ratings.shape).reshape(3, -1)
    return pd.DataFrame(
        {
            "reader": reader,
            "modality": modality,
            "case": case,
            "truth": truth[case],
            "rating": ratings.ravel(),
        }
    )


def roe_metz(rng, readers, cases, shift=0.0, modalities=2, cluster=1):
    """With `cases` in each class. Neighbouring cases share half their variance in clusters."""
    truth = np.arange(2 * cases) % 2
    ratings = (1.5 + shift * np.arange(modalities)[:, None, None]) * truth
    for shape in [(1, readers, 2), (modalities, readers, 2)]:
        ratings = ratings + rng.normal(0, READER_VARIANCE**0.5, shape)[:, :, truth]
    for shape, variance in [
        ((1, 1), 0.3),
        ((modalities, 1), 0.3),
        ((1, readers), 0.2),
        ((modalities, readers), 0.2),
    ]:
        draws = rng.normal(0, variance**0.5, (*shape, 2 * cases))
        if cluster > 1:
            shared = rng.normal(0, variance**0.5, draws.shape)[..., np.arange(2 * cases) // cluster]
            draws = (draws + shared) / 2**0.5
        ratings = ratings + draws
    table = as_table(ratings, truth)
    return table.assign(cluster=table["case"] // cluster) if cluster > 1 else table


def true_area(separation):
    return ndtr(separation / np.sqrt(2 + 4 * READER_VARIANCE))


def true_sensitivity(separation, threshold):
    return ndtr((separation - threshold) / np.sqrt(1 + 2 * READER_VARIANCE))


def split_plot(table, blocks):
    return table[table["reader"] % blocks == table["case"] // 2 % blocks]


def against_an_algorithm(rng, readers, cases, shift):
    """Modality 1 is an algorithm, which shares the cases' difficulty and has no reader variance.

    Its ratings are as widely spread as those of all the readers together.
    """
    truth, shape = np.arange(2 * cases) % 2, (readers, 2 * cases)
    difficulty = rng.normal(0, 0.5**0.5, 2 * cases)
    skill = rng.normal(0, (2 * READER_VARIANCE) ** 0.5, (readers, 2))[:, truth]
    people = 1.5 * truth + difficulty + skill + rng.normal(0, 0.5**0.5, shape)
    own = rng.normal(0, (0.5 + 2 * READER_VARIANCE) ** 0.5, 2 * cases)
    algorithm = as_table(((1.5 + shift) * truth + difficulty + own)[None, None], truth)
    parts = [as_table(people[None], truth), algorithm.assign(modality=1, reader=readers)]
    return pd.concat(parts, ignore_index=True)


def nested_readers(rng, panels, cases, shift):
    """Each modality has a panel of its own, and all read the same cases."""
    table = roe_metz(rng, sum(panels), cases, shift)
    return table[table["modality"] == (table["reader"] >= panels[0])]


def nested(rng, readers, cases, shift):
    """Each modality has cases of its own."""
    table = roe_metz(rng, readers, 2 * cases, shift)
    return table[table["modality"] == table["case"] // 2 % 2]
