#include "search/tune.h"

#include <algorithm>
#include <cmath>

#include "ir/order/pytorch.h"
#include "search/buckets/invariance.h"
#include "search/buckets/points.h"
#include "search/buckets/regions.h"
#include "search/budget.h"
#include "search/dependence.h"
#include "search/misaligned.h"

namespace redtune {
namespace {

/// Of the budget. The rest goes to the second round, in which neighbours have winners to lend.
constexpr double kExploringShare = 0.55;

double best_us(const DomainSearch& search) {
  const std::vector<const Attempt*> ranking = search.ranking();
  return ranking.empty() ? 0 : ranking.front()->time_us.value_or(0);
}

class Tuner {
 public:
  Tuner(const Workload& workload, const TuneContext& context, const TuneOptions& options,
        const std::vector<Table>& stored, size_t at_once, const Siblings& siblings)
      : workload_(workload),
        context_(context),
        runner_(workload, context),
        budget_(workload.signature, runner_.basis(), options),
        warm_start_(runner_.basis() == Basis::Measured
                        ? WarmStart(workload, context.target, stored, siblings)
                        : WarmStart()),
        follows_siblings_(warm_start_.has_siblings() && may_follow_siblings(workload, options)),
        threads_(runner_.basis() == Basis::Measured ? searches_at_once(context.compilers) : 1) {
    // A follower's shapes mostly wait for one compile or timing, so more of them fit a GPU.
    if (follows_siblings_) threads_ = std::max<size_t>(1, 2 * threads_ / kFollowersAtOnce);
    const ShapeWeights none;
    const auto shapes = options.shapes->find(workload.name);
    // A fixed shape is timed whatever its size: there is no neighbour to take a schedule from.
    const i64 most_bytes = workload.signature.dims.empty() ? kMaxI64 : options.most_timed_bytes;
    if (workload.ordered_sum) {
      grid_ = grid_of(workload.signature, pytorch_domains(workload, context.target), most_bytes);
    } else {
      general_.emplace(workload, context.target, Domain::any(workload.signature));
      grid_ = make_grid(workload.signature, shapes == options.shapes->end() ? none : shapes->second,
                        budget_.tasks(), most_bytes);
    }
    fit_grid_to_budget();
    times_misaligned_ = runner_.basis() == Basis::Measured && !follows_siblings_ &&
                        options.trials.value_or(kMaxI64) >= kTrialsOfATurn;
    settings_.model = options.model;
    settings_.deadline = budget_.until(1).deadline;
    settings_.strategy = {.kind = options.strategy,
                          .seed = options.seed << 20,
                          .explores = runner_.basis() == Basis::Measured};
    // Many shapes lend each other their winners, so each needs a smaller start.
    if (grid_.cells.size() > 1) settings_.strategy.draws /= 2;
    const size_t searches = at_once * std::min(threads_, grid_.cells.size());
    if (runner_.basis() == Basis::Measured)
      settings_.batch =
          std::clamp<size_t>(4 * static_cast<size_t>(context.compilers.size()) / searches, 4, 16);
  }

  Outcome run() {
    BucketSearch buckets(workload_, runner_, grid_, warm_start_, settings_, threads_);
    if (buckets.tasks().empty()) refuse_for_want_of_shapes();
    Outcome outcome{.workload = workload_.name, .basis = runner_.basis()};
    warn_of_dependence(outcome);
    if (general_ && workload_.signature.is_invariant()) {
      search_under_one_order(buckets, *general_, outcome);
    } else {
      if (general_) runner_.builder().compile(runner_.builder().generate(general_->usual()));
      const auto allowance = [&](double from, double share) {
        return follows_siblings_ ? budget_.following_siblings(from, share) : budget_.until(share);
      };
      buckets.explore(allowance(0, kExploringShare));
      buckets.refine(allowance(kExploringShare, 1));
      outcome.followed_siblings = follows_siblings_;
    }
    std::vector<Region> regions = regions_of(workload_, grid_, buckets, order_, runner_);
    if (!workload_.ordered_sum)
      regions = join_regions(workload_, grid_, std::move(regions), runner_);
    Table table = table_of(regions, buckets);
    outcome.buckets = table.buckets().size();
    outcome.published = context_.database.publish(table);
    outcome.summary = summarize(table);
    table.cubins.clear();
    if (!family_name(workload_.name).empty())
      outcome.winners = std::make_shared<const Table>(std::move(table));
    for (const BucketSearch::BucketTask& task : buckets.tasks())
      outcome.trials += task.search.trials();
    outcome.seconds = budget_.elapsed_s();
    return outcome;
  }

