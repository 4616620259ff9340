"""A log is known by its events: nothing is lost and nothing is counted twice."""

import json

import pytest

from market_graph import BadLineError, Market, RepeatError, Rule, StoreError, run
from tests.core.logs import day, parameters, purchase, write

HISTORY, MONDAY, TUESDAY = [parameters(), *day(0)], day(1), day(2)


class Shop:
    """Feeds every log under one name, as a nightly job does."""

    def __init__(self, market, folder):
        self.market, self.folder = market, folder
        self.ingest(HISTORY)

    def ingest(self, lines, **options):
        return self.market.ingest(write(self.folder / "log.json", lines), **options)

    def detect(self, lines, **options):
        flags, log = [], write(self.folder / "log.json", lines)
        self.summary = self.market.detect(log, flags.extend, **options)
        return [str(flag) for flag in flags]

    def expected(self, stream, history=HISTORY, **options):
        flags = []
        logs = write(self.folder / "b.json", history), write(self.folder / "s.json", stream)
        run(*logs, flags.extend, store="networkx", **options)
        assert flags
        return [str(flag) for flag in flags]

    @property
    def streamed(self):
        return self.market.store.head().events - len(day(0))


@pytest.fixture
def shop(market, tmp_path):
    market.batch_size = 50
    return Shop(market, tmp_path)


def test_day_after_day_under_one_name(shop):
    assert shop.detect(MONDAY) + shop.detect(TUESDAY) == shop.expected(MONDAY + TUESDAY)


def test_fed_again_and_re_saved(shop):
    shop.detect(MONDAY)
    before = shop.market.status()
    saved = [parameters(), "", *(json.dumps(json.loads(e), sort_keys=True) + "\r" for e in MONDAY)]
    assert shop.detect(saved) == shop.expected(saved)
    assert (shop.summary.events, shop.summary.already_stored) == (120, 120)
    assert shop.ingest(HISTORY).already_stored == shop.ingest(MONDAY).already_stored == 120
    assert shop.market.status() == before


def test_grown_line_by_line_and_then_an_old_copy(shop):
    for size in (1, 2, 3, 70, 71, 120):
        flags = shop.detect(MONDAY[:size])
        assert shop.streamed == size
    assert flags == shop.expected(MONDAY)
    assert shop.detect(MONDAY[:90]) == shop.expected(MONDAY[:90])
    assert shop.streamed == 120


def test_joined_in_any_order(shop):
    monday = shop.detect(MONDAY)
    joined = shop.detect(TUESDAY + MONDAY + day(3))
    assert (shop.summary.already_stored, shop.streamed) == (120, 360)
    assert sorted(joined) == sorted(shop.expected(MONDAY + TUESDAY + day(3)))
    assert shop.detect(MONDAY) + shop.detect(TUESDAY) + shop.detect(day(3)) == monday + [
        flag for flag in joined if flag not in monday
    ]
    assert shop.streamed == 360


def test_a_join_that_holds_a_stored_log_twice(shop):
    shop.detect(MONDAY[:118])
    shop.detect(MONDAY)
    shop.detect(MONDAY[:118] + MONDAY + MONDAY + TUESDAY)
    assert shop.streamed == 240


def test_a_short_addition_is_known_wherever_it_stands(shop):
    for lines in (MONDAY[:119], TUESDAY, MONDAY, MONDAY[:119] + TUESDAY + MONDAY[119:]):
        shop.detect(lines)
    assert shop.streamed == 240


@pytest.mark.parametrize(("stored", "edited"), [(14, 7), (4, 3)])
def test_a_short_log_that_was_edited_and_has_grown_is_refused(shop, stored, edited):
    shop.detect(MONDAY[:stored])
    with pytest.raises(RepeatError, match=f"at line {edited + 1};"):
        shop.detect([*MONDAY[:edited], purchase("1", 1), *MONDAY[edited + 1 :]])


def test_options_win_over_the_store_in_the_middle_of_a_log(shop):
    shop.detect([*MONDAY, parameters(1, 5), *TUESDAY], degree=1)
    assert shop.summary.settings[:2] == (1, 5)


def test_equal_lines_in_one_log_are_separate_purchases(shop):
    line = purchase("1", 5, 90_000)
    shop.detect([line] * 10)
    shop.detect([line] * 25)
    assert shop.streamed == 25


