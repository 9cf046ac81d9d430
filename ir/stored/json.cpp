#include "ir/stored/json.h"

#include "ir/stored/entry_json.h"
#include "ir/stored/validate.h"
#include "support/error.h"
#include "support/json_fields.h"

namespace redtune {
namespace {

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
    for (const Json& value : list_field(json, key)) values.push_back(as_whole<i64>(value, key));
  }
  template <class T>
  void operator()(const char* key, T& value) const {
    if constexpr (std::is_same_v<T, int> || std::is_same_v<T, i64>)
      value = as_whole<T>(required_field(json, key), key);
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
    e = as_whole<i64>(json, "a formula");
    return;
  }
  const std::string name = json.at(0);
  e = json.at(1).get<Expr>();
  if (name == "dim") {
    e = Expr::dim(as_whole<int>(json[1], "a formula"));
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
  range = {as_whole<i64>(json[0], "a range"), as_whole<i64>(json[1], "a range")};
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
        value.is_number() ? Choice(as_whole<i64>(value, name)) : Choice(value.get<std::string>());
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
    point.push_back(as_whole<i64>(required_field(json, dim.name), dim.name));
  return point;
}

void to_json(Json& json, const Toolchain& toolchain) { toolchain_fields(Writer{json}, toolchain); }
void from_json(const Json& json, Toolchain& toolchain) {
  toolchain_fields(Reader{json}, toolchain);
}

void to_json(Json& json, const Table& table) {
  table_fields(Writer{json}, table);
  json["arithmetic"] = table.arithmetic;
  if (table.contest) contest_fields(Writer{json["contest"]}, *table.contest);
  json["entries"] = entries_to_json(table, true);
}

void from_json(const Json& json, Table& table) {
  table_fields(Reader{json}, table);
  table.arithmetic = as_whole<int>(json.value("arithmetic", Json(1)), "arithmetic");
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
