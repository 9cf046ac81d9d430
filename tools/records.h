// Measured trials as JSON lines, to train a model on and to replay searches against.
#pragma once

#include <string>
#include <vector>

#include "cost_model/training.h"
#include "database/database.h"
#include "ir/workload.h"

namespace redtune {

/// The trials of one workload at one shape, in the order in which they were first measured.
struct Record {
  Workload workload;
  Target target;
  Domain domain;
  std::vector<std::pair<Config, double>> trials;  ///< Each config once, with its latest time.
};

/// The trials of each measured table's workload that were made with that table's toolchain.
std::string encode_records(const Database& database, const std::vector<Table>& tables);
/// Throws InputError.
std::vector<Record> decode_records(const std::string& text);

/// Removes the trials of schedules that the rules have since come to refuse, and returns how many.
size_t drop_refused_trials(Record& record);

/// One example for each trial. The rules must allow them all.
ExampleGroup examples_of(const Record& record);

}  // namespace redtune
