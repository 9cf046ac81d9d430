#include "search/summary.h"

namespace redtune {

Summary summarize(const Table& table) {
  GeometricMean time;
  GeometricMean bandwidth;
  GeometricMean over_floor;
  GeometricMean gain;
  for (const Entry& entry : table.entries) {
    for (const Timing& timing : entry.timings) {
      time.add(timing.time_us);
      bandwidth.add(static_cast<double>(table.signature.bytes_at(timing.point)) / timing.time_us /
                    1000);
      if (timing.floor_us) over_floor.add(timing.time_us / *timing.floor_us);
      if (timing.cinn_us) gain.add(*timing.cinn_us / timing.time_us);
    }
  }
  return {time.value(), bandwidth.value(), over_floor.value(), gain.value()};
}

}  // namespace redtune
