import http.client
import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from dprime.experiments.database import Database
from support import SMALL_FORCED_CHOICE, SMALL_RATING


def request(address, path, body=None, token=None, **headers):
    url = urlsplit(address)
    link = http.client.HTTPConnection(url.hostname, url.port, timeout=60)
    query = url.query if token is None else f"token={token}"
    link.request(
        "GET" if body is None else "POST", f"{path}?{query}", body and json.dumps(body), headers
    )
    reply = link.getresponse()
    found = reply.status, {k: v for k, v in reply.getheaders() if k != "date"}, reply.read()
    link.close()
    return found


def test_strangers_and_nonsense_are_refused(serve, tmp_path):
    _, address = serve(SMALL_FORCED_CHOICE)
    assert urlsplit(address).hostname == "127.0.0.1"
    answer = {"number": 0, "response": 1}
    for path, body in [
        ("/", None),
        ("/page.js", None),
        ("/state", None),
        ("/picture/0", None),
        ("/answer", answer),
    ]:
        for stranger in [
            {"token": ""},
            {"token": "%C3%A9"},
            {"Host": "other.example"},
            {"Origin": "http://other.example"},
            {"Origin": "null"},
        ]:
            assert request(address, path, body, **stranger)[0] == 403
    for body in (
        [1],
        {"number": 0},
        answer | {"response": 9},
        answer | {"response": "1"},
        answer | {"response_ms": -1},
    ):
        assert request(address, "/answer", body)[0] == 400
    assert request(address, "/picture/1")[0] == 409
    assert Database(tmp_path / "out/trials.sqlite").trials() == []


def test_an_answer_sent_many_times_at_once_counts_once(serve, tmp_path):
    addresses = [serve(SMALL_FORCED_CHOICE)[1] for _ in range(2)]
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(
            lambda address: request(address, "/answer", {"number": 0, "response": 2}), addresses * 4
        )
        assert sorted(status for status, _, _ in replies) == [200] + [409] * 7
    assert [trial.response for trial in Database(tmp_path / "out/trials.sqlite").trials()] == [2]


@pytest.mark.parametrize(
    ("spec", "secret"), [(SMALL_FORCED_CHOICE, "side"), (SMALL_RATING, "truth")]
)
def test_only_the_pixels_depend_on_the_truth(serve, tmp_path, spec, secret):
    """Two seeds give other truths, and must give the same messages but for the grey levels."""
    transcripts, truths = [], []
    for seed in (1, 2):
        process, address = serve(spec | {"seed": seed})
        messages = []
        for number in range(12):
            status, headers, pixels = request(address, f"/picture/{number}")
            messages += [request(address, "/state"), (status, headers, len(pixels))]
            messages.append(
                json.loads(request(address, "/answer", {"number": number, "response": 1})[2])[
                    "state"
                ]
            )
        process.kill()
        transcripts.append(messages)
        truths.append(
            [trial.stimulus[secret] for trial in Database(tmp_path / "out/trials.sqlite").trials()]
        )
        (tmp_path / "out/trials.sqlite").unlink()
    assert truths[0] != truths[1]
    assert transcripts[0] == transcripts[1]
