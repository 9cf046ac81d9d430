// `export`, `import` and `merge`.
#include "cli/common.h"
#include "database/bundle.h"
#include "database/json_table.h"
#include "database/merge.h"
#include "search/recompile.h"
#include "support/file.h"
#include "support/json_fields.h"
#include "support/parallel.h"
#include "tools/cinn_export.h"
#include "tools/records.h"

namespace redtune {
namespace {

void write_cinn_files(const Request& request, const std::vector<Table>& tables) {
  const CinnExport result =
      export_for_cinn(Database(request.database, Database::Mode::Read), tables);
  for (const std::string& note : result.notes) fmt::print(stderr, "{}\n", note);
  if (result.entries.empty() && !result.has_column_reductions)
    throw InputError("CINN can express none of these workloads");
  const auto files = encode_cinn_files(result.entries);
  make_folder(request.output);
  for (const auto& [name, text] : files) {
    const std::filesystem::path path = request.output / name;
    make_folder(path.parent_path());
    write_file(path, text);
    fmt::print("{}\n", path.string());
  }
}

bool are_twins(const Table& a, const Table& b) {
  return a.workload != b.workload && a.definition == b.definition && a.target.name == b.target.name;
}

bool have_same_schedules(const Table& a, const Table& b) {
  return std::ranges::equal(a.entries, b.entries, [](const Entry& x, const Entry& y) {
    return x.domain.bucket == y.domain.bucket && x.config == y.config;
  });
}

/// A database has one table for a definition and GPU, whatever names it goes by.
const Table* differing_twin(const Table& table, const std::vector<Table>& others) {
  const auto found = std::ranges::find_if(others, [&](const Table& other) {
    return are_twins(table, other) && !have_same_schedules(table, other);
  });
  return found == others.end() ? nullptr : &*found;
}

std::vector<Table> compiled_tables(const std::string& path) {
  std::vector<Table> tables = read_json_table(path);
  read_at(path, [&] {
    if (tables.empty()) throw InputError("it has no entries");
    for (const Table& table : tables) {
      if (const Table* twin = differing_twin(table, tables)) {
        throw InputError(
            "\"{}\" and \"{}\" have one definition, and so share one table on {}; give them the "
            "same entries, or remove one",
            table.workload, twin->workload, table.target.name);
      }
    }
    CompilePool compilers(own_program(), Backend::Gpu);
    for_each_in_parallel(tables.size(), compilers.size(), [&](size_t i) {
      tables[i] = compile_table(std::move(tables[i]), compilers, print_warning);
    });
  });
  return tables;
}

/// Such as `12 measured entries`. As in the file, a misaligned entry is part of the one before.
std::string describe_entries(const Table& table) {
  const auto count = std::ranges::count_if(
      table.entries, [](const Entry& entry) { return !entry.domain.misaligned; });
  return fmt::format("{} {} entries", count, name_of(table.basis()));
}

}  // namespace

void export_command(const Request& request) {
  const std::vector<Table> tables = selected_tables(all_or_target_tables(request), request);
  if (request.format == "cinn") {
    write_cinn_files(request, tables);
  } else if (request.format == "trials") {
    const std::string text =
        encode_records(Database(request.database, Database::Mode::Read), tables);
    if (text.empty()) throw InputError("{} holds no measured trials", request.database);
    write_output(request, text);
  } else {
    write_output(request,
                 request.format == "json" ? encode_json_table(tables) : encode_bundle(tables));
  }
}

void import_command(const Request& request) {
  const std::vector<Table> tables = compiled_tables(request.files.front());
  Database database(request.database, Database::Mode::Write);
  std::vector<Table> others = database.tables();
  std::erase_if(others, [&](const Table& other) {
    return std::ranges::count(tables, other.workload, &Table::workload) > 0;
  });
  for (const Table& table : tables) {
    const bool published = database.publish(table);
    if (const Table* twin = published ? differing_twin(table, others) : nullptr) {
      print_warning(
          fmt::format("\"{}\" has the definition of \"{}\", and so takes its schedules too",
                      twin->workload, table.workload));
    }
    fmt::print("{} on {}: {}\n", table.workload, table.target.name,
               published ? describe_entries(table)
                         : "skipped, since it is predicted and the database's is measured");
  }
}

void merge_command(const Request& request) {
  const std::vector<Table> tables =
      merge_databases({request.files.begin(), request.files.end()}, request.output, request.target);
  fmt::print("{} holds {} tables{}\n", request.output, tables.size(),
             tables.empty() ? "" : " for " + list_targets(tables));
}

}  // namespace redtune
