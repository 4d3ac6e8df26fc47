"""Reader studies that are not complete and crossed, other endpoints, and their sizing."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import dprime as dp
import reader_studies as studies
from reader_studies import roe_metz, split_plot
from support import reference_area


def read(data, name):
    return pd.read_csv(data / f"ratings/{name}.csv")


def assert_pair(found, difference, se, df, row=0):
    pair = found.differences.iloc[row]
    assert [pair["difference"], pair["se"]] == pytest.approx([difference, se], abs=1e-7)
    assert pair["df"] == pytest.approx(df, abs=1e-4)


@pytest.mark.parametrize(
    ("endpoint", "values"),
    [
        ("area", (-0.04605016, 0.02451949, 83.47280)),
        ("sensitivity", (-0.03202381, 0.02963737, 30.83912)),
        ("specificity", (-0.00057604, 0.02960829, 38.17457)),
    ],
)
def test_the_viper_split_plot_has_mrmcaovs_values(data, endpoint, values):
    table = read(data, "viper_split_plot")
    table = table if endpoint == "area" else table.assign(rating=table["recall"])
    found = dp.roc.mrmc(table, endpoint=endpoint, reference="SFM")
    assert_pair(found, *values)
    assert found.design.startswith("split plot, with about 60 cases for a reader; 5 of 2,384")


def test_van_dykes_other_endpoints_and_a_missing_rating(data):
    table = read(data, "vandyke")
    assert_pair(
        dp.roc.mrmc(table, endpoint="sensitivity", threshold=3), 0.09777778, 0.03780451, 15.71732
    )
    assert_pair(
        dp.roc.mrmc(table, endpoint="specificity", threshold=3), -0.01449275, 0.03226828, 5.57264
    )
    first = dp.roc.mrmc(table).modalities.iloc[0]
    assert [first["low"], first["high"], first["readers"]] == pytest.approx(
        [0.825, 0.969, 5], abs=5e-4
    )
    lost = table.eval("reader == 2 and case == 1 and modality == 1")
    for rest in (table[~lost], table.assign(rating=table["rating"].mask(lost))):
        assert_pair(found := dp.roc.mrmc(rest), 0.04388889, 0.02075949, 15.27379)
        assert found.design == "crossed; 1 of 1,140 readings missing"


def test_each_of_kundels_pairs_has_its_own_error(data):
    found = dp.roc.mrmc(read(data, "kundel_nested"))
    assert_pair(found, -0.02509672, 0.04521585, 165.86617)
    assert_pair(found, 0.03748694, 0.01529664, 3, row=2)
    assert (found.design, found.status) == ("cases nested in modalities", "partly paired")
    assert found.differences["status"].tolist() == ["ok", "ok", "not the reference"]


def test_a_third_marker_does_not_change_a_pair(data):
    table = read(data, "asah")
    for rows in (table, table[table["modality"] != "ndka"]):
        pair = dp.roc.mrmc(rows, covariance="delong").differences.iloc[-1]
        assert [pair["se"], pair["p"]] == pytest.approx([0.0418, 0.027], abs=3e-4)


def test_an_algorithm_against_readers(data):
    table = read(data, "lroc_ratings").drop(columns="located")
    own_modality = table.assign(modality=np.where(table["reader"] == 1, "software", "people"))
    for found in (dp.roc.mrmc(table, algorithm=1), dp.roc.mrmc(own_modality)):
        pair = found.differences.iloc[0]
        assert [pair["difference"], pair["se"]] == pytest.approx([-0.031736, 0.031964], abs=1e-6)
        assert (round(pair["p"], 3), found.modalities["readers"].tolist()) == (0.321, [9, 1])


def by_leaving_out(table, figure):
    """Obuchowski and Rockette's standard error, from its definition."""

    def differences(rows):
        cells = rows.groupby(["reader", "modality"])[["truth", "rating"]]
        return cells.apply(figure).unstack().diff(axis=1)[1].to_numpy()

    units = table["cluster"].unique()
    without = np.array([differences(table[table["cluster"] != unit]) for unit in units])
    covariance, whole = (len(units) - 1) * np.cov(without.T, ddof=0), differences(table)
    shared = covariance[~np.eye(len(whole), dtype=bool)].mean()
    assert shared > 0
    return np.sqrt(whole.var(ddof=1) / len(whole) + shared)


