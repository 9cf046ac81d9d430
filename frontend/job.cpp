#include "frontend/job.h"

#include <algorithm>
#include <set>

#include "frontend/definition.h"
#include "frontend/evaluator.h"
#include "frontend/family.h"
#include "frontend/job_limits.h"
#include "frontend/names.h"
#include "frontend/ordered_sum.h"
#include "frontend/strict_json.h"
#include "support/file.h"

namespace redtune {
namespace {

/// An error whose message already begins with its place inside the workload.
class PlacedError : public InputError {
 public:
  using InputError::InputError;
};

template <class Read>
void reading(std::string_view source, const std::string& place, Read read) {
  try {
    read();
  } catch (const SourceError& error) {
    throw PlacedError("{}:\n{}", place, error.pointing_into(source));
  } catch (const InputError& error) {
    throw PlacedError("{}: {}", place, error.what());
  }
}

class WorkloadBuilder {
 public:
  Workload build(const std::string& name, const Json& definition) && {
    workload_.name = name;
    workload_.definition = definition.dump();
    if (workload_.definition.size() > kMaxWorkloadBytes)
      throw InputError("it is longer than the limit of {} bytes", kMaxWorkloadBytes);
    for (const Json& dim : definition["dims"]) add_dim(dim);
    for (const Json& input : definition["inputs"]) add_input(input);
    for (int i = 0; i < std::ssize(signature_.arguments); ++i)
      define(signature_.arguments[i].name,
             Tensor{tensors_.input(i), {}, signature_.arguments[i].type});
    run_program(definition["program"]);
    for (const Json& output : definition["outputs"]) add_output(output);
    if (workload_.program.outputs.empty()) throw InputError("\"outputs\" is empty");
    for (const auto& [output, input] : definition["in_place"].items()) share_memory(output, input);
    for (const std::string dim : definition["invariant_over"]) mark_invariant(dim);
    if (definition.contains("order")) prescribe_order(workload_, definition["program"], tensors_);
    return std::move(workload_);
  }

 private:
  void define(const std::string& name, Operand value) {
    if (evaluator_.find(name) != nullptr)
      throw InputError("the name \"{}\" is declared twice", name);
    evaluator_.bind(name, std::move(value));
  }

  void add_dim(const Json& dim) {
    const Expr variable = Expr::dim(static_cast<int>(signature_.dims.size()));
    define(dim["name"], variable);
    dims_.bind(dim["name"], variable);
    signature_.dims.push_back({dim["name"], dim["range"], dim["hot"], dim["multiple_of"]});
  }

  void read_type(const std::string& text, Argument& input) {
    const Syntax syntax = parse_expression(text);
    input.by_value = syntax.kind != Syntax::Kind::Subscript;
    const Syntax& name = input.by_value ? syntax : syntax.children[0];
    const bool prefixed =
        name.kind == Syntax::Kind::Attribute && evaluator_.is_module(name.children[0]);
    if (name.kind != Syntax::Kind::Name && !prefixed)
      throw SourceError(name.position, "expected a type such as f32[128, N]");
    const std::optional<DType> type = dtype_spelled(name.text);
    if (!type)
      throw SourceError(name.position, "unknown type \"{}\"{}", name.text,
                        suggestion(name.text, dtype_names()));
    input.type = *type;
    for (size_t i = 1; !input.by_value && i < syntax.children.size(); ++i) {
      const Expr& extent = input.shape.emplace_back(evaluator_.integer(syntax.children[i]));
      tensors_.require(extent,
                       fmt::format("the extent {} is negative", signature_.describe(extent)));
      tensors_.check_size(input.type, input.shape);
    }
    input.strides = dense_strides(input.shape);
  }

  void read_strides(const Json& given, Argument& argument) {
    const std::string what =
        fmt::format("{} \"{}\"", argument.is_output ? "output" : "input", argument.name);
    if (given.size() != argument.shape.size())
      throw InputError("{} has {} axes but {} strides", what, argument.shape.size(), given.size());
    for (size_t i = 0; i < given.size(); ++i) {
      const std::string stride = given[i];
      reading(stride, "a stride of " + what, [&] {
        argument.strides[i] = dims_.integer(parse_expression(stride));
        tensors_.check_size(argument.type, {argument.shape[i], abs(argument.strides[i])});
      });
    }
  }

  void read_offset_data(const std::string& last, double skew, Argument& input) {
    if (!is_integer(input.type) || input.shape.size() != 1)
      throw InputError("input \"{}\" has \"offsets_to\", but is no vector of integers", input.name);
    reading(last, fmt::format("\"offsets_to\" of input \"{}\"", input.name), [&] {
      input.offsets = {dims_.integer(parse_expression(last)), skew};
      if (evaluate(input.offsets->last, signature_.middle()) < 0)
        throw InputError("it is negative");
    });
  }

