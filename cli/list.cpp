
#include <algorithm>

#include "cli/common.h"
#include "ir/stored/json.h"
#include "search/summary.h"

namespace redtune {
namespace {

Json ranges_by_name(const Signature& signature, const Bucket& bucket) {
  Json ranges = Json::object();
  for (size_t d = 0; d < bucket.size(); ++d) ranges[signature.dims[d].name] = bucket[d];
  return ranges;
}

Json listing_of(const Table& table) {
  const Signature& signature = table.signature;
  Json listing = {{"workload", table.workload},
                  {"target", table.target.name},
                  {"basis", name_of(table.basis())},
                  {"time_us", number_or_null(summarize(table).time_us)},
                  {"dims", ranges_by_name(signature, Domain::tuned(signature).bucket)},
                  {"inputs", Json::object()},
                  {"outputs", Json::object()},
                  {"buckets", Json::array()}};
  for (const Argument& argument : signature.arguments) {
    listing[argument.is_output ? "outputs" : "inputs"][argument.name] =
        signature.describe(argument);
  }
  for (const Bucket& bucket : table.buckets())
    listing["buckets"].push_back(ranges_by_name(signature, bucket));
  return listing;
}

void print_listing(const std::vector<Table>& tables) {
  size_t names = std::string_view("workload").size();
  size_t gpus = std::string_view("GPU").size();
  for (const Table& table : tables) {
    names = std::max(names, table.workload.size());
    gpus = std::max(gpus, table.target.name.size());
  }
  const auto row = [&](const auto&... cells) {
    fmt::print("{2:<{0}}  {3:<{1}}  {4:>7}  {5:>9}  {6:<9}  {7}\n", names, gpus, cells...);
  };
  row("workload", "GPU", "buckets", "time, us", "basis", "dims");
  for (const Table& table : tables) {
    const std::string dims = Domain::tuned(table.signature).describe(table.signature);
    row(table.workload, table.target.name, table.buckets().size(),
        figure(summarize(table).time_us, 2), name_of(table.basis()), dims.empty() ? "-" : dims);
  }
}

}  // namespace

void list_command(const Request& request) {
  std::vector<Table> tables = all_or_target_tables(request);
  if (!request.only.empty()) tables = selected_tables(std::move(tables), request);
  if (!request.json) {
    print_listing(tables);
    return;
  }
  Json all = Json::array();
  for (const Table& table : tables) all.push_back(listing_of(table));
  fmt::print("{}\n", Json{{"workloads", all}}.dump());
}

}  // namespace redtune
