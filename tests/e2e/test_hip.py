"""The HIP back end, on a stand-in that runs the kernels' source and no AMD machine code."""

from hip_sandbox import SMI, HipTest, runtime, standin_library
from sandbox import ENGINE_COPY, KERNEL_COPY, ROOT, SMALL_CACHE, SMALL_RNN, codes, with_params
from test_workloads import EveryGpuWorkload

MIB = 1 << 20
# The stand-in's model.
LAUNCH_SECONDS = 4e-6
COPY_LATENCY = 2e-6
COPY_BYTES_PER_S = 10e9


class WorkloadsOnMi300x(EveryGpuWorkload, HipTest):
    devices = "mi300x,mi300x"

    def test_peers(self):
        self.suite(with_params(KERNEL_COPY, direction="peer", engine=["copy", "kernel"]))
        self.assertEqual(len(self.verified()), 2)
        self.assertEqual(len(self.verified("--set", "measure.launch=graph")), 2)


class WorkloadsOnRx6800(EveryGpuWorkload, HipTest):
    devices = "rx6800"


class HipDevices(HipTest):
    def test_each_is_described_as_itself(self):
        _, devices = self.listing(devices="mi300x,mi210,rx6800")
        fields = ("arch", "warp_size", "clock_ticks_per_s", "cache_bytes", "uuid", "peers")
        self.assertEqual([tuple(device[field] for field in fields) for device in devices], [
            ("gfx942", 64, 100e6, 256 * MIB, "GPU-5a1d00000000ab00", [1, 2]),
            ("gfx90a", 64, 25e6, 8 * MIB, "GPU-5a1d00000000ab01", [0, 2]),
            ("gfx1030", 32, 100e6, 128 * MIB, "", [0, 1])])
        self.assertEqual([device["notices"] for device in devices], [[], [], []])
        self.assertEqual(
            [devices[0][field] for field in ("name", "vendor", "processors", "memory_bytes")],
            ["AMD Instinct MI300X (stand-in)", "amd", 304, 192 << 30])

    def test_unlike_devices_each_get_their_own_code_and_warp_size(self):
        self.suite(SMALL_CACHE, rounds=1)
        self.device_flags = ["--device", "all"]
        cases = self.measure(devices="rx6800,mi210")
        self.assertEqual([(case["device"], case["params"]["ways"], case["verified"])
                          for case in cases], [("hip:0", 32, True), ("hip:1", 64, True)])

    def test_an_mi300x_evicts_twice_its_infinity_cache(self):
        self.suite(KERNEL_COPY, cache="cold", rounds=1, samples=1, warmup=0)
        self.assertEqual(self.measure()[0]["rounds"][0]["evicted_bytes"], 512 * MIB)

    def test_bf16_is_emulated_on_cdna3_and_rdna3_and_substituted_on_rdna2(self):
        self.suite(with_params(SMALL_RNN, dtype="bf16"), rounds=1)
        self.assertNotIn("emulated", self.gpubench("plan", "suite.yaml", *self.device_flags))
        self.suite(with_params(SMALL_RNN, dtype="bf16", products="fma"), rounds=1)
        self.assertIn("convert bf16 in software on gfx942", " ".join(
            self.gpubench("plan", "suite.yaml", *self.device_flags).split()))
        for device, used in (("mi300x", "bf16"), ("rx7900xtx", "bf16"), ("rx6800", "fp16")):
            (case,) = self.measure(devices=device)
            self.assertEqual((case["params"]["dtype"], case["verified"]), (used, True))
            self.assertEqual(len(case["substitutions"]), used != "bf16")
            self.assertEqual("emulated_dtype" in codes(case), used == "bf16")

    def test_a_users_kernel_is_not_said_to_emulate_bf16(self):
        plan = self.gpubench("plan", ROOT / "examples/kernels/saxpy.yaml", *self.device_flags)
        self.assertIn("bf16", plan)
        self.assertNotIn("emulated", plan)

    def test_an_unreadable_warp_size_is_32_with_a_notice(self):
        device = self.device(unreadable_attribute=87)
        self.assertEqual((device["warp_size"], device["notices"]),
                         (32, ["its warp size could not be read"]))

    def test_one_without_a_code_object_names_the_option(self):
        self.suite(KERNEL_COPY)
        (case,) = self.measure(status=3, devices="mi50")
        self.assertIn("-DGPUBENCH_HIP_ARCHITECTURES=gfx906", case["reason"])
        self.assertIsNone(case["seconds"])

    def test_a_refused_code_object_names_the_remedy(self):
        self.suite(KERNEL_COPY)
        (case,) = self.measure(status=3, load_error=209)
        self.assertRegex(case["reason"], "GPUBENCH_HIP_COMPILER.*hipErrorNoBinaryForGpu")


