#include "tests/support/random_program.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "frontend/job.h"
#include "ir/stored/json.h"
#include "tests/support/workloads.h"

namespace redtune::test {
namespace {

using Words = std::vector<std::string>;

/// Writes lines at random, and keeps those that the frontend accepts. Every value that it names
/// broadcasts to one common shape.
class ProgramMaker {
 public:
  ProgramMaker(Random& random, i64 most_elements) : random_(random) {
    choose_shape(most_elements);
    for (size_t count = 1 + pick(random_, 3); names_.size() < count;) add_input();
  }

  RandomProgram make() {
    for (size_t lines = pick(random_, 3); lines > 0; --lines) add_line(pointwise());
    for (size_t reductions = 1 + pick(random_, 2); reductions > 0; --reductions) {
      const std::string source = recent();
      if (chance(3)) add_pattern(source);
      if (chance(4)) add_ordered(source);
      if (!add_line(reduction(source, true)) || chance(3)) continue;
      add_line(fmt::format("{} {} {}", source, one_of({"-", "*", "/", "<"}), names_.back()));
      if (chance(2)) add_line(pointwise());
    }
    if (chance(4)) outputs_.insert(any());
    const std::string turned = chance(12) ? add_turned_halves() : "";
    if (chance(2) && add_line(last_line())) outputs_.insert(names_[names_.size() - 1 - chance(3)]);
    outputs_.insert(names_.back());
    std::erase_if(outputs_, [](const std::string& name) { return name[0] == 'x'; });
    if (outputs_.empty() && add_line("sum(x0)")) outputs_.insert(names_.back());
    json_["outputs"] = outputs_;
    for (const std::string& output : outputs_) {
      if (chance(2)) accept("in_place", {{output, "x0"}});
    }
    if (!turned.empty()) accept("in_place", {{turned, "turning"}});
    if (!running_.empty()) accept("in_place", {{running_, "running"}});
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (chance(4)) give_strides(i);
    }
    return {job(json_), parse_job(job(json_)).front(), point_};
  }

 private:
  bool chance(size_t in) { return pick(random_, in) == 0; }
  std::string one_of(const Words& words) { return words[pick(random_, words.size())]; }
  std::string any() { return one_of(names_); }
  std::string recent() { return chance(4) ? any() : names_.back(); }
  static std::string job(const Json& json) {
    return Json{{"workloads", Json::array({json})}}.dump();
  }

  std::string type() {
    if (!chance(3)) return one_of({"f32", "f32", "bf16", "f16"});
    return std::string(name_of(every<DType>()[pick(random_, every<DType>().size())]));
  }

  void choose_shape(i64 most_elements) {
    const std::vector<i64> sizes = {1,  2,  3,   4,   5,   7,   8,    16,   24,   32,   33,
                                    49, 64, 128, 197, 256, 768, 1000, 2048, 4099, 16384};
    std::vector<i64> extents;
    i64 room = most_elements;
    for (size_t rank = chance(2) ? 2 : 1 + pick(random_, 4); extents.size() < rank;) {
      const i64 extent = chance(60) ? 0 : sizes[pick(random_, sizes.size())];
      if (extent > room) continue;
      room /= std::max<i64>(extent, 1);
      extents.insert(chance(2) ? extents.begin() : extents.end(), extent);
    }
    for (const i64 extent : extents) {
      shape_.push_back(chance(5) ? fmt::format("D{}", point_.size()) : std::to_string(extent));
      if (shape_.back()[0] != 'D') continue;
      json_["dims"][shape_.back()] = {extent / (chance(2) ? 1 : 4),
                                      (extent + 1) * (chance(2) ? 1 : 5)};
      point_.push_back(extent);
    }
  }