@pytest.mark.parametrize("cluster", [1, 3])
def test_the_jackknife_equals_leaving_each_case_or_cluster_out(rng, cluster):
    table = roe_metz(rng, 3, 15, cluster=cluster).round().sample(frac=0.9, random_state=1)
    table["cluster"] = table["case"] // cluster
    for options, figure in (
        ({}, lambda t: reference_area(t.rating[t.truth == 1], t.rating[t.truth == 0])),
        (
            {"endpoint": "proportion_correct", "threshold": 1},
            lambda t: ((t.rating >= 1) == t.truth).mean(),
        ),
    ):
        se = dp.roc.mrmc(table, **options).differences["se"][0]
        assert se == pytest.approx(by_leaving_out(table, figure), rel=1e-9)


def test_forced_choices_give_a_proportion_correct_by_method(data):
    trials = read(data, "dlmo_two_alternative")
    found = dp.roc.mrmc(dp.read_ratings(data / "ratings/dlmo_two_alternative.csv"))
    by_case = (
        trials.groupby(["method", "reader", "case"])["correct"].mean().to_numpy().reshape(2, 4, 40)
    )
    gains = by_case[1] - by_case[0]
    shared = (np.cov(gains) / 40)[~np.eye(4, dtype=bool)].mean()
    se = np.sqrt(gains.mean(axis=1).var(ddof=1) / 4 + max(shared, 0))
    assert found.modalities["proportion_correct"].tolist() == pytest.approx(
        by_case.mean(axis=(1, 2))
    )
    assert found.differences["se"][0] == pytest.approx(se)


def test_a_reversed_scale_gets_no_verdict(data):
    table = read(data, "vandyke")
    clean = dp.roc.mrmc(table, 0.05, reference=2).differences
    for turned, reverse, words in (
        (table["reader"] > 0, True, "Give --reverse "),
        (table["reader"] == 3, [3], "for reader 3 .* --reverse-reader 3"),
    ):
        wrong = table.assign(rating=table["rating"].mask(turned, 6 - table["rating"]))
        for options in ({}, {"endpoint": "sensitivity", "threshold": 3}):
            found = dp.roc.mrmc(wrong, 0.05, reference=2, **options)
            assert (found.status, found.differences["verdict"][0]) == ("reversed", "withheld")
            assert pd.Series([found.note]).str.contains(words).all()
        right = dp.roc.mrmc(wrong, 0.05, reference=2, reverse=reverse)
        pd.testing.assert_frame_equal(right.differences, clean)
    found = dp.roc.mrmc(
        table.assign(rating=6 - table["rating"]), endpoint="sensitivity", threshold=2, reverse=True
    )
    assert found.areas.equals(dp.roc.mrmc(table, endpoint="sensitivity", threshold=4).areas)


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda t: t[t["reader"] == t["modality"]], {}, "modalities 0 and 1 share no reader"),
        (
            lambda t: t.assign(modality=t["modality"].mask(t.index == 5, 7)),
            {},
            "is 7 in row 5 misspelt",
        ),
        (
            lambda t: t.query("reader != 2 or truth == 0 or case == 1"),
            {},
            "under two cases of each class",
        ),
        (
            lambda t: t.assign(cluster=t["case"] // 4),
            {"covariance": "delong"},
            "do not allow for clusters",
        ),
        (lambda t: t.assign(cluster=t["reader"]), {}, "case 0 has one cluster in row 0"),
        (lambda t: t, {"endpoint": "sensitivity"}, "needs a threshold"),
        (lambda t: t, {"endpoint": "specificity", "threshold": 30}, "one side of the threshold"),
        (lambda t: t, {"threshold": 1}, "the area has no threshold"),
        (lambda t: t, {"algorithm": "AI"}, "algorithm is 'AI'"),
    ],
)
def test_a_design_with_no_valid_analysis_is_refused_by_name(rng, spoil, options, message):
    with pytest.raises(ValueError, match=message):
        dp.roc.mrmc(spoil(roe_metz(rng, 4, 8)), **options)


