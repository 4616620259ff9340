"""However a log is rotated, and whether or not its follower is running, each event counts once."""

import gzip
import os
import random
import re
import shutil
import time

import pytest

from market_graph import BadLineError, Market
from market_graph.store import open_store
from tests.core.logs import befriend, parameters, purchase, text, write


class Shop:
    """Writes a log, in which every purchase is flagged and known by its amount."""

    def __init__(self, folder, naming="log.json.{}"):
        self.log, self.naming, self.written = folder / "log.json", naming, 0
        self.market = Market(open_store("networkx"))
        history = [parameters(), befriend("a", "b"), purchase("b", 0), purchase("b", 0)]
        self.market.ingest(write(folder / "history.json", history))
        self.file = self.log.open("wb", buffering=0)  # not in append mode, as after `shop > log`
        self.heard = []

    def lines(self, count=1):
        numbers = range(self.written + 1, self.written + count + 1)
        self.written += count
        return text(purchase("a", number, number) for number in numbers)

    def write(self, count=5):
        self.file.write(self.lines(count))

    def rotated(self, number):
        return self.log.with_name(self.naming.format(number))

    def _shift(self):
        time.sleep(0.01)  # past a tick of the file system's clock
        found = self.log.parent.glob("log*[0-9]*")
        for number, path in sorted((int(re.search(r"\d+", p.name)[0]), p) for p in found)[::-1]:
            path.rename(path.with_name(path.name.replace(str(number), str(number + 1))))

    def rename(self):
        self._shift()
        self.log.rename(self.rotated(1))
        self.file.close()
        self.file = self.log.open("wb", buffering=0)

    def copy_and_truncate(self):
        self._shift()
        shutil.copy(self.log, self.rotated(1))
        self.log.write_bytes(b"")

    def compress(self):
        if (plain := self.rotated(1)).exists():
            packed = plain.with_name(f"{plain.name}.gz")
            packed.write_bytes(gzip.compress(plain.read_bytes()))
            shutil.copystat(plain, packed)
            plain.unlink()

    def follow(self, *steps):
        """Take each step once the follower has had time to deal with the last."""

        def script():
            for step in (*steps, lambda: None):
                yield from [False] * 12
                step()

        running = script()
        return self.market.follow(self.log, self.heard.extend, stopping=lambda: next(running, True))

    def stored(self):
        return [int(each.amount) for each in self.market.store.purchases("a")]

    def rejects(self):
        return [(bad.line, bad.text) for bad in self.market.store.rejects()]

    def has_lost_nothing(self):
        return self.stored() == list(range(1, self.written + 1)) and not self.rejects()


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setattr("market_graph.read.rotation._POLL", 0)
    shop = Shop(tmp_path)
    yield shop
    shop.file.close()


def at_once(*steps):
    return lambda: [step() for step in steps]


@pytest.mark.parametrize("naming", ["log.json.{}", "log.{}.json", "log.json-{}"])
@pytest.mark.parametrize("how", ["rename", "copy_and_truncate"])
@pytest.mark.parametrize("follower", ["stopped", "behind"])
def test_rotations_that_the_follower_does_not_see(shop, naming, how, follower):
    shop.naming, rotate = naming, getattr(shop, how)
    unseen = at_once(shop.write, rotate, shop.compress, shop.write, rotate, shop.write)
    if follower == "stopped":
        shop.follow(shop.write)
        unseen()
        shop.follow()
    else:
        shop.follow(shop.write, unseen)
    assert shop.has_lost_nothing()
    assert shop.follow().events == 5
    assert shop.has_lost_nothing()


@pytest.mark.parametrize("seed", range(25))
def test_random_rotations_and_restarts(shop, seed):
    rng = random.Random(seed)
    rotate = rng.choice([shop.rename, shop.copy_and_truncate])

    def burst():
        for _ in range(rng.randrange(3)):
            rng.choice([shop.write, shop.compress, at_once(rotate, shop.write)])()

    shop.follow(shop.write)
    for _ in range(4):
        burst()
        shop.follow(*[burst] * rng.randrange(4))
    assert shop.has_lost_nothing()
    assert {int(flag.purchase.amount) for flag in shop.heard} == set(shop.stored())


def test_a_writer_that_is_slow_to_leave_the_renamed_file(shop):
    with shop.log.open("ab", buffering=0) as slow:
        late = [lambda: slow.write(shop.lines()), shop.write]
        shop.follow(shop.write, at_once(shop.rename, shop.write), *late, *late)
    assert shop.has_lost_nothing()
    assert shop.market.detect(shop.rotated(1)).already_stored == 7
    assert shop.follow().already_stored == 15


def test_a_line_that_a_renamed_file_never_finishes_is_kept(shop):
    shop.follow(shop.write, lambda: shop.file.write(b'{"id'), at_once(shop.rename, shop.write))
    assert (len(shop.stored()), shop.rejects()) == (10, [(6, '{"id')])


def test_other_files_beside_the_log_are_left_alone(shop):
    stranger = [purchase("a", 999, 999)]
    os.utime(write(shop.rotated(1), stranger), (0, 0))
    shop.follow(shop.write)
    shop.rename()
    for name in ("log.json.bak", "log-2.json", "log.flags.json", "blog.json.1"):
        write(shop.log.with_name(name), stranger)
    shop.follow(shop.write)
    assert shop.has_lost_nothing()


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b" \n"])
def test_a_whole_line_does_not_wait_for_its_end(shop, end):
    shop.file.write(b"\xef\xbb\xbf" + shop.lines().rstrip())
    seen = []
    steps = [lambda byte=byte: shop.file.write(bytes([byte])) for byte in end]
    shop.follow(lambda: seen.extend(shop.stored()), *steps, lambda: shop.file.write(b"oops\n"))
    assert (seen, shop.stored(), shop.rejects()) == ([1], [1], [(2, "oops")])


def test_a_line_that_only_looks_whole_waits(shop):
    line = shop.lines().replace(b"{", b'{"cart": {}, ')
    shop.follow(lambda: shop.file.write(line[:11]), lambda: shop.file.write(line[11:]))
    assert shop.has_lost_nothing()


def test_a_log_that_is_saved_again_repeats_no_flag(shop):
    def save():
        shop.log.with_name("copy").write_bytes(shop.log.read_bytes() + shop.lines())
        shop.log.with_name("copy").replace(shop.log)

    assert shop.follow(shop.write, save, save).flags == len(shop.heard) == 7


def test_a_file_of_nothing_but_nuls_is_not_taken_for_empty(shop):
    shop.file.write(bytes(300_000))
    with pytest.raises(BadLineError, match=r"log\.json:1"):
        shop.market.detect(shop.log)
