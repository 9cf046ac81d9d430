#include "search/tune.h"

#include <algorithm>
#include <cmath>

#include "device/compilers.h"
#include "search/buckets.h"
#include "search/invariance.h"

namespace redtune {
namespace {

// What a workload gets unless the user says otherwise.
constexpr i64 kFixedShapeTrials = 120;
constexpr double kOneDimSeconds = 9;
constexpr double kSeveralDimsSeconds = 42;
constexpr i64 kPredictedTrials = 16;
constexpr i64 kPredictedTrialsWithDims = 64;

/// The limits of one workload's search, and how finely they let its dims be cut.
class Effort {
 public:
  Effort(const Signature& signature, Basis basis, const TuneOptions& options)
      : trials_(options.trials), seconds_(options.budget_s) {
    const size_t dims = signature.dims.size();
    if (basis == Basis::Predicted) {
      seconds_.reset();  // Predictions must not depend on the machine's speed.
      trials_ = trials_.value_or(dims == 0 ? kPredictedTrials : kPredictedTrialsWithDims);
    } else if (!trials_ && !seconds_) {
      if (dims == 0)
        trials_ = kFixedShapeTrials;
      else
        seconds_ = dims == 1 ? kOneDimSeconds : kSeveralDimsSeconds;
    }
    constexpr double kSitesASecond = 4.5;
    const i64 trials_a_site = basis == Basis::Predicted ? 8 : 24;
    sites_ = std::min(trials_.value_or(kMaxI64) / trials_a_site,
                      seconds_ ? static_cast<i64>(*seconds_ * kSitesASecond) : kMaxI64);
  }

  i64 sites() const { return sites_; }
  /// The limits at which `share` of it is spent.
  Allowance until(double share) const {
    Allowance allowance;
    if (trials_) allowance.trials = std::llround(static_cast<double>(*trials_) * share);
    if (seconds_)
      allowance.deadline = start_ + std::chrono::duration_cast<Clock::duration>(
                                        std::chrono::duration<double>(*seconds_ * share));
    return allowance;
  }
  double elapsed_s() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  Clock::time_point start_ = Clock::now();
  std::optional<i64> trials_;
  std::optional<double> seconds_;
  i64 sites_;
};

class GeometricMean {
 public:
  void add(double value) {
    if (value <= 0) return;
    sum_ += std::log(value);
    ++count_;
  }
  std::optional<double> value() const {
    return count_ == 0 ? std::nullopt : std::optional(std::exp(sum_ / count_));
  }

 private:
  double sum_ = 0;
  int count_ = 0;
};

double best_us(const DomainSearch& search) {
  const std::vector<const Attempt*> ranking = search.ranking();
  return ranking.empty() ? 0 : ranking.front()->time_us.value_or(0);
}

class Tuner {
 public:
  Tuner(const Workload& workload, const Equipment& equipment, const TuneOptions& options,
        const Table* stored, size_t at_once)
      : workload_(workload),
        equipment_(equipment),
        options_(options),
        lab_(workload, equipment),
        effort_(workload.signature, lab_.basis(), options),
        stored_(lab_.basis() == Basis::Measured ? stored : nullptr),
        threads_(lab_.basis() == Basis::Measured ? searches_at_once(equipment.compilers) : 1),
        general_(workload, equipment.target, Domain::any(workload.signature)) {
    const auto shapes = options.shapes.find(workload.name);
    // A fixed shape is timed whatever its size: there is no neighbour to take a schedule from.
    most_bytes_ = workload.signature.dims.empty() ? kMaxI64 : options.most_timed_bytes;
    grid_ = make_grid(workload.signature,
                      shapes == options.shapes.end() ? ShapeWeights{} : shapes->second,
                      effort_.sites(), most_bytes_);
    settings_.seed = options.seed << 20;
    if (grid_.cells.size() > 1) settings_.draws = 100;
    const size_t searches = std::max(at_once, std::min(threads_, grid_.cells.size()));
    if (lab_.basis() == Basis::Measured)
      settings_.batch =
          std::clamp<size_t>(2 * static_cast<size_t>(equipment.compilers.size()) / searches, 4, 16);
  }

  Outcome run() {
    Survey survey(workload_, lab_, grid_, stored_, settings_, threads_);
    if (survey.sites().empty()) {
      throw InputError(
          "no shape in its dims' ranges is valid and at most {} bytes; see --max-bytes",
          most_bytes_);
    }
    Outcome outcome{.workload = workload_.name, .basis = lab_.basis()};
    if (workload_.signature.is_invariant()) {
      search_under_one_order(survey, outcome);
    } else {
      lab_.builder().compile(lab_.builder().generate(general_.usual()));
      survey.explore(effort_.until(0.55));
      survey.refine(effort_.until(1));
    }
    const std::vector<Region> regions =
        join_regions(workload_, grid_, regions_of(workload_, grid_, survey, order_, lab_), lab_);
    outcome.buckets = regions.size();
    outcome.published = equipment_.database.publish(table_of(regions, survey));
    summarize(survey, outcome);
    return outcome;
  }

