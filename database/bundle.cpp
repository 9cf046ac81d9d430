// The file is a line of text, `redtune-bundle VERSION CHECKSUM`, and then CBOR.
#include "database/bundle.h"

#include <fmt/format.h>

#include <fstream>
#include <set>

#include "database/database.h"
#include "ir/stored/json.h"
#include "support/error.h"
#include "support/file.h"
#include "support/hash.h"
#include "support/json_fields.h"

namespace redtune {
namespace {

constexpr std::string_view kMagic = "redtune-bundle ";

bool is_known_version(std::string_view version) {
  for (int known = 1; known <= kNewestFormat; ++known) {
    if (version == std::to_string(known)) return true;
  }
  return false;
}

}  // namespace

bool is_bundle(const std::filesystem::path& path) {
  std::string start(kMagic.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == kMagic;
}

std::string encode_bundle(const std::vector<Table>& tables) {
  nlohmann::json cubins = nlohmann::json::object();
  int version = 1;
  for (const Table& table : tables) {
    version = std::max(version, table.format_version());
    for (const auto& [hash, bytes] : table.cubins)
      cubins[hash] = nlohmann::json::binary({bytes.begin(), bytes.end()});
  }
  std::string body;
  nlohmann::json::to_cbor({{"tables", Json(tables).dump()}, {"cubins", std::move(cubins)}}, body);
  return fmt::format("{}{} {}\n{}", kMagic, version, stable_hash(body), body);
}

std::vector<Table> decode_bundle(std::string_view bytes) {
  if (!bytes.starts_with(kMagic)) throw InputError("not a redtune bundle");
  const std::string_view line =
      bytes.substr(kMagic.size(), std::min<size_t>(bytes.find('\n'), 80) - kMagic.size());
  const std::string_view version = line.substr(0, line.find(' '));
  if (!is_known_version(version) && version != line) {
    throw InputError(
        "the bundle has format version {}, and this redtune reads up to version {}; upgrade "
        "redtune",
        version, kNewestFormat);
  }
  const std::string_view body =
      bytes.substr(std::min(bytes.size(), kMagic.size() + line.size() + 1));
  if (line != fmt::format("{} {}", version, stable_hash(body)))
    throw InputError("the bundle is damaged or truncated");
  try {
    const nlohmann::json json = nlohmann::json::from_cbor(body);
    auto tables = Json::parse(json.at("tables").get<std::string>()).get<std::vector<Table>>();
    for (Table& table : tables) {
      for (const Entry& entry : table.entries) {
        const auto& cubin = json.at("cubins").at(entry.cubin).get_binary();
        table.cubins.try_emplace(entry.cubin, cubin.begin(), cubin.end());
      }
    }
    return tables;
  } catch (const Json::exception& error) {
    throw InputError("the bundle is damaged: {}", cause_of(error));
  }
}

std::vector<Table> read_tables(const std::filesystem::path& path) {
  if (!is_bundle(path)) return Database(path, Database::Mode::Read).tables();
  const std::string bytes = read_file(path);
  return read_at(path.string(), [&] { return decode_bundle(bytes); });
}

std::string list_targets(const std::vector<Table>& tables) {
  std::set<std::string> names;
  for (const Table& table : tables) names.insert('"' + table.target.name + '"');
  return fmt::format("{}", fmt::join(names, ", "));
}

std::vector<Table> tables_for(std::vector<Table> tables, const std::string& target) {
  if (tables.empty()) throw InputError("nothing has been tuned into this file yet");
  const std::string held = list_targets(tables);
  const std::string name = target.empty() ? tables[0].target.name : device_name_of(target);
  const size_t dropped =
      std::erase_if(tables, [&](const Table& table) { return table.target.name != name; });
  if (target.empty() && dropped > 0)
    throw InputError("there are results for {}; choose a target", held);
  if (tables.empty()) throw InputError("there are no results for \"{}\", only for {}", name, held);
  return tables;
}

}  // namespace redtune
