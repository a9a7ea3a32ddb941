gpubench_add_layer(. SOURCES builtin.cpp USES gpubench_workload PRIVATE hwy::hwy)

# Each folder is one workload, with its portable GPU kernels in simt_kernels.cu.
foreach(workload IN ITEMS memcpy rnn_relu cache_lookup)
  file(GLOB sources CONFIGURE_DEPENDS ${workload}/*.cpp)
  target_sources(gpubench_kernels PRIVATE ${sources})
  gpubench_add_kernels(gpubench_kernels ${workload} ${workload}/simt_kernels.cu)
endforeach()
