// Short ways to write workloads, and to look at their schedules.
#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <set>
#include <string>

#include "ir/stored/table.h"
#include "ir/workload.h"
#include "rules/space.h"

namespace redtune::test {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

inline constexpr const char* kSoftmax =
    "e = exp(x - max(x, axis=-1, keepdims=True)); y = e / sum(e, axis=-1, keepdims=True)";
inline constexpr const char* kRmsNorm =
    "y = bf16(x * rsqrt(mean(x * x, axis=-1, keepdims=True) + 1e-6) * w)";

/// A workload named `w`. Inputs are `NAME: TYPE` or `NAME: {JSON}`, and they and the program's
/// lines are separated by `;`. `more` holds further JSON members; the outputs are `y` unless it
/// says so.
Workload workload(const std::string& inputs, const std::string& program,
                  const std::string& more = "");

/// The same as the text of a job file.
std::string job_text(const std::string& inputs, const std::string& program,
                     const std::string& more = "");

std::string repeated(const std::string& text, int times);

/// A built-in target that lives as long as the process.
const Target& target(const std::string& name = "h100");

/// The space over the workload's whole tuned range.
Space space_of(const Workload& workload, const std::string& gpu = "h100");

/// A table with made-up cubins, whose buckets cut the first dim into runs of `width`.
Table made_up_table(const Workload& workload, Basis basis = Basis::Measured, double time_us = 5,
                    i64 width = kMaxI32);

/// The loop nests on either side of one rule.
struct RuleEffect {
  std::string before;
  std::string after;
};

/// The first use of `rule` when `config` is followed. Each nest begins with a line break, so that
/// it can be compared with a raw string.
RuleEffect step(const Workload& workload, std::string_view rule, const Config& config = {},
                const std::string& gpu = "h100");

/// Why the rules refuse `config`; empty if they do not.
std::string refusal(const Workload& workload, const Config& config,
                    const std::string& gpu = "h100");

/// The message of the InputError that `work` throws; empty if it throws none.
std::string input_error(const std::function<void()>& work);

/// The schedule families and ways of combining that a schedule uses.
std::set<std::string> traits_of(const Schedule& schedule);

}  // namespace redtune::test
