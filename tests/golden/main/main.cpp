// Prints what the entries of JSON tables mean: the launches and the source that each config gives.
// scripts/golden compares that with the accepted text.
#include <fmt/core.h>

#include "codegen/generate.h"
#include "database/json_table.h"
#include "frontend/job.h"
#include "search/recompile.h"
#include "support/file.h"

namespace redtune {
namespace {

void print_entry(const Workload& workload, const Table& table, const Entry& entry) {
  fmt::print("# {} {}\n{}\n", workload.name, entry.domain.describe(workload.signature),
             to_string(entry.config));
  const Config config = config_to_follow(workload, table, entry);
  if (config != entry.config) fmt::print("now {}\n", to_string(config));
  const Generated code =
      generate(Space(workload, table.target, entry.domain).build(exactly(config)).schedule);
  fmt::print("{}\n{}\n", Json(code.plan).dump(), code.listing());
}

void print_table_file(const char* path) {
  for (const Table& table : decode_json_table(parse_json(read_file(path)), parse_workload)) {
    const Workload workload = parse_workload(table.workload, table.definition);
    for (const Entry& entry : table.entries) print_entry(workload, table, entry);
  }
}

}  // namespace
}  // namespace redtune

int main(int argc, char** argv) try {
  for (int i = 1; i < argc; ++i) redtune::print_table_file(argv[i]);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
