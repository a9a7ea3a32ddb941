"""--soak: the load, its comparison of every result, and the counts of errors."""

import signal

from gemm_sandbox import ONCE, imitations
from sandbox import ENGINE_COPY, CpuTest, HardwareTest, StandInTest


class Soaks:
    def soak(self, *words, time="0.3s", **options):
        self.suite(ENGINE_COPY, **ONCE)
        self.cases = self.measure("--soak", time, *words, **options)
        return self.results()["soaks"]


class SoakOnCpu(Soaks, CpuTest):
    def test_it_is_recorded_and_drawn(self):
        (soak,) = self.soak()
        self.assertRegex(soak["load"], r"^gemm m=\d+ .*dtype=fp32 .*impl=")
        self.assertGreaterEqual(soak["readings"][-1]["seconds"], 0.3)
        self.assertGreaterEqual(soak["compared_results"], len(soak["readings"]))
        self.assertIsNone(soak["failure"])
        self.assertRegex(self.out, r"(?s)soak of cpu.*FLOP/s.*unknown: no counter can be read")
        page = self.gpubench("report", "out.json", "--format", "html")
        self.assertIn("time under load", page)


class SoakOnStandIn(Soaks, StandInTest):
    environment = {**StandInTest.environment, "devices": "h100,h100"}
    device_flags = ["--device", "cuda:0"]

    def test_sensors_are_read_under_the_load(self):
        (soak,) = self.soak(defects="thermal,none")
        self.assertRegex(soak["load"], "dtype=bf16 .*impl=builtin")
        for reading in soak["readings"]:
            self.assertAlmostEqual(reading["clock_hz"], 1980e6 / 1.5, delta=1e6)
            self.assertGreater(min(reading["power_w"], reading["temperature_c"]), 0)

    def test_the_library_is_preferred_unless_it_will_not_start(self):
        self.assertIn("impl=cublaslt", self.soak(**imitations())[0]["load"])
        soak = self.soak(**imitations(), STANDIN_LT_FAULT="not_start")[0]
        self.assertIn("impl=builtin", soak["load"])

    def test_one_flipped_bit_fails_the_device(self):
        (soak,) = self.soak(time="60s", status=5, **imitations(), STANDIN_LT_FAULT="later")
        self.assertEqual(self.cases[0]["reason"], soak["failure"]["message"])
        self.assertIn("failed its soak: wrong result: a product differs", self.cases[0]["reason"])
        self.gpubench("report", "out.json", "--format", "junit")
        self.assertIn("failed its soak", self.out)

    def test_a_fault_fails_the_device(self):
        (soak,) = self.soak(time="60s", status=5, fault_in="gemm_compare:3")
        self.assertEqual({soak["failure"]["code"], self.cases[0]["reason_code"]}, {"fault"})

    def counted(self, status, **readings):
        """The counters are read four times around the soak, and twice after the last case."""
        for name, values in readings.items():
            (self.folder / name).write_text(values)
        return self.soak(time="1ms", status=status, STANDIN_NVML_ERRORS=self.folder)[0]

    def test_old_and_corrected_errors_are_shown(self):
        soak = self.counted(0, corrected="4 9", uncorrected="2", replays="0 0 0 0 7", crc="1")
        self.assertEqual(soak["errors_after"]["nvlink_crc_errors"], 18)
        self.assertRegex(" ".join(self.out.split()),
                         "ecc_corrected rose by 5, to 9; ecc_uncorrected stayed at 2;.* "
                         "pcie_replays rose by 7")

    def test_a_new_uncorrected_error_fails_the_device_whenever_it_comes(self):
        for readings in ({"uncorrected": "2 3"}, {"uncorrected": "2", "remapped": "0 0 0 0 1"}):
            self.counted(5, **readings)
            self.assertEqual((self.cases[0]["reason_code"], self.cases[0]["seconds"]),
                             ("hardware_error", None))
            self.assertIn("uncorrected rose by 1", self.cases[0]["reason"])

    def test_a_resumed_run_keeps_its_first_counts(self):
        self.suite(ENGINE_COPY, **ONCE)
        (self.folder / "uncorrected").write_text("0")
        process = self.start_run("--soak", "3s", STANDIN_NVML_ERRORS=self.folder)
        self.wait_until(lambda: any('"soak"' in each.read_text()
                                    for each in self.folder.glob("*journal")))
        process.send_signal(signal.SIGINT)
        self.finish(process, 130)
        (self.folder / "uncorrected").write_text("1")
        (case,) = self.measure("--soak", "3s", "--resume", status=5,
                               STANDIN_NVML_ERRORS=self.folder)
        self.assertEqual(case["reason_code"], "hardware_error")

    def test_a_gpu_without_a_case_is_soaked_and_fails_those_that_use_it(self):
        self.suite({"workload": "collective", "params": {"bytes": 64}}, **ONCE)
        (self.folder / "uncorrected").write_text("0 0 0 0 0 0 0 1")
        self.finish(self.start("run", "suite.yaml", "--device", "all",
                               "--soak", "1ms", "-o", "out.json", **imitations(),
                               STANDIN_NVML_ERRORS=self.folder), 5)
        results = self.results()
        self.assertEqual([each["device"] for each in results["soaks"]][:2], ["cuda:0", "cuda:1"])
        self.assertRegex(results["cases"][0]["reason"], "^it uses cuda:1")


class SoakOnRealGpu(Soaks, HardwareTest):
    def test_a_short_soak_reads_every_sensor(self):
        (soak, *_) = self.soak(time="10s")
        self.assertIsNone(soak["failure"])
        self.assertNotIn(None, soak["readings"][-1].values())
        self.assertIn("pcie_replays", soak["errors_after"])