def test_a_modality_takes_all_its_readers_and_a_pair_those_who_read_both(data):
    found = dp.roc.mrmc(table := read(data, "colour_scales"))
    assert found.modalities["area"].tolist() == pytest.approx([0.59172, 0.57548, 0.52265], abs=6e-6)
    assert found.modalities["readers"].tolist() == [12, 10, 10]
    pair = found.differences.iloc[1]
    assert (pair["second"], pair["difference"]) == ("Rainbow", pytest.approx(-0.06552, abs=5e-6))
    assert "not every modality was read by reader Low1, Low6" in found.design
    alone = dp.roc.mrmc(table.query("modality != 'Hot' and reader not in ('Low1', 'Low6')"))
    assert alone.differences.loc[0, ["se", "df"]].tolist() == pytest.approx([pair.se, pair.df])


def test_nested_readers_have_the_variance_of_two_panels_and_their_cases(rng):
    table = studies.nested_readers(rng, (3, 4), 12, 0.3)

    def areas(rows):
        cells = rows.groupby("reader")[["rating", "truth"]]
        pairs = (own["rating"].to_numpy()[:, None] - own["rating"].to_numpy() for _, own in cells)
        truth = rows.query("reader == 0")["truth"].to_numpy() == 1
        return np.array([(each[truth][:, ~truth] > 0).mean() for each in pairs])

    moved = np.cov([areas(table[table["case"] != case]) for case in range(24)], rowvar=False)
    moved, whole = moved * 23**2 / 24, areas(table)
    within = (m[~np.eye(len(m), dtype=bool)].mean() for m in (moved[:3, :3], moved[3:, 3:]))
    a, b = whole[:3].var(ddof=1) / 3, whole[3:].var(ddof=1) / 4
    variance = a + b + max(0, sum(within) - 2 * moved[:3, 3:].mean())
    found = dp.roc.mrmc(table)
    assert found.design == "readers nested in modalities"
    assert found.differences.loc[0, ["difference", "se", "df"]].tolist() == pytest.approx(
        [whole[3:].mean() - whole[:3].mean(), variance**0.5, variance**2 / (a**2 / 2 + b**2 / 3)]
    )
    assert found.p == pytest.approx(found.differences["p"][0])
    with pytest.raises(ValueError, match="same readers"):
        dp.roc.study_size(found, 0.05)


def test_rjafrocs_nested_readers_are_read(data):
    found = dp.roc.mrmc(dp.read_ratings(data / "ratings/as-saved/nested_readers.xlsx"))
    assert found.design == "readers nested in modalities"
    assert found.modalities["area"].tolist() == pytest.approx([0.70, 0.67])


def test_a_column_that_nests_the_cases_is_used_or_named(rng):
    table = roe_metz(rng, 4, 40, 0.3, cluster=4)
    expected = dp.roc.mrmc(table).p
    assert expected != pytest.approx(dp.roc.mrmc(table.drop(columns="cluster")).p, rel=0.01)

    def p(name, **options):
        return dp.roc.mrmc(dp.read_ratings(table.rename(columns={"cluster": name}), **options)).p

    assert [p("patient_id"), p("Subject ID")] == pytest.approx([expected] * 2)
    with pytest.raises(ValueError, match=r"\['exam'\] sort the cases into groups"):
        p("exam")
    assert p("exam", columns={"cluster": "exam"}) == pytest.approx(expected)
    assert p("exam", ignore=["exam"]) != pytest.approx(expected, rel=0.01)
    plain = table.assign(
        cluster=table["case"] // 4 + 0.25, sex=table["case"] % 2, rt=table.index % 7
    )
    assert "cluster" not in dp.read_ratings(plain.rename(columns={"cluster": "size_mm"}))


def test_perfect_calls_have_wilsons_limit_and_no_verdict(rng):
    table = roe_metz(rng, 3, 20).assign(rating=lambda t: t["truth"])
    found = dp.roc.mrmc(table, 0.05, endpoint="sensitivity")
    assert found.modalities["low"].tolist() == pytest.approx([20 / (20 + 1.959964**2)] * 2)
    assert found.differences["verdict"][0] == "inconclusive"


def test_memory_follows_the_readings(rng):
    def peak(blocks):
        parts = (roe_metz(rng, 2, 25).add([2 * i, 0, 50 * i, 0, 0]) for i in range(blocks))
        table = pd.concat(parts, ignore_index=True)
        tracemalloc.start()
        assert dp.roc.mrmc(table).design.startswith("split plot")
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(200) < 11 * peak(20)


