// The C interface with ownership and exceptions. It needs C++17.
#pragma once

#include <redtune/redtune.h>

#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace redtune {
inline namespace v1 {

class Failure : public std::runtime_error {
 public:
  Failure(int code, const std::string& message) : std::runtime_error(message), code_(code) {}
  int code() const { return code_; }

  static void check(int code) {
    if (code != REDTUNE_OK) throw Failure(code, redtune_last_error());
  }

 private:
  int code_;
};

/// A braced list or a vector, lent to one call.
template <class T>
class List {
 public:
  List(std::initializer_list<T> items) : List(items.begin(), items.size()) {}
  // NOLINTNEXTLINE(google-explicit-constructor)
  List(const std::vector<T>& items) : List(items.data(), items.size()) {}

  const T* expecting(size_t count, const char* what) const {
    if (size_ == count) return data_;
    throw Failure(REDTUNE_BAD_INPUT, "expected " + std::to_string(count) + " " + what + ", not " +
                                         std::to_string(size_));
  }

 private:
  List(const T* data, size_t size) : data_(data), size_(size) {}

  const T* data_;
  size_t size_;
};

struct Workspace {
  void* data = nullptr;
  size_t bytes = 0;
};

/// One workload. It keeps its table open, and is cheap to copy.
class Function {
 public:
  std::vector<std::string> dims() const {
    std::vector<std::string> names;
    for (const char* name = nullptr; names.size() < dim_count_; names.emplace_back(name)) {
      Failure::check(redtune_dim(op_, names.size(), &name, nullptr, nullptr));
    }
    return names;
  }

  /// The inputs, then the outputs.
  const std::vector<redtune_argument_info>& arguments() const { return arguments_; }

  std::vector<int64_t> shape(size_t argument, List<int64_t> dims) const {
    std::vector<int64_t> extents(arguments_.at(argument).rank);
    Failure::check(redtune_argument_shape(op_, argument, checked(dims), extents.data(), nullptr));
    return extents;
  }

  const char* config(List<int64_t> dims) const {
    const char* json = nullptr;
    Failure::check(redtune_config(op_, checked(dims), &json));
    return json;
  }

  size_t workspace_bytes(List<int64_t> dims) const { return workspace_at(checked(dims)); }
  /// For the whole tuned range.
  size_t workspace_bytes() const { return workspace_at(nullptr); }

  void launch(List<int64_t> dims, List<const void*> args, Workspace workspace, void* stream,
              unsigned flags = 0) const {
    auto* const* pointers =
        const_cast<void* const*>(args.expecting(arguments_.size(), "arguments"));
    Failure::check(redtune_launch_with_flags(op_, checked(dims), pointers, workspace.data,
                                             workspace.bytes, stream, flags));
  }

 private:
  friend class Kernels;

  Function(std::shared_ptr<redtune_table> table, const std::string& name)
      : table_(std::move(table)) {
    size_t inputs = 0;
    size_t outputs = 0;
    Failure::check(redtune_find(table_.get(), name.c_str(), &op_));
    Failure::check(redtune_dim_count(op_, &dim_count_));
    Failure::check(redtune_argument_count(op_, &inputs, &outputs));
    for (size_t i = 0; i < inputs + outputs; ++i)
      Failure::check(redtune_argument(op_, i, &arguments_.emplace_back()));
  }

  const int64_t* checked(List<int64_t> dims) const { return dims.expecting(dim_count_, "dims"); }

  size_t workspace_at(const int64_t* dims) const {
    size_t bytes = 0;
    Failure::check(redtune_workspace_bytes(op_, dims, &bytes));
    return bytes;
  }

  std::shared_ptr<redtune_table> table_;
  const redtune_op* op_ = nullptr;
  size_t dim_count_ = 0;
  std::vector<redtune_argument_info> arguments_;
};

/// An open database or bundle.
class Kernels {
 public:
  static Kernels open(const std::string& path, int device = 0) {
    redtune_table* table = nullptr;
    Failure::check(redtune_open(path.c_str(), device, &table));
    return Kernels(table);
  }

  /// For lookup only; needs no GPU.
  static Kernels open_target(const std::string& path, const std::string& target = "") {
    redtune_table* table = nullptr;
    Failure::check(redtune_open_target(path.c_str(), target.c_str(), &table));
    return Kernels(table);
  }

  Function operator[](const std::string& workload) const { return {table_, workload}; }

 private:
  explicit Kernels(redtune_table* table) : table_(table, redtune_close) {}

  std::shared_ptr<redtune_table> table_;
};

}  // namespace v1
}  // namespace redtune
