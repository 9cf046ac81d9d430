// Makes a launch of each kernel, or of each run of kernels that share one.
#include "codegen/generate.h"

#include <algorithm>
#include <cctype>

#include "codegen/code.h"
#include "codegen/kernel_writer.h"
#include "codegen/placement.h"
#include "ir/schedule/stretches.h"

namespace redtune {
namespace {

void add_own_launch(const Schedule& schedule, const Kernel& kernel, Module& module) {
  KernelText text = write_kernel(schedule, kernel, module, Company::None);
  Launch launch{kernel.name, kernel.kept.grid, kernel.swept.grid,
                static_cast<int>(kernel.threads())};
  if (holds<scans::LookBack>(kernel.scans)) {
    launch.grid_x = kernel.blocks();
    launch.grid_y = 1;
  }
  if (holds<combine::Cluster>(kernel.combine))
    launch.cluster = static_cast<int>(kernel.swept.grid.constant_term());
  if (holds<combine::Grid>(kernel.combine))
    launch.cooperating_blocks = schedule.domain.highest(kernel.blocks());
  launch.shared_bytes = text.shared_bytes;
  launch.max_shared_bytes = schedule.domain.highest(text.shared_bytes);
  module.add_kernel(std::move(launch), kernel.blocks_per_sm, std::move(text.body));
}

void add_shared_launch(const Schedule& schedule, std::span<const Kernel> kernels, Module& module) {
  Launch launch{kernels[0].name, 0, 1, static_cast<int>(kernels[0].threads())};
  for (const Kernel& kernel : kernels) launch.grid_x = launch.grid_x + kernel.blocks();
  module.include(Extra::SharedLaunch);
  Code code;
  code.line("Dealer dealer{{u32({})}};", module.spell(launch.grid_x));
  for (const Kernel& kernel : kernels) {
    const auto dealt = code.when(fmt::format("dealer.deals({})", module.spell(kernel.blocks())));
    write_place(kernel, "dealer.block", module, code);
    const KernelText text = write_kernel(schedule, kernel, module, Company::Dealt);
    code.append(text.body);
    code.line("return;");
    launch.shared_bytes = max(launch.shared_bytes, text.shared_bytes);
  }
  launch.max_shared_bytes = schedule.domain.highest(launch.shared_bytes);
  module.add_kernel(std::move(launch), std::nullopt, code.text());
}

void add_launch_with_followers(const Schedule& schedule, std::span<const Kernel> kernels,
                               Module& module) {
  Launch launch{kernels[0].name, kernels[0].kept.grid, 1, static_cast<int>(kernels[0].threads())};
  const JointLayout layout = joint_layout(schedule, kernels);
  launch.shared_bytes = launch.max_shared_bytes = layout.bytes;
  for (const auto& [buffer, place] : layout.temporaries) {
    module.place(buffer,
                 fmt::format("own_stretch<{}, {}>({})", name_of(schedule.buffers[buffer].type),
                             place.elements, place.offset));
  }
  module.include(Extra::SharedLaunch);
  Code code;
  for (const Kernel& kernel : kernels) {
    if (kernel.follows()) code.line("if (!goes_on<{}>()) return;", kernel.threads());
    const auto scope = code.braces();
    code.append(write_kernel(schedule, kernel, module, Company::InTurn).body);
  }
  module.add_kernel(std::move(launch), std::nullopt, code.text());
}

}  // namespace

void Generated::name_after(const std::string& workload) {
  constexpr size_t kLongest = 100;
  std::string prefix = fmt::format("redtune_{}_", workload.substr(0, kLongest));
  std::ranges::replace_if(prefix, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  for (size_t k = 0; k < kernels.size(); ++k) {
    std::string& name = plan.launches[k].kernel;
    kernels[k].insert(kernels[k].find(name + "("), prefix);
    name.insert(0, prefix);
  }
}

Generated generate(const Schedule& schedule) {
  Module module(schedule);
  for (const std::span<const Kernel> kernels : schedule.launches()) {
    if (kernels.size() == 1)
      add_own_launch(schedule, kernels[0], module);
    else if (kernels.back().follows())
      add_launch_with_followers(schedule, kernels, module);
    else
      add_shared_launch(schedule, kernels, module);
  }
  return std::move(module).finish();
}

}  // namespace redtune
