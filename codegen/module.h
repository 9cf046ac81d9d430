#pragma once

#include <map>

#include "codegen/generate.h"

namespace redtune {

/// What the kernels of one schedule share: their parameters, the workspace and the index type.
/// It learns all three from what the kernels ask it to spell.
class Module {
 public:
  explicit Module(const Schedule& schedule) : schedule_(schedule) {}

  /// C++ for `e`. Arithmetic on dims alone is left to the host, and arrives as a parameter.
  std::string spell(const Expr& e, const Speller& variables = {});
  /// Makes the index type wide enough for every step of computing `e`.
  void must_hold(const Expr& e);

  /// The name of a pointer or by-value parameter. User text reaches the source only through here.
  std::string name_of(BufferId buffer) const;
  /// C++ for a pointer to a temporary. It lies in the workspace, unless it was given a place.
  std::string temporary(BufferId buffer);
  void place(BufferId buffer, std::string pointer) { temporaries_[buffer] = std::move(pointer); }
  /// C++ for the address of fresh bytes in the workspace.
  std::string reserve(const Expr& bytes);

  /// Notes that the kernels use the counters at the start of the workspace.
  void use_counters();

  /// Notes that the buffer is accessed in aligned pieces of `bytes`.
  void rely_on_alignment(BufferId buffer, int bytes);
  void include(Extra extra) { result_.extras.insert(extra); }

  /// The compiler is told if `blocks_per_sm` must fit together.
  void add_kernel(Launch launch, std::optional<i64> blocks_per_sm, std::string body);
  Generated finish() &&;

 private:
  std::string scalar_name(size_t number) const;
  std::string parameters() const;

  const Schedule& schedule_;
  Generated result_;
  std::vector<std::string> bounds_;
  std::vector<std::string> bodies_;
  std::map<BufferId, std::string> temporaries_;
  std::map<BufferId, int> alignments_;
  bool wide_ = false;
};

}  // namespace redtune
