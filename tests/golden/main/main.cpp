// Prints what the entries of JSON tables mean: the launches and the source that each config gives.
// scripts/golden compares that with the accepted text.
#include <fmt/core.h>

#include "codegen/generate.h"
#include "database/json_table.h"
#include "frontend/job.h"
#include "rules/space.h"
#include "support/file.h"

namespace redtune {
namespace {

void print_entry(const Workload& workload, const Target& target, const Entry& entry) {
  fmt::print("# {} {}\n{}\n", workload.name, entry.domain.describe(workload.signature),
             to_string(entry.config));
  try {
    const Generated code =
        generate(Space(workload, target, entry.domain).build(exactly(entry.config)).schedule);
    fmt::print("{}\n{}\n", Json(code.plan).dump(), code.listing());
  } catch (const Refusal& refusal) {
    fmt::print("refused: {}\n\n", refusal.what());
  }
}

void print_table_file(const char* path) {
  for (const Table& table : decode_json_table(parse_json(read_file(path)), parse_workload)) {
    const Workload workload = parse_workload(table.workload, table.definition);
    for (const Entry& entry : table.entries) print_entry(workload, table.target, entry);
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
