#include "ir/stored/json.h"

#include <utility>

#include "ir/stored/validate.h"
#include "support/error.h"
#include "support/json_fields.h"

namespace redtune {
namespace {

template <class Integer>
Integer whole(const Json& json, std::string_view name = "a formula") {
  const std::optional<i64> number = whole_number(json);
  if (!number || !std::in_range<Integer>(*number))
    throw InputError("{} should be a whole number of at most {} bits, in {}", excerpt(json),
                     8 * sizeof(Integer), name);
  return static_cast<Integer>(*number);
}

// Each record lists its fields once, for both directions.
struct Writer {
  Json& json;
  template <class T>
  void operator()(const char* key, const T& value) const {
    json[key] = value;
  }
};

struct Reader {
  const Json& json;
  void operator()(const char* key, std::vector<i64>& values) const {
    for (const Json& value : list_field(json, key)) values.push_back(whole<i64>(value, key));
  }
  template <class T>
  void operator()(const char* key, T& value) const {
    if constexpr (std::is_same_v<T, int> || std::is_same_v<T, i64>)
      value = whole<T>(required_field(json, key), key);
    else if constexpr (std::is_same_v<T, std::string>)
      value = text_field(json, key);
    else if constexpr (std::is_same_v<T, double>)
      value = number_field(json, key);
    else
      required_field(json, key).get_to(value);
  }
};

void target_fields(auto field, auto& t) {
  field("name", t.name);
  field("arch", t.arch);
  field("sm_count", t.sm_count);
  field("warp_size", t.warp_size);
  field("threads_per_sm", t.threads_per_sm);
  field("blocks_per_sm", t.blocks_per_sm);
  field("registers_per_sm", t.registers_per_sm);
  field("shared_per_sm", t.shared_per_sm);
  field("shared_per_block", t.shared_per_block);
  field("max_cluster", t.max_cluster);
  field("l2_bytes", t.l2_bytes);
  field("bandwidth_gbs", t.bandwidth_gbs);
  field("clock_ghz", t.clock_ghz);
}

void dim_fields(auto field, auto& dim) {
  field("name", dim.name);
  field("range", dim.range);
  field("hot", dim.hot);
  field("multiple_of", dim.multiple_of);
  field("invariant", dim.invariant);
}

void argument_fields(auto field, auto& argument) {
  field("name", argument.name);
  field("shape", argument.shape);
  field("strides", argument.strides);
  field("offset", argument.offset);
  field("by_value", argument.by_value);
  field("is_output", argument.is_output);
  field("in_place_of", argument.in_place_of);
}

void requirement_fields(auto field, auto& requirement) {
  field("nonnegative", requirement.nonnegative);
  field("otherwise", requirement.otherwise);
}

void launch_fields(auto field, auto& launch) {
  field("kernel", launch.kernel);
  field("grid_x", launch.grid_x);
  field("grid_y", launch.grid_y);
  field("threads", launch.threads);
  field("cluster", launch.cluster);
  field("shared_bytes", launch.shared_bytes);
  field("max_shared_bytes", launch.max_shared_bytes);
}

/// Written only where it is needed, since version 1 lacks it.
constexpr const char* kCooperating = "cooperating_blocks";

void alignment_fields(auto field, auto& alignment) {
  field("argument", alignment.argument);
  field("bytes", alignment.bytes);
  field("remainder", alignment.remainder);
}

void plan_fields(auto field, auto& plan) {
  field("scalars", plan.scalars);
  field("workspace_bytes", plan.workspace_bytes);
  field("dependent_launch", plan.dependent_launch);
  field("uses_counters", plan.uses_counters);
}

void toolchain_fields(auto field, auto& toolchain) {
  field("redtune", toolchain.redtune);
  field("nvrtc", toolchain.nvrtc);
  field("driver", toolchain.driver);
}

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
    domain.multiples[i] = whole<i64>(multiples.value(name, Json(1)), "multiple_of");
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

void contest_fields(auto field, auto& contest) {
  field("own_us", contest.own_us);
  field("rival_us", contest.rival_us);
}

void table_fields(auto field, auto& table) {
  field("workload", table.workload);
  field("definition", table.definition);
  field("signature", table.signature);
  field("target", table.target);
  field("search_space", table.search_space);
  field("toolchain", table.toolchain);
}

Writer append(Json& list) { return {list.emplace_back(Json::object())}; }

Json atom_to_json(const Atom& atom) {
  if (atom.kind == Atom::Kind::Dim) return Json::array({"dim", atom.id});
  ensure(!atom.is_variable(), "stored an expression with loop variables");
  const char* name = atom.kind == Atom::Kind::Div   ? "//"
                     : atom.kind == Atom::Kind::Min ? "min"
                                                    : "max";
  return Json::array({name, Json(atom.a), Json(atom.b)});
}

}  // namespace

void to_json(Json& json, const Expr& e) {
  json = e.constant_term();
  if (e.is_constant()) return;
  json = Json::array({"+", e.constant_term()});
  for (const Term& term : e.terms()) {
    Json& factors = json.emplace_back(Json::array({"*", term.coefficient}));
    for (const Atom& atom : term.factors) factors.push_back(atom_to_json(atom));
  }
}

void from_json(const Json& json, Expr& e) {
  if (!json.is_array()) {
    e = whole<i64>(json);
    return;
  }
  const std::string name = json.at(0);
  e = json.at(1).get<Expr>();
  if (name == "dim") {
    e = Expr::dim(whole<int>(json[1]));
    return;
  }
  for (size_t i = 2; i < json.size(); ++i) {
    const Expr next = json[i].get<Expr>();
    if (name == "+")
      e = e + next;
    else if (name == "*")
      e = e * next;
    else if (name == "//")
      e = floor_div(e, next);
    else if (name == "min")
      e = min(e, next);
    else if (name == "max")
      e = max(e, next);
    else
      throw InputError("unknown operator \"{}\" in a stored expression", name);
  }
}

void to_json(Json& json, const Range& range) { json = Json::array({range.low, range.high}); }
void from_json(const Json& json, Range& range) {
  if (!json.is_array() || json.size() < 2)
    throw InputError("a range must be [low, high], not {}", excerpt(json));
  range = {whole<i64>(json[0], "a range"), whole<i64>(json[1], "a range")};
}
void to_json(Json& json, const Target& target) { target_fields(Writer{json}, target); }
void from_json(const Json& json, Target& target) { target_fields(Reader{json}, target); }

void to_json(Json& json, const Signature& signature) {
  json = {{"dims", Json::array()}, {"arguments", Json::array()}, {"requirements", Json::array()}};
  for (const Dim& dim : signature.dims) dim_fields(append(json["dims"]), dim);
  for (const Argument& argument : signature.arguments) {
    argument_fields(append(json["arguments"]), argument);
    json["arguments"].back()["type"] = name_of(argument.type);
  }
  for (const Requirement& r : signature.requirements)
    requirement_fields(append(json["requirements"]), r);
  if (signature.is_ordered()) json["order"] = signature.order;
}

void from_json(const Json& json, Signature& signature) {
  signature = {};
  for (const Json& dim : json.at("dims")) dim_fields(Reader{dim}, signature.dims.emplace_back());
  for (const Json& argument : json.at("arguments")) {
    argument_fields(Reader{argument}, signature.arguments.emplace_back());
    const std::optional<DType> type = dtype_named(argument.at("type").get<std::string>());
    if (!type) throw InputError("unknown type {}", argument["type"].dump());
    signature.arguments.back().type = *type;
  }
  for (const Json& r : json.at("requirements"))
    requirement_fields(Reader{r}, signature.requirements.emplace_back());
  signature.order = json.value("order", "");
  validate(signature);
}

void to_json(Json& json, const Plan& plan) {
  json = {{"launches", Json::array()}, {"alignments", Json::array()}};
  for (const Launch& launch : plan.launches) {
    launch_fields(append(json["launches"]), launch);
    if (launch.cooperating_blocks > 0)
      json["launches"].back()[kCooperating] = launch.cooperating_blocks;
  }
  for (const Alignment& a : plan.alignments) alignment_fields(append(json["alignments"]), a);
  plan_fields(Writer{json}, plan);
}

void from_json(const Json& json, Plan& plan) {
  plan = {};
  for (const Json& launch : json.at("launches")) {
    launch_fields(Reader{launch}, plan.launches.emplace_back());
    if (launch.contains(kCooperating))
      Reader{launch}(kCooperating, plan.launches.back().cooperating_blocks);
  }
  for (const Json& a : json.at("alignments"))
    alignment_fields(Reader{a}, plan.alignments.emplace_back());
  plan_fields(Reader{json}, plan);
}

Json config_to_json(const Config& config) {
  Json json = Json::object();
  for (const auto& [name, choice] : config) {
    json[name] = std::visit([](const auto& value) { return Json(value); }, choice);
  }
  return json;
}

Config config_from_json(const Json& json) {
  if (!json.is_object()) throw InputError("a config must be an object, not {}", excerpt(json));
  Config config;
  for (const auto& [name, value] : json.items()) {
    if (!value.is_number() && !value.is_string())
      throw InputError("{} must be a number or a string, not {}", name, excerpt(value));
    config[name] =
        value.is_number() ? Choice(whole<i64>(value, name)) : Choice(value.get<std::string>());
  }
  return config;
}

Json point_to_json(const Signature& signature, const Point& point) {
  Json json = Json::object();
  for (size_t i = 0; i < point.size(); ++i) json[signature.dims[i].name] = point[i];
  return json;
}

Point point_from_json(const Signature& signature, const Json& json) {
  Point point;
  for (const Dim& dim : signature.dims)
    point.push_back(whole<i64>(required_field(json, dim.name), dim.name));
  return point;
}

void to_json(Json& json, const Toolchain& toolchain) { toolchain_fields(Writer{json}, toolchain); }
void from_json(const Json& json, Toolchain& toolchain) {
  toolchain_fields(Reader{json}, toolchain);
}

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

namespace {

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

Json entries_to_json(const Table& table, bool with_code) {
  Json list = Json::array();
  for (const Entry& entry : table.entries) {
    Json& stored = entry.domain.misaligned
                       ? list.back()["misaligned"] = {{"config", config_to_json(entry.config)}}
                       : list.emplace_back(entry_to_json(table, entry));
    if (!with_code) continue;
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

void to_json(Json& json, const Table& table) {
  table_fields(Writer{json}, table);
  json["arithmetic"] = table.arithmetic;
  if (table.contest) contest_fields(Writer{json["contest"]}, *table.contest);
  json["entries"] = entries_to_json(table, true);
}

void from_json(const Json& json, Table& table) {
  table_fields(Reader{json}, table);
  table.arithmetic = whole<int>(json.value("arithmetic", Json(1)));
  if (json.contains("contest")) contest_fields(Reader{json["contest"]}, table.contest.emplace());
  table.entries.clear();
  for (const Json& stored : json.at("entries")) append_entry(table, stored, true);
  const auto general =
      std::ranges::find_if(table.entries, [](const Entry& e) { return e.domain.general; });
  if (table.signature.is_ordered()) {
    if (table.entries.empty() || general != table.entries.end())
      throw InputError("the table of \"{}\" must have buckets and nothing else", table.workload);
  } else if (table.entries.end() - general != 1 || !general->plan.alignments.empty()) {
    throw InputError("the table of \"{}\" has no general kernel", table.workload);
  }
}

}  // namespace redtune
