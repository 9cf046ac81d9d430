#pragma once

#include <fmt/core.h>

#include <string>
#include <utility>

#include "support/integers.h"

namespace redtune {

/// Indented C++ text.
class Code {
 public:
  explicit Code(size_t depth = 1) : depth_(depth) {}

  /// Closes its brace, if it opened one, when it goes out of scope.
  class [[nodiscard]] Scope {
   public:
    Scope(Code* code, const char* closer) : code_(code), closer_(closer) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      if (code_ != nullptr) code_->close(closer_);
    }

   private:
    Code* code_;
    const char* closer_;
  };

  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    add(fmt::format(format, std::forward<Args>(args)...));
  }

  /// Text that is indented already.
  void append(const std::string& text) { text_ += text; }
  void blank() { text_ += '\n'; }

  Scope block(const std::string& head, const char* closer = "}") {
    add(head.empty() ? "{" : head + " {");
    ++depth_;
    return {this, closer};
  }

  /// Bare braces, or nothing unless they are `needed`.
  Scope braces(bool needed = true) { return needed ? block("") : Scope(nullptr, ""); }

  /// An `if`, or nothing for an empty condition.
  Scope when(const std::string& condition) {
    return condition.empty() ? Scope(nullptr, "") : block("if (" + condition + ")");
  }

  /// An unrolled loop, or nothing for a single pass.
  Scope repeat(char variable, i64 count) {
    return count == 1 ? Scope(nullptr, "")
                      : block(fmt::format("UNROLL for (Index {0} = 0; {0} < {1}; ++{0})", variable,
                                          count));
  }

  /// The same, but a single pass gets braces, so that what it declares stays inside.
  Scope repeat_in_braces(char variable, i64 count) {
    return count > 1 ? repeat(variable, count) : braces();
  }

  const std::string& text() const { return text_; }

 private:
  void add(std::string_view line) { text_.append(2 * depth_, ' ').append(line) += '\n'; }
  void close(const char* closer) {
    --depth_;
    add(closer);
  }

  std::string text_;
  size_t depth_;
};

}  // namespace redtune
