// Builds the kernels of a stored table anew from its configs.
#pragma once

#include "search/builder.h"
#include "search/options.h"

namespace redtune {

/// The config to follow for a stored entry. It is the entry's own, unless release 1.0 stored it and
/// the rules refuse it now, as they may for the few programs whose kernels have changed since: the
/// means and variances of integers, a mean beside a variance, and long chains. Those get the
/// nearest legal one.
Config config_to_follow(const Workload& workload, const Table& table, const Entry& entry);

/// The table with plans and cubins built from its entries' configs, as `import` needs. It warns of
/// a config's keys that no rule asks for.
Table compile_table(Table table, CompilePool& compilers, const Warn& warn = ignore_warning);

}  // namespace redtune
