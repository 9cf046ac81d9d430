#include "cost_model/streams.h"

#include <algorithm>
#include <cmath>

#include "ir/schedule/runs.h"

namespace redtune {
namespace {

constexpr double kSector = 32;

/// Where the bytes that a block needs lie in separate segments of so many.
double waste_of_segments(double bytes) {
  return bytes >= 2 * kLine ? 1 : std::max(1.02, std::sqrt(0.75 * kLine / bytes));
}

class StreamCoster {
 public:
  StreamCoster(const Schedule& schedule, const Kernel& kernel, const Address& stream, Path path)
      : schedule_(schedule),
        kernel_(kernel),
        stream_(stream),
        path_(path),
        access_(access_of(schedule, kernel, stream.buffer, stream.offset)),
        size_(size_of(schedule.buffers[stream.buffer].type)) {
    if (path == Path::Singly) access_.bytes = static_cast<int>(size_);
  }

  StreamCost cost() const {
    if (kernel_.staging == Staging::CrossTile) {
      if (const std::optional<CrossTile> tile = cross_tile_of(schedule_, kernel_, stream_))
        return of_cross_tile(*tile);
    }
    const Footprint footprint = has_short_segments() ? of_short_segments() : of_strides();
    const double accesses = vector_bytes() / access_.bytes;
    const bool divides = kernel_.fastest().axes.size() > 1 || kernel_.swept.axes.size() > 1;
    return {footprint.waste,
            accesses * (path_ == Path::Shared ? std::max(1.5, access_.bytes / 4.0)
                                              : std::max(1.0, footprint.lines)),
            accesses * (divides ? 8 : 2)};
  }

 private:
  struct Footprint {
    double waste = 1;
    double lines = 1;  ///< That one access of a warp touches.
  };

  double vector_bytes() const { return static_cast<double>(access_.count()) * size_; }
  double stride(const Loop& loop) const {
    if (access_.repeats > 1 && &loop == &kernel_.swept)
      return size_ / static_cast<double>(access_.repeats);
    return stride_bytes(schedule_, stream_.buffer, stream_.offset, loop);
  }
  double inner_bytes() const {
    return static_cast<double>(schedule_.domain.usually(kernel_.swept.axes.back().extent)) * size_;
  }

  /// Whether a row lies in short segments, each of which the next row's continues.
  bool has_short_segments() const {
    return kernel_.swept.axes.size() > 1 && stride(kernel_.swept) == size_ && inner_bytes() > 0 &&
           inner_bytes() < 0.75 * kLine && stride(kernel_.kept) == inner_bytes();
  }

  Footprint of_short_segments() const {
    const double segment = inner_bytes() * static_cast<double>(kernel_.kept.span());
    const auto lanes = static_cast<double>(std::min<i64>(kernel_.fastest().threads, kWarpSize));
    const double along = lanes * vector_bytes();
    const double lines = kernel_.kept_fastest() ? along / kLine : along / inner_bytes();
    return {std::max(1.0, kSector / segment) * waste_of_segments(segment),
            std::min<double>(kWarpSize, std::ceil(lines) * kWarpSize / lanes)};
  }

  Footprint of_strides() const {
    // The segments of a transposed tile lie along the slower loop.
    const bool crosses =
        access_.run > 1 && !access_.contiguous && access_.rows_inner != kernel_.kept_fastest();
    const Loop& fast = crosses ? kernel_.slowest() : kernel_.fastest();
    const Loop& slow = crosses ? kernel_.fastest() : kernel_.slowest();
    const double near = stride(fast);
    const double far = stride(slow) * static_cast<double>(slow.vector);
    const double segment = static_cast<double>(fast.span()) * size_;
    const bool dense = far <= segment || path_ == Path::Shared;

    const i64 in_warp = crosses ? std::max<i64>(1, kWarpSize / slow.threads) : kWarpSize;
    const auto lanes = static_cast<double>(std::min(fast.threads, in_warp));
    const double lines =
        std::min(lanes, std::ceil(lanes * static_cast<double>(fast.vector) * near / kLine));
    const double rows = std::max(1.0, kWarpSize / lanes * std::min(1.0, far / kLine));
    return {
        std::clamp(near / size_, 1.0, kSector / size_) * (dense ? 1 : waste_of_segments(segment)),
        lines * rows};
  }

  /// The thread moves its vector within the tile, and as many bytes between the tile and DRAM.
  StreamCost of_cross_tile(const CrossTile& tile) const {
    const double piece = static_cast<double>(tile.width) * size_;
    return {waste_of_segments(static_cast<double>(tile.length) * size_),
            vector_bytes() / std::min(4, access_.bytes) + 2 * vector_bytes() / std::min(4.0, piece),
            vector_bytes() / access_.bytes + 6 * vector_bytes() / piece};
  }

  const Schedule& schedule_;
  const Kernel& kernel_;
  const Address& stream_;
  Path path_;
  Access access_;
  double size_;
};

}  // namespace

StreamCost cost_of(const Schedule& schedule, const Kernel& kernel, const Address& stream,
                   Path path) {
  const Address strided{stream.buffer, along_run(schedule, kernel, stream.offset)};
  return StreamCoster(schedule, kernel, strided, path).cost();
}

double stride_bytes(const Schedule& schedule, BufferId buffer, const Expr& offset,
                    const Loop& loop) {
  const std::optional<Expr> step =
      loop.axes.empty() ? Expr(0) : step_along(schedule, offset, loop.axes.back().id);
  if (!step || uses(*step, Atom::Kind::Axis) || uses(*step, Atom::Kind::Data)) return kLine;
  return std::abs(static_cast<double>(schedule.domain.usually(*step))) *
         size_of(schedule.buffers[buffer].type);
}

}  // namespace redtune
