// Lengths from data may be very uneven, so runs are cut at the multiples of one length. One kernel
// reduces each run up to its first cut, one what follows each cut, and a third merges the pieces.
#include <algorithm>
#include <bit>
#include <utility>

#include "ir/schedule/runs.h"
#include "rules/program/run_arithmetic.h"
#include "rules/rewrite.h"
#include "rules/rules.h"

namespace redtune {
namespace {

constexpr i64 kShortestPiece = 32;
constexpr i64 kLongestPiece = 8192;
/// How many more pieces than the average run to expect of one that is cut, since those are long.
constexpr i64 kUsualCuts = 7;

class RunCutter {
 public:
  RunCutter(Schedule& schedule, const Kernel& whole, i64 piece)
      : schedule_(schedule),
        whole_(whole),
        piece_(piece),
        run_(runs_of(schedule, whole).front()),
        math_(schedule, schedule.values[run_.begin].type),
        heads_{whole.name, {whole.kept.axes}, {}, whole.stores},
        rests_{whole.name + "c"} {
    std::ranges::copy_if(whole.kept.axes, std::back_inserter(runs_.axes),
                         [&](const Axis& axis) { return numbers_runs(axis); });
    // Without a run there are no offsets to search.
    cuts_ = schedule.new_axis(min(runs_.extent(), 1) *
                              (floor_div(whole.longest_run.value_or(0), piece) + 1));
    rests_.kept.axes = whole.kept.axes;
    std::erase_if(rests_.kept.axes, [&](const Axis& axis) { return numbers_runs(axis); });
    rests_.kept.axes.insert(rests_.kept.axes.begin(), cuts_);
    rests_.role = Role::RestOfRuns;
    merger_ = {whole.name + "cb", rests_.kept};
    merger_.role = Role::MergePieces;
  }

  std::vector<Kernel> cut() && {
    const ValueId start = math_.index(cuts_.variable() * piece_);
    const ValueId number = run_around(start);
    for (Store& store : heads_.stores) store.only_if = math_.test(Op::LessEqual, end(), head_end());
    merge_pieces();
    // A piece ends with its run or at a cut, whichever comes first. Of two lengths a and b that
    // vary at random, the shorter is about ab / (a + b).
    const Expr usual = floor_div(whole_.swept.extent() * piece_, whole_.swept.extent() + piece_);
    sweep_piece(heads_, {}, run_.begin, usual);
    sweep_piece(rests_, run_numbered(number), start, usual);
    rests_.stores.push_back({numbers_, {cuts_.variable()}, number});
    return {std::move(heads_), std::move(rests_), std::move(merger_)};
  }

 private:
  bool numbers_runs(const Axis& axis) const { return differs_along(schedule_, run_, axis); }

  ValueId end() { return math_.apply(Op::Add, run_.begin, run_.length); }
  ValueId cut_before(ValueId position) {
    return math_.apply(Op::ShiftRight, position,
                       math_.index(std::countr_zero(static_cast<u64>(piece_))));
  }
  ValueId cut_after(ValueId position) {
    return math_.apply(Op::Add, cut_before(position), math_.index(1));
  }
  ValueId place_of(ValueId cut) { return math_.apply(Op::Mul, cut, math_.index(piece_)); }
  ValueId head_end() { return place_of(cut_after(run_.begin)); }

  std::map<int, Expr> run_numbered(ValueId number) const {
    return axes_at_position(runs_, Expr::data(number, runs_.extent()));
  }

  /// The last run that begins before `position`, or else the first.
  ValueId run_around(ValueId position) {
    const auto begin_of = [&](const Expr& number) {
      return Rewriter(schedule_, axes_at_position(runs_, number)).value(run_.begin);
    };
    return math_.distance(math_.index(1), math_.count_below(runs_.extent(), begin_of, position));
  }

  /// Makes `kernel` reduce from `start` to the next cut, or to the end of the run at `axes`.
  void sweep_piece(Kernel& kernel, const std::map<int, Expr>& axes, ValueId start,
                   const Expr& usual) {
    const ValueId stop = math_.apply(Op::Minimum, Rewriter(schedule_, axes).value(end()),
                                     place_of(cut_after(start)));
    const Run piece =
        sweep_run(schedule_, kernel, start, math_.distance(start, stop), usual, piece_);
    Rewriter in_piece(schedule_, axes, [&](const Value& value) {
      return value.computes(Op::InRun) ? std::optional(in_run(schedule_, value.operands[0], piece))
                                       : std::nullopt;
    });
    in_piece.replace(run_.position, piece.position);
    kernel.stores = in_piece.stores(kernel.stores);
  }

