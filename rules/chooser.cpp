#include "rules/chooser.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace redtune {
namespace {

constexpr i64 kLargestDecision = 1 << 20;

Choice nearest(const std::vector<Choice>& choices, i64 wanted) {
  return *std::ranges::min_element(choices, {}, [&](const Choice& choice) {
    return std::abs(std::log(static_cast<double>(std::get<i64>(choice) + 1) /
                             (static_cast<double>(wanted) + 1)));
  });
}

}  // namespace

std::string decision_name(const std::string& kernel, const std::string& decision) {
  return kernel.empty() || kernel == "k0" ? decision : kernel + "." + decision;
}

void Chooser::enter(const std::string& kernel) { prefix_ = decision_name(kernel, ""); }

Choice Chooser::ask(const std::string& name, std::vector<Choice> choices, Choice usual) {
  Decision decision{prefix_ + name, std::move(choices), std::move(usual),
                    std::exchange(if_absent_, std::nullopt)};
  const Choice answer = policy_(decision);
  if (answer.index() != decision.taken.index())
    throw Refusal("{} cannot be {}", decision.name, to_string(answer));
  decision.taken = answer;
  return decisions_.emplace_back(std::move(decision)).taken;
}

i64 Chooser::number(const std::string& name, std::vector<i64> choices, i64 usual) {
  if (choices.empty()) throw Refusal("no value of {} fits", name);
  std::ranges::sort(choices);
  const std::vector<Choice> offered(choices.begin(), std::unique(choices.begin(), choices.end()));
  const i64 answer = std::get<i64>(ask(name, offered, nearest(offered, usual)));
  if (answer < 1 || answer > kLargestDecision)
    throw Refusal("{} must be from 1 to {}", name, kLargestDecision);
  return answer;
}

i64 Chooser::one_of(const std::string& name, std::vector<i64> choices, i64 usual) {
  const i64 answer = number(name, choices, usual);
  if (std::ranges::count(choices, answer) == 0)
    throw Refusal("{}={}: it must be one of {}", name, answer, fmt::join(choices, ", "));
  return answer;
}

std::string Chooser::option(const std::string& name, const std::vector<Option>& options,
                            const std::string& usual) {
  std::vector<Choice> legal;
  for (const Option& option : options) {
    if (option.objection.empty()) legal.emplace_back(option.name);
  }
  if (legal.empty()) {
    std::vector<std::string> objections;
    for (const Option& option : options)
      objections.push_back(option.name + ": " + option.objection);
    throw Refusal("no choice of {} fits ({})", name, fmt::join(objections, "; "));
  }
  std::string answer = std::get<std::string>(
      ask(name, legal, std::ranges::count(legal, Choice(usual)) > 0 ? usual : legal[0]));
  const auto found = std::ranges::find(options, answer, &Option::name);
  if (found == options.end()) throw Refusal("{} cannot be {}", name, answer);
  if (!found->objection.empty()) throw Refusal("{}={}: {}", name, answer, found->objection);
  return answer;
}

bool Chooser::flag(const std::string& name, bool usual, const std::string& objection) {
  const bool yes = option(name, {{"no"}, {"yes", objection}}, usual ? "yes" : "no") == "yes";
  if (!objection.empty()) decisions_.pop_back();
  return yes;
}

bool Chooser::new_flag(const std::string& name, const std::string& objection, bool usual) {
  if_absent_ = "no";
  return flag(name, usual, objection);
}

i64 Chooser::new_number(const std::string& name, std::vector<i64> choices, i64 usual) {
  if_absent_ = 1;
  return one_of(name, std::move(choices), usual);
}

void Chooser::revise(const std::string& name, i64 value) {
  std::ranges::find(decisions_.rbegin(), decisions_.rend(), prefix_ + name, &Decision::name)
      ->taken = value;
}

Policy exactly(Config config) {
  return [config = std::move(config)](const Decision& decision) {
    const auto found = config.find(decision.name);
    return found == config.end() ? decision.if_absent.value_or(decision.taken) : found->second;
  };
}

Policy preferring(Config config) {
  return [config = std::move(config)](const Decision& decision) {
    const auto found = config.find(decision.name);
    return found == config.end() ? decision.taken : found->second;
  };
}

Policy nearest_to(Config config) {
  return [config = std::move(config)](const Decision& decision) {
    const auto found = config.find(decision.name);
    if (found == config.end() || found->second.index() != decision.taken.index())
      return decision.taken;
    if (const i64* number = std::get_if<i64>(&found->second))
      return nearest(decision.choices, *number);
    return std::ranges::count(decision.choices, found->second) > 0 ? found->second : decision.taken;
  };
}

std::vector<i64> powers_of_two(i64 low, i64 high) {
  std::vector<i64> powers = {low};
  while (powers.back() <= high / 2) powers.push_back(2 * powers.back());
  return powers;
}

}  // namespace redtune
