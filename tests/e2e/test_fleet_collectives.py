"""`fleet` on collectives, which one GPU runs for its whole host, and on a failed burn-in."""

import random

from made_up_fleet import Judges, host, measured, on_gpu, slow_down
from sandbox import CpuTest


def with_all_reduce(name, gpus=4, links=True):
    run = host(name, gpus=gpus, cases=2, links=links)
    case = measured(random.Random(name), "all_reduce", {}, 0, 1e-3 * gpus, 3, 2)
    run["cases"].append({**case, "workload": "collective", "work": {"payload_bytes": 1e7 * gpus}})
    return run


def link(*ends):
    return lambda case: set(case["params"].values()) == set(ends)


class FleetCollectives(Judges, CpuTest):
    def setUp(self):
        super().setUp()
        self.hosts = {f"node{n}": with_all_reduce(f"node{n}") for n in range(6)}

    def slow(self, name, *others):
        for wanted in (on_gpu(0, "all_reduce"), *others):
            slow_down(self.hosts[name], 1.5, wanted)

    def holder(self):
        (finding,) = [each for each in self.findings
                      if "all_reduce" in [case["id"] for case in each["cases"]]]
        return finding["device"], finding["peer"], finding["cases"][0]["message"].split("; ")[-1]

    def test_hosts_are_compared_with_those_of_their_size(self):
        self.hosts = {f"node{n}": with_all_reduce(f"node{n}", gpus=2 + 2 * (n == 0), links=False)
                      for n in range(6)}
        self.assertEqual(self.judge(status=0), [])

    def test_a_host_without_it_is_missing_once(self):
        self.hosts["node2"]["cases"].pop()
        self.assertEqual(self.judge(status=3), [("node2", "cuda:0", "missing")])

    def test_it_is_traced_to_a_slow_gpu(self):
        self.slow("node2", on_gpu(3, "copy0"))
        self.assertEqual(self.judge(status=1), [("node2", "cuda:3", "slow")])
        self.assertEqual(self.holder(), ("cuda:3", None, "the other cases point here"))

    def test_a_slow_link_is_a_likelier_cause_than_a_slow_gpu(self):
        self.slow("node2", link(1, 2), on_gpu(3, "copy0"))
        self.assertEqual(len(self.judge(status=1)), 2)
        self.assertEqual(self.holder(), ("cuda:1", "cuda:2", "the other cases point here"))

    def test_the_gpu_that_ran_it_is_not_blamed(self):
        self.slow("node2")
        self.assertEqual(self.judge(status=1), [("node2", None, "slow")])
        self.assertEqual(self.holder(), (None, None, "no GPU or link was found slow by itself"))
        self.slow("node2", link(0, 1), link(2, 3))
        self.assertEqual(len(self.judge(status=1)), 3)
        self.assertRegex(self.holder()[2], "any of the host's other slow links")

    def test_a_device_that_failed_its_burn_in_is_one_finding_with_one_reason(self):
        for code in ("wrong_result", "hardware_error"):
            self.hosts["node2"] = with_all_reduce("node2")
            for case in filter(on_gpu(0), self.hosts["node2"]["cases"]):
                case.update(status="failed", rounds=[], verified=False,
                            reason_code=code, reason="it went wrong while soaking")
            self.assertEqual(self.judge(status=5), [("node2", "cuda:0", "failed")])
            self.assertIn("6 cases failed", self.out)
            self.assertEqual(self.out.count("while soaking"), 1)
            self.assertIn("replace the card", self.out)
