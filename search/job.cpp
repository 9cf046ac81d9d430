#include "search/job.h"

#include <algorithm>
#include <sstream>

#include "ir/file.h"
#include "ir/json.h"
#include "search/parallel.h"

namespace redtune {

std::vector<Outcome> tune_job(const std::vector<Workload>& workloads,
                              const std::vector<Equipment>& gpus, const TuneOptions& options,
                              const std::function<void(const Outcome&)>& finished) {
  const std::vector<Table> tables = gpus.front().database.tables();
  std::vector<Outcome> outcomes(workloads.size());
  const auto tune = [&](size_t number, const Equipment& gpu, size_t at_once) {
    const Workload& workload = workloads[number];
    const auto stored = std::ranges::find_if(tables, [&](const Table& table) {
      return table.definition == workload.definition && table.target.name == gpu.target.name;
    });
    try {
      outcomes[number] = tune_workload(workload, gpu, options,
                                       stored == tables.end() ? nullptr : &*stored, at_once);
    } catch (const Interrupted&) {
      throw;
    } catch (const Error& error) {
      outcomes[number] = {workload.name, error.what()};
    }
    finished(outcomes[number]);
  };

  // One fixed shape cannot keep every core compiling, so several share a GPU. A workload with
  // dims searches several of its shapes at once, and has the GPU to itself.
  for (const bool fixed : {true, false}) {
    std::vector<size_t> numbers;
    for (size_t i = 0; i < workloads.size(); ++i) {
      if (workloads[i].signature.dims.empty() == fixed) numbers.push_back(i);
    }
    const size_t lanes = std::min(
        numbers.size(), gpus.size() * (fixed ? searches_at_once(gpus.front().compilers) : 1));
    std::atomic<size_t> next = 0;
    for_each_in_parallel(lanes, lanes, [&](size_t lane) {
      for (size_t i = next++; i < numbers.size(); i = next++)
        tune(numbers[i], gpus[lane % gpus.size()], lanes);
    });
  }
  return outcomes;
}

std::map<std::string, ShapeWeights> read_shapes(const std::filesystem::path& path,
                                                const std::vector<Workload>& workloads) {
  std::map<std::string, ShapeWeights> shapes;
  std::istringstream lines(read_file(path));
  std::string line;
  for (int number = 1; std::getline(lines, line); ++number) {
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    try {
      const Json json = Json::parse(line);
      const auto workload =
          std::ranges::find(workloads, json.at("workload").get<std::string>(), &Workload::name);
      if (workload == workloads.end()) continue;
      const Point point = point_from_json(workload->signature, json.at("dims"));
      const double count = json.value("count", 1.0);
      if (count > 0) shapes[workload->name][point] += count;
    } catch (const std::exception& error) {
      throw InputError("{}, line {}: {}", path.string(), number, error.what());
    }
  }
  return shapes;
}

}  // namespace redtune
