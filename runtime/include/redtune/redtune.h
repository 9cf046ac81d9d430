/* Looks up and launches the kernels that `redtune tune` found.
 *
 * Functions return 0, or an error code with a message in redtune_last_error(). All may be called
 * from any thread. Strings and ops belong to their table, and last until it is closed.
 * `dims` are in the job's order, and may be null for a workload without dims.
 */
#ifndef REDTUNE_REDTUNE_H_
#define REDTUNE_REDTUNE_H_

/* NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming) */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct redtune_table redtune_table;
typedef struct redtune_op redtune_op;

enum {
  REDTUNE_OK = 0,
  REDTUNE_FAILED = 1,   /* The driver, the GPU or the disk failed. */
  REDTUNE_BAD_INPUT = 2 /* The file, a name, the dims or an argument is wrong. */
};

/* Reads the file and loads its kernels onto GPU number `device`. Call it before any graph capture.
 * The file holds executable code, so it must come from a source that you trust. */
int redtune_open(const char* database_or_bundle, int device, redtune_table** table);

/* For lookup only; needs no GPU or driver. `target` is a short name such as "h100", a CUDA device
 * name, or null for the file's only target. */
int redtune_open_target(const char* database_or_bundle, const char* target, redtune_table** table);

/* No launch of the table's ops may still be running. Null is allowed. */
void redtune_close(redtune_table* table);

/* The message of the calling thread's last failure. */
const char* redtune_last_error(void);

int redtune_find(const redtune_table* table, const char* workload, const redtune_op** op);

/* The table entry that a launch with aligned pointers would use, as JSON. */
int redtune_config(const redtune_op* op, const int64_t* dims, const char** entry_json);

/* With null `dims`, enough for the whole tuned range. */
int redtune_workspace_bytes(const redtune_op* op, const int64_t* dims, size_t* bytes);

/* `args` are the inputs, then the outputs: device pointers to element 0, or host pointers for
 * by-value scalars. Zero the workspace once, and keep one for each stream.
 * Never compiles, allocates or synchronises, and works under graph capture. The one exception is
 * an input that an output overlaps without replacing it: that is first copied, on the stream, to
 * temporary memory. Outputs must not overlap each other, nor the workspace any argument. */
int redtune_launch(const redtune_op* op, const int64_t* dims, void* const* args, void* workspace,
                   size_t workspace_bytes, void* stream);

enum {
  /* Lets the launch be set up while the stream's previous kernel runs. It still touches no memory
   * before that kernel has ended. Has no effect before sm_90. */
  REDTUNE_OVERLAP_PREVIOUS = 1
};

int redtune_launch_with_flags(const redtune_op* op, const int64_t* dims, void* const* args,
                              void* workspace, size_t workspace_bytes, void* stream,
                              unsigned flags);

/* The GPU that the table was tuned for. `exact` becomes 0 if redtune_open took another model's
 * kernels because they run on this one too. */
int redtune_table_target(const redtune_table* table, const char** name, int* exact);

int redtune_op_count(const redtune_table* table, size_t* count);
int redtune_op_name(const redtune_table* table, size_t index, const char** workload);

int redtune_dim_count(const redtune_op* op, size_t* count);
/* `low` and `high` are the ends of the tuned range. Any of the three may be null. */
int redtune_dim(const redtune_op* op, size_t index, const char** name, int64_t* low, int64_t* high);

int redtune_argument_count(const redtune_op* op, size_t* inputs, size_t* outputs);

enum { REDTUNE_MAX_RANK = 16 };

typedef struct redtune_argument_info {
  const char* name;
  const char* type; /* As in job files, such as "bf16". */
  size_t element_bytes;
  int rank;
  int is_output;
  int by_value;
  int in_place_of; /* The input whose memory this output takes, or -1. */
} redtune_argument_info;

int redtune_argument(const redtune_op* op, size_t index, redtune_argument_info* info);

/* Writes `rank` extents and strides, in elements. Either array may be null. */
int redtune_argument_shape(const redtune_op* op, size_t index, const int64_t* dims,
                           int64_t* extents, int64_t* strides);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming) */

#endif
