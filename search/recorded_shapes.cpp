#include "search/recorded_shapes.h"

#include <algorithm>
#include <sstream>

#include "ir/stored/json.h"
#include "support/file.h"
#include "support/json_fields.h"

namespace redtune {
namespace {

class ShapeReader {
 public:
  ShapeReader(const std::filesystem::path& path, const std::vector<Workload>& workloads)
      : path_(path.string()), workloads_(workloads) {}

  RecordedShapes read(const Warn& warn) && {
    std::istringstream lines(read_file(path_));
    for (std::string line; std::getline(lines, line);) {
      ++line_number_;
      if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
      if (const std::optional<Json> json = parse(line)) add(*json);
    }
    if (torn_lines_ > 0 && !is_record_) throw InputError("{}", first_tear_);
    if (torn_lines_ == 1) warn(first_tear_ + "; the line is skipped");
    if (torn_lines_ > 1)
      warn(fmt::format("{}; {} such lines are skipped", first_tear_, torn_lines_));
    warn_if_useless(warn);
    return std::move(shapes_);
  }

 private:
  std::string at_line(std::string_view problem) const {
    return fmt::format("{}, line {}: {}", path_, line_number_, problem);
  }

  std::optional<Json> parse(const std::string& line) {
    try {
      return parse_json(line);
    } catch (const InputError& error) {
      is_record_ |= line.starts_with(R"({"workload")");
      if (torn_lines_++ == 0) first_tear_ = at_line(error.what());
      return std::nullopt;
    }
  }

  void add(const Json& line) try {
    const auto workload =
        std::ranges::find(workloads_, text_field(line, "workload"), &Workload::name);
    is_record_ = true;
    if (workload == workloads_.end()) return;
    const Point point = point_from_json(workload->signature, required_field(line, "dims"));
    // The cap keeps the sum of all counts finite.
    const double count = line.contains("count") ? std::min(number_field(line, "count"), 0x1p64) : 1;
    if (count <= 0) return;
    // Names with one definition share one table, which must suit the launches of them all.
    for (const Workload& twin : workloads_) {
      if (twin.definition == workload->definition) shapes_[twin.name][point] += count;
    }
  } catch (const InputError& error) {
    throw InputError("{}", at_line(error.what()));
  }

  void warn_if_useless(const Warn& warn) const {
    if (shapes_.empty())
      warn(fmt::format("{} has no line for any workload being tuned, so it has no effect", path_));
    for (const Workload& workload : workloads_) {
      const auto found = shapes_.find(workload.name);
      const Domain tuned = Domain::tuned(workload.signature);
      const auto is_tuned = [&](const auto& shape) { return tuned.contains(shape.first); };
      if (found != shapes_.end() && std::ranges::none_of(found->second, is_tuned))
        warn(fmt::format("{}: every shape of \"{}\" lies outside {}", path_, workload.name,
                         tuned.describe(workload.signature)));
    }
  }

  std::string path_;
  const std::vector<Workload>& workloads_;
  RecordedShapes shapes_;
  i64 line_number_ = 0;
  i64 torn_lines_ = 0;
  std::string first_tear_;
  bool is_record_ = false;  ///< Whether any line has looked like the runtime's.
};

}  // namespace

RecordedShapes read_shapes(const std::filesystem::path& path,
                           const std::vector<Workload>& workloads, const Warn& warn) {
  return ShapeReader(path, workloads).read(warn);
}

}  // namespace redtune
