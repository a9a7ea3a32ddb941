# The GEMM rate in each dtype, and how the inputs' values change it. A CPU wants --set m=1024.
name: gemm
measure: {rounds: 3}
benchmarks:
  - name: dtypes
    workload: gemm
    on_unsupported: skip
    params: {m: 8192, dtype: [fp64, fp32, tf32, fp16, bf16, fp8_e4m3, fp8_e4m3fnuz, int8]}
  - name: patterns
    workload: gemm
    params: {m: 8192, dtype: bf16, pattern: [normal, integers, zeros], heat_seconds: 2}
