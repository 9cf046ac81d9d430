#include "python/native/members.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "python/native/type_error.h"
#include "support/error.h"

namespace redtune {
namespace {

std::string list_members(Members members) {
  constexpr size_t kMostListed = 24;
  std::vector<std::string> names;
  for (const BoundOp* member : members.first(std::min(members.size(), kMostListed)))
    names.push_back(member->name());
  return fmt::format("{}{}", fmt::join(names, ", "),
                     members.size() > kMostListed ? " and more" : "");
}

[[noreturn]] void refuse_inputs(Members members, std::span<const TensorView> inputs) {
  std::vector<std::string> given;
  std::vector<const BoundOp*> of_those_types(members.begin(), members.end());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Argument& argument = members.front()->signature().arguments[i];
    if (argument.by_value) continue;
    const std::optional<DType> type = inputs[i].type;
    given.push_back(fmt::format("{}: {}[{}]", argument.name, type ? name_of(*type) : "unknown",
                                fmt::join(inputs[i].layout().shape, ", ")));
    std::erase_if(of_those_types, [&](const BoundOp* member) {
      return member->signature().arguments[i].type != type;
    });
  }
  const std::string message =
      fmt::format("no member of the family takes {}; there are {}", fmt::join(given, ", "),
                  list_members(of_those_types.empty() ? members : of_those_types));
  if (of_those_types.empty()) wrong_type("{}", message);
  throw InputError("{}", message);
}

bool needs_no_copy(const BoundOp& member, std::span<const TensorView> inputs,
                   const Few<i64>& dims) {
  try {
    return member.fitter().fit(inputs, dims).copied.none();
  } catch (const InputError&) {
    return false;  // If no other member fits either, the call says why.
  }
}

}  // namespace

void require_alike(Members members) {
  const auto role = [](const Argument& a) {
    return std::tie(a.name, a.by_value, a.is_output, a.in_place_of);
  };
  const Signature& first = members.front()->signature();
  for (const BoundOp* member : members) {
    const Signature& own = member->signature();
    if (!std::ranges::equal(own.arguments, first.arguments, {}, role, role) ||
        !std::ranges::equal(own.dims, first.dims, {}, &Dim::name, &Dim::name)) {
      throw InputError("{} and {} have different arguments or dims; take one by its full name",
                       members.front()->name(), member->name());
    }
  }
}

const BoundOp& member_for(Members members, std::span<const TensorView> inputs,
                          const Few<i64>& dims) {
  Few<const BoundOp*> suited;
  for (const BoundOp* member : members) {
    if (member->fitter().suits(inputs, dims)) suited.push_back(member);
  }
  if (suited.empty()) refuse_inputs(members, inputs);
  if (suited.size() == 1) return *suited.front();

  Few<const BoundOp*> direct;
  for (const BoundOp* member : suited) {
    if (needs_no_copy(*member, inputs, dims)) direct.push_back(member);
  }
  const Few<const BoundOp*>& best = direct.empty() ? suited : direct;
  if (std::ranges::any_of(best, [&](const BoundOp* member) {
        return member->meaning() != best.front()->meaning();
      })) {
    throw InputError("these tensors fit {}, which differ; take one by its full name",
                     list_members(span_of(best)));
  }
  return *best.front();
}

}  // namespace redtune
