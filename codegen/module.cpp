#include "codegen/module.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "ir/order/pytorch.h"
#include "support/error.h"

namespace redtune {
namespace {

constexpr i64 kWorkspaceAlignment = 256;

/// The prefix keeps a user's name clear of keywords and of the prelude.
std::string identifier(std::string_view prefix, const std::string& name, size_t number) {
  const bool plain = std::ranges::all_of(name, [](unsigned char c) { return c < 0x80; });
  return plain ? fmt::format("{}_{}", prefix, name) : fmt::format("{}{}", prefix, number);
}

bool is_on_host(const Expr& e) { return !uses(e, Atom::Kind::Axis) && !uses(e, Atom::Kind::Data); }

}  // namespace

void Module::must_hold(const Expr& e) {
  double reach = std::abs(static_cast<double>(e.constant_term()));
  for (const Term& term : e.terms()) {
    double size = std::abs(static_cast<double>(term.coefficient));
    for (const Atom& atom : term.factors) {
      const Range range = bounds(Expr(atom), schedule_.domain.bucket);
      size *= static_cast<double>(std::max({i64{1}, range.high, -range.low}));
    }
    reach += size;
  }
  wide_ |= reach > kMaxI32;
}

std::string Module::spell(const Expr& e, const Speller& variables) {
  must_hold(e);
  return to_string(e, [&](const Atom& atom) -> std::optional<std::string> {
    if (is_on_host(Expr(atom))) {
      std::vector<Expr>& scalars = result_.plan.scalars;
      const size_t number = std::ranges::find(scalars, Expr(atom)) - scalars.begin();
      if (number == scalars.size()) scalars.emplace_back(atom);
      return scalar_name(number);
    }
    if (atom.is_variable()) return variables(atom);
    const char* function = atom.kind == Atom::Kind::Div   ? "quotient"
                           : atom.kind == Atom::Kind::Min ? "minimum"
                                                          : "maximum";
    const std::string first = spell(atom.a, variables);
    return fmt::format("{}<Index>({}, {})", function, first, spell(atom.b, variables));
  });
}

std::string Module::scalar_name(size_t number) const {
  const Atom& atom = *result_.plan.scalars[number].as_atom();
  return atom.kind == Atom::Kind::Dim
             ? identifier("dim", schedule_.signature->dims[atom.id].name, atom.id)
             : fmt::format("n{}", number);
}

std::string Module::name_of(BufferId buffer) const {
  const Argument* argument = schedule_.argument(buffer);
  if (argument == nullptr) return schedule_.buffers[buffer].name;
  return identifier(argument->is_output ? "out" : "in", argument->name, buffer);
}

std::string Module::reserve(const Expr& bytes) {
  Expr& end = result_.plan.workspace_bytes;
  if (end == 0) end = kCounterBytes;
  const Expr start =
      std::exchange(end, end + ceil_div(bytes, kWorkspaceAlignment) * kWorkspaceAlignment);
  return "workspace + (" + spell(start) + ")";
}

void Module::use_counters() {
  Plan& plan = result_.plan;
  plan.uses_counters = true;
  if (plan.workspace_bytes == 0) plan.workspace_bytes = kCounterBytes;
  include(Extra::AcrossBlocks);
}

std::string Module::temporary(BufferId buffer) {
  const Buffer& temporary = schedule_.buffers[buffer];
  if (!temporaries_.contains(buffer)) {
    place(buffer, fmt::format("reinterpret_cast<{}*>({})", redtune::name_of(temporary.type),
                              reserve(temporary.elements * size_of(temporary.type))));
  }
  return temporaries_[buffer];
}

void Module::rely_on_alignment(BufferId buffer, int bytes) {
  if (schedule_.argument(buffer) != nullptr && bytes > size_of(schedule_.buffers[buffer].type)) {
    alignments_[buffer] = std::max(alignments_[buffer], bytes);
  }
}

void Module::add_kernel(Launch launch, std::optional<i64> blocks_per_sm, std::string body) {
  bounds_.push_back(blocks_per_sm ? fmt::format("{}, {}", launch.threads, *blocks_per_sm)
                                  : fmt::to_string(launch.threads));
  result_.plan.launches.push_back(std::move(launch));
  bodies_.push_back(std::move(body));
}

std::string Module::parameters() const {
  std::vector<std::string> list;
  for (const Argument& argument : schedule_.signature->arguments) {
    list.push_back(fmt::format("{}{}{} {}", argument.is_output || argument.by_value ? "" : "const ",
                               redtune::name_of(argument.type), argument.by_value ? "" : "*",
                               name_of(static_cast<BufferId>(list.size()))));
  }
  list.emplace_back("u8* workspace");
  for (size_t i = 0; i < result_.plan.scalars.size(); ++i)
    list.push_back("Index " + scalar_name(i));
  return fmt::format("{}", fmt::join(list, ", "));
}

Generated Module::finish() && {
  Plan& plan = result_.plan;
  if (plan.scalars.size() > kMaxScalars)
    throw InputError("the kernels need more than {} values that depend on dims", kMaxScalars);
  if (schedule_.signature->is_ordered())
    rely_on_alignment(0, pytorch_alignment(schedule_.buffers[0].type));
  for (const auto& [buffer, bytes] : alignments_) {
    const Argument& argument = *schedule_.argument(buffer);
    const i64 phase = argument.offset % bytes * size_of(argument.type);
    plan.alignments.push_back({buffer, bytes, static_cast<int>(phase % bytes)});
  }
  plan.dependent_launch = schedule_.target->has_dependent_launch();
  if (std::ranges::any_of(schedule_.buffers, is_complex, &Buffer::type)) include(Extra::Complex);

  result_.index_type = wide_ ? "i64" : "i32";
  for (size_t i = 0; i < bodies_.size(); ++i) {
    result_.kernels.push_back(fmt::format("KERNEL({}) {}({}) {{\n{}}}\n", bounds_[i],
                                          plan.launches[i].kernel, parameters(), bodies_[i]));
  }
  return std::move(result_);
}

}  // namespace redtune
