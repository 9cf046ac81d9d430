#include "database/json_table.h"

#include <algorithm>
#include <set>

#include "support/error.h"

namespace redtune {
namespace {

constexpr const char* kFormat = "redtune-table";
constexpr int kTableVersion = 1;

Target target_named(const Json& json, const std::string& name) {
  for (const Json& target : json.value("targets", Json::array())) {
    if (target.at("name") == name) return checked_target(target.get<Target>());
  }
  return find_target(name);
}

const Json& workload_named(const Json& json, const std::string& name, const std::string& target) {
  for (const Json& workload : json.at("workloads")) {
    if (workload.at("name") == name && workload.at("target") == target) return workload;
  }
  throw InputError("it has no definition of \"{}\" for {}", name, target);
}

void check_coverage(const Table& table) {
  if (std::ranges::count_if(table.entries, [](const Entry& e) { return e.domain.general; }) != 1) {
    throw InputError("\"{}\" needs exactly one entry whose bucket is null", table.workload);
  }
  // Sizes are compared modulo 2^64, which a gap is not going to hit by accident.
  const auto size_of = [](const Bucket& bucket) {
    u64 size = 1;
    for (const Range& range : bucket) size *= static_cast<u64>(range.high - range.low) + 1;
    return size;
  };
  std::vector<Bucket> buckets;
  u64 covered = 0;
  for (const Entry& entry : table.entries) {
    if (entry.basis != table.basis())
      throw InputError("\"{}\" mixes measured and predicted entries", table.workload);
    const Bucket& bucket = entry.domain.bucket;
    if (entry.domain.general || std::ranges::count(buckets, bucket) > 0) continue;
    if (std::ranges::any_of(buckets, [&](const Bucket& other) { return overlap(bucket, other); })) {
      throw InputError("two buckets of \"{}\" overlap", table.workload);
    }
    covered += size_of(buckets.emplace_back(bucket));
  }
  if (covered != size_of(Domain::tuned(table.signature).bucket))
    throw InputError("the buckets of \"{}\" do not cover its dims exactly", table.workload);
}

}  // namespace

std::string encode_json_table(const std::vector<Table>& tables) {
  std::map<std::string, Json> targets;
  std::set<std::string> compilers;
  std::vector<Json> entries;
  for (const Table& table : tables) {
    targets[table.target.name] = table.target;
    compilers.insert(table.toolchain.nvrtc);
    for (const Entry& entry : table.entries) entries.push_back(entry_to_json(table, entry));
  }
  // One line a record keeps differences between two tables readable.
  std::string text =
      fmt::format(R"({{"format": "{}", "version": {}, "search_space": {}, "nvrtc": {})", kFormat,
                  kTableVersion, kSearchSpaceVersion, Json(compilers).dump());
  const auto list = [&](const char* key, const auto& items, const auto& as_json) {
    text += fmt::format(",\n\"{}\": [", key);
    for (const auto& item : items)
      text += (text.back() == '[' ? "\n  " : ",\n  ") + Json(as_json(item)).dump();
    text += "\n]";
  };
  list("targets", targets, [](const auto& item) { return item.second; });
  list("workloads", tables, [](const Table& table) {
    return Json{{"name", table.workload},
                {"target", table.target.name},
                {"toolchain", table.toolchain},
                {"definition", Json::parse(table.definition)}};
  });
  list("entries", entries, std::identity());
  return text + "}\n";
}

std::vector<Table> decode_json_table(const Json& json, const DefinitionReader& read_definition) {
  if (!json.is_object() || json.value("format", Json()) != kFormat)
    throw InputError("not a redtune table");
  if (json.value("version", Json()) != kTableVersion ||
      json.value("search_space", Json()) != kSearchSpaceVersion) {
    throw InputError(
        "it has format version {} and search space {}, and this redtune reads {} and {}; upgrade "
        "redtune",
        json.value("version", Json()).dump(), json.value("search_space", Json()).dump(),
        kTableVersion, kSearchSpaceVersion);
  }
  std::map<std::pair<std::string, std::string>, Table> found;
  try {
    for (const Json& entry : json.at("entries")) {
      const std::pair<std::string, std::string> key(entry.at("workload"), entry.at("target"));
      if (!found.contains(key)) {
        const Json& workload = workload_named(json, key.first, key.second);
        Workload read = read_definition(key.first, workload.at("definition").dump());
        found[key] = {key.first,
                      std::move(read.definition),
                      std::move(read.signature),
                      target_named(json, key.second),
                      kSearchSpaceVersion,
                      workload.value("toolchain", Toolchain{})};
      }
      found[key].entries.push_back(entry_from_json(found[key].signature, entry));
    }
  } catch (const Json::exception& error) {
    throw InputError("the table is malformed: {}", error.what());
  }
  std::vector<Table> tables;
  for (auto& [key, table] : found) {
    std::ranges::stable_partition(table.entries,
                                  [](const Entry& entry) { return !entry.domain.general; });
    check_coverage(table);
    tables.push_back(std::move(table));
  }
  return tables;
}

}  // namespace redtune
