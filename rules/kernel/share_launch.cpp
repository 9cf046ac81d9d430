#include <algorithm>

#include "rules/rules.h"

namespace redtune {
namespace {

constexpr size_t kMostInOneLaunch = 8;

/// Whether its blocks need not know of each other, nor how many of them fit on an SM.
bool has_lone_blocks(const Kernel& kernel) {
  return holds<rows::OneTile>(kernel.rows) && !kernel.blocks_per_sm &&
         !holds<scans::LookBack>(kernel.scans) &&
         (holds<combine::InBlock>(kernel.combine) || holds<combine::SecondKernel>(kernel.combine));
}

/// Whether `reader` reads memory that `writer` writes.
bool reads_from(const Schedule& schedule, const Kernel& reader, const Kernel& writer) {
  return std::ranges::any_of(writer.stores, [&](const Store& store) {
    return reads(schedule, reader, store.buffer) ||
           (schedule.is_in_place(store.buffer) &&
            reads(schedule, reader, schedule.argument(store.buffer)->in_place_of));
  });
}

std::string objection_to_sharing(const Schedule& schedule, size_t k) {
  if (k == 0) return "it is the first kernel";
  const Kernel& kernel = schedule.kernels[k];
  const std::span<const Kernel> launch = schedule.launch_ending_with(k - 1);
  if (launch.size() >= kMostInOneLaunch) return "the launch is full";
  for (const Kernel& other : launch) {
    if (kernel.follows() || other.follows()) return "the blocks go on from one kernel to the next";
    if (!has_lone_blocks(kernel) || !has_lone_blocks(other)) return "blocks work together";
    if (other.threads() != kernel.threads()) return "the blocks differ in size";
    if (reads_from(schedule, kernel, other) || reads_from(schedule, other, kernel))
      return "one kernel must follow the other";
  }
  return "";
}

}  // namespace

void share_launch(Schedule& schedule, size_t k, Chooser& choose) {
  if (choose.new_flag("share_launch", objection_to_sharing(schedule, k)))
    schedule.kernels[k].sharing = sharing::Dealt{};
}

}  // namespace redtune
