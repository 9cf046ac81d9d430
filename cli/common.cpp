#include "cli/common.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <functional>
#include <regex>

#include "database/bundle.h"
#include "database/json_table.h"
#include "frontend/job.h"
#include "frontend/names.h"
#include "runtime/library.h"
#include "search/builder.h"
#include "support/file.h"
#include "support/json_fields.h"
#include "tools/staleness.h"

namespace redtune {
namespace {

template <class Item, class Name>
std::vector<Item> matching(std::vector<Item> items, Name name, const std::string& only) {
  // As a pattern, the name of a family's member would not match itself.
  const auto is_named = [&](const Item& item) { return std::invoke(name, item) == only; };
  if (only.ends_with(']') && std::ranges::any_of(items, is_named)) {
    std::erase_if(items, std::not_fn(is_named));
    return items;
  }
  try {
    const std::regex pattern(only);
    std::erase_if(items, [&](const Item& item) {
      return !std::regex_search(std::invoke(name, item), pattern);
    });
  } catch (const std::regex_error& error) {
    throw InputError("--only {} is not a regular expression: {}", only, error.what());
  }
  if (items.empty()) throw InputError("--only {} matches no workload", only);
  return items;
}

int first_device(const Request& request) {
  return request.devices.empty() ? 0 : request.devices.front();
}

}  // namespace

std::string own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::vector<Workload> selected_workloads(const Request& request) {
  std::vector<Workload> workloads = matching(read_job(request.job), &Workload::name, request.only);
  for (const Workload& workload : workloads) {
    for (const std::string& warning : workload.warnings) print_warning(warning);
  }
  return workloads;
}

std::vector<Table> selected_tables(std::vector<Table> tables, const Request& request) {
  if (tables.empty()) throw InputError("{} holds no tuned workload", request.database);
  return matching(std::move(tables), &Table::workload, request.only);
}

std::vector<Record> selected_records(std::vector<Record> records, const Request& request) {
  if (records.empty())
    throw InputError("there are no trials in {}", fmt::join(request.files, ", "));
  return matching(
      std::move(records), [](const Record& record) { return record.workload.name; }, request.only);
}

std::vector<Table> tables_for_target(const Request& request) {
  std::vector<Table> tables = read_tables(request.database);
  const bool several = std::ranges::any_of(
      tables, [&](const Table& table) { return table.target.name != tables.front().target.name; });
  if (request.target.empty() && several && gpu_count() > 0)
    return tables_that_run_on(std::move(tables), open_gpu(first_device(request))->target());
  return tables_for(std::move(tables), request.target);
}

std::vector<Table> all_or_target_tables(const Request& request) {
  return request.target.empty() ? read_tables(request.database) : tables_for_target(request);
}

const Table& table_named(const std::vector<Table>& tables, const std::string& name) {
  std::vector<std::string> names;
  for (const Table& table : tables) {
    if (table.workload == name) return table;
    names.push_back(table.workload);
  }
  throw InputError("no workload named \"{}\" has been tuned for {}{}", name,
                   tables.front().target.name, suggestion(name, names));
}

Target assumed_target(const Request& request) {
  if (request.target.empty() && request.backend != "cpu" && gpu_count() > 0)
    return open_gpu(first_device(request))->target();
  return find_target(request.target.empty() ? "h100" : request.target);
}

std::unique_ptr<Device> open_device(const Request& request,
                                    const std::function<Target()>& emulated) {
  if (request.backend != "cpu" && gpu_count() > 0) return open_gpu(first_device(request));
  if (request.backend == "gpu")
    throw WorkError("this machine has no GPU, or no CUDA driver; --backend cpu needs neither");
  if (request.backend.empty())
    fmt::print(stderr, "No GPU was found, so the kernels run on the CPU back end.\n");
  return open_cpu(emulated(), request.random_schedule.value_or(0));
}

Model chosen_model(const Request& request) {
  if (request.model.empty()) return Model::shipped();
  if (request.model == "analytical") return {};
  const std::string text = read_file(request.model);
  return read_at(request.model, [&] { return Model::decode(text); });
}

void write_output(const Request& request, std::string_view bytes) {
  if (std::error_code error; std::filesystem::equivalent(request.output, request.database, error))
    throw InputError("-o names the database itself, which would be destroyed");
  if (request.output == "-")
    std::fwrite(bytes.data(), 1, bytes.size(), stdout);
  else
    write_file(request.output, bytes);
}

std::vector<Table> read_json_table(const std::string& path) {
  const std::string text = read_file(path);
  return read_at(path, [&] { return decode_json_table(parse_json(text), parse_workload); });
}

void print_warning(const std::string& message) { fmt::print(stderr, "warning: {}\n", message); }

std::string figure(const std::optional<double>& value, int decimals, const char* unit) {
  return value ? fmt::format("{:.{}f}{}", *value, decimals, unit) : "-";
}

std::string staleness(const Table& table) {
  std::vector<std::string> changes;
  if (has_stale_arithmetic(table)) changes.emplace_back("its kernels predate a numerical fix");
  const Toolchain now = known_toolchain(table.basis());
  for (const auto& [name, part] :
       {std::pair("redtune", &Toolchain::redtune), std::pair("NVRTC", &Toolchain::nvrtc),
        std::pair("the driver", &Toolchain::driver)}) {
    const std::string& then = table.toolchain.*part;
    if (!then.empty() && !(now.*part).empty() && then != now.*part)
      changes.push_back(fmt::format("{} was {} and is {}", name, then, now.*part));
  }
  return fmt::format("{}", fmt::join(changes, "; "));
}

std::map<size_t, i64> given_dims(const Request& request, const Signature& signature) {
  std::vector<std::string> names;
  for (const Dim& dim : signature.dims) names.push_back(dim.name);
  std::map<size_t, i64> values;
  for (const std::string& text : request.dims) {
    const size_t equals = std::min(text.find('='), text.size());
    const std::string name = text.substr(0, equals);
    const char* end = text.data() + text.size();
    i64 value = 0;
    const auto [rest, error] = std::from_chars(std::min(text.data() + equals + 1, end), end, value);
    if (error != std::errc() || rest != end || value < 0)
      throw InputError("\"{}\" should be NAME=VALUE, with a whole value of 0 or more", text);
    const size_t number = std::ranges::find(names, name) - names.begin();
    if (number == names.size())
      throw InputError("the workload has no dim \"{}\"{}", name, suggestion(name, names));
    if (!values.emplace(number, value).second) throw InputError("the dim {} is given twice", name);
  }
  return values;
}

}  // namespace redtune
