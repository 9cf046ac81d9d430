#include <redtune/redtune.h>

#include <algorithm>

#include "runtime/library.h"
#include "support/error.h"

namespace {

using redtune::InputError;
using redtune::Library;
using redtune::Operation;

static_assert(REDTUNE_MAX_RANK == redtune::kMaxRank);

std::string& last_error() {
  thread_local std::string message;
  return message;
}

template <class Work>
int guarded(Work work) noexcept {
  try {
    work();
    return REDTUNE_OK;
  } catch (const std::exception& error) {
    last_error() = error.what();
    return dynamic_cast<const InputError*>(&error) != nullptr ? REDTUNE_BAD_INPUT : REDTUNE_FAILED;
  }
}

[[noreturn]] void refuse_null(const char* name) { throw InputError("`{}` is null", name); }

template <class T>
T* given(T* pointer, const char* name) {
  if (pointer == nullptr) refuse_null(name);
  return pointer;
}

template <class T>
const T& item(const std::vector<T>& items, size_t index) {
  if (index >= items.size())
    throw InputError("the index is {}, but there are only {}", index, items.size());
  return items[index];
}

const Library& unwrap(const redtune_table* table) {
  return *reinterpret_cast<const Library*>(given(table, "table"));
}
const Operation& unwrap(const redtune_op* op) {
  return *reinterpret_cast<const Operation*>(given(op, "op"));
}
const redtune::Signature& signature_of(const redtune_op* op) {
  return unwrap(op).table().signature;
}

template <class Where>
int open_library(const char* path, redtune_table** table, Where where) {
  return guarded([&] {
    *given(table, "table") = nullptr;
    const std::filesystem::path file = given(path, "database_or_bundle");
    *table = reinterpret_cast<redtune_table*>(new Library(file, where()));
  });
}

}  // namespace

int redtune_open(const char* database_or_bundle, int device, redtune_table** table) {
  return open_library(database_or_bundle, table, [&] { return redtune::open_gpu(device); });
}

int redtune_open_target(const char* database_or_bundle, const char* target, redtune_table** table) {
  return open_library(database_or_bundle, table,
                      [&] { return std::string(target != nullptr ? target : ""); });
}

void redtune_close(redtune_table* table) { delete reinterpret_cast<Library*>(table); }

const char* redtune_last_error() { return last_error().c_str(); }

int redtune_find(const redtune_table* table, const char* workload, const redtune_op** op) {
  return guarded([&] {
    *given(op, "op") = nullptr;
    *op = reinterpret_cast<const redtune_op*>(&unwrap(table).find(given(workload, "workload")));
  });
}

int redtune_config(const redtune_op* op, const int64_t* dims, const char** entry_json) {
  return guarded(
      [&] { *given(entry_json, "entry_json") = unwrap(op).describe(unwrap(op).select(dims)); });
}

int redtune_workspace_bytes(const redtune_op* op, const int64_t* dims, size_t* bytes) {
  return guarded([&] { *given(bytes, "bytes") = unwrap(op).workspace_bytes(dims); });
}

int redtune_launch(const redtune_op* op, const int64_t* dims, void* const* args, void* workspace,
                   size_t workspace_bytes, void* stream) {
  return guarded([&] { unwrap(op).launch({dims, args, workspace, workspace_bytes, stream}); });
}

int redtune_launch_with_flags(const redtune_op* op, const int64_t* dims, void* const* args,
                              void* workspace, size_t workspace_bytes, void* stream,
                              unsigned flags) {
  return guarded([&] {
    if (flags > REDTUNE_OVERLAP_PREVIOUS) throw InputError("unknown flags {:#x}", flags);
    unwrap(op).launch(
        {dims, args, workspace, workspace_bytes, stream, flags == REDTUNE_OVERLAP_PREVIOUS});
  });
}

int redtune_table_target(const redtune_table* table, const char** name, int* exact) {
  return guarded([&] {
    *given(name, "name") = unwrap(table).tuned_for().name.c_str();
    *given(exact, "exact") = unwrap(table).is_exact_match() ? 1 : 0;
  });
}

int redtune_op_count(const redtune_table* table, size_t* count) {
  return guarded([&] { *given(count, "count") = unwrap(table).operations().size(); });
}

int redtune_op_name(const redtune_table* table, size_t index, const char** workload) {
  return guarded([&] {
    *given(workload, "workload") =
        item(unwrap(table).operations(), index)->table().workload.c_str();
  });
}

int redtune_dim_count(const redtune_op* op, size_t* count) {
  return guarded([&] { *given(count, "count") = signature_of(op).dims.size(); });
}

int redtune_dim(const redtune_op* op, size_t index, const char** name, int64_t* low,
                int64_t* high) {
  return guarded([&] {
    const redtune::Dim& dim = item(signature_of(op).dims, index);
    if (name != nullptr) *name = dim.name.c_str();
    if (low != nullptr) *low = dim.range.low;
    if (high != nullptr) *high = dim.range.high;
  });
}

int redtune_argument_count(const redtune_op* op, size_t* inputs, size_t* outputs) {
  return guarded([&] {
    *given(inputs, "inputs") = signature_of(op).input_count();
    *given(outputs, "outputs") = signature_of(op).arguments.size() - *inputs;
  });
}

int redtune_argument(const redtune_op* op, size_t index, redtune_argument_info* info) {
  return guarded([&] {
    const redtune::Argument& argument = item(signature_of(op).arguments, index);
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): type names are whole literals.
    const char* type = name_of(argument.type).data();
    *given(info, "info") = {argument.name.c_str(),
                            type,
                            static_cast<size_t>(size_of(argument.type)),
                            static_cast<int>(argument.shape.size()),
                            argument.is_output ? 1 : 0,
                            argument.by_value ? 1 : 0,
                            argument.in_place_of};
  });
}

int redtune_argument_shape(const redtune_op* op, size_t index, const int64_t* dims,
                           int64_t* extents, int64_t* strides) {
  return guarded([&] {
    const redtune::Argument& argument = item(signature_of(op).arguments, index);
    unwrap(op).select(dims);
    const redtune::Point point(dims, dims + signature_of(op).dims.size());
    if (extents != nullptr) std::ranges::copy(evaluate(argument.shape, point), extents);
    if (strides != nullptr) std::ranges::copy(evaluate(argument.strides, point), strides);
  });
}