 private:
  void search_under_one_order(Survey& survey, Outcome& outcome) {
    Workload unconstrained = workload_;
    for (Dim& dim : unconstrained.signature.dims) dim.invariant = false;
    Survey free(unconstrained, lab_, grid_, nullptr, settings_, threads_);
    free.explore(effort_.until(0.3));
    free.refine(effort_.until(0.45));

    std::deque<Space> untimed;
    std::vector<Space*> others = {&general_};
    for (const Cell& cell : grid_.cells) {
      for (const std::optional<Variant>& variant : cell.variants) {
        if (variant && !variant->timed)
          others.push_back(&untimed.emplace_back(workload_, equipment_.target, variant->domain));
      }
    }
    survey.explore({.trials = 0});
    order_ = choose_order(survey, free, others, effort_.until(0.8).deadline);
    survey.refine(effort_.until(1));

    GeometricMean cost;
    for (size_t i = 0; i < free.sites().size(); ++i) {
      const DomainSearch& search = free.sites()[i].search;
      if (best_us(search) > 0) cost.add(best_us(survey.sites()[i].search) / best_us(search));
      outcome.trials += search.trials();
    }
    outcome.invariance_cost = cost.value();
  }

  Build general_build(Survey& survey) {
    const std::optional<Candidate> candidate =
        workload_.signature.is_invariant() ? order_.adapt(general_, {}) : general_.usual();
    if (!candidate) throw InternalError("the general kernel cannot follow the order of summation");
    Build build = lab_.builder().generate(*candidate);
    if (!lab_.passes(build, survey.sites()[survey.sites().size() / 2].search.domain().typical, 1)) {
      throw WorkError(
          "the general kernel failed its check; the database's trials have the details");
    }
    return build;
  }

  /// The best of `contenders` that is right at the edges of its bucket.
  const Contender& checked(const std::vector<Contender>& contenders) {
    const auto found = std::ranges::find_if(contenders, [&](const Contender& contender) {
      const Domain& domain = contender.build.domain;
      return std::ranges::all_of(edge_points(workload_.signature, domain, most_bytes_),
                                 [&](const Point& point) {
                                   return (point == domain.typical && contender.time_us) ||
                                          lab_.passes(contender.build, point);
                                 });
    });
    if (found != contenders.end()) return *found;
    throw WorkError("{} failed at an edge of its bucket; the database's trials have the details",
                    to_string(contenders.front().build.config));
  }

  Table table_of(const std::vector<Region>& regions, Survey& survey) {
    Table table{workload_.name,    workload_.definition, workload_.signature,
                equipment_.target, kSearchSpaceVersion,  nvrtc_version()};
    std::vector<const std::vector<Contender>*> lists;
    for (const Region& region : regions) {
      for (const std::vector<Contender>& contenders : region.variants) {
        if (!contenders.empty())
          lab_.builder().compile(lists.emplace_back(&contenders)->front().build);
      }
    }
    for (const std::vector<Contender>* contenders : lists) {
      const Contender& winner = checked(*contenders);
      lab_.builder().add_to(
          table, {winner.build.domain, winner.build.config, lab_.basis(), winner.time_us},
          winner.build);
    }
    const Build general = general_build(survey);
    lab_.builder().add_to(table, {general.domain, general.config, lab_.basis()}, general);
    return table;
  }

  void summarize(Survey& survey, Outcome& outcome) const {
    GeometricMean time;
    GeometricMean bandwidth;
    GeometricMean gain;
    for (const Survey::Site& site : survey.sites()) {
      const double best = best_us(site.search);
      time.add(best);
      bandwidth.add(
          static_cast<double>(workload_.signature.bytes_at(site.search.domain().typical)) / best /
          1000);
      gain.add(site.search.baseline_us().value_or(0) / best);
      outcome.trials += site.search.trials();
    }
    outcome.time_us = time.value();
    outcome.bandwidth_gbs = bandwidth.value();
    outcome.gain = gain.value();
    outcome.seconds = effort_.elapsed_s();
  }

  const Workload& workload_;
  const Equipment& equipment_;
  const TuneOptions& options_;
  Lab lab_;
  Effort effort_;
  const Table* stored_;
  size_t threads_;
  Space general_;
  i64 most_bytes_;
  Grid grid_;
  DomainSearch::Settings settings_;
  Order order_;
};

}  // namespace

size_t searches_at_once(const CompilePool& compilers) {
  return std::clamp<size_t>(compilers.size() / 2, 1, Meter::kBenches - 2);
}

Outcome tune_workload(const Workload& workload, const Equipment& equipment,
                      const TuneOptions& options, const Table* stored, size_t at_once) {
  return Tuner(workload, equipment, options, stored, at_once).run();
}

}  // namespace redtune