  /// The axes in a random order in memory, some padded, reversed or repeated.
  Words strides(const Words& shape) {
    std::vector<size_t> order(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    for (size_t i = 1; i < order.size(); ++i) {
      if (chance(2)) std::swap(order[i], order[pick(random_, i)]);
    }
    Words strides(shape.size());
    std::string step = chance(6) ? "2" : "1";
    for (const size_t axis : order) {
      strides[axis] = chance(12) ? "0" : chance(6) ? "-" + step : step;
      step += fmt::format(" * ({} + {})", shape[axis], chance(3) ? 1 + pick(random_, 8) : 0);
    }
    return strides;
  }

  void add_input() {
    Words shape = shape_;
    const bool whole = names_.empty() || chance(2);
    for (std::string& extent : shape) extent = whole || chance(2) ? extent : "1";
    Json input = {{"type", fmt::format("{}[{}]", type(), fmt::join(shape, ", "))}};
    if (chance(3)) input["strides"] = strides(shape);
    if (chance(5)) input["offset"] = pick(random_, 9);
    if (!whole && chance(4)) input = type() + (chance(2) ? "[]" : "");
    json_["inputs"][fmt::format("x{}", names_.size())] = input;
    names_.insert(names_.begin(), fmt::format("x{}", names_.size()));
  }

  void give_strides(size_t output) {
    const Signature signature = parse_job(job(json_)).front().signature;
    Words shape;
    for (const Expr& extent : signature.arguments[signature.input_count() + output].shape)
      shape.push_back(joined({"(", signature.describe(extent), ")"}));
    Json outputs = json_["outputs"];
    outputs[output] = {{"name", outputs[output]}, {"strides", strides(shape)}};
    accept("outputs", outputs);
  }

  bool accept(const char* key, Json value) {
    Json trial = json_;
    trial[key] = std::move(value);
    if (!trial.contains("outputs")) trial["outputs"] = {"v0"};
    try {
      if (parse_job(job(trial)).front().signature.broken_at(point_) != nullptr) return false;
    } catch (const InputError&) {
      return false;
    }
    json_[key] = trial[key];
    return true;
  }

  bool add_line(const std::string& expression) {
    Json program = json_["program"];
    const std::string name = fmt::format("v{}", program.size());
    program.push_back(name + " = " + expression);
    if (!accept("program", program)) return false;
    names_.push_back(name);
    return true;
  }

  /// Calls are evaluated in order, so that a seed means the same under every compiler.
  static std::string joined(const Words& words) { return fmt::format("{}", fmt::join(words, "")); }

  std::string operand() {
    return chance(4) ? one_of({"2", "3", "0.5", "-1.25", shape_[0]}) : any();
  }

  std::string pointwise() {
    const Words functions = {
        "abs",   "exp",  "exp2", "log",   "log2",  "log1p",   "sqrt",  "rsqrt",    "tanh", "erf",
        "floor", "ceil", "rint", "isnan", "isinf", "sigmoid", "real",  "imag",     "conj", "-",
        "~",     "sin",  "cos",  "expm1", "trunc", "sign",    "round", "isfinite", "silu", "gelu"};
    const Words symbols = {"+",  "-", "*",  "*",  "/",  "//", "%",
                           "**", "<", ">=", "==", "!=", "&",  "|"};
    switch (pick(random_, 17)) {
      case 0:
      case 1:
      case 2: return joined({one_of(functions), "(", recent(), ")"});
      case 3: return joined({type(), "(", recent(), ")"});
      case 4: return joined({one_of({"maximum(", "minimum("}), recent(), ", ", operand(), ")"});
      case 5: return joined({"where(", any(), " > 0, ", recent(), ", ", operand(), ")"});
      case 6:
        return joined({"where(arange(", shape_.back(), ") % 3 > 0, ", recent(), ", ",
                       one_of({"-inf", "0"}), ")"});
      case 7: return joined({recent(), one_of({"[::-1]", "[..., ::-1]", "[..., :1]", " * 2 + 1"})});
      case 8: return joined({"take_along_axis(", recent(), ", i32(", any(), "), ", axis(), ")"});
      case 9:
      case 10: return bits();
      case 11:
      case 12:
      case 13: return rearranged(recent());
      default: return joined({recent(), " ", one_of(symbols), " ", operand()});
    }
  }

  std::string bits() {
    const std::string whole = one_of({"u8", "i8", "u16", "i16", "u32", "i32", "i64"});
    if (chance(2))
      return joined({whole, "(", recent(), ")", one_of({" ^ ", " << ", " >> "}),
                     chance(2) ? "3" : whole + "(" + any() + ")"});
    const std::vector<Words> sizes = {{"u8", "i8", "f8e4m3", "f8e5m2", "f8e8m0"},
                                      {"u16", "i16", "f16", "bf16"},
                                      {"u32", "i32", "f32"},
                                      {"i64", "f64"}};
    const Words& alike = sizes[pick(random_, sizes.size())];
    return joined({"bitcast(", one_of(alike), "(", recent(), "), ", one_of(alike), ")"});
  }

  /// Pieces of `x`, put together in its own shape.
  std::string rearranged(const std::string& x) {
    const size_t along = chance(2) ? shape_.size() - 1 : pick(random_, shape_.size());
    const std::string cut = chance(2)
                                ? fmt::format("{}.shape[{}] // {}", x, along, 2 + pick(random_, 3))
                                : one_of({"1", "3", "8", "16"});
    const auto slice = [&](const std::string& of, const std::string& range) {
      return joined({of, "[", repeated(":, ", static_cast<int>(along)), range, "]"});
    };
    switch (pick(random_, 4)) {
      case 0:
        return fmt::format("concatenate([{} * 2, {}], axis={})", slice(x, cut + ":"),
                           slice(x, ":" + cut), along);
      case 1: {
        Words widths(shape_.size(), "(0, 0)");
        widths[along] = joined({"(", cut, ", 8)"});
        const std::string value = one_of({"0", "-1", "-inf"});
        return slice(
            fmt::format("pad({}, ({},), constant_values={})", x, fmt::join(widths, ", "), value),
            fmt::format(":{}.shape[{}]", x, along));
      }
      case 2:
        return joined({one_of({"sum", "max"}), "(stack([", x, ", ", any(), ", ", x, " * 3], axis=",
                       std::to_string(along), "), axis=", std::to_string(along), ")"});
      default: return slice(x, fmt::format("arange({0}.shape[{1}]) * 5 % 7 - 3", x, along));
    }
  }

  std::string axis() { return chance(2) ? "-1" : std::to_string(pick(random_, shape_.size())); }

  std::string axes() {
    if (!chance(3)) return axis();
    return chance(3) ? "None" : joined({"(", axis(), ", ", axis(), ")"});
  }

  std::string reduction(const std::string& source, bool keepdims, const std::string& over = "") {
    const std::string name = one_of({"sum", "sum", "mean", "prod", "max", "min", "argmax", "argmin",
                                     "any", "all", "var", "std", "norm", "logsumexp"});
    const std::string option = name == "norm"
                                   ? ", ord=" + one_of({"0", "1", "2", "3", "inf", "-inf"})
                               : name == "var" && chance(2) ? ", ddof=1"
                                                            : "";
    return joined({name, "(", source, ", axis=", over.empty() ? axes() : over, option,
                   keepdims ? ", keepdims=True)" : ")"});
  }

  /// The fused forms that lines drawn one by one would seldom make.
  void add_pattern(const std::string& x) {
    const std::string along = fmt::format("axis={}, keepdims=True", axis());
    switch (pick(random_, 11)) {
      case 0:
        if (add_line(fmt::format("exp({0} - max({0}, {1}))", x, along)))
          add_line(fmt::format("{0} / sum({0}, {1})", names_.back(), along));
        break;
      case 1:
        if (add_line(fmt::format("{0} - mean({0}, axis=-1, keepdims=True)", x)))
          outputs_.insert(names_.back());
        add_line(fmt::format("sum({} * {}, axis=0, keepdims=True)", x, any()));
        break;
      case 2:
        if (add_line(fmt::format("{0} - mean({0}, axis=-1, keepdims=True)", x)))
          outputs_.insert(names_.back());
        add_line(fmt::format("sum({}, axis=-2, keepdims=True)", x));
        break;
      case 3:
        add_line(joined({"take_along_axis(", x, ", i32(", any(), "[..., :1] * 3), ",
                         one_of({"0", "-2"}), ")"}));
        break;
      case 4: add_lone_output(joined({type(), "(", x, ".T)"})); return;
      case 5:
        if (add_line(joined({x, " - ", reduction(x, true)})))
          add_line(joined({x, " * ", reduction(names_.back(), true)}));
        break;
      case 6:
        add_line(fmt::format(
            "sum({} * {}, {})",
            chance(2) ? fmt::format("softmax({}, {})", x, along.substr(0, along.find(',')))
                      : fmt::format("exp({0} - logsumexp({0}, {1}))", x, along),
            names_[pick(random_, names_.size())], along));
        break;
      case 7: {
        const std::string groups =
            fmt::format("reshape({}, (-1, {}))", x, one_of({"4, 2", "8, 4", "2, 8", "4, 3"}));
        add_line(fmt::format("reshape({0} - max({0}, axis=(0, 2), keepdims=True), ({1},))", groups,
                             fmt::join(shape_, ", ")));
        break;
      }
      case 8:
        if (add_line(fmt::format("{0} - max({0}, axis=(-2, -1), keepdims=True)", x)))
          outputs_.insert(names_.back());
        add_line(fmt::format("{}({}, axis={}, keepdims=True)", one_of({"sum", "var", "min"}), x,
                             chance(2) ? "None" : "(0, -1)"));
        break;
      case 9: add_running_statistic(x, along); break;
      default: {
        const std::string groups =
            fmt::format("reshape({}, (-1, {}))", x, one_of({"2", "4", "8", "32", "128"}));
        add_line(fmt::format("reshape({0} / max(abs({0}), axis=-1, keepdims=True), ({1},))", groups,
                             fmt::join(shape_, ", ")));
      }
    }
    outputs_.insert(names_.back());
  }

  /// An output that does not broadcast with the others gets no name that they could draw.
  void add_lone_output(const std::string& expression) {
    if (!add_line(expression)) return;
    outputs_.insert(names_.back());
    names_.pop_back();
  }

  /// Scans, top-k and runs, with what is usually done to their results.
  void add_ordered(const std::string& x) {
    const std::string along =
        std::to_string(chance(2) ? shape_.size() - 1 : pick(random_, shape_.size()));
    switch (pick(random_, 3)) {
      case 0:
        if (add_line(joined({chance(5) ? "cumprod(" : "cumsum(", x, ", ", along, ")"})) &&
            chance(2))
          add_line(
              joined({"sum(", names_.back(), " < ", any(), ", axis=", along, ", keepdims=True)"}));
        if (chance(3)) add_lone_output(joined({"cumsum(", any(), ")"}));
        if (chance(2)) add_draw(x, along);
        break;
      case 1: add_top(x, along); break;
      default: add_runs(x, along);
    }
    if (chance(2)) outputs_.insert(names_.back());
  }

  /// Where a rising scan passes a threshold.
  void add_draw(const std::string& x, const std::string& along) {
    const std::string terms =
        chance(3) ? joined({"abs(f32(", x, "))"}) : joined({"softmax(", x, ", ", along, ")"});
    add_lone_output(joined({"sum(cumsum(", terms, ", ", along, ")", one_of({" < ", " <= "}),
                            one_of({"0.3", "0.99", "200"}), ", ", along, ")"}));
  }

  void add_top(const std::string& x, const std::string& along) {
    const std::string call =
        joined({"topk(", x, ", ", one_of({"1", "2", "3", "8", "8", "33", "200", "2048"}), ", ",
                along, chance(3) ? ", largest=False)" : ")"});
    if (chance(2)) add_lone_output(call + ".indices");
    if (chance(3)) add_lone_output(joined({"logsumexp(", x, ", ", along, ")"}));
    switch (pick(random_, 6)) {
      case 0: add_lone_output(call + ".values"); break;
      case 3: add_lone_output(joined({"cumsum(", call, ".values, ", along, ")"})); break;
      case 4: add_lone_output(joined({"topk(-", call, ".values, 2, ", along, ").indices"})); break;
      case 1: add_lone_output(joined({"softmax(", call, ".values, ", along, ")"})); break;
      case 2:
        add_lone_output(joined({"take_along_axis(", any(), ", ", call, ".indices, ", along, ")"}));
        break;
      default:
        add_line(joined(
            {"where(", x, " >= narrow(", call, ".values, ", along, ", -1, 1), ", x, ", 0)"}));
    }
  }

  void add_runs(std::string x, const std::string& along) {
    const std::string offsets = fmt::format("o{}", json_["program"].size());
    json_["inputs"][offsets] = {
        {"type",
         joined({one_of({"i32[", "i64["}),
                 one_of({"1", "2", "3", "9", "40", shape_[std::stoul(along)] + " + 1"}), "]"})},
        {"offsets_to", joined({shape_[std::stoul(along)], one_of({"", "", " + 3", " // 2"})})},
        {"skew", pick(random_, 4)}};
    const std::string over =
        joined({along, ", offsets=", offsets, one_of({"", "", " + 1", " - 2"})});
    if (chance(2)) {
      const std::string shifted =
          fmt::format("{0} - {1}({0}, axis={2}, keepdims=True)", x, one_of({"max", "mean"}), over);
      x = chance(3) ? "(" + shifted + ")" : "exp(" + shifted + ")";
    }
    for (size_t count = 1 + pick(random_, 2); count > 0; --count) {
      if (chance(2))
        add_lone_output(reduction(x, false, over));
      else
        add_line(reduction(x, true, over));
    }
  }

  /// A further input, which a reduction's result updates in place.
  void add_running_statistic(const std::string& x, const std::string& along) {
    Words shape = shape_;
    const std::string axis = along.substr(along.find('=') + 1);
    shape[axis[0] == '-' ? shape.size() - 1 : axis[0] - '0'] = "1";
    if (!running_.empty() || !add_line(fmt::format("f32(mean({}, {}))", x, along))) return;
    json_["inputs"]["running"] = fmt::format("f32[{}]", fmt::join(shape, ", "));
    if (add_line(fmt::format("0.5 * running + {}", names_.back()))) running_ = names_.back();
  }

  /// A further input, whose halves change places as in a rotary embedding. Returns the output's
  /// name.
  std::string add_turned_halves() {
    json_["inputs"]["turning"] = fmt::format("f32[{}]", fmt::join(shape_, ", "));
    const std::string scale = chance(2) ? "2" : "sum(turning, -1, keepdims=True)";
    if (!add_line(fmt::format("cat([-turning[..., {0}:], turning[..., :{0}]], -1) * {1}",
                              shape_.back() + " // 2", scale)))
      return "";
    outputs_.insert(names_.back());
    return names_.back();
  }

  /// A line whose result need not broadcast to the common shape.
  std::string last_line() {
    const std::string view = joined(
        {recent(), one_of({"", "", "", ".T", "[1:]", "[..., ::2]", "[None]", ".reshape(-1, 2)"})});
    if (chance(8)) return joined({"f4e2m1x2(", view, ")"});
    if (chance(8))
      return joined({"take(", view, ", i32(", any(), ".flatten()[:3, None]), axis=", axis(), ")"});
    if (chance(8))
      return joined(
          {one_of({"concatenate", "stack"}), "([", view, ", ", any(), "], axis=", axis(), ")"});
    return chance(3) ? joined({type(), "(", view, ")"}) : reduction(view, false);
  }

  Random& random_;
  Json json_ = {{"name", "random"}, {"program", Json::array()}};
  Words shape_;
  Point point_;
  Words names_;
  std::set<std::string> outputs_;
  std::string running_;  ///< The output that replaces the input `running`, if there is one.
};

}  // namespace

RandomProgram random_program(Random& random, i64 most_elements) {
  return ProgramMaker(random, most_elements).make();
}

}  // namespace redtune::test