 private:
  void warn(const std::string& message) const {
    context_.progress.warn(fmt::format("{}: {}", workload_.name, message));
  }

  /// Each search takes a few trials however little is left, so too many would overrun the budget.
  void fit_grid_to_budget() {
    const i64 shapes = grid_.timed();
    if (shapes <= budget_.most_tasks()) return;
    const std::string need = fmt::format("its buckets have {} shapes to search, which needs {}",
                                         shapes, budget_.flags_for(shapes));
    if (budget_.may_stretch()) {
      warn(need + "; it will take about that long");
      return;
    }
    grid_.thin_out(budget_.most_tasks());
    warn(fmt::format(
        "{}; {} are searched, and the others take the nearest one's schedule. Building and "
        "checking every bucket comes on top",
        need, budget_.most_tasks()));
  }

  [[noreturn]] void refuse_for_want_of_shapes() const {
    const Signature& signature = workload_.signature;
    const Domain tuned = Domain::tuned(signature);
    Point lowest;
    for (const Dim& dim : signature.dims)
      lowest.push_back(round_up(dim.range.low, dim.multiple_of));
    if (!valid_point_near(signature, tuned, lowest)) {
      if (const Requirement* broken = signature.broken_at(lowest))
        throw InputError("no shape in its dims' ranges is valid; at {}, {}",
                         signature.describe(lowest), broken->otherwise);
    }
    throw InputError("no valid shape in its dims' ranges is at most {} bytes; see --max-bytes",
                     grid_.most_bytes);
  }

  void warn_of_dependence(Outcome& outcome) const {
    const std::vector<Dim>& dims = workload_.signature.dims;
    for (size_t d = 0; d < dims.size(); ++d) {
      const std::optional<std::string> how =
          dims[d].invariant ? dependence_on(workload_, d) : std::nullopt;
      if (!how) continue;
      outcome.depends_on.push_back(dims[d].name);
      warn(fmt::format(
          "the program itself depends on {0}: {1}. No schedule makes it invariant over {0}",
          dims[d].name, *how));
    }
  }

  void search_under_one_order(BucketSearch& buckets, Space& general, Outcome& outcome) {
    Workload unconstrained = workload_;
    for (Dim& dim : unconstrained.signature.dims) dim.invariant = false;
    BucketSearch free(unconstrained, runner_, grid_, {}, settings_, threads_);
    free.explore(budget_.until(0.3));
    free.refine(budget_.until(0.45));

    std::deque<Space> untimed;
    std::vector<Space*> others = {&general};
    for (const Cell& cell : grid_.cells) {
      for (const std::optional<Variant>& variant : cell.variants) {
        if (variant && !variant->timed)
          others.push_back(&untimed.emplace_back(workload_, context_.target, variant->domain));
      }
    }
    buckets.explore({.trials = 0});
    order_ = choose_order(buckets, free, others, budget_.until(0.8).deadline);
    buckets.refine(budget_.until(1));

    GeometricMean cost;
    for (size_t i = 0; i < free.tasks().size(); ++i) {
      const DomainSearch& search = free.tasks()[i].search;
      if (best_us(search) > 0) cost.add(best_us(buckets.tasks()[i].search) / best_us(search));
      outcome.trials += search.trials();
    }
    if (outcome.depends_on.empty()) outcome.invariance_cost = cost.value();
  }

  Build general_build(Space& general, BucketSearch& buckets) {
    const std::optional<Candidate> candidate =
        workload_.signature.is_invariant() ? order_.adapt(general, {}) : general.usual();
    if (!candidate) throw InternalError("the general kernel cannot follow the order of summation");
    Build build = runner_.builder().generate(*candidate);
    if (!runner_.passes(build, buckets.tasks()[buckets.tasks().size() / 2].search.domain().typical,
                        1)) {
      throw WorkError(
          "the general kernel failed its check; the database's trials have the details");
    }
    return build;
  }

