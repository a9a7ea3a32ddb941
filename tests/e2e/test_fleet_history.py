"""What gpubench fleet makes of a folder that holds several runs of a name, a slot or a card."""

import os
import shutil

from made_up_fleet import Judges, as_rank, host, on_gpu, slow_down
from sandbox import CpuTest


def end(run, wanted, code="wrong_result", status="failed"):
    for case in filter(wanted, run["cases"]):
        case.update(status=status, reason_code=code, reason=code, rounds=[])
    return run


def with_context(run, **context):
    run["context"].update(context)
    return run


def with_card(run, index, **fields):
    run["devices"][index].update(fields)
    return run


class FourHosts(Judges):
    def setUp(self):
        super().setUp()
        self.hosts = {name: self.node(name) for name in "abcd"}

    @staticmethod
    def node(name, day=1):
        return host(name, gpus=4, cases=2, links=True, day=day)

    def start_again(self):
        shutil.rmtree(self.folder / "results", ignore_errors=True)
        self.hosts = {name: self.node(name) for name in "abcd"}


class SharedHostNames(FourHosts, CpuTest):
    def rename(self, name, which, dates):
        self.start_again()
        for key, date in zip(which, dates):
            with_context(self.hosts[key], host=name, date=f"2026-03-{date}:00Z")

    def test_no_machine_hides_another(self):
        days = ["01T02:00", "02T02:00", "03T02:00", "04T02:00"]
        for name, which, dates in [("localhost", "abcd", days), ("localhost.lan", "ab", days),
                                   ("worker", "abcd", days), ("worker", "ab", days[:1] * 2),
                                   ("worker", "ab", ["01T02:00", "01T02:10"])]:
            with self.subTest(name=name, which=which, dates=dates):
                self.rename(name, which, dates)
                self.assertEqual(self.judge(status=0), [])
                self.assertIn("4 hosts, 16 devices", self.out)
                self.assertIn("GPUBENCH_HOST", self.out)
                slow_down(self.hosts["a"], 2, on_gpu(1, "copy0"))
                end(self.hosts["a"], on_gpu(2, "copy1"), "crash")
                self.assertEqual(self.judge(status=5),
                                 [(name, "cuda:2", "failed"), (name, "cuda:1", "slow")])
                self.assertEqual(self.findings[0]["uuid"], "GPU-a-2")
                self.assertIn("3 passed", self.out)
                self.save("retest.json", with_context(self.node("a", day=9), host=name))
                self.assertEqual(self.judge(status=0), [])

    def test_a_failure_is_not_taken_for_a_replaced_card_if_no_card_stayed(self):
        self.rename("worker", "ab", ["01T02:00", "02T02:00"])
        self.assertEqual(self.judge(status=0), [])
        self.assertIn("has a new card", self.out)
        end(self.hosts["a"], on_gpu(0, "copy0"))
        self.assertEqual(self.judge(status=5), [("worker", "cuda:0", "failed")])
        self.assertIn("remove the files of replaced cards", self.out)

    def test_a_card_that_comes_back_shows_two_machines(self):
        self.rename("worker", "ab", ["01T02:00", "02T02:00"])
        end(self.hosts["b"], on_gpu(0, "copy0"))
        self.save("retest.json", with_context(self.node("a", day=3), host="worker"))
        self.assertEqual(self.judge(status=5), [("worker", "cuda:0", "failed")])

    def test_a_lost_gpu_is_missed(self):
        self.hosts["c"] = host("c", gpus=3, cases=2, links=True)
        for run in self.hosts.values():
            with_context(run, host="localhost")
        self.assertEqual(self.judge(status=3), [("localhost", None, "missing")])
        self.assertEqual(self.findings[0]["file"], "results/c.json")

    def test_without_uuids_it_cannot_tell(self):
        self.hosts = {}
        for name, found in (("a", []), ("b", [("localhost", None, "missing")])):
            self.hosts[name] = with_context(host(name, gpus=4), host="localhost")
            for each in self.hosts[name]["devices"]:
                each["uuid"] = ""
            self.assertEqual(self.judge(status=3 if found else 0), found)


