#include "ir/stored/entry_json.h"

#include <algorithm>
#include <utility>

#include "ir/stored/json.h"
#include "ir/stored/validate.h"
#include "support/error.h"
#include "support/json_fields.h"

namespace redtune {
namespace {

std::optional<double> time_in(const Json& json, const char* key) {
  const Json time = json.value(key, Json());
  if (time.is_null()) return std::nullopt;
  if (!time.is_number() || time < 0) throw InputError("{} must be a number, 0 or more", key);
  return time.get<double>();
}

Domain domain_in(const Signature& signature, const Json& entry) {
  Domain domain = Domain::any(signature);
  const Json& bucket = required_field(entry, "bucket");
  domain.general = bucket.is_null();
  const Json multiples = optional_object(optional_object(entry, "requires"), "multiple_of");
  const Json odd = optional_list(optional_object(entry, "requires"), "odd_multiple");
  for (size_t i = 0; i < signature.dims.size() && !domain.general; ++i) {
    const std::string& name = signature.dims[i].name;
    const Range range = domain.bucket[i] = required_field(bucket, name).get<Range>();
    domain.multiples[i] = as_whole<i64>(multiples.value(name, Json(1)), "multiple_of");
    const Range tuned = signature.dims[i].range;
    if (range.low > range.high || !tuned.contains(range.low) || !tuned.contains(range.high))
      throw InputError("the bucket {} is empty or leaves the range of {}", bucket.dump(), name);
    if (!Range{1, kMaxDimValue}.contains(domain.multiples[i]))
      throw InputError("multiple_of of {} must be from 1 to 2^62", name);
    domain.odd[i] = std::ranges::count(odd, Json(name)) > 0;
    domain.typical[i] = domain.middle(i);
  }
  if (domain.odd.any() && !signature.is_ordered())
    throw InputError("only a workload with an \"order\" can require odd_multiple");
  return domain;
}

Basis basis_in(const Json& entry) {
  const std::string basis = text_field(entry, "basis");
  if (basis != "measured" && basis != "predicted")
    throw InputError("basis must be measured or predicted, not {}", basis);
  return basis == "measured" ? Basis::Measured : Basis::Predicted;
}

Entry entry_from_json(const Signature& signature, const Json& json) {
  Entry entry{domain_in(signature, json), config_from_json(required_field(json, "config")),
              basis_in(json)};
  for (const Json& timing : optional_list(json, "timings")) {
    entry.timings.push_back({point_from_json(signature, required_field(timing, "at")),
                             time_in(timing, "time_us").value_or(0), time_in(timing, "floor_us"),
                             time_in(timing, "cinn_us")});
  }
  if (const std::optional<double> time = time_in(json, "time_us")) {
    Domain& domain = entry.domain;
    domain.typical = point_from_json(signature, optional_object(json, "timed_at"));
    if (entry.timings.empty()) entry.timings.emplace_back();
    entry.timings[0].point = domain.typical;
    entry.timings[0].time_us = *time;
    if (!domain.contains(domain.typical))
      throw InputError("timed_at {} lies outside its bucket", signature.describe(domain.typical));
  }
  return entry;
}

}  // namespace

Json entry_to_json(const Table& table, const Entry& entry) {
  const Signature& signature = table.signature;
  Json bucket = entry.domain.general ? Json() : Json::object();
  Json needs = Json::object();
  for (size_t i = 0; i < signature.dims.size() && !entry.domain.general; ++i) {
    bucket[signature.dims[i].name] = entry.domain.bucket[i];
    if (entry.domain.multiples[i] > 1)
      needs["multiple_of"][signature.dims[i].name] = entry.domain.multiples[i];
    if (entry.domain.odd[i]) needs["odd_multiple"].push_back(signature.dims[i].name);
  }
  for (const Alignment& alignment : entry.plan.alignments) {
    const Argument& argument = signature.arguments.at(alignment.argument);
    needs[argument.is_output ? "output_alignment" : "input_alignment"][argument.name] = {
        {"bytes", alignment.bytes}, {"remainder", alignment.remainder}};
  }
  Json timings = Json::array();
  for (const Timing& timing : entry.timings) {
    timings.push_back({{"at", point_to_json(signature, timing.point)},
                       {"time_us", timing.time_us},
                       {"floor_us", number_or_null(timing.floor_us)},
                       {"cinn_us", number_or_null(timing.cinn_us)}});
  }
  return {{"workload", table.workload},
          {"target", table.target.name},
          {"bucket", bucket},
          {"requires", needs},
          {"config", config_to_json(entry.config)},
          {"basis", name_of(entry.basis)},
          {"time_us", timings.empty() ? Json() : timings[0]["time_us"]},
          {"timed_at", timings.empty() ? Json() : timings[0]["at"]},
          {"timings", timings}};
}

Json entries_to_json(const Table& table, bool with_code) {
  Json list = Json::array();
  for (const Entry& entry : table.entries) {
    if (entry.domain.misaligned)
      list.back()["misaligned"] = {{"config", config_to_json(entry.config)}};
    else
      list.push_back(entry_to_json(table, entry));
    if (!with_code) continue;
    Json& stored = entry.domain.misaligned ? list.back()["misaligned"] : list.back();
    stored["plan"] = entry.plan;
    stored["cubin"] = entry.cubin;
  }
  return list;
}

void append_entry(Table& table, const Json& json, bool with_code) {
  const auto append = [&](Entry entry, const Json& stored) {
    if (with_code) {
      validate(stored.at("plan").get_to(entry.plan), table.signature);
      stored.at("cubin").get_to(entry.cubin);
    }
    table.entries.push_back(std::move(entry));
  };
  append(entry_from_json(table.signature, json), json);
  const Json inner = optional_object(json, "misaligned");
  Domain domain = table.entries.back().domain;
  if (inner.empty() || domain.general) return;
  domain.misaligned = true;
  append({domain, config_from_json(required_field(inner, "config")), table.entries.back().basis},
         inner);
}

}  // namespace redtune
