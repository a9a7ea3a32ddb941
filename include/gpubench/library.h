/* What gpubench passes to the function that a suite names with `library:` and `entry:`.
 *
 *     extern "C" int saxpy(gpubench_call* call) {
 *       const int64_t n = *(const int64_t*)call->args[0].data;
 *       launch_saxpy(n, call->args[1].data, call->args[2].data, (cudaStream_t)call->stream);
 *       return GPUBENCH_OK;
 *     }
 *
 * On a GPU, the function queues its work on `stream` and returns: only that stream is timed. On
 * the CPU it does the work, and returns when all of its threads have. It is called many times, and
 * must do all of its work each time: the values in its buffers change between calls, and so do
 * the addresses of random inputs. Those are multiples of 256 on a GPU, and of 64 on the CPU.
 *
 * Later releases only add members to the end of gpubench_call, and raise `version` when they do.
 */
#ifndef GPUBENCH_LIBRARY_H
#define GPUBENCH_LIBRARY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GPUBENCH_LIBRARY_VERSION 1

/* What the function returns. Any other value fails the case. */
#define GPUBENCH_OK 0
#define GPUBENCH_UNSUPPORTED (-1) /* This back end or dtype, say. The case is skipped. */

typedef struct gpubench_arg {
  const char* name;
  const char* type;     /* "fp32", "bf16", "int64" and so on; never "dtype". */
  void* data;           /* A buffer's address on the device, or a scalar's on the host. */
  size_t count;         /* Of elements; 1 for a scalar. */
  size_t rank;          /* 0 for a scalar. */
  const int64_t* shape; /* `rank` extents, the last of which is contiguous. */
} gpubench_arg;

/* One of the case's variables, tuned ones included. */
typedef struct gpubench_param {
  const char* name;
  const char* value;
} gpubench_param;

typedef struct gpubench_call {
  int version;
  int device;          /* Its index. The device, with its primary context, is current. */
  const char* backend; /* "cpu", "cuda" or "hip". */
  void* stream;        /* A cudaStream_t or hipStream_t; null on the CPU. */
  size_t arg_count;
  const gpubench_arg* args; /* In the suite's order. */
  size_t param_count;
  const gpubench_param* params;
  const char* error; /* May be set to say why, with text that outlives the call. */
} gpubench_call;

typedef int (*gpubench_function)(gpubench_call* call);

#ifdef __cplusplus
}
#endif

#endif