  Shape at_cut(ValueId cut) const {
    Shape index = rests_.kept.variables();
    index[0] = Expr::data(cut, cuts_.extent);
    return index;
  }

  /// Each run that is cut has its pieces merged at its first cut. The sweep starts at the cut
  /// before that, and takes the head in that one's place.
  void merge_pieces() {
    const DType type = schedule_.values[run_.begin].type;
    numbers_ = schedule_.new_buffer(type, {cuts_.extent});
    Rewriter here(schedule_, run_numbered(schedule_.load(numbers_, {cuts_.variable()})));
    const ValueId is_cut = math_.test(Op::Less, head_end(), end());
    const ValueId is_first = here.value(
        math_.test(Op::And, is_cut,
                   math_.test(Op::Equal, cut_after(run_.begin), math_.index(cuts_.variable()))));
    const ValueId first = here.value(cut_before(run_.begin));
    const ValueId beyond = here.value(cut_after(math_.apply(Op::Sub, end(), math_.index(1))));
    const ValueId count = schedule_.compute(
        Op::Where, type, {is_first, math_.distance(first, beyond), math_.index(0)});
    const Run pieces =
        sweep_run(schedule_, merger_, first, count,
                  floor_div(whole_.swept.extent(), piece_) + 1 + kUsualCuts, cuts_.extent);
    const ValueId is_head = math_.test(Op::Equal, pieces.position, first);

    for (const ValueId id : schedule_.values_of(whole_, Value::Kind::Reduce)) {
      const Reducer reducer = schedule_.values[id].reducer;
      std::vector<ValueId> state;
      for (int i = 0; i < field_count(reducer); ++i) {
        const ValueId field = schedule_.field(id, i);
        const DType own = schedule_.values[field].type;
        const BufferId heads = schedule_.new_buffer(own, rests_.kept.extents());
        const BufferId rests = schedule_.new_buffer(own, rests_.kept.extents());
        heads_.stores.push_back({heads, at_cut(cut_after(run_.begin)), field, Level::Row, is_cut});
        rests_.stores.push_back({rests, rests_.kept.variables(), field});
        state.push_back(schedule_.compute(Op::Where, own,
                                          {is_head, schedule_.load(heads, rests_.kept.variables()),
                                           schedule_.load(rests, at_cut(pieces.position))}));
      }
      state[0] = in_run(schedule_, state[0], pieces);
      here.replace(id, schedule_.reduce(reducer, std::move(state)));
    }
    merger_.stores = here.stores(whole_.stores);
    for (Store& store : merger_.stores) store.only_if = is_first;
  }

  Schedule& schedule_;
  const Kernel& whole_;
  i64 piece_;
  Run run_;
  RunArithmetic math_;
  Loop runs_;  ///< The kept axes that number the runs.
  Axis cuts_;
  BufferId numbers_ = 0;  ///< Of the run around each cut.
  Kernel heads_;
  Kernel rests_;
  Kernel merger_;
};

}  // namespace

void cut_runs(Schedule& schedule, Chooser& choose) {
  constexpr i64 kUsualElements = 8192;  // Of a piece, in all its columns.
  const Point middle = schedule.signature->middle();
  const auto ragged = std::ranges::find_if(schedule.kernels, only_reduces_runs);
  if (!choose.new_flag("cut_runs",
                       ragged == schedule.kernels.end() ? "no kernel only reduces runs" : ""))
    return;
  const i64 columns = evaluate(ragged->kept.extent() * ragged->swept.extent(), middle) /
                      std::max<i64>(1, evaluate(ragged->longest_run.value_or(0), middle));
  const i64 piece = choose.one_of("piece_num", powers_of_two(kShortestPiece, kLongestPiece),
                                  kUsualElements / std::clamp<i64>(columns, 8, 64));
  expand_kernels(schedule, [&](const Kernel& kernel) {
    return only_reduces_runs(kernel) ? RunCutter(schedule, kernel, piece).cut()
                                     : std::vector{kernel};
  });
}

}  // namespace redtune