@pytest.mark.parametrize(
    "lines",
    [
        MONDAY[:3] + TUESDAY,
        MONDAY[-3:] + TUESDAY,
        TUESDAY + MONDAY[:2],
        MONDAY[5:9] + TUESDAY[:50] + MONDAY[60:64] + TUESDAY[50:],
    ],
    ids=range(4),
)
def test_a_few_equal_lines_are_a_coincidence(shop, lines):
    shop.detect(MONDAY)
    shop.detect(lines)
    assert (shop.summary.already_stored, shop.streamed) == (0, 120 + len(lines))


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        ([*MONDAY[:60], purchase("1", 1), *MONDAY[61:]], r"log\.json:2: .* at line 62"),
        ([*MONDAY[:119], purchase("1", 1)], r"log\.json:2: .* at line 121"),
        (MONDAY[:60] + MONDAY[61:], r"log\.json:2: .* at line 62"),
        (MONDAY[1:], r"log\.json:2: "),
        (MONDAY[-10:] + TUESDAY, r"log\.json:2: "),
        (TUESDAY + MONDAY[30:], r"log\.json:122: "),
        (MONDAY[::-1], r"log\.json:2: "),
        (MONDAY[40:45], r"log\.json:2: "),
    ],
    ids=range(8),
)
def test_any_other_repeat_is_refused_unless_it_is_said_to_be_new(shop, lines, named):
    shop.detect(MONDAY)
    with pytest.raises(RepeatError, match=named):
        shop.detect(["", *lines])
    assert shop.streamed == 120
    flags = shop.detect(lines, as_new=True)
    assert shop.detect(lines, as_new=True) == flags  # as after a kill
    assert shop.streamed == 120 + len(lines)


@pytest.mark.parametrize(
    "other", [{"degree": 1}, {"tracked": 9}, {"rule": Rule("robust", 1)}], ids=range(3)
)
def test_other_settings_judge_again_for_that_output_only(shop, other):
    flags = shop.detect(MONDAY)
    shop.detect(TUESDAY)
    stored = list(shop.market.store.flags())
    assert shop.detect(MONDAY, **other) == shop.expected(MONDAY, **other) != flags
    assert list(shop.market.store.flags()) == stored
    assert shop.detect(MONDAY) == flags


def test_detect_on_an_ingested_log_gives_its_true_flags_or_refuses(shop):
    shop.ingest(MONDAY)
    assert shop.detect(MONDAY) == shop.expected(MONDAY)
    with pytest.raises(RepeatError, match="--as-new"):
        shop.detect(MONDAY[:3])


def test_a_bad_line_stores_nothing_until_it_is_mended(shop):
    with pytest.raises(BadLineError, match=r"log\.json:101"):
        shop.detect([*MONDAY[:100], "oops", *MONDAY[101:]])
    assert shop.streamed == 0
    assert shop.detect(MONDAY) == shop.expected(MONDAY)


def test_a_job_that_fails_half_way_can_be_run_again(shop, tmp_path):
    def fail(flags):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        shop.market.detect(write(tmp_path / "log.json", MONDAY), fail)
    assert shop.detect(MONDAY) == shop.expected(MONDAY)
    assert [batch.place.log for batch in shop.market.store.batches(4)] == [4, 4, 4]


def test_d_and_t_come_from_options_then_the_log_then_the_latest_ingest(shop):
    shop.ingest([parameters(3, 7), *day(0)])
    shop.detect(MONDAY)
    assert shop.summary.settings[:2] == (3, 7)
    shop.detect([parameters(1, 4), *MONDAY], tracked=9)
    assert shop.summary.settings[:2] == (1, 9)
    assert shop.market.status()[-2:] == (3, 7)


def test_run_resumes_its_own_logs_and_refuses_any_other(where, tmp_path):
    batch, stream = write(tmp_path / "b.json", HISTORY), tmp_path / "s.json"
    assert run(batch, write(stream, day(0)[:40]), store=where).already_stored == 0
    summary = run(batch, write(stream, day(0)), store=where)
    run(batch, stream, store=where, degree=1)
    assert (summary.already_stored, summary.flags) == (160, run(batch, stream).flags)
    for history, lines in [(HISTORY, MONDAY), (HISTORY, day(0)[:40]), (HISTORY + day(0), [])]:
        with pytest.raises(StoreError, match="holds other events"):
            run(write(batch, history), write(stream, lines), store=where)
    with Market(where) as market:
        assert market.store.head()[1:4] == (240, 0, 2)
