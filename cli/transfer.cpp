// `export` and `import`.

#include <filesystem>

#include "cli/common.h"
#include "database/bundle.h"
#include "database/database.h"
#include "database/json_table.h"
#include "frontend/job.h"
#include "frontend/strict_json.h"
#include "ir/file.h"
#include "search/builder.h"

namespace redtune {

void export_command(const Request& request) {
  const std::vector<Table> tables = selected_tables(
      request.target.empty() ? read_tables(request.database) : tables_for_target(request), request);
  if (std::error_code error; std::filesystem::equivalent(request.output, request.database, error)) {
    throw InputError("-o names the database itself, which the export would destroy");
  }
  const std::string bytes =
      request.format == "json" ? encode_json_table(tables) : encode_bundle(tables);
  if (request.output == "-")
    std::fwrite(bytes.data(), 1, bytes.size(), stdout);
  else
    write_file(request.output, bytes);
}

void import_command(const Request& request) {
  const std::string& path = request.files.front();
  const std::string text = read_file(path);
  CompilePool compilers(own_program(), Backend::Gpu);
  std::vector<Table> tables;
  try {
    tables = decode_json_table(
        parse_json(text), [](const std::string& name, const std::string& definition) {
          Workload workload = parse_workload(name, definition);
          return std::pair(std::move(workload.signature), std::move(workload.definition));
        });
    for (Table& table : tables) table = compile_table(std::move(table), compilers);
  } catch (const InputError& error) {
    throw InputError("{}: {}", path, error.what());
  }
  Database database(request.database, Database::Mode::Write);
  for (const Table& table : tables) {
    const bool published = database.publish(table);
    fmt::print("{} on {}: {}\n", table.workload, table.target.name,
               published
                   ? fmt::format("{} {} entries", table.entries.size(), name_of(table.basis()))
                   : "skipped, since it is predicted and the database's is measured");
  }
}

}  // namespace redtune
