#include "tools/records.h"

#include <cmath>
#include <sstream>

#include "frontend/job.h"
#include "ir/stored/json.h"
#include "rules/space.h"
#include "search/trial_runner.h"
#include "support/json_fields.h"

namespace redtune {
namespace {

constexpr const char* kFormat = "redtune-trials";
constexpr int kVersion = 1;

Record record_of(const Json& json) {
  if (!json.is_object() || json.value("format", Json()) != kFormat)
    throw InputError("these are not redtune's trials");
  if (number_field(json, "version") != kVersion ||
      number_field(json, "search_space") != kSearchSpaceVersion)
    throw InputError("the trials are of a newer format; upgrade redtune");
  Record record{
      parse_workload(text_field(json, "workload"), required_field(json, "definition").dump()),
      checked_target(required_field(json, "target").get<Target>()),
      {},
      {}};
  record.domain = Domain::parse(record.workload.signature, text_field(json, "domain"),
                                text_field(json, "point"));
  for (const Json& trial : list_field(json, "trials")) {
    const double time_us = number_field(trial, "time_us");
    if (time_us <= 0) throw InputError("a time is not positive");
    record.trials.emplace_back(config_from_json(required_field(trial, "config")), time_us);
  }
  if (record.trials.empty()) throw InputError("there are no trials");
  return record;
}

}  // namespace

std::string encode_records(const Database& database, const std::vector<Table>& tables) {
  std::string text;
  for (const Table& table : tables) {
    if (table.basis() != Basis::Measured) continue;
    struct Place {
      Json trials;
      std::map<Config, size_t> places;
    };
    std::map<std::pair<std::string, std::string>, Place> shapes;
    for (const Trial& trial : database.trials(study_of(table))) {
      if (!trial.time_us) continue;
      Place& shape = shapes[{trial.domain, trial.point}];
      shape.trials[shape.places.try_emplace(trial.config, shape.places.size()).first->second] = {
          {"config", config_to_json(trial.config)},
          {"time_us", std::round(*trial.time_us * 1000) / 1000}};
    }
    for (const auto& [where, shape] : shapes) {
      const Json line = {{"format", kFormat},
                         {"version", kVersion},
                         {"search_space", kSearchSpaceVersion},
                         {"workload", table.workload},
                         {"definition", Json::parse(table.definition)},
                         {"target", table.target},
                         {"toolchain", table.toolchain},
                         {"domain", where.first},
                         {"point", where.second},
                         {"trials", shape.trials}};
      text += line.dump() + "\n";
    }
  }
  return text;
}

std::vector<Record> decode_records(const std::string& text) {
  std::vector<Record> records;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines >> std::ws, line);) {
    try {
      records.push_back(record_of(parse_json(line)));
    } catch (const std::exception& error) {
      throw InputError("record {}: {}", records.size() + 1, cause_of(error));
    }
  }
  return records;
}

size_t drop_refused_trials(Record& record) {
  Space space(record.workload, record.target, record.domain);
  return std::erase_if(record.trials,
                       [&](const auto& trial) { return !space.try_build(exactly(trial.first)); });
}

ExampleGroup examples_of(const Record& record) {
  Space space(record.workload, record.target, record.domain);
  ExampleGroup group;
  for (const auto& [config, time_us] : record.trials)
    group.push_back({features_of(space.build(exactly(config)).schedule), time_us});
  return group;
}

}  // namespace redtune