  void add_input(const Json& given) {
    Argument input{.name = given["name"], .offset = given["offset"]};
    const std::string type = given["type"];
    reading(type, fmt::format("the type of input \"{}\"", input.name),
            [&] { read_type(type, input); });
    if (given.contains("strides")) read_strides(given["strides"], input);
    if (given.contains("values")) input.values = {given["values"][0], given["values"][1]};
    if (given.contains("offsets_to")) read_offset_data(given["offsets_to"], given["skew"], input);
    signature_.arguments.push_back(std::move(input));
  }

  void run(const std::string& line) {
    for (const Assignment& statement : parse_assignments(line)) {
      if (++statements_ > kMaxStatements)
        throw InputError("the program has more than {} statements", kMaxStatements);
      evaluator_.run(statement);
    }
  }

  void run_program(const Json& lines) {
    int number = 0;
    for (const std::string line : lines) {
      const std::string place = fmt::format("line {} of its program", ++number);
      reading(line, place, [&] { run(line); });
      for (const SourceError& warning : evaluator_.take_warnings()) {
        workload_.warnings.push_back(fmt::format("workload \"{}\", {}:\n{}", workload_.name, place,
                                                 warning.pointing_into(line)));
      }
    }
  }

  Argument* find_argument(const std::string& name, bool is_output) {
    for (Argument& argument : signature_.arguments) {
      if (argument.name == name && argument.is_output == is_output) return &argument;
    }
    return nullptr;
  }

  void add_output(const Json& given) {
    const std::string name = given.is_object() ? given["name"] : given;
    const Object* value = evaluator_.find(name);
    if (value == nullptr)
      throw InputError("the program does not define the output \"{}\"{}", name,
                       suggestion(name, evaluator_.names()));
    if (find_argument(name, true) != nullptr)
      throw InputError("the output \"{}\" is listed twice", name);
    if (signature_.arguments.size() >= kMaxArguments)
      throw InputError("there are more than {} inputs and outputs", kMaxArguments);
    if (value->as<Operand>() == nullptr)
      throw InputError("the output \"{}\" is {}, and not a tensor", name,
                       describe(tensors_, *value));
    const Node& node =
        tensors_[workload_.program.outputs.emplace_back(as_node(tensors_, *value->as<Operand>()))];
    signature_.arguments.push_back({.name = name,
                                    .type = node.type,
                                    .shape = node.shape,
                                    .strides = dense_strides(node.shape),
                                    .is_output = true});
    if (!given.is_object()) return;
    read_strides(given["strides"], signature_.arguments.back());
    require_no_overlap(signature_.arguments.back());
    with_strides_.insert(name);
  }

  /// Each stride must clear all that the smaller ones reach.
  void require_no_overlap(const Argument& tensor) {
    if (tensor.strides == dense_strides(tensor.shape)) return;
    const Point middle = signature_.middle();
    Point larger = middle;  // Breaks the ties that a dim of 1 makes.
    for (i64& value : larger) value += value == 1 ? 1 : 0;
    std::multimap<std::pair<i64, i64>, size_t> by_stride;
    for (size_t i = 0; i < tensor.shape.size(); ++i) {
      const Expr stride = abs(tensor.strides[i]);
      by_stride.emplace(std::pair(evaluate(stride, middle), evaluate(stride, larger)), i);
    }
    Expr reach = 0;
    for (const auto& [size, i] : by_stride) {
      const Expr stride = abs(tensor.strides[i]);
      tensors_.require(
          max(stride - reach - 1, max(1 - tensor.shape[i], -product(tensor.shape))),
          fmt::format("the strides of \"{}\" make it overlap itself, so it cannot be written{}",
                      tensor.name, tensor.is_output ? "" : " in place"));
      reach = reach + stride * (tensor.shape[i] - 1);
    }
  }

