"""The tables as the report prints them."""

from collections.abc import Iterator

from dprime.report import words
from dprime.report.sheets import INTERVAL, STATUS, VERDICT, Column, Label, Sheet, limits_of
from dprime.roc.endpoints import AREAS
from dprime.specs.kinds.roc import RocSpec
from dprime.studies.roc.sentences import measure_name
from dprime.studies.study import Findings

_MODALITY = Label("Modality", "modality")

READER_FITS = Column("Fitted d_a", "d_a", limits_of("d_a")), Column("ROC slope", "b"), STATUS
PANEL = (
    Column("Readers fitted", "readers"),
    Column("Mean d_a", "d_a"),
    Column("Its standard error", "d_a_se"),
    Column("ROC slope", "slope"),
    Column("Consensus d_a", "consensus_d_a"),
    Column("Gain in d_a", "gain"),
    Label("Left out", "left_out"),
)


def differences(noun: str, measure: str, margin: float | None, count: int) -> Sheet:
    wider = Column("Allowing for the number of comparisons", "difference", limits_of("verdict"))
    return Sheet(
        "differences",
        "Differences",
        [
            *(Label(noun, "second"), Label("Against", "first")),
            Column(f"Difference in {measure}", "difference", INTERVAL),
            *[wider] * (count > 2),
            *(Column("p", "p"), VERDICT, STATUS),
        ],
        f"The margin is {margin or 0:g}.",
    )


def sheets(spec: RocSpec, findings: Findings) -> Iterator[Sheet]:
    endpoint = str(findings.tables["modalities"].columns[1])
    measure = "ROC area" if endpoint == "area" else measure_name(endpoint)
    yield differences("Modality", measure, spec.margin, len(findings.tables["modalities"]))
    yield Sheet(
        "modalities",
        "Modalities",
        [
            *(_MODALITY, Column(f"Mean {measure}", endpoint, INTERVAL)),
            *(Column("Readers", "readers"), Column("Cases", "cases")),
            *(Column("Present cases", "present"), Column("Absent cases", "absent")),
        ],
    )
    freedom = Column("Numerator df", "df1"), Column("Denominator df", "df")
    test = [Column("F", "f"), *freedom, Column("p", "p"), STATUS]
    yield Sheet("test", "The test that all modalities are alike", test)
    yield Sheet(
        "sizing",
        "The size of a further study",
        [
            *(_MODALITY, Column("Readers", "readers"), Column("Cases", "cases")),
            *(Column("Of them present", "present"), Column("Power", "power", as_percent=True)),
        ],
        f"The aim is {words.percent(spec.power)} power at a difference of {spec.size_for or 0:g}.",
    )
    own = Column(words.capital(measure), endpoint, INTERVAL if endpoint in AREAS else ())
    located = Column("Lesions located", "located", as_percent=True)
    yield Sheet(
        "readers", "Readers", [_MODALITY, Label("Reader", "reader"), own, located, *READER_FITS]
    )
    yield Sheet("consensus", "Binormal fits and the readers' consensus", [_MODALITY, *PANEL])
    counts = [Column("Readings", "readings"), Column("Cases", "cases"), Label("Design", "design")]
    yield Sheet("design", "The study", counts)
    yield Sheet("curves", "The curves, averaged over the readers")
    yield Sheet("points", "Each reader's operating points")
