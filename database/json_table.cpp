#include "database/json_table.h"

#include <algorithm>
#include <set>

#include "ir/stored/entry_json.h"
#include "support/error.h"
#include "support/json_fields.h"

namespace redtune {
namespace {

constexpr const char* kFormat = "redtune-table";
constexpr int kTableVersion = 1;

void check_format(const Json& json) {
  if (!json.is_object() || json.value("format", Json()) != kFormat)
    throw InputError("not a redtune table");
  const double version = number_field(json, "version");
  const double search_space = number_field(json, "search_space");
  if (version != kTableVersion || search_space != kSearchSpaceVersion) {
    throw InputError(
        "it has format version {} and search space {}, and this redtune reads {} and {}; upgrade "
        "redtune",
        version, search_space, kTableVersion, kSearchSpaceVersion);
  }
}

Target target_named(const Json& json, const std::string& name) {
  for (const Json& target : optional_list(json, "targets")) {
    if (text_field(target, "name") == name) return checked_target(target.get<Target>());
  }
  return find_target(name);
}

const Json& workload_named(const Json& json, const std::string& name, const std::string& target) {
  for (const Json& workload : list_field(json, "workloads")) {
    if (text_field(workload, "name") == name && text_field(workload, "target") == target)
      return workload;
  }
  throw InputError("the table has no definition of it for {}", target);
}

Table table_without_entries(const Json& json, const std::string& name, const std::string& target,
                            const DefinitionReader& read_definition) {
  Table table;
  read_at(fmt::format("the workload \"{}\"", name), [&] {
    const Json& stored = workload_named(json, name, target);
    Workload workload = read_definition(name, required_field(stored, "definition").dump());
    table.workload = name;
    table.definition = std::move(workload.definition);
    table.signature = std::move(workload.signature);
    table.toolchain = stored.value("toolchain", Toolchain{});
    if (const std::string& own = table.signature.order; stored.value("order", own) != own)
      throw InputError("it keeps the order of {}, which this release does not know",
                       stored["order"].dump());
  });
  table.target =
      read_at(fmt::format("the target \"{}\"", target), [&] { return target_named(json, target); });
  return table;
}

void check_coverage(const Table& table) {
  const auto is_general = [](const Entry& entry) { return entry.domain.general; };
  const bool ordered = table.signature.is_ordered();
  if (std::ranges::count_if(table.entries, is_general) != (ordered ? 0 : 1)) {
    throw InputError("\"{}\" {} entry whose bucket is null", table.workload,
                     ordered ? "has an order, and so can have no" : "needs exactly one");
  }
  // Buckets that do not overlap cover the range if their numbers of points add up to its own.
  // Those numbers can exceed 64 bits, so they are compared modulo a large prime.
  constexpr u64 kPrime = 0xFFFF'FFFF'FFFF'FFC5;
  const auto size_of = [](const Bucket& bucket) {
    unsigned __int128 size = 1;
    for (const Range& range : bucket)
      size = size * (static_cast<u64>(range.high - range.low) + 1) % kPrime;
    return size;
  };
  std::vector<Bucket> buckets;
  unsigned __int128 covered = 0;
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
  if (covered % kPrime != size_of(Domain::tuned(table.signature).bucket))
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
    for (Json& entry : entries_to_json(table, false)) entries.push_back(std::move(entry));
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
    Json json = {{"name", table.workload},
                 {"target", table.target.name},
                 {"toolchain", table.toolchain},
                 {"definition", Json::parse(table.definition)}};
    if (table.signature.is_ordered()) json["order"] = table.signature.order;
    return json;
  });
  list("entries", entries, std::identity());
  return text + "}\n";
}

std::vector<Table> decode_json_table(const Json& json, const DefinitionReader& read_definition) {
  check_format(json);
  std::map<std::pair<std::string, std::string>, Table> found;
  size_t number = 0;
  for (const Json& entry : list_field(json, "entries")) {
    const std::string place = fmt::format("entry {}", ++number);
    const auto key = read_at(place, [&] {
      return std::pair(text_field(entry, "workload"), text_field(entry, "target"));
    });
    if (!found.contains(key))
      found[key] = table_without_entries(json, key.first, key.second, read_definition);
    read_at(place, [&] { append_entry(found[key], entry, false); });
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
