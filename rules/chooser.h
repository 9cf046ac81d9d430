// How rules ask for decisions, and how they say no.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ir/config.h"
#include "support/error.h"

namespace redtune {

/// The decisions do not give a legal schedule; the message says why.
class Refusal : public Error {
 public:
  using Error::Error;
};

struct Decision {
  std::string name;
  std::vector<Choice> choices;  ///< Those worth trying, the least demanding first.
  Choice taken;                 ///< The rule's own pick, until a policy has spoken.
  /// For a decision that released configs lack: the choice that keeps their meaning.
  std::optional<Choice> if_absent = {};
};

using Policy = std::function<Choice(const Decision&)>;

/// A named way to go, and what rules it out, if anything.
struct Option {
  std::string name;
  std::string objection = {};
};

/// Puts a rule's questions to a policy, and keeps the answers.
class Chooser {
 public:
  explicit Chooser(Policy policy) : policy_(std::move(policy)) {}

  /// Puts `kernel.` before the names of later decisions, unless it is the first kernel.
  void enter(const std::string& kernel);

  /// Any positive number may come back, not only one of `choices`: the rule must check it.
  /// The default is the choice nearest to `usual`.
  i64 number(const std::string& name, std::vector<i64> choices, i64 usual);
  /// The same, but only one of `choices` is taken.
  i64 one_of(const std::string& name, std::vector<i64> choices, i64 usual);
  /// The default is `usual` if that is legal, else the first legal option.
  std::string option(const std::string& name, const std::vector<Option>& options,
                     const std::string& usual);
  /// A yes or no. Where there is an objection, no is not even recorded.
  bool flag(const std::string& name, bool usual, const std::string& objection = "");
  /// A yes or no that released configs lack, and for which they mean no.
  bool new_flag(const std::string& name, const std::string& objection, bool usual = true);
  /// One of `choices`, for a decision that released configs lack, and for which they mean 1.
  i64 new_number(const std::string& name, std::vector<i64> choices, i64 usual);
  /// Records that a later rule has overridden a decision, which must have been taken.
  void revise(const std::string& name, i64 value);

  const std::vector<Decision>& decisions() const { return decisions_; }

 private:
  Choice ask(const std::string& name, std::vector<Choice> choices, Choice usual);

  Policy policy_;
  std::string prefix_;
  std::optional<Choice> if_absent_;  ///< For the next decision.
  std::vector<Decision> decisions_;
};

/// The name under which a Config holds `kernel`'s `decision`.
std::string decision_name(const std::string& kernel, const std::string& decision);

/// Follows a stored config to the letter. A decision that it lacks takes the choice that was made
/// before the decision existed, or else its default.
Policy exactly(Config config);
/// Follows `config`, and takes the rules' defaults for all else.
Policy preferring(Config config);
/// Follows `config` as closely as the choices on offer allow.
Policy nearest_to(Config config);

/// `low`, and its doublings up to `high`.
std::vector<i64> powers_of_two(i64 low, i64 high);

}  // namespace redtune