  void share_memory(const std::string& output_name, const std::string& input_name) {
    Argument* output = find_argument(output_name, true);
    const Argument* input = find_argument(input_name, false);
    if (output == nullptr)
      throw InputError("\"in_place\" names \"{}\", which is not an output", output_name);
    if (input == nullptr || input->by_value)
      throw InputError("\"in_place\" names \"{}\", which is not an input tensor", input_name);
    const auto equate = [&](const Expr& a, const Expr& b) { return tensors_.equate(a, b); };
    if (input->type != output->type || !std::ranges::equal(input->shape, output->shape, equate)) {
      throw InputError(
          "the output \"{}\" is {}, so it cannot take the place of \"{}\", which is {}",
          output_name, signature_.describe(output->type, output->shape), input_name,
          signature_.describe(input->type, input->shape));
    }
    const int index = static_cast<int>(input - signature_.arguments.data());
    if (signature_.is_replaced(index)) {
      throw InputError("two outputs take the place of \"{}\"", input_name);
    }
    if (with_strides_.contains(output_name) && output->strides != input->strides)
      throw InputError(
          "the output \"{}\" takes the place of \"{}\", so it cannot have other strides",
          output_name, input_name);
    require_no_overlap(*input);
    NodeId& node =
        workload_.program.outputs.at(output - &signature_.arguments[signature_.input_count()]);
    if (output->shape != input->shape) node = tensors_.broadcast_to(node, input->shape);
    output->in_place_of = index;
    output->shape = input->shape;
    output->strides = input->strides;
    output->offset = input->offset;
  }

  void mark_invariant(const std::string& dim) {
    const auto found = std::ranges::find(signature_.dims, dim, &Dim::name);
    if (found == signature_.dims.end())
      throw InputError("\"invariant_over\" names \"{}\", which is not a dim", dim);
    found->invariant = true;
  }

  Workload workload_;
  Signature& signature_ = workload_.signature;
  Tensors tensors_{workload_.program, signature_};
  Evaluator evaluator_{tensors_};
  Evaluator dims_{tensors_};  ///< For strides, which must not see what the program assigns.
  std::set<std::string> with_strides_;  ///< The outputs that give their own.
  int statements_ = 0;
};

/// Runs `work`, and names the workload in its errors.
template <class Work>
auto about_workload(const std::string& name, Work work) {
  try {
    return work();
  } catch (const PlacedError& error) {
    throw InputError("workload \"{}\", {}", name, error.what());
  } catch (const InputError& error) {
    throw InputError("workload \"{}\": {}", name, error.what());
  }
}

Workload build_workload(const std::string& name, const Json& json) {
  return about_workload(name,
                        [&] { return WorkloadBuilder().build(name, canonical_definition(json)); });
}

/// Collects a job's workloads, with each family's members in its place.
class JobBuilder {
 public:
  void add(const Json& json) {
    const std::string what = fmt::format("workload number {}", ++count_);
    const std::string name = as_text(member(json, "name", what), "the name of " + what);
    if (!json.contains("for")) {
      add_workload(name, json, what);
      return;
    }
    Json shared = json;
    shared.erase("for");
    const Json definition = about_workload(name, [&] { return canonical_definition(shared); });
    for (const FamilyMember& each :
         about_workload(name, [&] { return members_of(name, json["for"], definition); })) {
      add_workload(name.empty() ? name : each.name, definition_of(each, definition), what);
      family_bytes_ += std::ssize(workloads_.back().definition);
      if (family_bytes_ > kMaxJobBytes)
        throw InputError("written out, its families are longer than the limit of {} bytes",
                         kMaxJobBytes);
    }
  }

  std::vector<Workload> workloads() && { return std::move(workloads_); }

 private:
  void add_workload(const std::string& name, const Json& json, const std::string& what) {
    if (name.empty() || std::ranges::any_of(name, [](unsigned char c) { return c < ' '; }))
      throw InputError("the name of {} is empty or has a control character", what);
    if (!names_.insert(name).second) throw InputError("two workloads are named \"{}\"", name);
    workloads_.push_back(build_workload(name, json));
  }

  std::vector<Workload> workloads_;
  std::set<std::string> names_;
  size_t count_ = 0;
  i64 family_bytes_ = 0;
};

}  // namespace

Workload parse_workload(const std::string& name, std::string_view definition) {
  return build_workload(name, parse_json(definition));
}

std::vector<Workload> parse_job(std::string_view text) {
  const Json job = parse_json(text);
  check_keys(job, {"workloads", "meta", "$schema"}, "the job");
  const Json& list = member(job, "workloads", "the job");
  if (!list.is_array() || list.empty())
    throw InputError("\"workloads\" must be a list of at least one workload");
  JobBuilder builder;
  for (const Json& json : list) builder.add(json);
  return std::move(builder).workloads();
}

std::vector<Workload> read_job(const std::filesystem::path& path) {
  const std::string text = read_file(path, kMaxJobBytes);
  try {
    return parse_job(text);
  } catch (const InputError& error) {
    throw InputError("{}: {}", path.string(), error.what());
  }
}

}  // namespace redtune
