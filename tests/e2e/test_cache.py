"""cache_lookup on users' traces, against a model of its own, and what it reports."""

import itertools
import json
import random
import struct
from collections import Counter

from sandbox import ROOT, CpuTest, HardwareTest, StandInTest, SyclTest, codes

ONCE = {"rounds": 1, "warmup": 0, "samples": 1}
NAMES = ("calls requested_indices unique_indices unique_misses conflict_unique_misses "
         "conflict_misses").split()


def lookup(**params):
    return {"workload": "cache_lookup", "params": params}


def safetensors(**tensors):
    """Each is a type and a list."""
    header, data = {}, b""
    for name, (kind, values) in tensors.items():
        letter = {"I64": "q", "I32": "i", "U64": "Q", "U8": "B", "F32": "f"}[kind]
        packed = struct.pack(f"<{len(values)}{letter}", *values)
        header[name] = {"dtype": kind, "shape": [len(values)],
                        "data_offsets": [len(data), len(data) + len(packed)]}
        data += packed
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def set_of(key, sets):
    for factor in (0xff51afd7ed558ccd, 0xc4ceb9fe1a85ec53):
        key = (key ^ key >> 33) * factor % 2**64
    return (key ^ key >> 33) % sets


def fbgemm_counters(batches, sets, ways, policy):
    """Each batch is a list of keys, with None for a pruned index."""
    tags = [[None] * ways for _ in range(sets)]
    stamps, uses, counts = Counter(), Counter(), Counter()
    for time, batch in enumerate(batches, 1):
        keys = [key for key in batch if key is not None]
        uses.update(keys)
        misses = sorted(key for key in set(keys) if key not in tags[set_of(key, sets)])
        for key in keys:
            stamps[key] = time
        worth = stamps if policy == "lru" else uses
        inserted = 0
        for index, held in enumerate(tags):
            own = sorted((key for key in misses if set_of(key, sets) == index),
                         key=lambda key: -worth[key])
            for key, way in zip(own, sorted(range(ways), key=lambda way: worth[held[way]])):
                if worth[held[way]] > worth[key] - (policy == "lru"):
                    break
                held[way] = key
                inserted += 1
        absent = sum(key not in tags[set_of(key, sets)] for key in keys)
        counts.update(dict(zip(NAMES, (1, len(batch), len(set(batch)), len(misses),
                                       len(misses) - inserted, absent))))
    return dict(counts)


