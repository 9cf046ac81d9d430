#include "database/merge.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <sstream>

#include "database/bundle.h"
#include "database/database.h"
#include "ir/stored/json.h"
#include "support/error.h"

namespace redtune {
namespace {

namespace fs = std::filesystem;

std::vector<int> numbers_of(const std::string& version) {
  std::vector<int> numbers;
  std::istringstream text(version);
  for (int number = 0; text >> number; text.ignore()) numbers.push_back(number);
  return numbers;
}

/// Orders the tables of one definition and GPU; the greatest stays. Measured beats predicted, then
/// the newer toolchain wins, then the table timed at more shapes, then the faster one, then one
/// that was timed against Inductor.
auto merit(Table table) {
  size_t shapes = 0;
  double speed = 0;
  for (const Entry& entry : table.entries) {
    shapes += entry.timings.size();
    for (const Timing& timing : entry.timings) speed -= std::log(timing.time_us);
  }
  table.workload.clear();
  const Toolchain& tools = table.toolchain;
  return std::tuple(table.basis(), numbers_of(tools.redtune), numbers_of(tools.nvrtc),
                    numbers_of(tools.driver), shapes, speed, table.contest.has_value(),
                    Json(table).dump());
}

class TableChoice {
 public:
  void offer(const fs::path& source, std::vector<Table> tables) {
    for (Table& table : tables) {
      const auto& [definition, origin] =
          definitions_.try_emplace({table.workload, table.target.name}, table.definition, source)
              .first->second;
      if (definition != table.definition) {
        throw InputError("\"{}\" has one definition in {} and another in {}; rename or retune one",
                         table.workload, origin.string(), source.string());
      }
      const auto [held, fresh] = best_.try_emplace({table.definition, table.target.name}, table);
      if (!fresh && merit(table) > merit(held->second)) held->second = std::move(table);
    }
  }

  bool is_empty() const { return best_.empty(); }

  std::vector<Table> result() const {
    std::vector<Table> tables;
    for (const auto& [key, definition] : definitions_)
      tables.emplace_back(best_.at({definition.first, key.second})).workload = key.first;
    return tables;
  }

 private:
  using OnTarget = std::pair<std::string, std::string>;

  std::map<OnTarget, std::pair<std::string, fs::path>> definitions_;  ///< By name.
  std::map<OnTarget, Table> best_;                                    ///< By definition.
};

}  // namespace

std::vector<Table> merge_databases(const std::vector<fs::path>& inputs, const fs::path& output,
                                   const std::string& target) {
  std::deque<Database> sources;
  std::vector<const Database*> others;
  std::vector<Table> of_other_gpus;
  TableChoice choice;
  for (const fs::path& input : inputs) {
    if (std::error_code error; fs::equivalent(input, output, error)) continue;
    others.push_back(&sources.emplace_back(input, Database::Mode::Read));
    std::vector<Table> tables = others.back()->tables();
    const auto left_out = std::ranges::stable_partition(tables, [&](const Table& table) {
      return target.empty() || table.target.name == device_name_of(target);
    });
    std::ranges::move(left_out, std::back_inserter(of_other_gpus));
    tables.erase(left_out.begin(), left_out.end());
    choice.offer(input, std::move(tables));
  }
  if (choice.is_empty() && !of_other_gpus.empty()) {
    throw InputError("there are no results for \"{}\", only for {}", device_name_of(target),
                     list_targets(of_other_gpus));
  }
  return Database(output, Database::Mode::Write).absorb(others, [&](std::vector<Table> own) {
    choice.offer(output, std::move(own));
    return choice.result();
  });
}

}  // namespace redtune
