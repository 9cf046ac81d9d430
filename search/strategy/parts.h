// A part is one kernel of a program, with those that rules split off it: k1, k1b and k1z. Parts
// hardly bear on each other's time, so each can be improved by itself.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "cost_model/model.h"
#include "rules/space.h"

namespace redtune {

/// Microseconds, by part.
using PartTimes = std::map<std::string, double, std::less<>>;

/// The part that a decision belongs to. The whole program's count as the first part's.
std::string_view part_of(std::string_view decision);
/// Whether the decision bears on which parts there are.
bool is_structural(std::string_view decision);

PartTimes predict_parts(const Model& model, const Schedule& schedule);

struct Part {
  std::string name;
  size_t launches = 0;
};
/// The parts in the order of their launches. None unless there are several, and no two share one.
std::vector<Part> separate_parts(const Schedule& schedule);

/// Remembers the fastest decisions that each part has been timed with.
class FastestParts {
 public:
  /// It keeps the `most` fastest versions of a part.
  explicit FastestParts(size_t most) : most_(most) {}

  void offer(const Config& config, std::span<const Part> parts, std::span<const double> times_us);

  /// `config` with the fastest decisions in each part where they gain more than `least_us`.
  Config improve(Config config, double least_us) const;

 private:
  struct Timed {
    Config decisions;
    double time_us = 0;
  };

  size_t most_;
  /// By the structural decisions, and the part.
  std::map<Config, std::map<std::string, std::vector<Timed>>> timed_;
};

}  // namespace redtune