class FleetFailures(FourHosts, CpuTest):
    FOUND = [("b", "cuda:1", "failed")]

    def fail_and_retest(self, code="wrong_result"):
        """The earlier file is beside the new one, as a rerun leaves it."""
        self.save("b.20260301T020000Z.json", end(self.node("b"), on_gpu(1, "copy0"), code))
        self.hosts["b"] = self.node("b", day=2)

    def test_a_later_pass_undoes_a_crash_but_no_wrong_result(self):
        self.fail_and_retest("crash")
        self.assertEqual(self.judge(status=0), [])
        self.fail_and_retest()
        self.assertEqual(self.judge(status=5), self.FOUND)
        self.assertRegex(self.out, r"(?s)run, of 2026-03-01.*b\.20260301T.*--clear GPU-b-1")

    def test_a_skip_or_another_suite_undoes_no_failure(self):
        for code in ("wrong_result", "crash"):
            self.fail_and_retest(code)
            self.hosts = {name: {**self.node(name, day=2), "name": "other"} for name in "abcd"}
            self.assertEqual(self.judge(status=5), self.FOUND)
            self.hosts = {name: end(self.node(name, day=2), lambda case: case["id"] == "copy0",
                                    "declined", "skipped") for name in "abcd"}
            self.assertEqual(self.judge(status=5), self.FOUND)

    def test_a_link_that_failed_in_a_run_of_some_gpus(self):
        for code, after_retest in (("wrong_result", 5), ("crash", 0)):
            self.start_again()
            part = with_context(host("b", gpus=2, cases=2, links=True, day=2), gpus_masked=True)
            self.save("part.json", end(part, on_gpu(1, "peer"), code))
            self.assertEqual(self.judge(status=5), self.FOUND)
            self.hosts["b"] = self.node("b", day=3)
            self.judge(status=after_retest)
            self.assertEqual(self.judge("--clear", "GPU-b-1", status=0), [])

    def test_a_card_is_cleared_by_any_of_its_names(self):
        self.fail_and_retest()
        with_card(self.hosts["b"], 1, serial="1324")
        for name in ("gpu-b-1", "1324", "b/cuda:1", "B/0000:28:00.0"):
            self.assertEqual(self.judge("--clear", name, status=0), [])
            self.assertIn("cleared 1 earlier failure; the last is copy0 on b cuda:1", self.out)
        self.assertEqual(self.judge("--clear", "GPU-b-2", status=5), self.FOUND)
        self.gpubench("fleet", "results", "--clear", "GPU-b", status=2)
        self.assertIn("no device of the fleet is called 'GPU-b'", self.err)

    def test_a_card_that_is_wrong_now_is_not_cleared(self):
        self.fail_and_retest()
        end(self.hosts["b"], on_gpu(1, "copy0"))
        self.assertEqual(self.judge("--clear", "GPU-b-1", "--clear-case", "*", status=5),
                         self.FOUND)
        self.assertEqual(len(self.findings[0]["cases"]), 1)

    def test_a_wrong_kernel_is_cleared_on_every_card(self):
        for name in self.hosts:
            self.save(f"old/{name}.json", end(self.node(name), lambda case: case["id"] == "copy1"))
            self.hosts[name] = self.node(name, day=2)
        self.assertEqual(len(self.judge(status=5)), 16)
        self.assertEqual(self.judge("--clear-case", "copy1", status=0), [])
        self.fail_and_retest()
        self.assertEqual(self.judge("--clear-case", "copy1", status=5), self.FOUND)

    def test_a_new_card_starts_afresh(self):
        def by_ranks(run):
            for index in range(4):
                self.save(f"{index}-{run['context']['date']}.json", as_rank(run, index))

        def whole(run):
            self.save(f"{run['context']['date']}.json", run)

        for name, save, new in [("b", whole, [1]), ("b", by_ranks, [1]), ("localhost", whole, [1])]:
            with self.subTest(name=name, save=save.__name__, new=new):
                self.start_again()
                self.hosts = {}
                old, retest = (with_context(host("b", gpus=4, day=day), host=name)
                               for day in (1, 2))
                save(end(old, on_gpu(1)))
                for index in new:
                    with_card(retest, index, uuid=f"GPU-new-{index}")
                save(retest)
                self.assertEqual(self.judge(status=0), [])
                self.assertIn("GPU-b-1 no longer count, though it had failed", self.out)

    def test_it_follows_a_card_that_moves(self):
        self.fail_and_retest()
        with_card(self.hosts["b"], 1, uuid="GPU-spare")
        self.save("moved.json", with_card(self.node("c", day=2), 3, uuid="GPU-b-1"))
        self.assertEqual(self.judge(status=5), [("c", "cuda:3", "failed")])
        self.assertEqual(self.judge("--clear", "GPU-b-1", status=0), [])

    def test_it_outlasts_dividing_the_card(self):
        self.hosts = {name: host(name, gpus=1) for name in "abcd"}
        end(self.hosts["b"], on_gpu(0, "copy0"))
        divided = host("b", gpus=3, day=2)
        for each in divided["devices"]:
            each.update(mig=True, pci_address="0000:18:00.0", uuid=f"MIG-{each['index']}")
        self.save("divided.json", divided)
        self.assertEqual(self.judge(status=5), [("b", "cuda:0", "failed")])
        self.assertEqual(self.judge("--clear", "MIG-0", status=0), [])

    def test_a_kept_shard_is_no_job_of_its_own(self):
        self.fail_and_retest()
        shard = with_context(end(self.node("b"), on_gpu(1, "copy0")),
                             shard={"index": 1, "count": 2, "plan_hash": "old"})
        self.save("b.20260301T020000Z.json", shard)
        self.assertEqual(self.judge(status=5), self.FOUND)
        self.assertEqual(self.judge("--clear", "GPU-b-1", status=0), [])

    def test_a_later_run_does_not_excuse_a_journal_that_holds_one(self):
        for code, found in (("crash", []), ("wrong_result", [("b", None, "missing")])):
            self.save("b-killed.json.journal", f'{{"code":"{code}"}}\n')
            os.utime(self.folder / "results/b-killed.json.journal", (0, 0))
            self.assertEqual(self.judge(status=3 if found else 0), found)
