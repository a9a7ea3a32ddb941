"""Faults, signals, full disks, time limits and other runs."""

import json
import os
import resource
import signal
from pathlib import Path

from sandbox import (ENGINE_COPY, GPUBENCH, KERNEL_COPY, SMALL_CACHE, SMALL_RNN, CpuTest,
                     StandInTest, codes, with_params)


def children_of(process):
    listing = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
    return [int(pid) for pid in listing.split()]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Faults(StandInTest):
    def test_each_fault_loses_only_its_own_case(self):
        self.suite(SMALL_RNN, {**KERNEL_COPY, "measure": {"timeout": "2s"}}, ENGINE_COPY,
                   SMALL_CACHE, rounds=3)
        for setting, launch, code, says in [
            ("fault_in", 1, "fault", "ILLEGAL_ADDRESS"),
            ("fault_in", 4, "fault", "ILLEGAL_ADDRESS"),
            ("crash_in", 4, "crash", "Segmentation fault"),
            ("hang_in", 4, "hang", "no progress"),
            ("skip_in", 1, "wrong_result", "byte"),
            ("skip_in", 2, "wrong_result", "after timing"),
            ("skip_in", 4, "wrong_result", "after timing"),
        ]:
            with self.subTest(setting=setting, launch=launch):
                cases = self.measure(status=5, **{setting: f"copy_bytes_x4:{launch}"})
                lost = cases.pop(1)
                self.assertEqual((lost["status"], lost["reason_code"], lost["verified"]),
                                 ("failed", code, False))
                self.assertEqual((lost["seconds"], lost["rounds"]), (None, []))
                self.assertIn(says, lost["reason"])
                self.assertEqual(self.err.count(lost["id"] + " failed"), 1)
                self.assertEqual([len(case["rounds"]) for case in cases], [3, 3, 3])
                self.assertTrue(self.results()["complete"])

    def test_a_time_limit_neither_hides_a_hang_nor_gives_it_all_the_time(self):
        self.suite(SMALL_RNN, KERNEL_COPY, ENGINE_COPY, SMALL_CACHE)
        cases = self.measure("--time-limit", "6s", status=3, hang_in="copy_bytes_x4")
        self.assertEqual([case["status"] for case in cases], ["ok", "failed", "ok", "ok"])
        self.assertIn("no progress", cases[1]["reason"])
        self.assertTrue(self.measure("--resume")[1]["verified"])

    def test_a_substitute_fails_with_its_twin(self):
        self.suite(with_params(SMALL_RNN, dtype=["fp32", "fp16", "bf16"]))
        cases = self.measure(status=5, fault_in="rnn_matrix_block_fp16_x1")
        self.assertEqual([case["status"] for case in cases], ["ok", "failed", "failed"])

    def test_running_out_of_memory(self):
        # The buffers alone would fit, but not with the timers' own.
        self.suite(with_params(ENGINE_COPY, bytes=["4MiB", "1KiB"]))
        large, small = self.measure(status=3, memory="8M")
        self.assertEqual((large["reason_code"], small["status"]), ("out_of_memory", "ok"))

    def test_a_driver_that_hangs_while_listing(self):
        self.suite(KERNEL_COPY)
        for command in (["run", "suite.yaml"], ["devices"]):
            self.gpubench(*command, "--driver-timeout", "1s", status=3, hang_in_init=1)
            self.assertIn("while the driver listed its devices, it hung", self.err)
        self.measure("--device", "cpu", hang_in_init=1)

    def test_a_device_that_never_starts(self):
        self.suite(KERNEL_COPY, SMALL_RNN)
        cases = self.measure(status=3, fault_at=1)
        self.assertEqual({case["reason_code"] for case in cases}, {"device_unusable"})

    def test_a_device_that_is_lost(self):
        # The driver is a link that goes when the first worker has loaded it.
        driver = self.folder / "driver"
        driver.symlink_to(self.environment["LD_LIBRARY_PATH"])
        self.suite(KERNEL_COPY, warmup="1s")
        process = self.start_run(LD_LIBRARY_PATH=driver, log="log")
        self.wait_until(lambda: (self.folder / "log").exists() and
                        (self.folder / "log").stat().st_size > 0)
        driver.unlink()
        self.finish(process, 3)
        self.assertRegex(self.results()["cases"][0]["reason"], "^device lost")
        self.assertEqual(self.measure("--resume", status=3, fault_at=1)[0]["reason_code"],
                         "device_lost")
        self.assertEqual(len(self.measure("--resume")[0]["rounds"]), 2)
        self.assertIn("resuming after 1 finished round", self.err)


