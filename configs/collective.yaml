# Collectives over all of a node's GPUs, counted as nccl-tests counts.
name: collective
measure: {rounds: 3}
benchmarks:
  - name: all_reduce
    workload: collective
    params: {bytes: {from: 1KiB, to: 4GiB, times: 4}}
  - name: others
    workload: collective
    params: {op: [all_gather, reduce_scatter, broadcast, all_to_all], bytes: 1GiB}
