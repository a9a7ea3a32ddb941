"""Several GPUs at once, ranks, and shards."""

import itertools
import json
import shutil
import socket

from sandbox import ENGINE_COPY, KERNEL_COPY, SMALL_RNN, CpuTest, StandInTest, codes, with_params

PEERS = {"name": "peer", "workload": "memcpy",
         "params": {"bytes": "4KiB", "direction": "peer", "src": "each", "dst": "each"}}
UPLOADS = {"name": "up", "workload": "memcpy",
           "params": {"bytes": "4KiB", "direction": "h2d", "dst": "each"}}


def slurm(rank, total=2, **more):
    return {"SLURM_PROCID": rank, "SLURM_LOCALID": rank, "SLURM_NTASKS": total, **more}


def flux(rank, total=2, nodes=1, **more):
    return {"FLUX_TASK_RANK": rank, "FLUX_TASK_LOCAL_ID": rank % (total // nodes),
            "FLUX_JOB_SIZE": total, "FLUX_JOB_NNODES": nodes, "FLUX_JOB_ID": "fD2e73NP", **more}


def pals(rank, on_host=2, **more):
    return {"PALS_RANKID": rank, "PALS_LOCAL_RANKID": rank % on_host, "PALS_LOCAL_SIZE": on_host,
            "PALS_APID": "9c1f", **more}


def open_mpi(rank, total=2, on_host=2, **more):
    return {"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_LOCAL_RANK": rank % on_host,
            "OMPI_COMM_WORLD_SIZE": total, "OMPI_COMM_WORLD_LOCAL_SIZE": on_host,
            "PMIX_NAMESPACE": 7, **more}


def hydra(rank, **more):
    return {"PMI_RANK": rank, "MPI_LOCALRANKID": rank % 2, "PMI_SIZE": 4, "MPI_LOCALNRANKS": 2,
            **more}


class ConcurrentGpus(StandInTest):
    environment = {**StandInTest.environment, "devices": "h100,h100"}
    device_flags = ["--device", "all"]

    def copies(self):
        return [entry["device"] for entry in self.log(type="launch") if "copy" in entry["kernel"]]

    def test_no_gpu_idles_while_another_samples(self):
        self.suite(KERNEL_COPY, rounds=1, samples=200)
        self.measure(log="log")
        in_turn = self.copies()
        self.assertEqual(in_turn, sorted(in_turn))
        cases = self.measure("--concurrent", log="log", slowdown="1,2")
        self.assertEqual([(case["concurrent"], case["verified"]) for case in cases],
                         [(True, True)] * 2)
        self.assertAlmostEqual(cases[1]["seconds"]["median"] / cases[0]["seconds"]["median"], 2, 1)
        at_once = self.copies()
        # Each has launches before the other's sampling starts, and after it ends.
        for gpu in (0, 1):
            own = [place for place, device in enumerate(at_once) if device == gpu]
            others = [place for place, device in enumerate(at_once) if device != gpu]
            self.assertGreaterEqual(sum(others[0] < place < others[-1] for place in own), 200)

    def test_a_case_of_several_gpus_runs_alone(self):
        self.suite(UPLOADS, PEERS)
        cases = self.measure("--concurrent", "-o", "at_once.json")
        self.assertEqual([(case["benchmark"], case["concurrent"]) for case in cases],
                         [("up", True), ("peer", False)] * 2)
        self.measure("--baseline", "at_once.json", status=3)
        self.assertIn("concurrent was true, and is now false", self.out)

    def test_one_that_fails_or_hangs_does_not_hold_up_the_rest(self):
        self.suite(KERNEL_COPY, ENGINE_COPY, timeout="1s")
        self.measure(log="log")
        (kernel,) = {name for name in self.kernels() if "copy" in name}
        for setting, code in (("fault_in", "fault"), ("hang_in", "hang")):
            cases = self.measure("--concurrent", status=5, **{setting: kernel + ":3"})
            self.assertEqual([case["reason_code"] for case in cases], [code, None] * 2)
        cases = self.measure("--concurrent", status=3, devices="h100,bi-v150")
        self.assertIn("fewer_concurrent", codes(cases[0]))

    def test_each_gpu_is_measured_straight_after_its_soak(self):
        self.suite(with_params(KERNEL_COPY, bytes=["1KiB", "16KiB"]), rounds=2)
        self.measure("--soak", "0.3s", log="log")
        order = [(each["device"], work) for each in self.log(type="launch")
                 for work in ("gemm", "copy") if work in each["kernel"]]
        self.assertEqual([step for step, _ in itertools.groupby(order)],
                         [(0, "gemm"), (0, "copy"), (1, "gemm"), (1, "copy")])
        self.assertEqual(self.results()["context"]["soak_seconds"], 0.3)
        cases = self.measure("--soak", "0.1s", "--concurrent")
        self.assertEqual([len(case["rounds"]) for case in cases], [2] * 4)
        self.finish(self.start_run("--soak", "20s", "--time-limit", "30s"), 2)


class Ranks(StandInTest):
    environment = {**StandInTest.environment, "devices": "h100,h100"}

    def run_rank(self, rank, *words, status=0, **env):
        self.gpubench("run", "suite.yaml", "-o", "out/{host}-{rank}.json", *words, status=status,
                      **env)
        return self.results(f"out/{socket.gethostname()}-{rank}.json") if status == 0 else None

    def test_each_takes_its_own_gpu_and_file(self):
        self.suite(ENGINE_COPY)
        runs = [self.run_rank(0, **slurm(0)), self.run_rank(1, **slurm(1)),
                self.run_rank(5, **open_mpi(5, 6), **slurm(0)), self.run_rank(3, **hydra(3)),
                self.run_rank(1, CUDA_VISIBLE_DEVICES=1, **slurm(1, SLURM_JOB_ID=2)),
                self.run_rank(1, "--device", "cuda:0", **slurm(1)),
                self.run_rank(1, CUDA_VISIBLE_DEVICES="1,0", **slurm(1, SLURM_JOB_ID=3))]
        uuids = [run["devices"][0]["uuid"] for run in runs]
        self.assertEqual([uuid != uuids[0] for uuid in uuids], [0, 1, 1, 1, 1, 0, 0])
        self.assertEqual(runs[2]["context"]["rank"], 5)
        self.assertNotEqual(runs[0]["devices"][0]["serial"], runs[1]["devices"][0]["serial"])
        self.assertTrue(runs[0]["devices"][0]["firmware"] and runs[0]["context"]["gpus_masked"])
        self.run_rank(2, status=3, **slurm(2, 3))
        self.assertIn("only 2 GPUs", self.err)

    def test_a_case_that_names_its_gpu_is_left_to_that_rank(self):
        self.suite(UPLOADS)
        run = self.run_rank(1, **slurm(1, SLURM_STEP_TASKS_PER_NODE="1,2(x3)", SLURM_NODEID=3))
        self.assertEqual([case["device"] for case in run["cases"]], ["cuda:1"])

    def test_sides_take_turns_within_a_rank(self):
        self.suite(ENGINE_COPY)
        run = self.run_rank(1, "--against", "suite.yaml", **slurm(1))
        self.assertEqual(run["comparison"]["cases"][0]["device"], "cuda:1")
        # Each side writes a file without {rank}, which any launcher that it saw would refuse.
        self.run_rank(1, "--against", "suite.yaml",
                      **flux(1), **pals(1), **open_mpi(1), **hydra(1), **slurm(1))


class Launchers(StandInTest):
    """With the variables that each one's source or manual gives."""

    environment = {**StandInTest.environment, "devices": "t4,t4,t4,t4,t4,t4",
                   "CUDA_VISIBLE_DEVICES": "0,1,2,3,4,5"}

    def setUp(self):
        super().setUp()
        self.suite(ENGINE_COPY)
        listing = json.loads(self.gpubench("devices", "--format", "json"))
        self.uuids = [device["uuid"] for device in listing["devices"]]

    def forget_claims(self):
        for path in self.folder.glob("*.rank"):
            path.unlink()

    def taken(self, env, *words, mask="0,1,2,3,4,5", status=0):
        """Gives the rank's number, and its GPU's among all the host's."""
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        self.gpubench("plan", "suite.yaml", "-o", "out/{rank}.json", *words, status=status,
                      CUDA_VISIBLE_DEVICES=mask, **env)
        if status != 0:
            return None
        (path,) = (self.folder / "out").iterdir()
        return int(path.stem), self.uuids.index(self.results(path)["devices"][0]["uuid"])

    def test_the_innermost_launcher_numbers_the_rank(self):
        for name, env in {
                "Flux": flux(7, 8, nodes=2),
                "PALS": pals(7, 4),
                "Flux in srun": {**flux(7, 8, nodes=2), **slurm(0)},
                "Flux in PALS": {**flux(7, 8, nodes=2), **pals(1, 1)},
                "Flux in mpirun": {**flux(7, 8, nodes=2), **open_mpi(1, on_host=1)},
                "mpirun in Flux": {**open_mpi(7, 8, 4), **flux(0, 1)},
                "PALS in srun": {**pals(7, 4), **slurm(0)},
                "PALS with a script's variable": pals(7, 4, MPI_LOCALRANKID=3)}.items():
            with self.subTest(name):
                self.assertEqual(self.taken(env), (7, 3))

    def test_a_rank_that_is_bound_to_two_gpus_takes_one_of_them(self):
        for env in [slurm(2, 3, SLURM_GPUS_PER_TASK=2),
                    slurm(2, 3, SLURM_GPU_BIND="closest"),
                    slurm(2, 3, SLURM_TRES_PER_TASK="gres/gpu:2"),
                    slurm(2, 3, SLURM_TRES_PER_TASK="cpu=4,gres/gpu:t4=2"),
                    slurm(2, 3, SLURM_TRES_BIND="gres/nic:none+gres/gpu:verbose,per_task:2"),
                    slurm(2, 3, SLURM_TRES_PER_TASK="gres/gpu=2", PALS_RANKID=2,
                          PALS_LOCAL_RANKID=2),
                    flux(2, 3)]:
            with self.subTest(env):
                self.assertEqual(self.taken(env, mask="4,5"), (2, 4))

    def test_ranks_that_slurm_does_not_bind_need_a_gpu_each(self):
        for more in [{"SLURM_GPUS_PER_TASK": 1, "SLURM_GPU_BIND": "verbose,none"},
                     {"SLURM_TRES_PER_TASK": "gres/gpu=1",
                      "SLURM_TRES_BIND": "gres/gpu:none+gres/nic:closest"},
                     {"SLURM_TRES_PER_TASK": "cpu=2,gres/gpumem=1"}]:
            with self.subTest(more):
                self.taken(slurm(2, 3, **more), mask="4,5", status=3)
                self.assertIn("only 2 GPUs", self.err)

    def test_two_ranks_never_take_one_gpu(self):
        for launcher in (slurm, flux, pals, open_mpi, hydra):
            with self.subTest(launcher.__name__):
                self.forget_claims()
                self.assertEqual(self.taken(launcher(0), mask="5"), (0, 5))
                self.taken(launcher(1), mask="5", status=3)
                self.assertIn("rank 1 would share cuda:0 with rank 0", self.err)
                self.assertEqual(self.taken(launcher(1), mask="4"), (1, 4))
        self.assertEqual(self.taken(hydra(0), mask="5"), (0, 5))
        self.assertEqual(self.taken(hydra(1), "--device", "cuda:0", mask="5"), (1, 5))

    def test_a_later_launch_may_give_a_gpu_to_another_rank(self):
        for step in (0, 1):
            env = slurm(step, SLURM_JOB_ID=9, SLURM_STEP_ID=step)
            self.assertEqual(self.taken(env, mask="5"), (step, 5))
        self.assertEqual(self.err, "")
        self.taken(slurm(0, GPUBENCH_LOCK_DIR="absent"))
        self.assertIn("another rank may take cuda:0 too", self.err)


class OutputNames(CpuTest):
    def test_a_path_that_ranks_would_share_is_refused(self):
        self.suite(ENGINE_COPY)

        def plan(path, status, **env):
            self.gpubench("plan", "suite.yaml", "-o", path, status=status, **env)

        plan("out.json", 2, **slurm(0))
        self.assertIn("2 ranks would share 'out.json'", self.err)
        plan("{host}.json", 2, **slurm(0, SLURM_STEP_TASKS_PER_NODE="2"))
        plan("{host}.json", 0, **slurm(0, SLURM_STEP_TASKS_PER_NODE="1(x2)"))
        plan("out.json", 0, **slurm(0, 1))
        plan("out.json", 0, **slurm(0, ENVIRONMENT="BATCH"))
        plan("out.json", 2, **slurm(0, ENVIRONMENT="BATCH", SLURM_STEP_ID=0))
        plan("out.json", 0, **slurm(0, SLURM_STEP_ID=4294967290))
        plan("{host}.json", 2, **flux(0))
        plan("{host}.json", 0, **flux(1, nodes=2))
        plan("out.json", 0, **flux(0, 1))
        plan("out.json", 0, FLUX_URI="local:///run/flux/local", FLUX_ENCLOSING_ID="fD2e73NP")
        plan("{host}.json", 2, **pals(0))
        plan("{host}.json", 0, **pals(3, 1))
        plan("out.json", 0, **pals(0, 1, PMI_RANK=0, PMI_SIZE=1))
        plan("out.json", 2, **pals(0, 1))
        self.assertIn("no count of its ranks", self.err)
        plan("{hots}.json", 2)
        self.assertIn("did you mean 'host'", self.err)
        plan("a{1}-{date}.json", 0)
        self.assertRegex(next(self.folder.glob("a*")).name, r"^a\{1\}-\d{8}T\d{6}Z\.json$")


class Shards(CpuTest):
    def setUp(self):
        super().setUp()
        self.suite(with_params(ENGINE_COPY, bytes=[1, 2, 3, 4, 5]),
                   with_params(SMALL_RNN, dtype=["fp32", "tf32"]))

    def run_shards(self, *indices):
        for index in indices:
            self.gpubench("run", "suite.yaml", "--shard", f"{index}/3", "-o", "p/{shard}.json")

    def test_the_parts_merge_into_the_whole(self):
        whole = [(case["id"], case["same_as"]) for case in self.measure()]
        for indices in ((1, 2, 3), (0, 1, 2)):
            self.run_shards(*indices)
            self.gpubench("report", *(f"p/{index}.json" for index in indices), "-o", "all.json")
            merged = self.results("all.json")
            self.assertEqual([(case["id"], case["same_as"]) for case in merged["cases"]], whole)
            self.assertTrue(merged["complete"])
        self.assertIn("7 cases: 7 verified", self.gpubench("report", "p"))
        self.gpubench("compare", "out.json", "all.json", "--threshold", "99%",
                      "--must-resolve", "none")

    def test_an_absent_part_is_named(self):
        self.run_shards(1, 3)
        self.gpubench("report", "p", "-o", "all.json", status=3)
        self.assertIn("incomplete: shard 2/3 is absent", self.out)
        self.assertFalse(self.results("all.json")["complete"])
        # A part that was measured otherwise does not fill the gap.
        self.gpubench("run", "suite.yaml", "--shard", "2/3", "--soak", "1ms", "-o", "p/2.json")
        self.gpubench("report", "p", status=3)
        self.assertIn("shards 1/3, 3/3 (or 0/3) are absent", self.err)

    def test_parts_of_one_card_are_several_devices(self):
        self.run_shards(1, 2, 3)
        for index in (1, 2, 3):
            part = self.results(f"p/{index}.json")
            part["devices"][0]["partition"] = f"CPX {index}"
            (self.folder / f"p/{index}.json").write_text(json.dumps(part))
        self.gpubench("report", "p", "-o", "all.json")
        merged = self.results("all.json")
        self.assertIn("several_devices", codes(merged["cases"][0]))
        self.assertEqual(merged["devices"][0]["partition"], "")

    def test_bad_shards(self):
        for words in (["4/3"], ["1"], ["/3"], ["1/0"], ["1/7"], ["1/2", "--baseline", "b.json"]):
            self.gpubench("run", "suite.yaml", "--shard", *words, status=2)