  /// The best of `contenders` that is right at the edges of its bucket.
  const Contender& checked(const std::vector<Contender>& contenders) {
    const auto found = std::ranges::find_if(contenders, [&](const Contender& contender) {
      const Domain& domain = contender.build.domain;
      // The kernels of a plan are timed as separate binaries. If there are several, the one binary
      // that is stored has not run yet, even at the typical point.
      const bool was_timed = !contender.timings.empty() && contender.build.code.kernels.size() == 1;
      return std::ranges::all_of(
          edge_points(workload_.signature, domain, grid_.most_bytes), [&](const Point& point) {
            return (point == domain.typical && was_timed) || runner_.passes(contender.build, point);
          });
    });
    if (found != contenders.end()) return *found;
    throw WorkError("{} failed at an edge of its bucket; the database's trials have the details",
                    to_string(contenders.front().build.config));
  }

  /// Starts compiling a few schedules for the launches of `last` on misaligned pointers.
  std::vector<Build> misaligned_contenders(const Contender& last) {
    constexpr size_t kTimed = 3;
    const size_t count = times_misaligned_ && !last.timings.empty() ? kTimed : 1;
    std::vector<Build> builds = misaligned_builds(workload_, context_.target, last.build, order_,
                                                  settings_.model, runner_.builder(), count);
    for (const Build& build : builds) runner_.builder().compile(build);
    return builds;
  }

  /// Adds the fastest, unless it fails a check. Such launches then stay with the general kernel.
  void add_misaligned(Table& table, const std::vector<Build>& builds) {
    if (builds.empty()) return;
    const std::vector<double> times =
        builds.size() > 1 ? runner_.time_misaligned(builds) : std::vector<double>();
    const Build& build = builds[std::ranges::min_element(times) - times.begin()];
    const std::vector<Point> edges =
        edge_points(workload_.signature, build.domain, grid_.most_bytes);
    if (runner_.builder().compile(build).get().binary.empty() ||
        !std::ranges::all_of(edges, [&](const Point& p) { return runner_.passes(build, p, 1); }))
      return;
    runner_.builder().add_to(table, {build.domain, build.config, runner_.basis()}, build);
  }

  Table table_of(const std::vector<Region>& regions, BucketSearch& buckets) {
    Table table{workload_.name,  workload_.definition, workload_.signature,
                context_.target, kSearchSpaceVersion,  runner_.toolchain()};
    std::vector<std::vector<Build>> misaligned;
    for (const Region& region : regions) {
      const Contender* last = nullptr;
      for (const std::vector<Contender>& contenders : region.variants) {
        if (!contenders.empty()) runner_.builder().compile((last = &contenders.front())->build);
      }
      misaligned.push_back(last != nullptr ? misaligned_contenders(*last) : std::vector<Build>());
    }
    for (size_t i = 0; i < regions.size(); ++i) {
      for (const std::vector<Contender>& contenders : regions[i].variants) {
        if (contenders.empty()) continue;
        const Contender& winner = checked(contenders);
        runner_.builder().add_to(
            table, {winner.build.domain, winner.build.config, runner_.basis(), winner.timings},
            winner.build);
      }
      add_misaligned(table, misaligned[i]);
    }
    if (!general_) return table;
    const Build general = general_build(*general_, buckets);
    runner_.builder().add_to(table, {general.domain, general.config, runner_.basis()}, general);
    return table;
  }

  const Workload& workload_;
  const TuneContext& context_;
  TrialRunner runner_;
  Budget budget_;
  WarmStart warm_start_;
  bool follows_siblings_;
  size_t threads_;
  std::optional<Space> general_;  ///< No one kernel keeps a prescribed order at every shape.
  bool times_misaligned_;         ///< If not, the model picks the kernels for misaligned pointers.
  BucketGrid grid_;
  DomainSearch::Settings settings_;
  OrderConstraint order_;
};

}  // namespace

bool may_follow_siblings(const Workload& workload, const TuneOptions& options) {
  // An invariant workload's order of summation is its own, so its siblings are no guide.
  return !options.trials && !workload.signature.is_invariant();
}

size_t searches_at_once(const CompilePool& compilers) {
  return std::clamp<size_t>(compilers.size() / 2, 1, MeasureClient::kBenchmarks - 2);
}

Outcome tune_workload(const Workload& workload, const TuneContext& context,
                      const TuneOptions& options, const std::vector<Table>& stored, size_t at_once,
                      const Siblings& siblings) {
  return Tuner(workload, context, options, stored, at_once, siblings).run();
}

}  // namespace redtune