class Interruptions(CpuTest):
    def journalled(self):
        journal = self.folder / "out.json.journal"
        return journal.read_text().count("\n") - 1 if journal.exists() else 0

    def start_and_finish_two_rounds(self, **options):
        self.suite(with_params(KERNEL_COPY, bytes=[1, 2, 3, 4, 5], threads=1), warmup="150ms")
        process = self.start_run(**options)
        self.wait_until(lambda: self.journalled() >= 2 and children_of(process))
        return process, children_of(process)

    def test_signals_save_what_is_finished(self):
        for number, status in ((signal.SIGINT, 130), (signal.SIGTERM, 143)):
            process, workers = self.start_and_finish_two_rounds(popen={"start_new_session": True})
            os.killpg(process.pid, number)
            self.finish(process, status)
            self.assertFalse(any(map(is_running, workers)))
            results = self.results()
            self.assertFalse(results["complete"])
            self.assertEqual(sum(len(case["rounds"]) for case in results["cases"]),
                             self.journalled())
            for case in results["cases"]:
                self.assertIn("interrupted", codes(case) + [case["reason_code"]])
            (self.folder / "out.json.journal").unlink()

    def test_kill_then_resume(self):
        (self.folder / "out.json").write_text("earlier")
        process, workers = self.start_and_finish_two_rounds()
        process.kill()
        self.finish(process, -9)
        self.wait_until(lambda: not any(map(is_running, workers)))
        self.assertEqual((self.folder / "out.json").read_text(), "earlier")
        journal = self.folder / "out.json.journal"
        before = journal.read_text()
        journal.write_text(before + '{"case": 1, "report": {"rou')

        self.finish(self.start_run("--resume", "--set", "bytes=9"), 2)
        self.assertIn("or a flag that alters its cases, has changed", self.err)
        rebuilt = self.folder / "rebuilt"
        rebuilt.write_bytes(Path(GPUBENCH).read_bytes() + b"changed")
        rebuilt.chmod(0o755)
        self.finish(self.start_run("--resume", program=rebuilt), 2)
        self.assertIn("the build of gpubench, or", self.err)
        cases = self.measure("--resume")
        self.assertEqual([len(case["rounds"]) for case in cases], 5 * [2])
        for entry in map(json.loads, before.split("\n")[1:-1]):
            self.assertIn(entry["report"]["round"], cases[entry["case"]]["rounds"])
        self.assertTrue(self.results()["complete"])
        self.assertFalse(journal.exists())

    def test_a_worker_that_hangs_dies_with_its_supervisor(self):
        self.suite(KERNEL_COPY, warmup="10min")
        process = self.start_run()
        self.wait_until(lambda: (self.folder / "out.json.journal").exists() and
                        children_of(process))
        (worker,) = children_of(process)
        self.wait_until(lambda: "worker" in Path(f"/proc/{worker}/cmdline").read_text())
        os.kill(worker, signal.SIGSTOP)
        process.kill()
        self.wait_until(lambda: not is_running(worker))

    def test_forgetting_resume_loses_nothing(self):
        process, _ = self.start_and_finish_two_rounds()
        process.kill()
        self.finish(process, -9)
        before = (self.folder / "out.json.journal").read_text()
        self.start_run()
        previous = self.folder / "out.json.journal.previous"
        self.wait_until(previous.exists)
        self.assertEqual(previous.read_text(), before)

    def test_a_full_disk(self):
        (self.folder / "out.json").write_text("earlier")
        self.suite(with_params(KERNEL_COPY, bytes=[1, 2, 3]))

        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
        self.finish(self.start_run(popen={"preexec_fn": limit}), 3)
        self.assertIn("cannot write 'out.json'", self.err)
        self.assertIn("3 verified", self.out)
        self.assertEqual((self.folder / "out.json").read_text(), "earlier")
        self.assertEqual(list(self.folder.glob(".*")), [])
        self.assertEqual([len(case["rounds"]) for case in self.measure("--resume")], [2, 2, 2])
        self.assertRegex(self.err, "resuming after [1-5] finished")

    def test_a_pipe_without_a_reader_holds_up_neither_files_nor_ctrl_c(self):
        os.mkfifo(self.folder / "pipe.csv")
        self.suite(KERNEL_COPY)
        process = self.start("run", "suite.yaml", "-o", "pipe.csv", "-o", "out.json")
        self.wait_until((self.folder / "out.json").exists)
        self.wait_until(lambda: process.send_signal(signal.SIGINT) or process.poll())
        self.finish(process, 130)

    def test_slow_work_is_no_hang(self):
        self.suite(KERNEL_COPY, warmup="2.5s", timeout="1s", rounds=1)
        self.assertEqual(self.measure()[0]["status"], "ok")


class TimeLimit(CpuTest):
    def test_it_samples_less_and_keeps_every_case(self):
        self.suite(with_params(KERNEL_COPY, bytes=[1, 2, 3, 4], threads=1), warmup="1h")
        for case in self.measure("--time-limit", "4s"):
            self.assertTrue(case["verified"])
            self.assertIn("time_limit", codes(case))
        self.assertTrue(self.results()["complete"])

    def test_cases_that_cannot_fit_are_named(self):
        self.suite(with_params(KERNEL_COPY, threads=1, bytes={
            "from": "64MiB", "to": "65MiB", "step": "1KiB"}))
        cases = self.measure("--time-limit", "1s", status=3)
        self.assertEqual(len(cases), 1025)
        self.assertIn("time_limit", [case["reason_code"] for case in cases])
        self.assertFalse(self.results()["complete"])


class TakingTurns(StandInTest):
    environment = {**StandInTest.environment, "devices": "h100,h100"}

    def test_runs_on_one_card_wait_for_each_other(self):
        self.suite(KERNEL_COPY, warmup="10min")
        holder = self.start("run", "suite.yaml", "--device", "cuda:1", "-o", "holder.json")
        self.wait_until((self.folder / "holder.json.journal").exists)
        brief = ["--set", "measure.warmup=1"]
        impatient = [*brief, "--lock-timeout", "200ms"]

        self.measure(*impatient)
        self.assertNotIn("another run", self.err)
        self.finish(self.start_run(*impatient, CUDA_VISIBLE_DEVICES=1), 3)
        self.assertIn("another run still holds cuda:0", self.err)
        self.finish(self.start_run(*impatient, "--set", "direction=peer"), 3)
        self.assertIn("another run still holds cuda:1", self.err)

        waiter = self.start_run(*brief, "--device", "cuda:1")
        self.assertIn("another run is using cuda:1", waiter.stderr.readline())
        holder.kill()
        self.finish(waiter)