DESIGNS = {
    "crossed": lambda rng: roe_metz(rng, 6, 30, 0.3),
    "two blocks": lambda rng: split_plot(roe_metz(rng, 6, 30, 0.3), 2),
    "three blocks": lambda rng: split_plot(roe_metz(rng, 12, 45, 0.3), 3),
    "30% missing": lambda rng: roe_metz(rng, 6, 30, 0.3)[rng.random(720) > 0.3],
    "nested": lambda rng: studies.nested(rng, 6, 30, 0.3),
    "skipped": lambda rng: roe_metz(rng, 8, 30, 0.3).query("reader > 1 or modality == 0"),
    "nested readers": lambda rng: studies.nested_readers(rng, (6, 6), 30, 0.3),
    "unequal panels": lambda rng: studies.nested_readers(rng, (4, 9), 30, 0.3),
    "clustered": lambda rng: roe_metz(rng, 6, 60, 0.3, cluster=4),
    "algorithm": lambda rng: studies.against_an_algorithm(rng, 6, 50, 0.3),
}


@pytest.mark.long
@pytest.mark.parametrize("design", DESIGNS)
def test_differences_cover_in_each_design(rng, design):
    truths = {
        "area": studies.true_area(1.8) - studies.true_area(1.5),
        "sensitivity": studies.true_sensitivity(1.8, 1) - studies.true_sensitivity(1.5, 1),
    }
    hits = []
    for _ in range(1500):
        table = DESIGNS[design](rng)
        pairs = [
            dp.roc.mrmc(table, endpoint=name, threshold=None if name == "area" else 1).differences
            for name in truths
        ]
        hits.append(
            [p["low"][0] <= t <= p["high"][0] for p, t in zip(pairs, truths.values(), strict=True)]
        )
    print(design, shares := np.mean(hits, axis=0))
    assert all(0.93 <= share <= 0.97 for share in shares)


@pytest.mark.long
def test_five_equal_modalities_seldom_get_a_false_verdict(rng):
    tables = (dp.roc.mrmc(roe_metz(rng, 5, 50, modalities=5)).differences for _ in range(2000))
    share = np.mean([each["verdict"].isin(["superior", "inferior"]).any() for each in tables])
    print(share)
    assert share <= 0.05


@pytest.mark.long
@pytest.mark.parametrize(("blocks", "readers"), [(1, 15), (2, 24)])
def test_a_planned_study_has_its_power(rng, blocks, readers):
    gain = studies.true_area(1.9) - studies.true_area(1.5)
    pilots = (dp.roc.mrmc(split_plot(roe_metz(rng, 60, 200, 0.4), blocks)) for _ in range(80))
    cases = np.median(
        [dp.roc.study_size(each, gain, readers=[readers])["cases"][0] for each in pilots]
    )
    tables = (
        split_plot(roe_metz(rng, readers, round(cases / 2), 0.4), blocks) for _ in range(1000)
    )
    power = np.mean([dp.roc.mrmc(each).differences["verdict"][0] == "superior" for each in tables])
    print(cases, power)
    assert power == pytest.approx(0.8, abs=0.05)


def test_sizes_fall_with_more_readers_and_three_are_too_few(data):
    pilot = dp.roc.mrmc(read(data, "vandyke"))
    sizes = dp.roc.study_size(pilot, 0.05)
    assert np.isnan(sizes["cases"][0])
    assert sizes["cases"][1:].is_monotonic_decreasing
    assert sizes["power"][1:].between(0.8, 0.81).all()
    assert dp.roc.study_size(pilot, 0, margin=0.05).equals(sizes)


def test_an_algorithm_against_one_reader_is_the_paired_test(rng):
    table = roe_metz(rng, 1, 30)
    as_readers = table.assign(reader=table["modality"]).drop(columns="modality")
    found, paired = dp.roc.mrmc(as_readers, algorithm=1), dp.roc.mrmc(table)
    assert (found.f, found.df) == pytest.approx((paired.f, np.inf))


def test_a_case_with_one_reading_is_pointed_out(rng):
    table = roe_metz(rng, 4, 10)
    table.loc[5, "case"] = 555
    assert "the case in row 5 has no other reading" in dp.roc.mrmc(table).design