class HipReleases(HipTest):
    def test_each_gives_the_architecture_and_runs_a_kernel(self):
        self.suite(KERNEL_COPY, rounds=1)
        for major in (5, 6, 7):
            with self.subTest(major):
                self.install(runtime(major))
                self.assertTrue(self.measure(devices="mi210")[0]["verified"])
                (device,) = self.results()["devices"]
                self.assertEqual((device["arch"], device["has_graphs"]), ("gfx90a", major > 5))
                self.assertIn(f"HIP {major}.", device["driver"])

    def test_the_newest_is_preferred_unless_one_is_named(self):
        for majors in ((5, 6), (5, 6, 7)):
            self.install(*map(runtime, majors))
            self.assertIn(f"HIP {max(majors)}.", self.device()["driver"])
        named = self.device(GPUBENCH_HIP_LIBRARY=standin_library(runtime(5)))
        self.assertIn("HIP 5.2.21153", named["driver"])

    def test_without_a_gpu_the_cpu_is_used(self):
        self.suite(KERNEL_COPY, rounds=1)
        self.device_flags = []
        for major in (5, 6, 7):  # The first answers 101, and the others 100.
            with self.subTest(major):
                self.install(runtime(major))
                self.assertEqual(self.listing(devices="none")[0]["state"], "no_devices")
                self.assertEqual(self.measure(devices="none")[0]["device"], "cpu")

    def test_any_other_error_means_broken(self):
        backend, devices = self.listing(status=3, init_error=35)
        self.assertEqual((backend["state"], devices), ("broken", []))
        self.assertIn("hipInit returned hipErrorInsufficientDriver", backend["detail"])
        self.suite(KERNEL_COPY)
        self.gpubench("run", "suite.yaml", status=3, init_error=35)

    def test_a_named_runtime_that_does_not_load_means_broken(self):
        backend, _ = self.listing(status=3, GPUBENCH_HIP_LIBRARY=self.folder / "absent.so")
        self.assertIn("GPUBENCH_HIP_LIBRARY does not load", backend["detail"])


class HipTimers(HipTest):
    def test_medians_are_the_models_at_either_clock_rate(self):
        self.suite(KERNEL_COPY, with_params(ENGINE_COPY, bytes=4 * MIB))
        truths = (LAUNCH_SECONDS, COPY_LATENCY + 4 * MIB / COPY_BYTES_PER_S)
        for device, tick in (("mi210", 40e-9), ("mi300x", 10e-9)):
            # Stamps also enclose the launch of the second one.
            for timer, added in (("event", 0), ("globaltimer", LAUNCH_SECONDS)):
                cases = self.measure("--timer", timer, devices=device)
                self.assertEqual(len(cases), len(truths))
                for case, truth in zip(cases, truths):
                    with self.subTest(device=device, timer=timer, id=case["id"]):
                        measure = case["measure"]
                        self.assertEqual((measure["timer"], measure["gate"]), (timer, "flag"))
                        self.assertAlmostEqual(case["seconds"]["median"], truth + added,
                                               delta=tick + 5e-9)
                        if timer == "globaltimer":
                            self.assertAlmostEqual(measure["timer_tick"] / tick, 1)

    def test_without_a_clock_rate_events_measure_behind_a_delay(self):
        self.install(runtime(5), SMI)
        self.suite(KERNEL_COPY, SMALL_RNN, rounds=1)
        self.assertEqual([(case["measure"]["timer"], case["measure"]["gate"], case["verified"])
                          for case in self.measure()], 2 * [("event", "delay", True)])
        self.assertIn("the rate of its clock could not be read", self.err)
        for case in self.measure("--timer", "globaltimer", "--set", "measure.launch=graph"):
            self.assertEqual((case["measure"]["timer"], case["measure"]["launch"]),
                             ("host", "stream"))
            self.assertLessEqual({"timer_unavailable", "graph_unavailable"}, set(codes(case)))

    def test_no_gate_where_launches_block(self):
        self.suite(KERNEL_COPY, rounds=1)
        (case,) = self.measure(HIP_LAUNCH_BLOCKING=1)
        self.assertEqual(case["measure"]["gate"], "none")
        self.assertIn("profiler", codes(case))