class RandomTraces:
    def test_the_counters_are_those_of_an_independent_model(self):
        tables, rows, batch = 2, 150, 5
        rng = random.Random(7)
        bags = [[rng.choice([-1, rng.randrange(12)] + [rng.randrange(rows)] * 8)
                 for _ in range(rng.choice([0, 1, 9, 30]))] for _ in range(5 * tables * batch)]
        (self.folder / "t.safetensors").write_bytes(safetensors(
            indices=("I64", sum(bags, [])),
            offsets=("I32", [0, *itertools.accumulate(map(len, bags))])))
        keys = [[None if index < 0 else i // batch % tables * rows + index for index in bag]
                for i, bag in enumerate(bags)]
        batches = [sum(keys[i:i + tables * batch], []) for i in range(0, len(keys), tables * batch)]
        self.suite(lookup(trace="t.safetensors", tables=tables, rows=rows, batch=batch, dim=8,
                          dtype="int4", pooling="mean", sets=[1, 3], policy=["lru", "lfu"]), **ONCE)
        for case in self.measure():
            params = case["params"]
            self.assertEqual(params["ways"], self.results()["devices"][0]["warp_size"])
            self.assertEqual({name: case["counters"][name] for name in NAMES},
                             fbgemm_counters(batches, params["sets"], params["ways"],
                                             params["policy"]), case["id"])


class CacheOnCpu(RandomTraces, CpuTest):
    def test_a_bad_trace_is_refused_with_its_position(self):
        good = {"indices": ("I64", [0, 1, 9, -5, 2]), "offsets": ("I64", [0, 2, 2, 3, 5])}
        self.suite(lookup(trace="t.safetensors", tables=2, rows=10, batch=1, pooling="none"))
        for change, cause in (
                ({"indices": ("I64", [0, 1, 9, -5, 10])}, "indices[4] is 10, past the 10 rows of "
                                                          "table 1, in batch 1"),
                ({"indices": ("U64", [0, 2**64 - 1, 9, 5, 1])}, "indices[1] is"),
                ({"indices": ("F32", [0, 1, 9, 5, 1])}, "not an integer type"),
                ({"offsets": ("U8", [0, 2, 1, 3, 5])}, "offsets[2] is 1, which goes backwards"),
                ({"offsets": ("U8", [1, 2, 2, 3, 5])}, "offsets[0] is 1"),
                ({"offsets": ("U8", [0, 2, 2, 3, 4])}, "offsets[4] is 4, but 'indices' has length"),
                ({"offsets": ("U8", [0, 6, 6, 6, 6])}, "offsets[1] is 6"),
                ({"offsets": ("U8", [0, 2, 3, 5])}, "'offsets' has length 4"),
                ({"weights": ("F32", [1, 2, 3e38, 4, 5])}, "weights[2] is"),
                ({"weights": ("F32", [1, 2])}, "'weights' has length 2")):
            (self.folder / "t.safetensors").write_bytes(safetensors(**{**good, **change}))
            self.finish(self.start_run(), status=2)
            self.assertIn(cause, self.err)
        (self.folder / "t.safetensors").write_bytes(safetensors(**good))
        self.assertEqual(self.measure()[0]["metrics"]["hit_rate"], 1)

    def test_uneven_batches_are_timed_over_whole_passes(self):
        (self.folder / "t.safetensors").write_bytes(safetensors(
            indices=("U8", [1] * 50), offsets=("U8", [0, 1, 2, 50])))
        self.suite(lookup(trace="t.safetensors", tables=1, rows=2, batch=1,
                          phase=["all", "forward"]), base=ONCE)
        self.assertEqual([(case["measure"]["launches_per_sample"], case["measure"]["statistic"],
                           "uneven_launches" in codes(case)) for case in self.measure()],
                         [(3, "median", False), (1, "mean", True)])

    def test_codes_must_fill_whole_bytes(self):
        self.suite(lookup(dtype="int2", dim=6))
        self.finish(self.start_run(), status=2)
        self.assertIn("multiple of 4", self.err)

    def test_uniform_traffic_hits_the_share_that_is_cached(self):
        self.suite(lookup(tables=2, rows=8000, dim=16, batch=8, dtype="int4", batches=150,
                          load_factor=[0.1, 0.4]), **ONCE)
        for case in self.measure("-o", "out.html", "-o", "out.csv"):
            metrics, seconds = case["metrics"], case["seconds"]["median"]
            self.assertAlmostEqual(metrics["hit_rate"], case["params"]["load_factor"], delta=0.02)
            self.assertAlmostEqual(metrics["host_bytes"] / (320 * 12), 1 - metrics["hit_rate"],
                                   delta=0.02)
            self.assertAlmostEqual(metrics["lookups_per_s"] * seconds, 320)
            self.assertAlmostEqual(metrics["bytes_per_s"] * seconds, 16 * 16 * (20 / 2 + 2))
            self.assertNotIn("short_traffic", codes(case))
        self.assertEqual(float(self.rows()[1]["lookups_per_s"]), metrics["lookups_per_s"])
        self.assertRegex(self.out, "lookups +hit rate +from host")
        page = (self.folder / "out.html").read_text()
        self.assertIn(f"{case['id']}: {100 * metrics['hit_rate']:.3g}%", page)
        self.assertIn('id="scaling"', page)

    def test_traffic_that_hits_only_because_it_repeats_is_marked(self):
        self.suite(lookup(tables=1, rows="1M", dim=4, batch=50, bag_size=1, sets=20, batches=30,
                          zipf_alpha=1.3), **ONCE)
        self.assertIn("short_traffic", codes(self.measure()[0]))

    def test_the_shipped_suite_plans(self):
        self.gpubench("plan", str(ROOT / "configs/cache.yaml"), "--assume", "t4", "--no-skips")
        self.assertIn("15 planned, 0 skipped", self.out)


class CacheOnStandIn(RandomTraces, StandInTest):
    def test_aligned_rows_use_their_sectors_and_nothing_visits_the_host(self):
        for dtype, dim in (("fp32", 32), ("fp16", 128), ("fp8", 128), ("int8", 124), ("int4", 248),
                           ("int2", 240)):
            self.suite(lookup(tables=1, rows=500, batch=8, bag_size=64, batches=1, sets=40,
                              dtype=dtype, dim=dim), **ONCE)
            self.measure(log="log")
            entries = self.log()
            kernels = [each.get("kernel", "a copy") for each in entries]
            # Only the timed batch has no check between its phases.
            last = list(zip([None, *kernels], kernels)).index(("cache_locate",
                                                               f"cache_pool_{dtype}"))
            first = last - kernels[last::-1].index("cache_list_entries")
            self.assertNotIn("a copy", kernels[first:last])
            self.assertGreaterEqual(entries[last]["coalescing"], 0.9, dtype)
            self.assertEqual(entries[last]["host_bytes"], 0)
            # Each index reads its set's 32 tags once.
            locate = entries[last - 1]
            self.assertAlmostEqual(locate["global_bytes_used"] / 512, 32 * 8, delta=12)
            self.assertGreater(locate["coalescing"], 0.99)
            self.assertEqual({each["local_bytes"] for each in entries[first:last + 1]}, {0})

    def test_a_batch_is_eight_launches_however_wide_its_keys(self):
        for rows, sets in ((2, 1), ("300k", 20000)):
            self.suite(lookup(tables=1, rows=rows, dim=4, batch=4, batches=1, sets=sets, ways=1),
                       **ONCE)
            self.measure(log="log")
            kernels = [each.get("kernel", "a copy") for each in self.log()]
            # Only the timed batch has no check between its phases.
            last = list(zip([None, *kernels], kernels)).index(("cache_locate", "cache_pool_int8"))
            self.assertEqual(kernels[last::-1].index("cache_list_entries") + 1, 8, rows)

    def test_only_the_phase_is_timed(self):
        self.suite(lookup(tables=1, rows=90, dim=8, batch=4, batches=2,
                          phase=["all", "populate", "lookup", "forward"]), **ONCE)
        cases = self.measure()
        whole, *parts = [case["seconds"]["median"] for case in cases]
        fetched = [case["metrics"]["host_bytes"] for case in cases]
        self.assertEqual((fetched[0], fetched[2]), (fetched[1] + fetched[3], 0))
        self.assertAlmostEqual(sum(parts) / whole, 1, delta=0.1)


class CacheOnSycl(RandomTraces, SyclTest):
    device_flags = ["--device", "sycl", "--warp-size", "64"]


class CacheOnRealGpu(RandomTraces, HardwareTest):
    pass
